//===- HostCompiler.cpp - LLVM's optimiser and code generator -------------===//

#include "HostCompiler.h"
#include "Pieces.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

static Expected<std::unique_ptr<TargetMachine>>
createMachine(const Triple &For, StringRef CPU, StringRef Features = "") {
  std::string Problem;
  const Target *T = TargetRegistry::lookupTarget(For, Problem);
  if (!T)
    return createStringError(Problem);
  TargetOptions Options;
  Options.TrapUnreachable = true;
  return std::unique_ptr<TargetMachine>(
      T->createTargetMachine(For, CPU, Features, Options, Reloc::PIC_));
}

namespace {
/// Pragmas that were meant for a GPU are no cause for warnings.
struct IgnoreRemarks : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    return Info.getKind() == DK_OptimizationFailure;
  }
};
} // namespace

static void optimize(Module &M, TargetMachine &Machine, bool Vectorize) {
  M.getContext().setDiagnosticHandler(std::make_unique<IgnoreRemarks>());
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

/// A kernel's guard makes masked vector accesses, which are slow on x86 and
/// defeat its prefetcher. But the guard holds for all but the last threads.
static void bypassFullMasks(Function &F) {
  SmallVector<IntrinsicInst *> Masked;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<IntrinsicInst>(&I))
      if (is_contained({Intrinsic::masked_load, Intrinsic::masked_store},
                       Call->getIntrinsicID()))
        Masked.push_back(Call);

  DenseMap<std::pair<Value *, BasicBlock *>, Value *> Tests;
  SmallVector<Value *> Full;
  for (IntrinsicInst *Call : Masked) {
    Value *Mask = Call->getArgOperand(Call->getType()->isVoidTy() ? 2 : 1);
    Value *&Test = Tests[{Mask, Call->getParent()}];
    if (!Test)
      Test = IRBuilder<>(Call).CreateAndReduce(Mask);
    Full.push_back(Test);
  }
  for (auto [Call, Test] : zip(Masked, Full)) {
    Instruction *Plain = nullptr, *Partial = nullptr;
    SplitBlockAndInsertIfThenElse(
        Test, Call, &Plain, &Partial,
        MDBuilder(F.getContext()).createLikelyBranchWeights());
    IRBuilder<> B(Plain);
    if (Call->getType()->isVoidTy()) {
      B.CreateAlignedStore(Call->getArgOperand(0), Call->getArgOperand(1),
                           Call->getParamAlign(1).valueOrOne());
    } else {
      PHINode *Loaded =
          PHINode::Create(Call->getType(), 2, "", Call->getIterator());
      Call->replaceAllUsesWith(Loaded);
      Loaded->addIncoming(
          B.CreateAlignedLoad(Call->getType(), Call->getArgOperand(0),
                              Call->getParamAlign(0).valueOrOne()),
          Plain->getParent());
      Loaded->addIncoming(Call, Partial->getParent());
    }
    Call->moveBefore(Partial->getIterator());
  }
}

static Error writeObject(Module &M, StringRef Path) {
  Triple Host(sys::getProcessTriple());
  // With these the vectoriser keeps an index that a guard tests in a vector.
  auto Machine =
      createMachine(Host, chooseCPU(Host),
                    Host.isX86() ? "+fast-gather,+prefer-no-gather" : "");
  if (!Machine)
    return Machine.takeError();
  M.setTargetTriple(Host);
  M.setDataLayout((*Machine)->createDataLayout());
  optimize(M, **Machine, /*Vectorize=*/true);
  for (Function &F : M)
    bypassFullMasks(F);

  return writeToOutput(Path, [&](raw_ostream &File) {
    buffer_ostream Out(File);
    legacy::PassManager Passes;
    (*Machine)->addPassesToEmitFile(Passes, Out, nullptr,
                                    CodeGenFileType::ObjectFile);
    Passes.run(M);
    return Error::success();
  });
}

Error kernproof::cpu::compileForHost(Module &M, StringRef Clang,
                                     StringRef Output) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  std::vector<SmallString<128>> Objects(countPieces(M));
  std::vector<FileRemover> Removers(Objects.size());
  for (auto [Object, Remover] : zip(Objects, Removers)) {
    if (std::error_code Problem =
            sys::fs::createTemporaryFile("kernproof", "o", Object))
      return createStringError("cannot create a temporary file: " +
                               Problem.message());
    Remover.setFile(Object);
  }
  if (Error Problem =
          forEachPiece(M, Objects.size(), [&](Module &Piece, unsigned Number) {
            return writeObject(Piece, Objects[Number]);
          }))
    return Problem;

  SmallVector<StringRef> Command = {Clang, "--driver-mode=gcc", "-shared",
                                    "-nostartfiles", "-Wl,-z,defs"};
  append_range(Command, Objects);
  Command.append({"-lm", "-o", Output});
  std::string Problem;
  if (sys::ExecuteAndWait(Clang, Command, std::nullopt, {}, 0, 0, &Problem) !=
      0)
    return createStringError("cannot link '" + Output + "'" +
                             (Problem.empty() ? "" : ": " + Problem));
  return Error::success();
}
