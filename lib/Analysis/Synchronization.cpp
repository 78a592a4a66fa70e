//===- Synchronization.cpp - Atomics, flags and fences --------------------===//

#include "kernproof/Analysis/Synchronization.h"

#include "kernproof/Analysis/InlinePTX.h"
#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/Dependence.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;

/// The PTX that a call stands for: an intrinsic is named like its instruction.
static SmallVector<PTXStatement, 2> getPTX(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (Call && Call->isInlineAsm())
    return parseInlinePTX(*Call);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  StringRef Name = Callee ? Callee->getName() : "";
  return parseInlinePTX(Name.consume_front("llvm.nvvm.") ? Name : "");
}

static AtomicOrdering getOrdering(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return Store->getOrdering();
  if (const auto *Fence = dyn_cast<FenceInst>(&I))
    return Fence->getOrdering();
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  const auto *Swap = dyn_cast<AtomicCmpXchgInst>(&I);
  AtomicOrdering Ordering = Update ? Update->getOrdering()
                            : Swap ? Swap->getSuccessOrdering()
                                   : AtomicOrdering::Monotonic;
  // Clang marks CUDA's relaxed atomics as sequentially consistent.
  return Ordering == AtomicOrdering::SequentiallyConsistent
             ? AtomicOrdering::Monotonic
             : Ordering;
}

MemoryOrder kernproof::getMemoryOrder(const Instruction &I) {
  MemoryOrder Order{.Atomic = I.isAtomic(), .Uncached = I.isVolatile()};
  if (std::optional<SyncScope::ID> Scope = getAtomicSyncScopeID(&I);
      Scope && I.isAtomic()) {
    Order.Releases = isReleaseOrStronger(getOrdering(I));
    Order.Acquires = isAcquireOrStronger(getOrdering(I));
    if (I.getContext().getSyncScopeName(*Scope) == "block")
      Order.Scope = Level::Block;
  }
  for (const PTXStatement &S : getPTX(I)) {
    Order.Releases |= S.has("release") || S.has("acq_rel");
    Order.Acquires |= S.has("acquire") || S.has("acq_rel");
    Order.Atomic |= Order.Releases || Order.Acquires || S.has("relaxed") ||
                    is_contained({"atom", "atomic", "red"}, S.Opcode);
    Order.Uncached |= S.has("volatile") || S.has("cv") || S.has("wt") ||
                      (S.has("cg") && S.Opcode != "cp");
    if (S.has("cta"))
      Order.Scope = Level::Block;
  }
  return Order;
}

bool kernproof::isGridBarrier(const AccessOperand &Operand) {
  constexpr size_t MaxSlice = 24;
  SmallSetVector<const Value *, MaxSlice> Slice;
  if (Operand.Pointer && getMemoryOrder(*Operand.Inst).Atomic)
    Slice.insert(Operand.Pointer->get());
  // The driver passes its address in two environment registers.
  for (size_t Next = 0; Next < Slice.size() && Next < MaxSlice; ++Next) {
    const auto *I = dyn_cast<Instruction>(Slice[Next]);
    if (!I || isa<LoadInst>(I))
      continue;
    for (const PTXStatement &S : getPTX(*I))
      for (StringRef Word : concat<const StringRef>(S.Modifiers, S.Operands))
        if (Word.contains("envreg"))
          return true;
    Slice.insert_range(I->operand_values());
  }
  return false;
}

std::optional<CompareAndSwap>
kernproof::getCompareAndSwap(const Instruction &I) {
  if (isa<AtomicCmpXchgInst>(I) ||
      (isa<IntrinsicInst>(I) && any_of(getPTX(I), [](const PTXStatement &S) {
         return S.Opcode == "atomic" && S.has("cas");
       })))
    return CompareAndSwap{I.getOperand(1), I.getOperand(2)};
  return std::nullopt;
}

/// Whether a use that \p Wanted accepts is computed from \p From, by way of
/// instructions that \p Through accepts.
static bool reaches(const Value &From, function_ref<bool(const Use &)> Wanted,
                    function_ref<bool(const User &)> Through) {
  constexpr size_t MaxSlice = 64;
  SmallSetVector<const Value *, 16> Slice;
  Slice.insert(&From);
  for (size_t I = 0; I < Slice.size() && I < MaxSlice; ++I)
    for (const Use &U : Slice[I]->uses()) {
      if (Wanted(U))
        return true;
      if (Through(*U.getUser()))
        Slice.insert(U.getUser());
    }
  return false;
}

static bool isArithmetic(const User &U) {
  return !isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(U);
}

static bool decidesBranch(const Instruction &I) {
  return reaches(
      I,
      [](const Use &U) {
        // What goes into a local variable is out of sight, and may.
        const auto *Store = dyn_cast<StoreInst>(U.getUser());
        return isa<BranchInst, SwitchInst>(U.getUser()) ||
               (Store &&
                isa<AllocaInst>(
                    Store->getPointerOperand()->stripInBoundsOffsets()));
      },
      isArithmetic);
}

static bool isComparedWithConstant(const Instruction &I) {
  const auto HasConstant = [](const User &U) {
    return isa<ConstantInt>(U.getOperand(1));
  };
  return reaches(
      I,
      [&](const Use &U) {
        return isa<ICmpInst>(U.getUser()) && HasConstant(*U.getUser());
      },
      [&](const User &U) {
        return isa<CastInst, ExtractValueInst, FreezeInst, PHINode>(U) ||
               (isa<BinaryOperator>(U) && HasConstant(U));
      });
}

/// Whether \p I is what a compare-and-swap expects to find.
static bool isGuess(const Instruction &I) {
  return reaches(
      I,
      [](const Use &U) {
        return U.getOperandNo() == 1 &&
               getCompareAndSwap(*cast<Instruction>(U.getUser()));
      },
      [](const User &U) {
        return isa<CastInst, ExtractValueInst, FreezeInst, PHINode, CallInst>(
            U);
      });
}

bool kernproof::isSpunOn(const Summary &S, const Access &A,
                         const Instruction &I) {
  if (A.Loop == NoId || !decidesBranch(I) ||
      (A.Kind == Operation::Atomic && isGuess(I)))
    return false;
  const Dependence Of(S, {A.Offset});
  return !is_contained(Of.Loops, A.Loop) &&
         none_of(Of.Unknowns,
                 [&](uint32_t U) { return S.Unknowns[U].Loop == A.Loop; });
}

namespace {
enum class CopyState : uint8_t { Started, Committed, Over };
} // namespace

/// What \p I does to an asynchronous copy of its thread.
static CopyState advance(CopyState Copy, Instruction &I) {
  for (const PTXStatement &S : getPTX(I)) {
    // An intrinsic's name has a dot where the instruction has an underscore.
    const auto Is = [&](StringRef Verb, StringRef Object) {
      return S.Opcode == "cp" && (S.has((Verb + "_" + Object).str()) ||
                                  (S.has(Verb) && S.has(Object)));
    };
    if (Is("wait", "all"))
      return CopyState::Over;
    if (Is("commit", "group"))
      Copy = CopyState::Committed;
    if (Copy != CopyState::Committed || !Is("wait", "group"))
      continue;
    auto &Call = cast<CallBase>(I);
    const auto *Left = dyn_cast_or_null<ConstantInt>(
        S.Operands.empty() ? Call.getArgOperand(0)
                           : getPTXValue(Call, S.Operands.front()));
    if (Left && Left->isZero())
      return CopyState::Over;
  }
  return Copy;
}

bool kernproof::mayOutlastBarrier(Instruction &I) {
  if (none_of(getPTX(I), [](const PTXStatement &S) {
        return S.Opcode == "cp" && S.has("async");
      }))
    return false;
  SmallSetVector<std::pair<Instruction *, CopyState>, 8> Starts;
  Starts.insert({&I, CopyState::Started});
  for (size_t Index = 0; Index < Starts.size(); ++Index)
    for (auto [Next, Copy] = Starts[Index]; Next; Next = Next->getNextNode()) {
      if (Copy = advance(Copy, *Next); Copy == CopyState::Over)
        break;
      if (getSync(*Next))
        return true;
      if (Next->isTerminator())
        for (BasicBlock *Successor : successors(Next))
          Starts.insert({&Successor->front(), Copy});
    }
  return false;
}

/// Whether a call may reach a barrier, a fence, an atomic or a flag.
static bool maySynchronize(const CallBase &Root) {
  SmallSetVector<const Function *, 8> Reached;
  const auto Follow = [&](const CallBase &Call) {
    if (const Function *Callee = Call.getCalledFunction()) {
      if (!Callee->isIntrinsic() && !isDeviceLibrary(*Callee))
        Reached.insert(Callee);
    } else if (!Call.isInlineAsm()) {
      for (const Function &F : *Call.getModule())
        if (!isKernel(F) && !isDeviceLibrary(F) && F.hasAddressTaken())
          Reached.insert(&F);
    }
  };
  Follow(Root);
  for (size_t Index = 0; Index < Reached.size(); ++Index) {
    if (Reached[Index]->isDeclaration())
      return true;
    for (const Instruction &I : instructions(*Reached[Index])) {
      const MemoryOrder Order = getMemoryOrder(I);
      if (getSync(const_cast<Instruction &>(I)) ||
          ((Order.Atomic || Order.Uncached) && !I.use_empty()))
        return true;
      if (const auto *Call = dyn_cast<CallBase>(&I))
        Follow(*Call);
    }
  }
  return false;
}

static void addHiddenSyncs(KernelAccesses &Accesses) {
  Summary &S = Accesses.Kernel;
  for (Sync &Op : S.Syncs)
    if (Op.Mask == NoId && (Op.Kind == SyncKind::WarpBarrier ||
                            Op.Kind == SyncKind::WarpOperation))
      Op.Kind = SyncKind::Other;
  for (auto [A, Operand] : zip(S.Accesses, Accesses.Operands)) {
    const auto *Call = dyn_cast_or_null<CallBase>(Operand.Inst);
    if (!Call || A.Buffer != NoId || !maySynchronize(*Call))
      continue;
    auto Next = std::ranges::upper_bound(S.Syncs, A.Order, {}, &Sync::Order);
    Accesses.Syncs.insert(Accesses.Syncs.begin() + (Next - S.Syncs.begin()),
                          Operand.Inst);
    S.Syncs.insert(Next,
                   {SyncKind::Other, A.Guard, NoId, A.Loop, A.Order, A.Loc});
  }
}

static void nameVotes(KernelAccesses &Accesses) {
  Summary &S = Accesses.Kernel;
  for (auto [Info, V] : zip(S.Unknowns, Accesses.Unknowns)) {
    auto *Call = dyn_cast_or_null<IntrinsicInst>(V);
    const std::optional<SyncCall> Op = Call ? getSync(*Call) : std::nullopt;
    if (!Op)
      continue;
    const auto *Mask = dyn_cast_or_null<ConstantInt>(Op->Mask);
    if (Op->Kind == SyncKind::BlockBarrier)
      Info.Reason = BlockVote;
    else if (Mask && Mask->isMinusOne() &&
             is_contained({"vote", "redux"}, getPTX(*Call).front().Opcode))
      Info.Reason = WarpVote;
  }
}

void kernproof::classifySharing(KernelAccesses &Accesses) {
  Summary &S = Accesses.Kernel;
  nameVotes(Accesses);
  addHiddenSyncs(Accesses);
  // CUB's radix sort fences only to keep a load in its loop.
  S.Releases = hasSync(S, SyncKind::Fence) &&
               !(isToolkitKernel(S) && StringRef(S.Name).contains(
                                           "::DeviceRadixSortOnesweepKernel<"));

  // Pointers from memory may all be one.
  const auto Group = [&](const Access &A) {
    return S.Buffers[A.Buffer].Kind == BufferKind::Loaded ? NoId : A.Buffer;
  };
  DenseSet<uint64_t> Watched, Swapped;
  for (auto [A, Operand] : zip(S.Accesses, Accesses.Operands)) {
    if (A.Kind == Operation::Reference)
      continue;
    const Instruction &I = *Operand.Inst;
    const MemoryOrder Order = getMemoryOrder(I);
    S.Releases |= Order.Releases;
    if (A.Buffer == NoId)
      continue;
    const bool IsAtomic = Order.Atomic || A.Kind == Operation::Atomic;
    const bool Polls =
        (IsAtomic || Order.Uncached) &&
        (isSpunOn(S, A, I) || isGridBarrier(Operand) ||
         (A.Kind == Operation::Load &&
          ((IsAtomic && A.Loop != NoId) || isComparedWithConstant(I))));
    // A poll of block scope is none for another block.
    if (Polls && (Order.Scope != Level::Block ||
                  S.Buffers[A.Buffer].Memory != Space::Global))
      A.Role = Sharing::Flag;
    else if (IsAtomic)
      A.Role = Order.Scope == Level::Block ? Sharing::BlockAtomic
                                           : Sharing::DeviceAtomic;
    else if (Operand.Memory.Collective &&
             Operand.Memory.Align != Operand.Memory.Bytes)
      A.Role = Sharing::Flag;
    if (Polls || (IsAtomic && decidesBranch(I)))
      Watched.insert(Group(A));
    if (getCompareAndSwap(I))
      Swapped.insert(Group(A));
  }

  for (auto [A, Operand] : zip(S.Accesses, Accesses.Operands)) {
    if (A.Kind == Operation::Reference || A.Buffer == NoId ||
        A.Role != Sharing::Plain)
      continue;
    const bool IsLoad = A.Kind == Operation::Load;
    if (getMemoryOrder(*Operand.Inst).Uncached && Watched.contains(Group(A)))
      A.Role = IsLoad ? Sharing::Flag : Sharing::DeviceAtomic;
    else if (IsLoad && Swapped.contains(Group(A)) && isGuess(*Operand.Inst))
      A.Role = Sharing::Flag;
  }
}
