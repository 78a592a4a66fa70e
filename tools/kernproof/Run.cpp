//===- Run.cpp - kernproof run --------------------------------------------===//

#include "Commands.h"

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/InstalledGpu.h"
#include "kernproof/Driver/Link.h"
#include "kernproof/Report/TextWriter.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

#include <unistd.h>

using namespace llvm;
using namespace kernproof;

Expected<Device> kernproof::chooseDevice(const Invocation &Call,
                                         StringRef Default) {
  StringRef Wanted = Call.Args.getLastArgValue(OPT_device, Default);
  if (Wanted != "auto")
    return Wanted == "cpu" ? Device::CPU : Device::GPU;
  if (hasNvidiaDriver())
    return Device::GPU;
  WithColor::note(errs(), "kernproof")
      << "no NVIDIA driver is installed, so kernels run on the CPU\n";
  return Device::CPU;
}

static Expected<std::string> buildProgram(const Invocation &Call,
                                          StepRunner &Steps) {
  Build Job = Call.Job;
  for (const Input &Source : Job.sources()) {
    if (std::error_code EC =
            sys::fs::access(Source.Text, sys::fs::AccessMode::Exist))
      return createFileError(Source.Text, EC);
    if (Source.Kind == Language::OpenCL || Source.Kind == Language::IR)
      return createStringError(
          "cannot run '" + Source.Text + "'; " +
          (Source.Kind == Language::IR
               ? "'kernproof link' makes a program from IR"
               : "'kernproof check' analyses OpenCL kernels"));
  }
  Expected<Toolchain> Tools = Toolchain::find(Job.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  if (Error E = chooseDevice(Call, "auto").moveInto(Job.Options.Target))
    return E;
  if (Job.Options.Target == Device::GPU)
    if (Error E = installedArchitecture().takeError())
      return createStringError(toString(std::move(E)) +
                               "; --device=cpu needs no GPU");
  if (Error E = settleArchitectures(*Tools, Job.Options))
    return E;
  if (Error E =
          Steps.temporaryCalled(sys::path::stem(Job.sources().front().Text))
              .moveInto(Job.Output))
    return E;
  if (Error E = linkProgram(*Tools, Job, Steps))
    return E;
  return Job.Output;
}

/// The command that runs a program which is already built.
static Expected<Arguments> existingProgram(const Invocation &Call) {
  const Build &Job = Call.Job;
  if (Job.Inputs.empty() && Call.ProgramArguments.empty())
    return createStringError("give source files or a program to run");
  if (Job.Inputs.size() > 1 || !Job.Options.Flags.empty() ||
      !Job.Options.Architectures.empty())
    return createStringError("there is no source to compile; a program's own "
                             "arguments follow '--'");
  if (Job.Inputs.empty())
    return Call.ProgramArguments;
  std::string Program = Job.Inputs.front().Text;
  if (!Program.starts_with('/') && !Program.starts_with('.') &&
      sys::fs::is_regular_file(Program))
    Program = "./" + Program;
  return Arguments{Program} + Call.ProgramArguments;
}

/// A program's device was settled when it was built. This says why the run that
/// gave \p Result does not count, if that device is missing or was not asked
/// for.
static std::string wrongDevice(const Invocation &Call, StringRef Program,
                               const Report &Result) {
  StringRef Wanted = Call.Args.getLastArgValue(OPT_device, "auto");
  bool OnCPU = StringRef(Result.Device).contains("CPU") ||
               (Result.Device.empty() &&
                StringRef(readFile(Program)).contains("libkernproof_cpu.so"));
  if (OnCPU)
    return Wanted == "gpu" ? "the program was built for the CPU" : "";
  constexpr char Remedy[] =
      "; build it with --kernproof-device=cpu, or give its sources";
  if (Wanted == "cpu")
    return std::string("the program was built for a GPU") + Remedy;
  if (Result.Device.empty())
    if (Error E = installedArchitecture().takeError())
      return "no kernel could run: " + toString(std::move(E)) + Remedy;
  return "";
}

Expected<RunOutcome> kernproof::buildAndRun(Invocation &Call, uint8_t Checks,
                                            const Arguments &RuntimeOptions) {
  StepRunner Steps;
  Steps.Verbose = Call.Verbose;
  Arguments Command;
  if (Call.Job.sources().empty()) {
    if (Error E = existingProgram(Call).moveInto(Command))
      return E;
  } else {
    Call.Job.Options.Checks = Call.Checks ? Call.Checks : Checks;
    Expected<std::string> Program = buildProgram(Call, Steps);
    if (!Program)
      return Program.takeError();
    Command = Arguments{*Program} + Call.ProgramArguments;
  }
  Expected<RunOutcome> Outcome = runChecked(
      Command, Call.Checks,
      Arguments{"exitcode=" + std::to_string(Call.Policy.ErrorCode)} +
          RuntimeOptions);
  if (!Outcome || !Call.Job.sources().empty())
    return Outcome;
  std::string Why = wrongDevice(Call, Command.front(), Outcome->Result);
  if (!Why.empty()) {
    complain(createStringError(Why));
    Outcome->Status = ExitTrouble;
  }
  return Outcome;
}

Expected<int> kernproof::runCommand(Invocation &Call) {
  Expected<RunOutcome> Outcome =
      buildAndRun(Call, CheckMemory | CheckRace | CheckInit);
  if (!Outcome)
    return Outcome.takeError();
  addDrawings(Call, Outcome->Result);
  errs() << TextWriter(wantsColor(STDERR_FILENO)).closing(Outcome->Result);
  return Call.conclude(Outcome->Result, /*Complete=*/true, Outcome->Status);
}
