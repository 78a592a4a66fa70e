//===- HostCompiler.cpp - LLVM's optimiser and code generator -------------===//

#include "HostCompiler.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

static Expected<std::unique_ptr<TargetMachine>> createMachine(const Triple &For,
                                                              StringRef CPU) {
  std::string Problem;
  const Target *T = TargetRegistry::lookupTarget(For, Problem);
  if (!T)
    return createStringError(Problem);
  TargetOptions Options;
  Options.TrapUnreachable = true;
  return std::unique_ptr<TargetMachine>(
      T->createTargetMachine(For, CPU, "", Options, Reloc::PIC_));
}

static void optimize(Module &M, TargetMachine &Machine, bool Vectorize) {
  PipelineTuningOptions Tuning;
  Tuning.LoopVectorization = Vectorize;
  Tuning.SLPVectorization = Tuning.LoopUnrolling = false;
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  PassBuilder Passes(&Machine, Tuning);
  Passes.registerModuleAnalyses(MAM);
  Passes.registerCGSCCAnalyses(CGAM);
  Passes.registerFunctionAnalyses(FAM);
  Passes.registerLoopAnalyses(LAM);
  Passes.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  Passes.buildPerModuleDefaultPipeline(OptimizationLevel::O2).run(M, MAM);
}

Error kernproof::cpu::optimizeForDevice(Module &M) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  StringRef CPU;
  for (Function &F : M) {
    if (F.hasFnAttribute("target-cpu"))
      CPU = F.getFnAttribute("target-cpu").getValueAsString();
    if (F.hasOptNone()) {
      F.removeFnAttr(Attribute::OptimizeNone);
      F.removeFnAttr(Attribute::NoInline);
    }
  }
  auto Machine = createMachine(M.getTargetTriple(), CPU);
  if (!Machine)
    return Machine.takeError();
  optimize(M, **Machine, /*Vectorize=*/false);
  return Error::success();
}

/// A common level, not this very processor: a program may be built on one
/// machine and tested on another.
static StringRef chooseCPU(const Triple &Host) {
  if (!Host.isX86())
    return "generic";
  return sys::getHostCPUFeatures().lookup("avx2") ? "x86-64-v3" : "x86-64";
}

static Error writeObject(Module &M, TargetMachine &Machine, int File) {
  raw_fd_ostream Out(File, /*shouldClose=*/true);
  legacy::PassManager Passes;
  Machine.addPassesToEmitFile(Passes, Out, nullptr,
                              CodeGenFileType::ObjectFile);
  Passes.run(M);
  Out.close();
  std::error_code Problem = Out.error();
  Out.clear_error();
  return errorCodeToError(Problem);
}

Error kernproof::cpu::compileForHost(Module &M, StringRef Clang,
                                     StringRef Output) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  Triple Host(sys::getProcessTriple());
  auto Machine = createMachine(Host, chooseCPU(Host));
  if (!Machine)
    return Machine.takeError();
  M.setTargetTriple(Host);
  M.setDataLayout((*Machine)->createDataLayout());
  optimize(M, **Machine, /*Vectorize=*/true);

  int File = -1;
  SmallString<128> Object;
  if (std::error_code Problem =
          sys::fs::createTemporaryFile("kernproof", "o", File, Object))
    return createStringError("cannot create a temporary file: " +
                             Problem.message());
  FileRemover Remover(Object);
  if (Error Problem = writeObject(M, **Machine, File))
    return createFileError(Object, std::move(Problem));

  std::string Problem;
  if (sys::ExecuteAndWait(Clang,
                          {Clang, "--driver-mode=gcc", "-shared",
                           "-nostartfiles", "-Wl,-z,defs", Object, "-lm", "-o",
                           Output},
                          std::nullopt, {}, 0, 0, &Problem) != 0)
    return createStringError("cannot link '" + Output + "'" +
                             (Problem.empty() ? "" : ": " + Problem));
  return Error::success();
}
