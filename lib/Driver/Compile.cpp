//===- Compile.cpp - From a source file to a checked object ---------------===//

#include "kernproof/Driver/Compile.h"

#include "kernproof/Driver/ClangCommands.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

Arguments kernproof::checkedCommand(const Toolchain &Tools,
                                    const CompileOptions &Options,
                                    Language Kind) {
  Arguments Command = clangCommand(Tools, Options, Kind);
  if (Kind != Language::OtherSource)
    Command += checkFlags(Tools, Options.Checks);
  return Command;
}

bool kernproof::compilesInOneStep(const CompileOptions &Options,
                                  const Input &Source) {
  return Source.Kind != Language::Cuda || Options.Target == Device::GPU;
}

static Error compileForCPU(const Toolchain &Tools, CompileOptions Options,
                           const Input &Source, StringRef Object,
                           StepRunner &Steps) {
  Options.Architectures = {Options.Architectures.back()};
  Arguments Clang = checkedCommand(Tools, Options, Source.Kind);
  std::string Bitcode, Image;
  if (Error E = Steps.temporary("bc").moveInto(Bitcode))
    return E;
  if (Error E = Steps.temporary("image").moveInto(Image))
    return E;
  if (Error E = Steps.run(Clang +
                          Arguments{"-Qunused-arguments", "--cuda-device-only",
                                    "-emit-llvm", "-c", "-o", Bitcode} +
                          inputWords(Source)))
    return E;
  if (Error E = Steps.run(
          {Tools.Prefix + "/bin/kernproof-cpu-image", Bitcode, "-o", Image}))
    return E;
  return Steps.run(Clang + Options.DependencyFlags +
                   Arguments{"--cuda-host-only", "-Xclang",
                             "-fcuda-include-gpubinary", "-Xclang", Image, "-c",
                             "-o", Object.str()} +
                   inputWords(Source));
}

Error kernproof::compileObject(const Toolchain &Tools,
                               const CompileOptions &Options,
                               const Input &Source, StringRef Object,
                               StepRunner &Steps) {
  if (!compilesInOneStep(Options, Source))
    return compileForCPU(Tools, Options, Source, Object, Steps);
  return Steps.run(checkedCommand(Tools, Options, Source.Kind) +
                   Options.DependencyFlags +
                   Arguments{"-c", "-o", Object.str()} + inputWords(Source));
}

std::string kernproof::defaultOutput(const Input &Source, StringRef Extension,
                                     StringRef Folder) {
  SmallString<128> Path(Folder);
  sys::path::append(Path, sys::path::stem(Source.Text) + "." + Extension);
  return std::string(Path);
}

Error kernproof::compileObjects(const Toolchain &Tools, const Build &Job,
                                StepRunner &Steps, StringRef Folder) {
  std::vector<Input> Sources = Job.sources();
  if (Sources.size() > 1 && !Job.Output.empty())
    return createStringError("-o names one file, and there are %zu sources",
                             Sources.size());
  for (const Input &Source : Sources)
    if (Error E = compileObject(Tools, Job.Options, Source,
                                Job.Output.empty()
                                    ? defaultOutput(Source, "o", Folder)
                                    : Job.Output,
                                Steps))
      return E;
  return Error::success();
}
