//===- Plugin.cpp - The drop-in compilers' own pass plugin ----------------===//
//
// It is loaded before libKernproof.so. Its first pass so runs before the checks
// are built in, and its second after.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;
using namespace kernproof;

static cl::opt<std::string>
    DeviceModule("kernproof-register",
                 cl::desc("Register the symbols of this device module"));
static cl::opt<std::string>
    ModuleId("kernproof-module-id",
             cl::desc("The name by which the device link knows the module"));
static cl::opt<std::string>
    RuntimePath("kernproof-runtime",
                cl::desc("Load this runtime library on start-up"));
static cl::opt<bool>
    CallAsNvcc("kernproof-nvcc-stubs",
               cl::desc("Call other files' kernels by nvcc's names"));
static cl::opt<bool> ForCPU("kernproof-for-cpu",
                            cl::desc("The kernels will run on the CPU"));
static cl::opt<bool> WholeProgram(
    "kernproof-whole-program",
    cl::desc("No other device code calls this module's functions"));

static void registerDeviceModule(Module &Host) {
  LLVMContext Context;
  SMDiagnostic Why;
  if (std::unique_ptr<Module> Device =
          getLazyIRFileModule(DeviceModule, Why, Context))
    addRegistration(Host, *Device, ModuleId);
  else
    Host.getContext().emitError(DeviceModule + ": " + Why.getMessage());
}

static void beforeChecks(Module &M) {
  if (M.getTargetTriple().isNVPTX()) {
    resolveEarlyStaticUses(M);
    markManagedVariables(M);
    applyKernelAttributes(M);
    expandSharedInitializers(M);
    if (M.getTargetTriple().getOSName() == "nvidiacl")
      lowerOpenCL(M);
    if (WholeProgram)
      internalizeModule(M, [](const GlobalValue &G) {
        const auto *F = dyn_cast<Function>(&G);
        return !F || F->hasKernelCallingConv();
      });
    return;
  }
  if (!DeviceModule.empty())
    registerDeviceModule(M);
  redirectManagedVariables(M);
}

static void afterChecks(Module &M) {
  if (M.getTargetTriple().isNVPTX())
    return;
  nameStubsAsNvcc(M, CallAsNvcc);
  if (ForCPU) {
    requireCPURunner(M);
    refuseGpuLibraries(M);
  }
  if (!RuntimePath.empty())
    loadRuntimeOnStartup(M, RuntimePath);
}

namespace {

struct DialectPass : PassInfoMixin<DialectPass> {
  explicit DialectPass(void (*Rewrite)(Module &)) : Rewrite(Rewrite) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) const {
    Rewrite(M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  void (*Rewrite)(Module &);
};

} // namespace

static void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(DialectPass(beforeChecks));
      });
  Builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        Passes.addPass(DialectPass(afterChecks));
      });
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "KernproofDialect", KERNPROOF_VERSION,
          registerPasses};
}
