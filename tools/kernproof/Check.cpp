//===- Check.cpp - kernproof check and kernproof cfg ----------------------===//

#include "Commands.h"

#include "kernproof/Inspect/Project.h"
#include "kernproof/Report/TextWriter.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

using namespace llvm;
using namespace kernproof;

static Expected<InspectOptions> readOptions(const Invocation &Call) {
  const opt::InputArgList &Args = Call.Args;
  InspectOptions Options = {.Kernel = Args.getLastArgValue(OPT_kernel).str()};
  if (Call.Checks)
    Options.Checks = Call.Checks;
  Options.Draw = any_of(Call.Reports, [](StringRef Path) {
    return Path.ends_with_insensitive(".html");
  });

  DescribedLaunch &Launch = Options.Described;
  for (auto [Id, Name, Shape] : {std::tuple(OPT_grid, "--grid", &Launch.Grid),
                                 {OPT_block, "--block", &Launch.Block}})
    if (Args.hasArg(Id))
      if (Error E = parseDim3(Name, Args.getLastArgValue(Id)).moveInto(*Shape))
        return E;
  for (auto [Id, Name, List] : {std::tuple(OPT_arg, "--arg", &Launch.Scalars),
                                {OPT_buffer, "--buffer", &Launch.Buffers}})
    for (const std::string &Text : Args.getAllArgValues(Id))
      if (Error E = parseSetting(Name, Text).moveInto(List->emplace_back()))
        return E;
  if (const opt::Arg *A = Args.getLastArg(OPT_shared);
      A && StringRef(A->getValue()).getAsInteger(10, Launch.Shared.emplace()))
    return createStringError("--shared takes a number of bytes, not '%s'",
                             A->getValue());
  return Options;
}

Expected<int> kernproof::checkCommand(Invocation &Call) {
  Expected<InspectOptions> Options = readOptions(Call);
  if (!Options)
    return Options.takeError();
  unsigned Jobs = 0;
  if (const opt::Arg *A = Call.Args.getLastArg(OPT_jobs);
      A && StringRef(A->getValue()).getAsInteger(10, Jobs))
    return createStringError("-j takes a number, not '%s'", A->getValue());
  Expected<Project> Files =
      Call.Args.hasArg(OPT_build_dir)
          ? Project::fromDatabase(Call.Args.getLastArgValue(OPT_build_dir),
                                  Call.Job)
          : Project::fromFiles(Call.Job);
  if (!Files)
    return Files.takeError();
  if (Files->Units.empty() && Files->Refused.empty())
    return createStringError("name a file, or a build folder with -p");

  const auto [Result, Complete] = checkProject(*Files, *Options, Jobs, errs());
  if (!Result.Kernels.empty()) {
    outs() << TextWriter(wantsColor(STDOUT_FILENO)).kernelTables(Result);
    outs().flush();
    TextWriter Text(wantsColor(STDERR_FILENO));
    errs() << Text.findings(Result) << Text.closing(Result);
  }
  return Call.conclude(Result, Complete);
}

Expected<int> kernproof::cfgCommand(Invocation &Call) {
  Expected<InspectOptions> Options = readOptions(Call);
  if (!Options)
    return Options.takeError();
  const std::string &Output = Call.Job.Output;
  const std::string Format = sys::path::extension(Output).lower();
  const bool ToTerminal = Output.empty() || Output == "-";
  if (!ToTerminal && !is_contained({".dot", ".gv", ".svg"}, Format))
    return createStringError("'" + Output + "' must end in .dot or .svg");
  const Project Files = Project::fromFiles(Call.Job);
  if (!Files.Refused.empty())
    return createStringError(Files.Refused.front());
  if (Files.Units.size() != 1)
    return createStringError("name one file");

  std::string Messages;
  Expected<KernelFile> File =
      KernelFile::load(Files.Units[0], *Options, Messages);
  errs() << Messages;
  if (!File)
    return File.takeError();
  if (File->chosen() == 0)
    return createStringError(explainNoKernel(
        "'" + Files.Units[0].Source.Text + "'", File->kernelNames(), *Options));

  std::string Drawing = File->draw();
  if (Format == ".svg")
    if (Error E = renderSVG(Drawing).moveInto(Drawing))
      return E;
  if (ToTerminal)
    outs() << Drawing;
  else if (Error E = StepRunner().write(Output, Drawing))
    return E;
  return 0;
}
