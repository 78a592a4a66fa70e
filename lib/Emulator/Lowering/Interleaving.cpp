//===- Interleaving.cpp - Where a thread lets others run ------------------===//

#include "Interleaving.h"
#include "SharedMemory.h"
#include "ThreadBuilder.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <map>

using namespace llvm;
using namespace kernproof::cpu;

/// A loop that ends within so many iterations needs no poll.
static constexpr unsigned MaxUnpolledIterations = 1 << 24;
/// A function stops growing here, and its lanes converge less exactly.
static constexpr unsigned MaxInlinedInstructions = 500'000;

using FunctionSet = SmallPtrSet<const Function *, 8>;

static bool converges(const Instruction &I) {
  return getRequest(I) == Service::Converge;
}

static void convergeAtVolatileAccesses(Function &F) {
  for (Instruction &I : instructions(F))
    if (const Value *Pointer = getLoadStorePointerOperand(&I))
      if (I.isVolatile() && mayBeSharedVariable(Pointer))
        ThreadBuilder(&I).request(Service::Converge);
}

static void inlineCallsTo(const FunctionSet &Callees, Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I))
      if (Callees.contains(Call->getCalledFunction()))
        Calls.push_back(Call);
  unsigned Size = F.getInstructionCount();
  for (CallInst *Call : Calls) {
    Size += Call->getCalledFunction()->getInstructionCount();
    InlineFunctionInfo Info;
    if (Size < MaxInlinedInstructions)
      InlineFunction(*Call, Info);
  }
}

static void numberSites(Function &F, const LoopInfo &Loops) {
  DenseMap<const BasicBlock *, unsigned> Position;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    Position.try_emplace(Block, Position.size());
  // Sorting by the positions of the enclosing loops keeps each loop together.
  auto PathTo = [&](const Loop *L, unsigned Last) {
    SmallVector<unsigned> Path = {Last};
    for (; L; L = L->getParentLoop())
      Path.insert(Path.begin(), Position[L->getHeader()]);
    return Path;
  };

  std::multimap<SmallVector<unsigned>, Instruction *> Sites;
  SetVector<const Loop *> Around;
  for (Instruction &I : instructions(F)) {
    if (!converges(I))
      continue;
    const Loop *L = Loops.getLoopFor(I.getParent());
    Sites.emplace(PathTo(L, Position[I.getParent()]), &I);
    for (; L; L = L->getParentLoop())
      Around.insert(L);
  }
  for (const Loop *L : Around)
    Sites.emplace(PathTo(L, UINT_MAX),
                  ThreadBuilder(&*L->getHeader()->getFirstInsertionPt())
                      .request(Service::Converge));
  for (auto [Order, Site] : enumerate(make_second_range(Sites)))
    setOrder(*Site, Order);
}

/// Whether \p I may see what another thread writes while this one runs.
static bool observes(const Instruction &I, const FunctionSet &Observers) {
  if (I.use_empty() && !isa<CallInst>(I))
    return false;
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return Call->isIndirectCall() ||
           Observers.contains(Call->getCalledFunction());
  return I.isVolatile() || I.isAtomic();
}

/// Adds the loops around \p Read in which a branch depends on it.
static void findSpinningLoops(Instruction &Read, const LoopInfo &Loops,
                              SetVector<Loop *> &Spinning) {
  Loop *Innermost = Loops.getLoopFor(Read.getParent());
  if (!Innermost)
    return;
  SetVector<Instruction *> Dependent;
  Dependent.insert(&Read);
  for (size_t I = 0; I != Dependent.size(); ++I) {
    Instruction *Next = Dependent[I];
    // What is stored, here or by a callee, may be loaded again.
    bool Escapes = isa<StoreInst>(Next) &&
                   isa<AllocaInst>(Next->getOperand(1)->stripInBoundsOffsets());
    if (Next->isTerminator() || Escapes)
      for (Loop *L = Innermost; L; L = L->getParentLoop())
        if (L->contains(Next))
          Spinning.insert(L);
    for (User *U : Next->users())
      if (Innermost->getOutermostLoop()->contains(cast<Instruction>(U)))
        Dependent.insert(cast<Instruction>(U));
  }
}

/// The one address that \p L reads, if it has no other effect than to try a
/// lock.
static Value *getAwaitedAddress(const Loop &L) {
  Value *Awaited = nullptr;
  for (BasicBlock *Block : L.blocks()) {
    for (Instruction &I : *Block) {
      if (!I.mayReadOrWriteMemory() || isa<FenceInst>(I) || getBlockField(I) ||
          converges(I))
        continue;
      auto *Swap = dyn_cast<AtomicRMWInst>(&I);
      if (!isa<LoadInst, AtomicCmpXchgInst>(I) &&
          !(Swap && Swap->getOperation() == AtomicRMWInst::Xchg))
        return nullptr;
      Value *Address = I.getOperand(0);
      bool Hoisted = false;
      if (!L.makeLoopInvariant(Address, Hoisted) ||
          (Awaited && Awaited != Address))
        return nullptr;
      Awaited = Address;
    }
  }
  return Awaited;
}

/// The first source location from \p From to the end of its block.
static DebugLoc findLocation(const Instruction &From) {
  const Instruction *I = &From;
  while (!I->isTerminator() &&
         !(I->getDebugLoc() && I->getDebugLoc().getLine()))
    I = I->getNextNode();
  return I->getDebugLoc();
}

static void addPolls(Function &F, DominatorTree &Dominators, LoopInfo &Loops,
                     const FunctionSet &Observers) {
  SetVector<Loop *> Spinning;
  for (Instruction &I : instructions(F))
    if (observes(I, Observers))
      findSpinningLoops(I, Loops, Spinning);

  if (Spinning.empty())
    return;
  TargetLibraryInfoImpl NoLibrary(F.getParent()->getTargetTriple());
  TargetLibraryInfo Library(NoLibrary);
  AssumptionCache Assumptions(F);
  ScalarEvolution Evolution(F, Library, Assumptions, Dominators, Loops);
  Spinning.remove_if([&](Loop *L) {
    unsigned Most = Evolution.getSmallConstantMaxTripCount(L);
    return Most && Most <= MaxUnpolledIterations;
  });

  SmallVector<std::pair<Instruction *, Value *>> Polls;
  for (Loop *L : Spinning) {
    Value *Awaited = getAwaitedAddress(*L);
    BasicBlock *Header = L->getHeader();
    IRBuilder<> B(Header, Header->getFirstInsertionPt());
    PHINode *Before = PHINode::Create(B.getInt64Ty(), 2, "", Header->begin());
    Value *Count = B.CreateAdd(Before, B.getInt64(1));
    for (BasicBlock *From : predecessors(Header))
      Before->addIncoming(L->contains(From) ? Count : B.getInt64(0), From);
    Polls.emplace_back(cast<Instruction>(Count),
                       Awaited ? Awaited : B.getInt64(0));
  }
  for (auto [Count, Awaited] : Polls) {
    Instruction *Rest = Count->getNextNode();
    ThreadBuilder B(Rest);
    B.SetInsertPoint(SplitBlockAndInsertIfThen(
        B.CreateIsNull(B.CreateAnd(Count, PollInterval - 1)), Rest, false));
    B.SetCurrentDebugLocation(findLocation(*Rest));
    B.request(Service::Poll, {Count, Awaited});
  }
}

static SmallVector<Function *> calleesFirst(Module &M) {
  CallGraph Calls(M);
  SmallVector<Function *> Order;
  for (auto SCC = scc_begin(&Calls); !SCC.isAtEnd(); ++SCC)
    for (CallGraphNode *Node : *SCC)
      if (Function *F = Node->getFunction(); F && !F->isDeclaration())
        Order.push_back(F);
  return Order;
}

void kernproof::cpu::addInterleaving(Module &M) {
  SmallVector<Function *> Functions = calleesFirst(M);
  FunctionSet Inlined, Observers;
  for (Function *F : Functions) {
    convergeAtVolatileAccesses(*F);
    inlineCallsTo(Inlined, *F);
    if (any_of(instructions(*F), [](Instruction &I) {
          return converges(I) || getRequest(I) == Service::Barrier;
        }))
      Inlined.insert(F);
    if (any_of(instructions(*F),
               [&](Instruction &I) { return observes(I, Observers); }))
      Observers.insert(F);
  }
  for (Function *F : Functions) {
    if (!Inlined.contains(F) && !Observers.contains(F))
      continue;
    DominatorTree Dominators(*F);
    LoopInfo Loops(Dominators);
    numberSites(*F, Loops);
    addPolls(*F, Dominators, Loops, Observers);
  }
}
