//===- ActAsClang.cpp - What kernproof-clang++ does -----------------------===//

#include "kernproof/Driver/ClangCommandLine.h"
#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"
#include "kernproof/Driver/DropIn.h"
#include "kernproof/Driver/Link.h"

using namespace llvm;
using namespace kernproof;

using Goal = ClangCommandLine::Goal;

Error kernproof::actAsClang(Arguments Words) {
  ClangCommandLine Line;
  if (Error E = ClangCommandLine::parse(std::move(Words)).moveInto(Line))
    return E;
  Build &Job = Line.Job;
  CompileOptions &Options = Job.Options;
  Options.PoseAsNvcc = false;
  for (Input &In : Job.Inputs)
    if (In.Kind == Language::C && In.ClangLanguage.empty())
      In.Kind = Language::CXX;

  Toolchain Tools;
  if (Error E = Toolchain::find(Options.CudaPath).moveInto(Tools))
    return E;
  if (Job.has(Language::Cuda))
    if (Error E = settleArchitectures(Tools, Options))
      return E;

  StepRunner Steps;
  Steps.Verbose = is_contained(Options.Flags, "-v");
  if (Job.Inputs.empty())
    return Steps.run(
        Arguments{Tools.Clang, "--cuda-path=" + Tools.Cuda.Target} +
        Options.Flags + Line.GoalFlags);
  // The object that -r makes is linked, with the runtime, later.
  bool Partial =
      any_of(Job.Inputs, [](const Input &In) { return In.Text == "-r"; });
  if (Line.Wanted == Goal::Link && !Partial)
    return linkProgram(Tools, std::move(Job), Steps);
  if (Line.Wanted == Goal::Preprocess && Job.has(Language::Cuda))
    return preprocess(Tools, Job, Steps);
  if (Line.Wanted == Goal::Objects && !all_of(Job.Inputs, [&](const Input &In) {
        return compilesInOneStep(Options, In);
      }))
    return forEachSource(
        Job, "o", "", [&](const Input &Source, StringRef Object) {
          return compileObject(Tools, Options, Source, Object, Steps);
        });

  if (Partial)
    if (Error E = compileSources(Tools, Job, Steps))
      return E;

  Language Kind = Job.has(Language::Cuda) ? Language::Cuda : Language::CXX;
  Arguments Command = checkedCommand(Tools, Options, Kind) +
                      Options.DependencyFlags + Line.GoalFlags;
  if (!Job.Output.empty())
    Command += {"-o", Job.Output};
  return Steps.run(Command + inputWords(Job.Inputs));
}
