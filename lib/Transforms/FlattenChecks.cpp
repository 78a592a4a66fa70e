//===- FlattenChecks.cpp - Checks under short conditions ------------------===//

#include "kernproof/Transforms/FlattenChecks.h"
#include "FaultState.h"
#include "QuietVariants.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kernproof;

/// The most instructions that will run whether the condition holds or not.
static constexpr unsigned MaxSpeculated = 10;

namespace {

/// Fork: if (Taken) { Head: if (passed) Access; Tail: ... } Join: ...
struct NestedCheck {
  BasicBlock *Fork, *Head, *Access;
  BasicBlock *Tail; ///< The same as Join if it is empty.
  BasicBlock *Join;
};

} // namespace

/// The machine instructions that \p BB takes, or too many if it may do harm.
static unsigned getSpeculationCost(const BasicBlock &BB) {
  const Function &F = *BB.getParent();
  auto IsInContext = [&](const Value *Pointer) {
    return Pointer &&
           Pointer->stripInBoundsConstantOffsets() == F.arg_end() - 1;
  };
  unsigned Cost = 0;
  for (const Instruction &I : BB) {
    if (I.isTerminator() || isa<PHINode>(I) || isPin(I) || IsInContext(&I) ||
        IsInContext(getLoadStorePointerOperand(&I)))
      continue;
    bool IsCheap = !I.mayReadFromMemory() && !I.isIntDivRem() &&
                   !I.getType()->isFloatingPointTy() &&
                   isSafeToSpeculativelyExecute(&I);
    Cost += IsCheap ? 1 : MaxSpeculated + 1;
  }
  return Cost;
}

static BranchInst *getChoice(BasicBlock *BB) {
  auto *Branch = BB ? dyn_cast<BranchInst>(BB->getTerminator()) : nullptr;
  return Branch && Branch->isConditional() ? Branch : nullptr;
}

static BasicBlock *getOtherSuccessor(BranchInst &Choice, BasicBlock *One) {
  return Choice.getSuccessor(Choice.getSuccessor(0) == One);
}

static std::optional<NestedCheck> matchNestedCheck(BasicBlock &Access) {
  BasicBlock *Head = Access.getSinglePredecessor();
  BasicBlock *Fork = Head ? Head->getSinglePredecessor() : nullptr;
  BranchInst *Inner = getChoice(Head), *Outer = getChoice(Fork);
  // The branches of checks are told from the program's own by their weights.
  if (!Inner || !Outer || !hasBranchWeightMD(*Inner) ||
      hasBranchWeightMD(*Outer))
    return std::nullopt;
  BasicBlock *Tail = getOtherSuccessor(*Inner, &Access);
  BasicBlock *Join = getOtherSuccessor(*Outer, Head);
  bool HasTail = Tail != Join;
  if (Access.getSingleSuccessor() != Tail ||
      (HasTail &&
       (!Tail->hasNPredecessors(2) || Tail->getSingleSuccessor() != Join)) ||
      getSpeculationCost(*Head) + (HasTail ? getSpeculationCost(*Tail) : 0) >
          MaxSpeculated)
    return std::nullopt;
  // A loop's hints hang on the branch back to its start.
  if (Outer->hasMetadata(LLVMContext::MD_loop))
    return std::nullopt;
  return NestedCheck{Fork, Head, &Access, Tail, Join};
}

static void flatten(NestedCheck Found) {
  auto [Fork, Head, Access, Tail, Join] = Found;
  if (Tail == Join)
    Tail = SplitBlockPredecessors(Join, {Head, Access}, ".checked");
  for (Instruction &I : concat<Instruction>(*Head, *Tail))
    I.dropUBImplyingAttrsAndMetadata({LLVMContext::MD_prof});

  BranchInst *Outer = getChoice(Fork), *Inner = getChoice(Head);
  IRBuilder<> B(Inner);
  Value *Taken = Outer->getSuccessor(0) == Head
                     ? Outer->getCondition()
                     : B.CreateNot(Outer->getCondition());
  Value *Passed = Inner->getCondition();
  Inner->setCondition(Inner->getSuccessor(0) == Access
                          ? B.CreateLogicalAnd(Taken, Passed)
                          : B.CreateLogicalOr(B.CreateNot(Taken), Passed));
  ReplaceInstWithInst(Outer, BranchInst::Create(Head));

  B.SetInsertPoint(Tail->getTerminator());
  for (PHINode &Phi : Join->phis()) {
    Value *Skipped = Phi.removeIncomingValue(Fork);
    Phi.setIncomingValueForBlock(
        Tail,
        B.CreateSelect(Taken, Phi.getIncomingValueForBlock(Tail), Skipped));
  }
}

PreservedAnalyses FlattenChecksPass::run(Module &M, ModuleAnalysisManager &) {
  bool Changed = false;
  for (Function &F : M) {
    if (!F.getName().starts_with(VariantPrefix))
      continue;
    for (BasicBlock &BB : F) {
      if (std::optional<NestedCheck> Found = matchNestedCheck(BB)) {
        flatten(*Found);
        Changed = true;
      }
    }
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
