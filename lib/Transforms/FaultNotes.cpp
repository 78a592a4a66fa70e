//===- FaultNotes.cpp - Where a thread notes its faults -------------------===//

#include "FaultNotes.h"
#include "LoopNotes.h"

#include "kernproof/Analysis/Callees.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <map>

using namespace llvm;
using namespace kernproof;

static constexpr uint32_t IterationsWithFault = 512;
/// Each check whose note waits takes a register or two meanwhile.
static constexpr size_t MaxWaitingChecks = 6;

void kernproof::frameLoop(llvm::Loop &L, LoopInfo &LI, DominatorTree &DT) {
  if (!L.getLoopPreheader())
    InsertPreheaderForLoop(&L, &DT, &LI, nullptr, /*PreserveLCSSA=*/false);
  formDedicatedExitBlocks(&L, &DT, &LI, nullptr, /*PreserveLCSSA=*/false);
}

/// Whether a thread with a fault would report somewhere in \p BB.
static bool hasReport(const BasicBlock &BB) {
  return any_of(BB, [](const Instruction &I) {
    return stopsThread(I) || getCheckableCallee(I);
  });
}

/// The loops whose notes can all wait. If some did and others did not, a fault
/// could be noted before the one that it follows from.
static SmallSetVector<llvm::Loop *, 8>
findWaitingLoops(ArrayRef<EmittedCheck> Checks) {
  SmallSetVector<llvm::Loop *, 8> Loops;
  DenseMap<llvm::Loop *, size_t> Count;
  SmallPtrSet<llvm::Loop *, 8> Unsuited;
  for (const EmittedCheck &Check : Checks) {
    llvm::Loop *L = Check.Around;
    if (!L)
      continue;
    Loops.insert(L);
    if (!Check.Test.HasOneObject || ++Count[L] > MaxWaitingChecks)
      Unsuited.insert(L);
    while ((L = L->getParentLoop()))
      Unsuited.insert(L);
  }
  Loops.remove_if([&](llvm::Loop *L) {
    return Unsuited.contains(L) || !L->hasDedicatedExits() ||
           any_of(L->blocks(), [](BasicBlock *BB) { return hasReport(*BB); });
  });
  return Loops;
}

/// Where a loop's paths note different things, they must go on meeting in its
/// latch. Once that is empty, LLVM gives each a way back of its own and makes
/// two loops of them, in which a warp's threads drift apart.
static void keepLatches(ArrayRef<EmittedCheck> Checks) {
  SmallSetVector<BasicBlock *, 8> Latches;
  for (const EmittedCheck &Check : Checks)
    if (BasicBlock *Latch =
            Check.Around ? Check.Around->getLoopLatch() : nullptr;
        Latch && Check.Around->getNumBlocks() > 3)
      Latches.insert(Latch);
  for (BasicBlock *Latch : Latches) {
    IRBuilder<> B(Latch->getTerminator());
    pin(B, B.getInt32(0));
  }
}

namespace {

/// A loop that may not end, by what survives the splitting of blocks.
struct EndlessLoop {
  BasicBlock *Header;
  Instruction *Entry;
  SmallVector<Instruction *, 2> Latches;
  const LoopNotes *Waiting = nullptr; ///< Of this loop or of one around it.
};

using WaitingLoops = std::map<const llvm::Loop *, LoopNotes>;

} // namespace

static void limitIterations(FaultState &Faults, const EndlessLoop &L) {
  IRBuilder<> B(L.Entry);
  AllocaInst *Count = Faults.addVariable(B.getInt32Ty(), "iterations");
  B.CreateStore(B.getInt32(0), Count);
  for (Instruction *Latch : L.Latches) {
    MDNode *Hints = Latch->getMetadata(LLVMContext::MD_loop);
    Latch->setMetadata(LLVMContext::MD_loop, nullptr);
    Instruction *Back =
        SplitBlockPredecessors(L.Header, {Latch->getParent()}, ".again")
            ->getTerminator();
    Back->setMetadata(LLVMContext::MD_loop, Hints);

    B.SetInsertPoint(Back);
    Value *Done = B.CreateAdd(read(B, Count), B.getInt32(1));
    B.CreateStore(Done, Count);
    Value *IsFaulty = Faults.hasFault(B);
    if (L.Waiting)
      IsFaulty = B.CreateOr(IsFaulty, L.Waiting->hasFault(B));
    Value *IsLate = B.CreateICmpUGE(Done, B.getInt32(IterationsWithFault));
    Instruction &End = insertColdBlock(B.CreateAnd(IsLate, IsFaulty), *Back,
                                       /*Rejoins=*/false);
    if (L.Waiting)
      L.Waiting->flush(End);
    Faults.stop(End);
  }
}

static EndlessLoop describe(const llvm::Loop &L, const WaitingLoops &Notes) {
  BasicBlock *Header = L.getHeader(), *Before = L.getLoopPreheader();
  EndlessLoop Described{
      Header,
      (Before ? Before : &Header->getParent()->front())->getTerminator()};
  for (BasicBlock *BB :
       SmallSetVector<BasicBlock *, 2>(from_range, predecessors(Header)))
    if (L.contains(BB))
      Described.Latches.push_back(BB->getTerminator());
  for (const llvm::Loop *Around = &L; Around; Around = Around->getParentLoop())
    if (auto It = Notes.find(Around); It != Notes.end())
      Described.Waiting = &It->second;
  return Described;
}

/// Without a branch inside them, both arms of an if-else can run together.
static bool isArmOfIfElse(const BasicBlock &BB) {
  const BasicBlock *Fork = BB.getSinglePredecessor();
  return Fork && all_of(successors(Fork), [&](const BasicBlock *Arm) {
           return Arm->getSinglePredecessor() &&
                  Arm->getSingleSuccessor() == BB.getSingleSuccessor();
         });
}

/// Whether the notes of \p Checks, which are all that a block has, should wait
/// for its end.
static bool waitInBlock(ArrayRef<const EmittedCheck *> Checks) {
  constexpr unsigned WorthABranch = 5;
  unsigned Instructions = 0;
  for (const EmittedCheck *Check : Checks)
    Instructions += 2 + 2 * Check->Test.Offset->getType()->isIntegerTy(64) +
                    2 * (Check->Test.Object != nullptr);
  const EmittedCheck &First = *Checks.front();
  return Instructions >= WorthABranch && Checks.size() <= MaxWaitingChecks &&
         !(First.Around && First.Around->isInnermost()) &&
         !hasReport(*First.access().getParent()) &&
         !isArmOfIfElse(*First.access().getParent());
}

void kernproof::noteFaults(FaultState &Faults, ArrayRef<EmittedCheck> Checks,
                           ArrayRef<llvm::Loop *> Endless, bool MayWait) {
  keepLatches(Checks);
  WaitingLoops Notes;
  SmallVector<std::pair<const LoopNotes *, Instruction *>> Exits;
  for (llvm::Loop *L :
       findWaitingLoops(MayWait ? Checks : ArrayRef<EmittedCheck>())) {
    auto It = Notes.try_emplace(L, Faults, *L->getLoopPreheader()).first;
    SmallVector<BasicBlock *> Blocks;
    L->getUniqueExitBlocks(Blocks);
    for (BasicBlock *BB : Blocks)
      Exits.emplace_back(&It->second, &*BB->getFirstInsertionPt());
  }
  SmallVector<EndlessLoop> Limited;
  for (llvm::Loop *L : Endless)
    Limited.push_back(describe(*L, Notes));

  MapVector<Instruction *, SmallVector<const EmittedCheck *>> ByBlockEnd;
  for (const EmittedCheck &Check : Checks) {
    if (auto It = Notes.find(Check.Around); It != Notes.end())
      It->second.add(Check.access(), Check.Test);
    else
      ByBlockEnd[Check.access().getParent()->getTerminator()].push_back(&Check);
  }

  // From here on, blocks are split.
  for (auto [Waiting, Exit] : Exits)
    Waiting->flush(*Exit);
  for (auto &[End, Inside] : ByBlockEnd) {
    if (MayWait && waitInBlock(Inside))
      Faults.noteTogether(
          *End, to_vector(map_range(Inside, std::mem_fn(&EmittedCheck::Test))));
    else
      for (const EmittedCheck *Check : Inside)
        Faults.note(Check->access(), Check->Test);
  }
  for (const EndlessLoop &L : Limited)
    limitIterations(Faults, L);
}
