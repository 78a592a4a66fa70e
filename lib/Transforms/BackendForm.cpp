//===- BackendForm.cpp - A kernel as instruction selection sees it --------===//

#include "BackendForm.h"
#include "QuietVariants.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/GVN.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopStrengthReduce.h"
#include "llvm/Transforms/Scalar/NaryReassociate.h"
#include "llvm/Transforms/Scalar/SeparateConstOffsetFromGEP.h"
#include "llvm/Transforms/Scalar/StraightLineStrengthReduce.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"
#include "llvm/Transforms/Vectorize/LoadStoreVectorizer.h"

using namespace llvm;
using namespace kernproof;

/// The instructions that may be inlined into one body, and through how many
/// calls. The calls that stay are reported as not measured.
constexpr size_t InlineBudget = 100'000;
constexpr unsigned DeepestCall = 32;
/// The backend turns a copy or a fill of this many bytes into a loop.
constexpr uint64_t ShortestLoopedCopy = 128;

bool kernproof::isCheckRoutine(const Value &Callee) {
  StringRef Name = Callee.getName();
  return Name.consume_front(VariantPrefix) && !Name.starts_with("callee_");
}

static void inlineCallees(Function &Kernel) {
  SmallVector<std::pair<CallBase *, unsigned>> Calls;
  for (Instruction &I : instructions(Kernel))
    if (auto *Call = dyn_cast<CallBase>(&I))
      Calls.emplace_back(Call, 0);
  size_t Inlined = 0;
  for (size_t Next = 0; Next < Calls.size() && Inlined < InlineBudget; ++Next) {
    auto [Call, Depth] = Calls[Next];
    Function *Callee = Call->getCalledFunction();
    if (!Callee || Callee->isDeclaration() || Callee->isInterposable() ||
        isDeviceLibrary(*Callee) || isCheckRoutine(*Callee) ||
        Depth == DeepestCall || !isInlineViable(*Callee).isSuccess())
      continue;
    InlineFunctionInfo Info;
    if (!InlineFunction(*Call, Info).isSuccess())
      continue;
    Inlined += Callee->getInstructionCount();
    for (CallBase *Inner : Info.InlinedCallSites)
      Calls.emplace_back(Inner, Depth + 1);
  }
}

/// The pointers that a launch passes point to global memory.
static void markParametersGlobal(Function &Kernel) {
  auto Mark = [&](Value *Pointer, BasicBlock::iterator Before) {
    if (Pointer->getType() != PointerType::getUnqual(Kernel.getContext()))
      return;
    IRBuilder<> B(Before->getParent(), Before);
    Value *Global = B.CreateAddrSpaceCast(
        Pointer, B.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL));
    Pointer->replaceUsesWithIf(B.CreateAddrSpaceCast(Global, B.getPtrTy()),
                               [&](Use &U) { return U.getUser() != Global; });
  };
  for (Instruction &I : instructions(Kernel))
    if (auto *Load = dyn_cast<LoadInst>(&I))
      if (auto *Param = dyn_cast<Argument>(
              getUnderlyingObject(Load->getPointerOperand()));
          Param && Param->hasByValAttr() && isReadOnlyParameter(*Param))
        Mark(Load, std::next(I.getIterator()));
  for (Argument &Param : Kernel.args())
    if (!Param.hasByValAttr())
      Mark(&Param, Kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

static void expandLongCopies(Function &Kernel, const TargetTransformInfo &TTI) {
  SmallVector<MemIntrinsic *> Long;
  for (Instruction &I : instructions(Kernel))
    if (auto *Mem = dyn_cast<MemIntrinsic>(&I))
      if (auto *Length = dyn_cast<ConstantInt>(Mem->getLength());
          !Length || Length->uge(ShortestLoopedCopy))
        Long.push_back(Mem);
  for (MemIntrinsic *Mem : Long) {
    if (auto *Copy = dyn_cast<MemCpyInst>(Mem))
      expandMemCpyAsLoop(Copy, TTI);
    else if (auto *Fill = dyn_cast<MemSetInst>(Mem))
      expandMemSetAsLoop(Fill);
    else if (!expandMemMoveAsLoop(cast<MemMoveInst>(Mem), TTI))
      continue;
    Mem->eraseFromParent();
  }
}

void kernproof::toBackendForm(Function &Kernel, FunctionAnalysisManager &FAM) {
  inlineCallees(Kernel);
  markParametersGlobal(Kernel);

  FunctionPassManager Passes;
  Passes.addPass(InferAddressSpacesPass());
  Passes.addPass(SeparateConstOffsetFromGEPPass());
  Passes.addPass(StraightLineStrengthReducePass());
  Passes.addPass(GVNPass());
  Passes.addPass(NaryReassociatePass());
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(createFunctionToLoopPassAdaptor(LoopStrengthReducePass()));
  Passes.addPass(GVNPass());
  Passes.addPass(LoadStoreVectorizerPass());
  Passes.run(Kernel, FAM);

  expandLongCopies(Kernel, FAM.getResult<TargetIRAnalysis>(Kernel));
  FAM.invalidate(Kernel, PreservedAnalyses::none());
  FAM.invalidate(Kernel, LoopSimplifyPass().run(Kernel, FAM));
}
