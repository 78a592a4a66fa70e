//===- Emit.cpp - kernproof emit and kernproof link -----------------------===//

#include "Commands.h"

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"
#include "kernproof/Driver/FrontEnd.h"
#include "kernproof/Driver/RoundTrip.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace kernproof;

static Error writeSides(const Toolchain &Tools, const Build &Job,
                        const Input &Source, StepRunner &Steps) {
  if (Source.Kind != Language::Cuda)
    return createStringError("--ir takes a .cu file, and '" + Source.Text +
                             "' is not one");
  if (Job.Output.empty())
    return createStringError("name the folder for the IR with -o");
  if (std::error_code EC = sys::fs::create_directories(Job.Output))
    return createFileError(Job.Output, EC);
  // Both or neither: the files that are there may hold the user's edits.
  Arguments Files(2);
  for (auto [Which, File] : zip(std::array{Side::Device, Side::Host}, Files)) {
    if (Error E = Steps.temporary("ll").moveInto(File))
      return E;
    if (Error E = writeIR(Tools, Job.Options, Source, Which, File, Steps))
      return E;
  }
  if (Error E = Steps.write(Job.Output + "/device.ll", readFile(Files[0])))
    return E;
  return Steps.write(Job.Output + "/host.ll", readFile(Files[1]));
}

static Error checkOutput(const Build &Job) {
  for (const Input &In : Job.Inputs)
    if (sys::fs::equivalent(In.Text, Job.Output))
      return createStringError("'" + Job.Output + "' is also an input");
  return Error::success();
}

Expected<int> kernproof::emitCommand(Invocation &Call) {
  const Build &Job = Call.Job;
  bool WantsIR = Call.Args.hasArg(OPT_ir);
  if (WantsIR == Call.Args.hasArg(OPT_ptx))
    return createStringError("give either --ir or --ptx");
  std::vector<Input> Files;
  copy_if(Job.Inputs, std::back_inserter(Files),
          [](const Input &In) { return !In.Text.starts_with('-'); });
  if (Files.size() != 1)
    return createStringError("give one source file");
  if (Error E = checkOutput(Job))
    return E;
  Expected<Toolchain> Tools = Toolchain::find(Job.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  StepRunner Steps;
  Steps.Verbose = Call.Verbose;
  const Input &Source = Files.front();
  if (Error E = WantsIR
                    ? writeSides(*Tools, Job, Source, Steps)
                    : writePTX(*Tools, Job.Options, Source,
                               Job.Output.empty() ? defaultOutput(Source, "ptx")
                                                  : Job.Output,
                               Steps))
    return E;
  return 0;
}

Expected<int> kernproof::linkCommand(Invocation &Call) {
  Build &Job = Call.Job;
  Job.Options.Checks = Call.Checks;
  if (Error E = checkOutput(Job))
    return E;
  if (Error E = chooseDevice(Call, "gpu").moveInto(Job.Options.Target))
    return E;
  Expected<Toolchain> Tools = Toolchain::find(Job.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  StepRunner Steps;
  Steps.Verbose = Call.Verbose;
  if (Error E = linkIR(*Tools, Job, Steps))
    return E;
  return 0;
}
