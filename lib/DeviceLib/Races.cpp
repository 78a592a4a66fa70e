//===- Races.cpp - Shadow cells on the device -----------------------------===//
//
// Each tracked access takes its cells through transition(), with a load and, if
// the cell changes, a compare-and-swap. Nothing here waits for another thread.
//
//===----------------------------------------------------------------------===//

#include "Ledger.h"
#include "Thread.h"

using namespace kernproof;

namespace {

/// Why a visit that a cell has dropped may still be one side of a race.
enum Dropped : uint32_t { Concurrent, Unlike };

/// In a witness, the bits of the levels and the hash tell which cell it is of.
constexpr uint64_t TagMask = CellFormat::ones(CellFormat::FixedBits) ^
                             CellFormat::ones(CellFormat::KindBits);

/// A cell's place in the cache of witnesses.
struct WitnessSlot {
  uint64_t *Word;
  uint64_t Tag;

  WitnessSlot(const TrackingState &S, uint64_t Cell, Dropped Why)
      : Word(&S.Witnesses[(Cell ^ (Why ? S.WitnessMask : 0)) & S.WitnessMask]),
        Tag(((Cell >> __builtin_popcount(S.WitnessMask)) * 2 + Why)
                << CellFormat::KindBits &
            TagMask) {}
};

enum class Order : uint8_t { None, Released, Assumed };

} // namespace

/// For what limits the checks, which is not counted.
[[gnu::noinline]] static void note(FaultLog *Log, uint32_t LaunchId,
                                   TrackingEvent Event, uint32_t Access) {
  postOnce(Log, LaunchId, trackingSite(Event, Access), 0, 0);
}

/// The visit that races with \p New where the cell's last one does not, or 0.
static uint64_t findWitness(const TrackedThread &T, uint64_t Cell,
                            const Visit &New, bool IsShared) {
  // The thread that dropped it may not have stored it yet.
  constexpr uint32_t Attempts = 64;
  const CellFormat &Format = T.State->Format;
#pragma nounroll
  for (uint32_t Attempt = 0; Attempt != Attempts; ++Attempt) {
    const WitnessSlot Slot(*T.State, Cell, static_cast<Dropped>(Attempt % 2));
    const uint64_t Word = *shared(Slot.Word);
    const Visit Old = Format.unpack(Word).Last;
    if (Word && (Word & TagMask) == Slot.Tag &&
        Format.conflict(Old, New, T.Peers) &&
        !(IsShared && Format.distance(Old.Thread, T.Id) == Level::Grid))
      return Word;
  }
  return 0;
}

[[gnu::noinline]] static void reportRace(TrackedThread T, uint64_t Cell,
                                         uint64_t Word, Visit New,
                                         uint64_t Address, bool IsShared,
                                         bool SameValue) {
  const CellFormat &Format = T.State->Format;
  if (!Format.conflict(Format.unpack(Word).Last, New, T.Peers))
    Word = findWitness(T, Cell, New, IsShared);
  const TrackingEvent Event =
      Word ? TrackingEvent::Race : TrackingEvent::UnnamedRace;
  if (SameValue)
    count(T.Log, postOnce(T.Log, T.LaunchId,
                          trackingSite(TrackingEvent::SameValue, New.Access),
                          Address, Word));
  else
    __kernproof_report(T.Log, T.LaunchId, trackingSite(Event, New.Access),
                       Address, Word);
}

/// Whether fences and atomics order what barriers do not.
[[gnu::noinline]] static Order orderOf(TrackedThread T, uint64_t Word,
                                       Visit New) {
  const CellFormat &Format = T.State->Format;
  const ShadowCell Old = Format.unpack(Word);
  // The thread that draws the last ticket resets the counter.
  if (!T.State->Stamp)
    return T.Acquired && isAtomic(Old.Last.Kind) && New.Kind == Touch::Write
               ? Order::Assumed
               : Order::None;

  const uint32_t Acquired = acquired(T);
  if (!Acquired)
    return Order::None;
  if (isAtomic(Old.Last.Kind) || Format.isStuck(Old.Last) ||
      !Format.conflict(Old.Last, New, T.Peers))
    return Order::Assumed;
  if (!isReleased(T, Old.Last, Acquired) ||
      (T.Lock && isLockTooWeak(T, Old.Last)))
    return Order::None;
  return Old.Spread == Level::Thread ? Order::Released : Order::Assumed;
}

static void visitCell(const TrackedThread &T, const CellFormat &Format,
                      uint64_t Cell, const Visit &New, uint64_t Address,
                      bool IsShared) {
  uint64_t *Place = global(T.State)->Cells + Cell;
  uint64_t Word = *shared(Place);
  Transition Step;
  ShadowCell Old;
  do {
    Old = Format.unpack(Word);
    if (IsShared && Format.distance(Old.Last.Thread, T.Id) == Level::Grid) {
      // Blocks take turns at a slot, and the higher one has it.
      if (Old.Last.Thread > T.Id)
        return note(T.Log, T.LaunchId, TrackingEvent::OutOfShadow, New.Access);
      Old = {};
    }
    Step = transition(Format, Old, New, T.Peers);
    if (Step.Result >= Transition::SameValue) {
      const Order How = orderOf(T, Word, New);
      if (How == Order::Assumed)
        note(T.Log, T.LaunchId, TrackingEvent::AssumedOrdered, New.Access);
      if (How != Order::None)
        Step = {Transition::Follows, freshCell(New)};
    }
    if (Step.Result == Transition::Covered || Format.pack(Step.Next) == Word)
      return;
  } while (!__atomic_compare_exchange_n(global(Place), &Word,
                                        Format.pack(Step.Next), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED));

  if (Step.Result >= Transition::SameValue)
    reportRace(T, Cell, Word, New, Address, IsShared,
               Step.Result == Transition::SameValue);
  if (Step.Result == Transition::Race)
    return;
  const bool Spreads = Step.Result != Transition::Follows;
  if (Spreads || (Old.Last.Kind != Touch::None && Old.Last.Kind != New.Kind &&
                  New.Kind != Touch::Write)) {
    const WitnessSlot Slot(*global(T.State), Cell,
                           Spreads ? Concurrent : Unlike);
    *shared(Slot.Word) = (Word & ~TagMask) | Slot.Tag;
  }
}

/// The last region that starts at or before \p Address, or the first.
static const ShadowRegion *search(const TrackingState &S, uint64_t Address) {
  const ShadowRegion *Region = S.Searched;
  for (uint32_t Count = S.SearchCount; Count > 1; Count -= Count / 2)
    if (global(Region)[Count / 2].Begin <= Address)
      Region += Count / 2;
  return Region;
}

[[gnu::noinline]] static void track(TrackedThread T, uint32_t Access,
                                    Touch Kind, uint32_t Hash, uint64_t Address,
                                    uint64_t Bytes) {
  const TrackingState &S = *(const TrackingState *)global(T.State);
  const ShadowRegion *Region = S.OfAccess + Access;
  const ShadowRegion::Mapping Mapping = global(Region)->Kind;
  if (Mapping == ShadowRegion::Search)
    Region = search(S, Address);
  const uint64_t Offset = Address - global(Region)->Begin;
  const uint64_t Size = global(Region)->Bytes;
  if (Offset >= Size || Bytes - 1 >= Size - Offset) {
    if (Mapping == ShadowRegion::Search && Kind == Touch::Write && Bytes)
      note(T.Log, T.LaunchId, TrackingEvent::OutOfShadow, Access);
    return;
  }

  const CellFormat Format = S.Format;
  const Visit New = {Kind, Hash, Access, T.Id, T.Epoch, T.Tick};
  if (Format.isStuck(New))
    note(T.Log, T.LaunchId, TrackingEvent::OutOfClock, Access);
  if (T.Lock && S.Stamp)
    recordLocked(T);

  const bool IsShared = Mapping == ShadowRegion::Shared;
  const uint32_t Shift = global(Region)->Shift;
  uint64_t First = global(Region)->FirstCell;
  if (IsShared)
    First += uint64_t{T.Id >> Format.BlockShift & S.SlotMask} * S.SlotCells;
#pragma nounroll
  for (uint64_t Done = 0; Done < Bytes; Done += uint64_t{1} << Shift)
    visitCell(T, Format, First + ((Offset + Done) >> Shift), New,
              Address + Done, IsShared);
}

void __kernproof_track_begin(TrackedThread *T, const TrackingState *State,
                             FaultLog *Log, uint32_t LaunchId) {
  *T = {State, Log, LaunchId, 0, 0, 0, 0, 0, 0};
  if (State)
    T->Id = blockInGrid() << global(State)->Format.BlockShift | threadInBlock();
}

void __kernproof_track(TrackedThread *T, uint32_t Access, uint32_t Kind,
                       uint64_t Address, uint64_t Bytes, uint64_t Value) {
  const auto Touched = static_cast<Touch>(Kind);
  track(*T, Access, Touched,
        Touched == Touch::Write ? CellFormat::hash(Value) : 0, Address, Bytes);
}

void __kernproof_track_barrier(TrackedThread *T) {
  ++T->Epoch;
  T->Tick = T->Peers = 0;
}

void __kernproof_track_warp(TrackedThread *T) {
  ++T->Tick;
  T->Peers = AllLanes;
}

/// The latest tick among \p Lanes, and above it all of their peers.
[[gnu::noinline]] static uint64_t mergeClocks(uint32_t Mask, uint32_t Tick,
                                              uint32_t Peers) {
  const uint32_t Lanes = __nvvm_vote_ballot_sync(Mask, true);
  uint64_t Merged = uint64_t{Peers | Lanes} << 32 | Tick;
  for (uint32_t Left = Lanes; Left;) {
    const uint32_t Lane = __builtin_ctz(Left);
    const uint32_t OtherTick = fromLane(Lanes, Tick, Lane);
    const uint32_t OtherPeers = fromLane(Lanes, Peers, Lane);
    if (OtherTick > static_cast<uint32_t>(Merged))
      Merged = Merged >> 32 << 32 | OtherTick;
    Merged |= uint64_t{OtherPeers} << 32;
    Left &= ~__nvvm_vote_ballot_sync(Lanes,
                                     Tick == OtherTick && Peers == OtherPeers);
  }
  return Merged;
}

void __kernproof_track_lanes(TrackedThread *T, uint32_t Mask) {
  if (!T->State || !(Mask >> T->Id % 32 & 1))
    return;
  const uint64_t Merged = mergeClocks(Mask, T->Tick, T->Peers);
  T->Tick = static_cast<uint32_t>(Merged) + 1;
  T->Peers = Merged >> 32;
}

[[gnu::noinline]] static void fence(TrackedThread T, Level Scope) {
  recordFence(T, Scope, nextStamp(*T.State));
}

void __kernproof_track_fence(TrackedThread *T, uint32_t Scope) {
  if (!T->State)
    return;
  ++T->Tick;
  if (T->Lock && (T->Lock & LockScopeMask) < Scope)
    T->Lock = (T->Lock & ~LockScopeMask) | Scope;
  fence(*T, static_cast<Level>(Scope));
}

[[gnu::noinline]] static uint32_t acquire(TrackedThread T) {
  __nvvm_membar_gl();
  const uint32_t Acquired = *shared(T.State->Stamp) + 1;
  if (Acquired != T.Acquired)
    recordAcquire(T, Acquired);
  return Acquired;
}

void __kernproof_track_acquire(TrackedThread *T) {
  T->Acquired = T->State && global(T->State)->Stamp ? acquire(*T) : 1;
}

[[gnu::noinline]] static void meetGrid(TrackedThread T, uint32_t Count) {
  recordFence(T, Level::Grid,
              Count < Release::MaxStamp ? Count : Release::MaxStamp);
  recordAcquire(T, Count + 1);
}

void __kernproof_track_grid(TrackedThread *T) {
  if (!T->State)
    return;
  ++T->Tick;
  const uint32_t Count = T->Acquired ? T->Acquired : 1;
  meetGrid(*T, Count);
  T->Acquired = Count + 1;
}

/// Not 0, and with room for a scope.
static uint32_t lockAt(uint64_t Address) {
  return (static_cast<uint32_t>(Address) | 1U << 31) & ~LockScopeMask;
}

void __kernproof_track_lock(TrackedThread *T, uint64_t Address,
                            uint32_t Taken) {
  if (Taken)
    T->Lock = lockAt(Address);
}

void __kernproof_track_unlock(TrackedThread *T, uint64_t Address) {
  if ((T->Lock & ~LockScopeMask) == lockAt(Address))
    T->Lock = 0;
}
