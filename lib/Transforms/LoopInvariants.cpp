//===- LoopInvariants.cpp - What a loop need not recompute ----------------===//

#include "LoopInvariants.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kernproof;

/// Loads stay in a loop with more writes than this.
static constexpr size_t MaxWrites = 64;

static bool isParameterLoad(const LoadInst &Load) {
  const auto *Param = dyn_cast<Argument>(
      Load.getPointerOperand()->stripInBoundsConstantOffsets());
  return Param && Param->hasByValAttr() &&
         isSafeToSpeculativelyExecute(&Load) && isReadOnlyParameter(*Param);
}

/// The math library has no attributes yet that would say so.
static bool isArithmetic(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && isDeviceLibrary(*Callee) &&
         none_of(Call->args(),
                 [](Value *V) { return V->getType()->isPointerTy(); });
}

namespace {

class InvariantHoister {
public:
  InvariantHoister(KernelVariant &Variant, llvm::Loop &L,
                   FunctionAnalysisManager &FAM);
  void run();

private:
  bool isUnchanged(const LoadInst &Load) const;
  Value *emitEntersBody();
  void hoistIfBodyRuns(LoadInst &Load);

  KernelVariant &Variant;
  llvm::Loop &L;
  LoopInfo &LI;
  DominatorTree &DT;
  AAResults &AA;
  SmallVector<Instruction *> Writes;
  bool MayStop = false; ///< Something in the loop may not return.
};

} // namespace

InvariantHoister::InvariantHoister(KernelVariant &Variant, llvm::Loop &L,
                                   FunctionAnalysisManager &FAM)
    : Variant(Variant), L(L),
      LI(FAM.getResult<LoopAnalysis>(Variant.function())),
      DT(FAM.getResult<DominatorTreeAnalysis>(Variant.function())),
      AA(FAM.getResult<AAManager>(Variant.function())) {
  for (BasicBlock *BB : L.blocks()) {
    for (Instruction &I : *BB) {
      if (isArithmetic(I))
        continue;
      if (I.mayWriteToMemory())
        Writes.push_back(&I);
      MayStop |= !I.willReturn();
    }
  }
}

bool InvariantHoister::isUnchanged(const LoadInst &Load) const {
  return Load.isSimple() && !MayStop && Writes.size() <= MaxWrites &&
         none_of(Writes, [&](Instruction *Write) {
           return isModSet(AA.getModRefInfo(Write, MemoryLocation::get(&Load)));
         });
}

/// Whether the first iteration passes the header, if only that leaves the loop
/// and what it compares is known before.
Value *InvariantHoister::emitEntersBody() {
  BasicBlock *Header = L.getHeader(), *Before = L.getLoopPreheader();
  auto *Branch = dyn_cast<BranchInst>(Header->getTerminator());
  auto *Test = Branch && L.getExitingBlock() == Header
                   ? dyn_cast<ICmpInst>(Branch->getCondition())
                   : nullptr;
  if (!Test)
    return nullptr;
  Value *Left = Test->getOperand(0)->DoPHITranslation(Header, Before);
  Value *Right = Test->getOperand(1)->DoPHITranslation(Header, Before);
  if (!L.isLoopInvariant(Left) || !L.isLoopInvariant(Right))
    return nullptr;
  return IRBuilder<>(Before->getTerminator())
      .CreateICmp(L.contains(Branch->getSuccessor(0))
                      ? Test->getPredicate()
                      : Test->getInversePredicate(),
                  Left, Right);
}

void InvariantHoister::hoistIfBodyRuns(LoadInst &Load) {
  BasicBlock *Before = L.getLoopPreheader(), *Latch = L.getLoopLatch();
  Value *Enters = Latch && DT.dominates(Load.getParent(), Latch)
                      ? emitEntersBody()
                      : nullptr;
  if (!Enters)
    return;
  DomTreeUpdater Updater(DT, DomTreeUpdater::UpdateStrategy::Eager);
  Instruction *Then = SplitBlockAndInsertIfThen(Enters, Before->getTerminator(),
                                                false, nullptr, &Updater, &LI);
  Load.moveBefore(Then->getIterator());
  PHINode *Loaded = PHINode::Create(Load.getType(), 2, Load.getName(),
                                    L.getLoopPreheader()->begin());
  Load.replaceAllUsesWith(Loaded);
  Loaded->addIncoming(&Load, Then->getParent());
  Loaded->addIncoming(Constant::getNullValue(Load.getType()), Before);
}

void InvariantHoister::run() {
  LoopBlocksRPO Blocks(&L);
  Blocks.perform(&LI);
  for (BasicBlock *BB : Blocks) {
    for (Instruction &I : make_early_inc_range(*BB)) {
      if (!L.hasLoopInvariantOperands(&I))
        continue;
      auto *Load = dyn_cast<LoadInst>(&I);
      bool IsHarmless = isSafeToSpeculativelyExecute(&I);
      bool IsRoot = Variant.Ties.Roots.contains(&I);
      bool CanMove =
          !Load ? IsHarmless && !I.mayReadFromMemory()
                : isParameterLoad(*Load) ||
                      ((BB == L.getHeader() || (IsRoot && IsHarmless)) &&
                       isUnchanged(*Load));
      if (CanMove)
        I.moveBefore(L.getLoopPreheader()->getTerminator()->getIterator());
      else if (Load && IsRoot && isUnchanged(*Load))
        hoistIfBodyRuns(*Load);
    }
  }
}

void kernproof::hoistInvariants(KernelVariant &Variant,
                                FunctionAnalysisManager &FAM) {
  // The kernel may free what it has looked up.
  if (Variant.summary().UsesHeap)
    return;
  for (llvm::Loop *L :
       FAM.getResult<LoopAnalysis>(Variant.function()).getLoopsInPreorder())
    if (L->getLoopPreheader() && L->isInnermost())
      InvariantHoister(Variant, *L, FAM).run();
}
