//===- OrderingRoles.cpp - Which accesses order the others ----------------===//

#include "OrderingRoles.h"

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Dependence.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace kernproof;

/// CUB's kernels count in their shared memory, and order nothing by it.
static bool isTrusted(const Summary &S, const Access &A) {
  return A.Buffer != NoId && isToolkitScratch(S, S.Buffers[A.Buffer]);
}

OrderingRoles::OrderingRoles(const Summary &S, const IRTies &Ties)
    : S(S), Ties(Ties) {
  CountsGridBarriers = S.Releases && !hasSync(S, SyncKind::Fence);
  for (auto [Op, I] : zip(S.Syncs, Ties.Syncs))
    if (Op.Kind == SyncKind::Fence && S.Releases)
      Releases = std::max(Releases, getMemoryOrder(*I).Scope);
  for (const AccessOperand &Operand : Ties.Operands) {
    if (!Operand.Inst)
      continue;
    if (!Operand.Inst->use_empty())
      Used.insert(Operand.Inst);
    if (const MemoryOrder Order = getMemoryOrder(*Operand.Inst);
        Order.Releases) {
      Releases = std::max(Releases, Order.Scope);
      CountsGridBarriers &= isGridBarrier(Operand);
    }
  }
  LocksOnlyExclude = S.Releases && findLocksOnlyExclude();

  for (auto [Id, A] : enumerate(S.Accesses)) {
    if (!Ties.Operands[Id].Pointer)
      continue;
    if (acquires(Id))
      Watched.insert(A.Buffer);
    // One thread waits for the grid, and its block for that thread.
    const auto Next =
        std::ranges::upper_bound(S.Syncs, A.Order, {}, &Sync::Order);
    if (A.Kind == Operation::Load && isGridBarrier(Ties.Operands[Id]) &&
        Next != S.Syncs.end() && Next->Kind == SyncKind::BlockBarrier)
      PhaseEnds.insert(&*Next);
  }
}

bool OrderingRoles::takesLock(AccessId Id) const {
  using namespace PatternMatch;
  const Access &A = S.Accesses[Id];
  const Instruction &I = *Ties.Operands[Id].Inst;
  const std::optional<CompareAndSwap> Swap = getCompareAndSwap(I);
  return S.Releases && Swap && A.Buffer != NoId && isSpunOn(S, A, I) &&
         !getMemoryOrder(I).Acquires && match(Swap->Expected, m_Zero()) &&
         !match(Swap->New, m_Zero());
}

bool OrderingRoles::acquires(AccessId Id) const {
  const Instruction &I = *Ties.Operands[Id].Inst;
  const MemoryOrder Order = getMemoryOrder(I);
  return Used.contains(&I) && !CountsGridBarriers &&
         !isTrusted(S, S.Accesses[Id]) &&
         (Order.Atomic ||
          (Order.Uncached && S.Accesses[Id].Role == Sharing::Flag));
}

bool OrderingRoles::mayUnlock(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const MemoryOrder Order = getMemoryOrder(*Ties.Operands[Id].Inst);
  return S.Releases && A.Buffer != NoId && A.Kind != Operation::Load &&
         (Order.Atomic || Order.Uncached) && !takesLock(Id);
}

bool OrderingRoles::maySignal(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const MemoryOrder Order = getMemoryOrder(*Ties.Operands[Id].Inst);
  if (!S.Releases || A.Kind == Operation::Load)
    return false;
  if (CountsGridBarriers)
    return isGridBarrier(Ties.Operands[Id]);
  if (A.Buffer == NoId)
    return Order.Atomic || Order.Uncached;
  const Buffer &Own = S.Buffers[A.Buffer];
  if (Own.Memory == Space::Local || isTrusted(S, A))
    return false;
  // Signals are dear, and no other name than its own or a loaded pointer leads
  // to a shared array.
  const bool MayHaveAlias = Own.Memory != Space::Shared ||
                            Own.Kind != BufferKind::Static || Own.Escapes;
  return ((Order.Atomic || Order.Uncached) && MayHaveAlias) ||
         any_of(Watched, [&](BufferId Other) {
           return Other == A.Buffer ||
                  (Other != NoId && Own.Memory == S.Buffers[Other].Memory &&
                   is_contained({Own.Kind, S.Buffers[Other].Kind},
                                BufferKind::Loaded));
         });
}

bool OrderingRoles::findLocksOnlyExclude() const {
  if (any_of(S.Syncs, [](auto &Op) { return Op.Kind != SyncKind::Fence; }))
    return false;
  SmallVector<AccessId> Locks, Others;
  SmallDenseSet<BufferId> Changed;
  for (auto [Id, A] : enumerate(S.Accesses)) {
    if (A.Kind == Operation::Reference)
      continue;
    if (A.Buffer == NoId || S.Buffers[A.Buffer].Kind == BufferKind::Loaded)
      return false;
    (takesLock(Id) ? Locks : Others).push_back(Id);
    if (A.Kind != Operation::Load)
      Changed.insert(A.Buffer);
  }
  const auto IsSettled = [&](uint32_t Unknown) {
    if (const AccessId From = S.Unknowns[Unknown].From;
        From != NoId && !Changed.contains(S.Accesses[From].Buffer))
      return true;
    Value *V = Ties.Unknowns[Unknown];
    if (auto *Part = dyn_cast_or_null<ExtractValueInst>(V))
      V = Part->getAggregateOperand();
    // A checked access reaches its users through a phi.
    if (auto *Checked = dyn_cast_or_null<PHINode>(V))
      V = Checked->getIncomingValue(0);
    return any_of(Locks,
                  [&](AccessId Id) { return Ties.Operands[Id].Inst == V; });
  };
  // A thread that opens a lock which it has not taken sends a signal.
  const auto OpensOthers = [&](const Access &A) {
    bool IsLock = false, IsOwn = false;
    for (AccessId Id : Locks) {
      const Access &Lock = S.Accesses[Id];
      IsLock |= Lock.Buffer == A.Buffer;
      IsOwn |= Lock.Buffer == A.Buffer && Lock.Offset == A.Offset &&
               Lock.Order < A.Order &&
               implies(guardOf(S, A), conjunctsOf(S, S.Loops[Lock.Loop].Guard,
                                                  S.Loops[Lock.Loop].Parent));
    }
    return A.Kind != Operation::Load && IsLock && !IsOwn;
  };
  return all_of(Others, [&](AccessId Id) {
    const Access &A = S.Accesses[Id];
    return !acquires(Id) && !OpensOthers(A) &&
           all_of(Dependence(S, A).Unknowns, IsSettled);
  });
}
