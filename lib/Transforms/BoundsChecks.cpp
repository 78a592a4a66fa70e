//===- BoundsChecks.cpp - Refuses accesses that are out of bounds ---------===//

#include "kernproof/Transforms/BoundsChecks.h"
#include "CheckCondition.h"
#include "CheckHoisting.h"
#include "FaultNotes.h"
#include "LoopInvariants.h"

#include "kernproof/Transforms/KeepContraction.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace kernproof;

using InstructionSet = SmallSetVector<Instruction *, 32>;

/// Adds the arithmetic that the members of \p Slice are computed by.
static void closeOverOperands(InstructionSet &Slice) {
  for (size_t I = 0; I < Slice.size(); ++I)
    if (!Slice[I]->mayReadFromMemory())
      for (Value *Operand : Slice[I]->operand_values())
        if (auto *Def = dyn_cast<Instruction>(Operand))
          Slice.insert(Def);
}

/// Makes checked addresses and \p Conditions wrap as the machine does, so that
/// the optimiser cannot reason a check or a fault away. Returns the
/// instructions that it changed.
static InstructionSet letWrap(ArrayRef<PlannedCheck> Checks,
                              ArrayRef<Value *> Conditions) {
  InstructionSet Slice;
  auto Add = [&](Value *V) {
    if (auto *I = dyn_cast_or_null<Instruction>(V))
      Slice.insert(I);
  };
  for (const PlannedCheck &Check : Checks) {
    for (const AccessOperand &Operand : Check.Operands) {
      Add(Operand.Pointer->get());
      Add(Operand.Memory.Count);
    }
  }
  for_each(Conditions, Add);
  closeOverOperands(Slice);
  Slice.remove_if(
      [](Instruction *I) { return !I->hasPoisonGeneratingFlags(); });
  for (Instruction *I : Slice)
    I->dropPoisonGeneratingFlags();
  return Slice;
}

/// Whether a refused access or a wrapping index could keep \p L from ending.
static bool mayNotEnd(llvm::Loop &L, ScalarEvolution &SE,
                      const InstructionSet &Wrapping) {
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  return none_of(Exiting, [&](BasicBlock *BB) {
    auto *Branch = dyn_cast<BranchInst>(BB->getTerminator());
    auto *Test = Branch ? dyn_cast<ICmpInst>(Branch->getCondition()) : nullptr;
    if (!Test)
      return false;
    if (!Test->isEquality() && !isa<SCEVCouldNotCompute>(SE.getExitCount(
                                   &L, BB, ScalarEvolution::SymbolicMaximum)))
      return true;
    InstructionSet Slice;
    Slice.insert(Test);
    closeOverOperands(Slice);
    return (Exiting.size() == 1 || BB == L.getHeader()) &&
           none_of(Slice, [&](Instruction *I) {
             return Wrapping.contains(I) || I->mayReadFromMemory() ||
                    (isa<PHINode>(I) && L.contains(I) &&
                     I->getParent() != L.getHeader());
           });
  });
}

/// A short loop over a local array is unrolled in the original, which puts the
/// array in registers. With checks it could look too large for that.
static void keepArraysInRegisters(LoopInfo &LI, ScalarEvolution &SE) {
  constexpr size_t MaxUnrolledSize = 1000;
  for (llvm::Loop *L : LI.getLoopsInPreorder()) {
    size_t Trips = SE.getSmallConstantTripCount(L), Size = 0;
    if (Trips == 0 || hasUnrollTransformation(L) != TM_Unspecified)
      continue;
    bool IndexesArray = false;
    for (BasicBlock *BB : L->blocks()) {
      Size += BB->size();
      IndexesArray |= any_of(*BB, [](Instruction &I) {
        return isa<GetElementPtrInst>(I) &&
               isa<AllocaInst>(getUnderlyingObject(&I));
      });
    }
    if (IndexesArray && Size * Trips <= MaxUnrolledSize)
      addStringMetadataToLoop(L, "llvm.loop.unroll.enable", 1);
  }
}

/// LLVM unrolls a short loop so that its loads are issued together, but with
/// checks it would no longer look short.
static void keepUnrolling(ArrayRef<PlannedCheck> Checks, LoopInfo &LI,
                          ScalarEvolution &SE) {
  constexpr size_t MaxSize = 75, MaxCount = 4;
  for (const PlannedCheck &Check : Checks) {
    llvm::Loop *L = LI.getLoopFor(Check.first().Inst->getParent());
    if (!L || !L->isInnermost() ||
        hasUnrollTransformation(L) != TM_Unspecified ||
        SE.getSmallConstantTripCount(L) ||
        !SE.hasLoopInvariantBackedgeTakenCount(L))
      continue;
    size_t Size = 0;
    for (BasicBlock *BB : L->blocks())
      for (Instruction &I : *BB)
        Size += isa<CallBase>(I) && !isa<IntrinsicInst>(I)
                    ? MaxSize
                    : !isa<PHINode, CastInst, BranchInst>(I);
    if (size_t Count = std::min(bit_floor(MaxSize / Size), MaxCount); Count > 1)
      addStringMetadataToLoop(L, "llvm.loop.unroll.count", Count);
  }
}

/// Moves the loads of \p Check together, as far as no write lies between them.
static void gatherLoads(const PlannedCheck &Check) {
  Instruction *Last = nullptr;
  for (auto [Operand, Part] : zip(Check.Operands, Check.Site.Parts)) {
    auto *Load = dyn_cast<LoadInst>(Operand.Inst);
    if (!Load || !Load->isSimple() || Load == Last)
      continue;
    if (Last && none_of(make_range(Last->getIterator(), Load->getIterator()),
                        [](Instruction &I) { return I.mayWriteToMemory(); })) {
      Load->moveAfter(Last);
      IRBuilder<> B(Load);
      Load->setOperand(0, B.CreatePtrAdd(Check.Base, B.getInt64(Part.Delta)));
    }
    Last = Load;
  }
}

/// Runs the instructions of \p Run only if \p Passed; else their results are
/// zero. Nothing between them touches memory or uses their results.
static void branchAround(ArrayRef<Instruction *> Run, Value *Passed) {
  BasicBlock *Head = Run.back()->getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(
      Passed, Run.back(), false,
      MDBuilder(Head->getContext()).createLikelyBranchWeights());
  BasicBlock *Tail = Run.back()->getParent();
  for (Instruction *I : Run) {
    I->moveBefore(Then->getIterator());
    if (I->use_empty())
      continue;
    // Their order decides which product of a sum is fused, and so the rounding.
    PHINode *Result =
        PHINode::Create(I->getType(), 2, "", Tail->getFirstNonPHIIt());
    I->replaceAllUsesWith(Result);
    Result->addIncoming(I, Then->getParent());
    IRBuilder<> B(Head->getTerminator());
    Result->addIncoming(getHiddenZero(B, I->getType()), Head);
  }
}

/// The access before \p I, if the two can share a branch.
static Instruction *getAdjacentAccess(Instruction *I) {
  Instruction *Previous = I->getPrevNode();
  while (Previous && !Previous->mayReadOrWriteMemory())
    Previous = Previous->getPrevNode();
  return Previous;
}

/// Neighbours share a branch, so that they can still become one access.
static void
refuseAccesses(const MapVector<Instruction *, Value *> &Conditions) {
  SmallVector<std::pair<SmallVector<Instruction *, 4>, WeakTrackingVH>> Runs;
  for (auto [I, Passed] : Conditions) {
    auto IsUsedBefore = [&](Instruction *Earlier) {
      return any_of(Earlier->users(), [&](User *U) {
        auto *By = cast<Instruction>(U);
        return By->getParent() == I->getParent() && !I->comesBefore(By);
      });
    };
    if (Runs.empty() || Runs.back().second != Passed ||
        Runs.back().first.back() != getAdjacentAccess(I) ||
        any_of(Runs.back().first, IsUsedBefore))
      Runs.push_back({{}, Passed});
    Runs.back().first.push_back(I);
  }
  for (auto &[Run, Passed] : Runs)
    branchAround(Run, Passed);
}

/// Whether \p Branch may be on poison, such as 1 << (k - 1) for a loop that
/// does not run when k is zero.
static bool mayBranchOnPoison(BranchInst &Branch) {
  InstructionSet Slice;
  Slice.insert(&Branch);
  closeOverOperands(Slice);
  return any_of(Slice, [](Instruction *I) {
    return any_of(I->operand_values(), IsaPred<UndefValue>) ||
           ((I->isShift() || isa<FPToSIInst, FPToUIInst>(I)) &&
            canCreatePoison(cast<Operator>(I),
                            /*ConsiderFlagsAndMetadata=*/false));
  });
}

/// Completes the tests that lead into fast copies of loops.
static void testEnds(KernelVariant &Variant, AddressBounds &Addresses,
                     MutableArrayRef<FastEntry> Entries) {
  for (auto &[Branch, Ends] : Entries) {
    for (PlannedCheck &End : Ends) {
      CheckCondition Test = emitCondition(Variant, Addresses, End, nullptr);
      IRBuilder<> B(Branch);
      if (Test.IsUnbounded)
        Test.Passed = B.CreateAnd(Test.Passed, B.CreateNot(Test.IsUnbounded));
      Branch->setCondition(B.CreateAnd(Branch->getCondition(), Test.Passed));
    }
    // A frozen pointer would hide its address space, so most tests go without.
    if (mayBranchOnPoison(*Branch))
      Branch->setCondition(
          IRBuilder<>(Branch).CreateFreeze(Branch->getCondition()));
  }
}

/// What must hold for each checked instruction to run.
static MapVector<Instruction *, Value *>
joinConditions(ArrayRef<EmittedCheck> Checks) {
  MapVector<Instruction *, Value *> Conditions;
  for (const EmittedCheck &Check : Checks) {
    IRBuilder<> B(&Check.access());
    Value *Passed =
        !Check.Plan->first().Memory.Collective
            ? Check.Test.Passed
            : B.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync,
                                {B.getInt32(UINT32_MAX), Check.Test.Passed});
    for (const AccessOperand &Operand : Check.Plan->Operands) {
      if (Operand.Memory.IsAwaited)
        continue;
      B.SetInsertPoint(Operand.Inst);
      Value *&All = Conditions[Operand.Inst];
      All = All && All != Passed ? B.CreateAnd(All, Passed) : Passed;
    }
  }
  return Conditions;
}

void kernproof::insertBoundsChecks(KernelVariant &Variant,
                                   FunctionAnalysisManager &FAM, bool MayMove) {
  Function &F = Variant.function();
  // Other variants go on to add code of their own to each access.
  MayMove &= Variant.kind() == VariantKind::Residual ||
             Variant.kind() == VariantKind::Checked;
  keepArraysInRegisters(FAM.getResult<LoopAnalysis>(F),
                        FAM.getResult<ScalarEvolutionAnalysis>(F));
  if (MayMove)
    hoistInvariants(Variant, FAM);
  std::vector<PlannedCheck> Checks = planChecks(Variant);
  std::vector<FastEntry> Entries;
  if (MayMove)
    Entries = hoistChecks(Variant, Checks, FAM.getResult<LoopAnalysis>(F),
                          FAM.getResult<DominatorTreeAnalysis>(F));
  FAM.invalidate(F, PreservedAnalyses::none());
  if (Checks.empty())
    return;

  // A fast copy neither overflows nor runs for ever.
  LoopInfo &LI = FAM.getResult<LoopAnalysis>(F);
  SmallPtrSet<llvm::Loop *, 8> Fast;
  SmallVector<Value *> Conditions;
  for (const FastEntry &Entry : Entries) {
    Fast.insert(LI.getLoopFor(Entry.Branch->getSuccessor(0)));
    Conditions.push_back(Entry.Branch->getCondition());
  }
  // The launch of a residual variant has proved that its guards are well
  // defined where they matter.
  if (Variant.kind() != VariantKind::Residual)
    for (BasicBlock &BB : F)
      if (succ_size(&BB) > 1 && !Fast.contains(LI.getLoopFor(&BB)))
        Conditions.push_back(BB.getTerminator());
  InstructionSet Wrapping = letWrap(Checks, Conditions);

  if (MayMove)
    keepUnrolling(Checks, LI, FAM.getResult<ScalarEvolutionAnalysis>(F));
  SmallVector<llvm::Loop *> Endless;
  for (llvm::Loop *L : LI.getLoopsInPreorder())
    if (!Fast.contains(L) &&
        mayNotEnd(*L, FAM.getResult<ScalarEvolutionAnalysis>(F), Wrapping))
      Endless.push_back(L);
  for (llvm::Loop *L : LI.getLoopsInPreorder())
    frameLoop(*L, LI, FAM.getResult<DominatorTreeAnalysis>(F));

  for_each(Checks, gatherLoads);
  AddressBounds Addresses(Variant);
  std::vector<EmittedCheck> Emitted;
  std::vector<CheckSite> &Sites = Variant.summary().Sites;
  for (PlannedCheck &Check : Checks) {
    llvm::Loop *L = LI.getLoopFor(Check.first().Inst->getParent());
    if (L && !L->getLoopPreheader())
      L = nullptr;
    Emitted.push_back({&Check, emitCondition(Variant, Addresses, Check, L), L});
    Emitted.back().Test.Site = Sites.size();
    Sites.push_back(Check.Site);
  }
  testEnds(Variant, Addresses, Entries);

  FaultState Faults(Variant);
  noteFaults(Faults, Emitted, Endless, /*MayWait=*/MayMove);
  FAM.invalidate(F, PreservedAnalyses::none());
  refuseAccesses(joinConditions(Emitted));
  Faults.finish();
  keepContraction(F);
}
