//===- Clocks.cpp - What barriers, fences and locks do to a thread --------===//

#include "Receipts.h"
#include "Thread.h"

using namespace kernproof;

/// Orders the ledger with the program's accesses, as far as its fences reach.
static void settle(uint32_t Releases) {
  if (static_cast<Level>(Releases) == Level::Grid)
    __nvvm_membar_gl();
  else
    __nvvm_membar_cta();
}

static void tick(TrackedThread &T) {
  T.Mark = T.Format.withTick(T.Mark, T.Format.tickOf(T.Mark) + 1);
  T.Met.Latest = 0;
  T.Told = 0;
}

void __kernproof_track_barrier(TrackedThread *T) {
  T->Mark = T->Format.nextEpoch(T->Mark);
  T->Met = {};
  T->Told = 0;
}

void __kernproof_track_phase(TrackedThread *T) {
  T->Mark = T->Format.nextPhase(T->Mark);
}

void __kernproof_track_warp(TrackedThread *T) {
  tick(*T);
  T->Met.WholeAt = T->Format.tickOf(T->Mark);
}

/// The latest tick among \p Lanes, and above it all that they have heard from.
[[gnu::noinline]] static uint64_t mergeClocks(uint32_t Lanes, uint32_t Tick,
                                              uint32_t Heard) {
  uint64_t Merged = uint64_t{Heard | Lanes} << 32 | Tick;
  for (uint32_t Left = Lanes; Left;) {
    const uint32_t Lane = __builtin_ctz(Left);
    const uint32_t OtherTick = fromLane(Lanes, Tick, Lane);
    const uint32_t OtherHeard = fromLane(Lanes, Heard, Lane);
    if (OtherTick > static_cast<uint32_t>(Merged))
      Merged = Merged >> 32 << 32 | OtherTick;
    Merged |= uint64_t{OtherHeard} << 32;
    Left &= ~__nvvm_vote_ballot_sync(Lanes,
                                     Tick == OtherTick && Heard == OtherHeard);
  }
  return Merged;
}

/// A block's last warp may have fewer than all.
static uint32_t lanesOfWarp() {
  const uint32_t Left = threadsInBlock() - threadInBlock() / 32 * 32;
  return Left < 32 ? CellFormat::ones(Left) : AllLanes;
}

void __kernproof_track_lanes(TrackedThread *T, uint32_t Mask) {
  if (!T->State || !(Mask >> __nvvm_read_ptx_sreg_laneid() & 1))
    return;
  const uint32_t Tick = T->Format.tickOf(T->Mark);
  const bool InStep =
      Mask == AllLanes && __nvvm_match_any_sync_i32(Mask, Tick) == AllLanes;
  const uint32_t Lanes = InStep ? Mask : __nvvm_vote_ballot_sync(Mask, true);
  const uint64_t Merged =
      InStep ? Tick : mergeClocks(Lanes, Tick, T->Met.Heard);
  T->Mark = T->Format.withTick(T->Mark, static_cast<uint32_t>(Merged) + 1);
  T->Told = 0;
  if (Mask == AllLanes || Lanes == lanesOfWarp())
    T->Met = {T->Format.tickOf(T->Mark)};
  else
    T->Met = {T->Met.WholeAt, Lanes, static_cast<uint32_t>(Merged >> 32)};
}

[[gnu::noinline]] static void fence(const TrackingState *State, uint64_t Format,
                                    uint64_t Mark, bool HasMet, uint32_t Scope,
                                    uint32_t Releases) {
  const uint32_t Stamp = nextStamp(*State);
  settle(Releases);
  recordFence({State, Format, Mark, HasMet}, static_cast<Level>(Scope), Stamp);
}

void __kernproof_track_fence(TrackedThread *T, uint32_t Scope) {
  if (!T->State)
    return;
  tick(*T);
  if (T->Lock && (T->Lock & LockScopeMask) < Scope)
    T->Lock = (T->Lock & ~LockScopeMask) | Scope;
  fence(T->State, bitsOf(T->Format), T->Mark, T->Met.any(), Scope, T->Releases);
  settle(T->Releases);
}

[[gnu::noinline]] static void signal(const TrackingState *State,
                                     uint64_t Format, uint64_t Mark,
                                     bool HasMet, uint32_t WholeAt,
                                     uint64_t Address, uint32_t Bytes) {
  const Visitor By(State, Format, Mark, HasMet, WholeAt);
  const FlagSet Flag = flagAt(Address, Bytes);
  recordSignal(By, Flag);
  leaveReceipts(By, Flag.Latest);
}

void __kernproof_track_signal(TrackedThread *T, uint64_t Address,
                              uint32_t Bytes) {
  const uint32_t Channels = flagAt(Address, Bytes).Channels;
  if (!T->State || !(Channels & ~T->Told))
    return;
  signal(T->State, bitsOf(T->Format), T->Mark, T->Met.any(), T->Met.WholeAt,
         Address, Bytes);
  settle(T->Releases);
  T->Told |= Channels;
}

/// Beside a stamp: the thread has more to pass on than before.
static constexpr uint32_t HasNews = 1U << 31;

[[gnu::noinline]] static uint32_t acquire(const TrackingState *State,
                                          uint64_t Format, uint64_t Mark,
                                          uint32_t Before, uint32_t Releases,
                                          uint64_t Address, uint32_t Bytes) {
  settle(Releases);
  const Visitor By(State, Format, Mark, false);
  uint32_t Acquired = Before;
  const FlagSet News = listen(*State->Board, flagAt(Address, Bytes), Acquired);
  const FlagSet Known = loadFlags(State->Threads[By.Id].Heard);
  const bool IsNews = Acquired != Before || News.Channels & ~Known.Channels;
  if (IsNews || News.Latest != Known.Latest) {
    recordAcquire(By, Acquired, News);
    settle(Releases);
  }
  return IsNews ? Acquired | HasNews : Acquired;
}

void __kernproof_track_acquire(TrackedThread *T, uint64_t Address,
                               uint32_t Bytes) {
  const uint32_t Acquired =
      T->Releases && T->State
          ? acquire(T->State, bitsOf(T->Format), T->Mark, T->Acquired,
                    T->Releases, Address, Bytes)
          : 1;
  T->Acquired = Acquired & ~HasNews;
  if (Acquired & HasNews)
    T->Told = 0;
}

[[gnu::noinline]] static void meetGrid(const TrackingState *State,
                                       uint64_t Format, uint64_t Mark,
                                       bool HasMet, uint32_t Count,
                                       uint64_t Address, uint32_t Bytes) {
  const Visitor By(State, Format, Mark, HasMet);
  recordFence(By, Level::Grid,
              Count < Release::MaxStamp ? Count : Release::MaxStamp);
  recordAcquire(By, Count + 1, flagAt(Address, Bytes));
  __nvvm_membar_gl();
}

void __kernproof_track_grid(TrackedThread *T, uint64_t Address,
                            uint32_t Bytes) {
  if (!T->State)
    return;
  tick(*T);
  const uint32_t Count = T->Acquired ? T->Acquired : 1;
  meetGrid(T->State, bitsOf(T->Format), T->Mark, T->Met.any(), Count, Address,
           Bytes);
  T->Acquired = Count + 1;
}

/// There is room for one lock. A thread that nests them keeps this one for
/// good, which gives it the benefit of the doubt.
static constexpr uint32_t Nested = LockIsHeld | LockScopeMask;

static uint32_t lockAt(uint64_t Address) {
  return (Address & (LockOnlyExcludes - 1) & ~LockScopeMask) | LockIsHeld;
}

void __kernproof_track_lock(TrackedThread *T, uint64_t Address, uint32_t Taken,
                            uint32_t OnlyExcludes) {
  if (Taken && !OnlyExcludes)
    T->Lock = lockAt(Address);
  else if (Taken)
    T->Lock = T->Lock ? Nested : lockAt(Address) | LockOnlyExcludes;
}

void __kernproof_track_unlock(TrackedThread *T, uint64_t Address) {
  if ((T->Lock & ~LockScopeMask & ~LockOnlyExcludes) != lockAt(Address) ||
      T->Lock == Nested)
    return;
  if (T->Lock & LockOnlyExcludes)
    T->Acquired = 0;
  T->Lock = 0;
}
