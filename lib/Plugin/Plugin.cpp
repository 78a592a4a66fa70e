//===- Plugin.cpp - Registers the passes ----------------------------------===//

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Check/Diagnostics.h"
#include "kernproof/Transforms/CountTraffic.h"
#include "kernproof/Transforms/DeviceLibrary.h"
#include "kernproof/Transforms/DevicePass.h"
#include "kernproof/Transforms/FlattenChecks.h"
#include "kernproof/Transforms/HostPass.h"
#include "kernproof/Transforms/KeepContraction.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;
using namespace kernproof;

namespace {

struct ChecksParser : cl::parser<std::string> {
  using parser::parser;
  static bool parse(cl::Option &Option, StringRef, StringRef Text,
                    std::string &Value) {
    Value = Text;
    Error Problem = parseChecks(Text).takeError();
    return Problem && Option.error(toString(std::move(Problem)));
  }
};

} // namespace

static cl::opt<std::string, false, ChecksParser>
    DefaultChecks("kernproof-checks", cl::init("memory"),
                  cl::desc("The checks to build in: memory, race, init, "
                           "profile or all, separated by commas"));

static DeviceOptions makeOptions(uint8_t Checks) {
  return {Checks, emitDiagnostics};
}

/// Reads the "checks=..." in a pass name's angle brackets.
static Expected<uint8_t> parseParameters(StringRef Text) {
  if (!Text.empty() && !Text.consume_front("checks="))
    return createStringError("unknown parameter '" + Text +
                             "'; there is checks=");
  return parseChecks(Text.empty() ? DefaultChecks : Text);
}

static bool parsePass(StringRef Name, ModulePassManager &MPM,
                      ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "print<kernproof-accesses>") {
    MPM.addPass(AccessPrinterPass(errs()));
    return true;
  }
  if (Name == "kernproof-host") {
    MPM.addPass(HostPass(cantFail(parseChecks(DefaultChecks))));
    return true;
  }
  if (Name == "print<kernproof-machine-accesses>") {
    MPM.addPass(MachineAccessPrinterPass(errs()));
    return true;
  }
  if (Name == "kernproof-count") {
    MPM.addPass(CountTrafficPass());
    return true;
  }
  for (StringRef Pass : {"kernproof-device", "kernproof"}) {
    if (!PassBuilder::checkParametrizedPassName(Name, Pass))
      continue;
    Expected<uint8_t> Checks =
        PassBuilder::parsePassParameters(parseParameters, Name, Pass);
    if (!Checks)
      reportFatalUsageError(Checks.takeError());
    MPM.addPass(DevicePass(makeOptions(*Checks)));
    if (Pass == "kernproof")
      MPM.addPass(HostPass(*Checks));
    return true;
  }
  return false;
}

static void registerPasses(PassBuilder &PB) {
  if (PassInstrumentationCallbacks *PIC =
          PB.getPassInstrumentationCallbacks()) {
    PIC->addClassToPassName(DevicePass::name(), "kernproof-device");
    PIC->addClassToPassName(HostPass::name(), "kernproof-host");
    PIC->addClassToPassName(CountTrafficPass::name(), "kernproof-count");
    PIC->addClassToPassName(AccessPrinterPass::name(),
                            "print<kernproof-accesses>");
  }
  PB.registerAnalysisRegistrationCallback([](FunctionAnalysisManager &FAM) {
    FAM.registerPass([] { return AccessAnalysis(); });
  });
  PB.registerPipelineParsingCallback(parsePass);
  // Each pass leaves the other's modules alone.
  PB.registerPipelineStartEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel) {
        uint8_t Checks = cantFail(parseChecks(DefaultChecks));
        MPM.addPass(DevicePass(makeOptions(Checks)));
        MPM.addPass(HostPass(Checks));
      });
  PB.registerOptimizerLastEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel, ThinOrFullLTOPhase) {
        MPM.addPass(InlineLookupsPass());
        MPM.addPass(KeepContractionPass());
        MPM.addPass(FlattenChecksPass());
        MPM.addPass(CountTrafficPass());
      });
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Kernproof", KERNPROOF_VERSION,
          registerPasses};
}
