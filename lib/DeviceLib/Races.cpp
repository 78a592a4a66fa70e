//===- Races.cpp - Shadow cells on the device -----------------------------===//
//
// Each tracked access takes its cells through transition(), with a load and, if
// the cell changes, a compare-and-swap. Nothing here waits for another thread.
//
// A kernel's registers must also hold whatever it calls. So the usual cases
// have a small function of their own, and the rest keeps its state on the
// stack.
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

[[gnu::noinline]] static void reportRace(const TrackedThread &T, uint64_t Cell,
                                         uint64_t Word, const Visit &New,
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
[[gnu::noinline]] static Order orderOf(const TrackedThread &T, uint64_t Word,
                                       const Visit &New) {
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

[[gnu::noinline]] static void visitCell(const TrackedThread &T, uint64_t Cell,
                                        const Visit &New, uint64_t Address,
                                        bool IsShared) {
  const CellFormat &Format = T.State->Format;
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
static uint32_t search(const TrackingState &S, uint64_t Address,
                       uint32_t Guess) {
  const auto *Regions = global(S.Searched);
  if (Address - Regions[Guess].Begin < Regions[Guess].Bytes)
    return Guess;
  uint32_t Found = 0;
  for (uint32_t Count = S.SearchCount; Count > 1; Count -= Count / 2)
    if (Regions[Found + Count / 2].Begin <= Address)
      Found += Count / 2;
  return Found;
}

namespace {
/// The cells of one access. There are none if it is outside its region.
struct CellRun {
  uint64_t First = 0, Count = 0;
  uint32_t Shift = 0;
  ShadowRegion::Mapping Kind;

  [[gnu::always_inline]] CellRun(const TrackingState &S, uint32_t Access,
                                 uint32_t Thread, uint64_t Address,
                                 uint64_t Bytes, uint32_t &Guess)
      : Kind(global(S.OfAccess)[Access].Kind) {
    const auto *Region = global(S.OfAccess) + Access;
    if (Kind == ShadowRegion::Search)
      Region = global(S.Searched) + (Guess = search(S, Address, Guess));
    const uint64_t Offset = Address - Region->Begin;
    if (Offset >= Region->Bytes || Bytes - 1 >= Region->Bytes - Offset)
      return;
    Shift = Region->Shift;
    First = Region->FirstCell + (Offset >> Shift);
    Count = Bytes >> Shift;
    if (Kind == ShadowRegion::Shared)
      First +=
          uint64_t{Thread >> S.Format.BlockShift & S.SlotMask} * S.SlotCells;
  }
};
} // namespace

/// Takes \p Of as far as shortcut() goes. Returns the thread's new Region, with
/// a lowest bit below it that says whether all is done.
[[gnu::noinline]] static uint32_t
trackQuickly(const TrackingState *State, uint32_t Guess, uint32_t Access,
             Touch Kind, uint32_t Hash, uint32_t Thread, uint32_t Epoch,
             uint32_t Tick, uint64_t Address, uint32_t Bytes) {
  const TrackingState &S = *(const TrackingState *)global(State);
  const CellRun Run(S, Access, Thread, Address, Bytes, Guess);
  if (!Run.Count)
    return Guess << 1 |
           (Run.Kind != ShadowRegion::Search || Kind != Touch::Write);
  const CellFormat Format = S.Format;
  const Visit New = {Kind, Hash, Access, Thread, Epoch, Tick};
  if (Format.isStuck(New))
    return Guess << 1;
  const uint64_t Fresh = Format.pack(freshCell(New));
  uint64_t *Place = S.Cells + Run.First;
#pragma nounroll
  for (auto Left = static_cast<uint32_t>(Run.Count); Left; --Left, ++Place) {
    uint64_t Word = *shared(Place);
    const uint64_t Next =
        shortcut(Format, Word, Fresh, Run.Kind == ShadowRegion::Shared);
    if (!Next || (Next != Word && !__atomic_compare_exchange_n(
                                      global(Place), &Word, Next, false,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
      return Guess << 1;
  }
  return Guess << 1 | 1;
}

static void trackFully(const TrackedThread &T, uint32_t Access, Touch Kind,
                       uint32_t Hash, uint64_t Address, uint64_t Bytes) {
  const TrackingState &S = *T.State;
  uint32_t Guess = T.Region;
  const CellRun Run(S, Access, T.Id, Address, Bytes, Guess);
  if (!Run.Count) {
    if (Run.Kind == ShadowRegion::Search && Kind == Touch::Write && Bytes)
      note(T.Log, T.LaunchId, TrackingEvent::OutOfShadow, Access);
    return;
  }
  const Visit New = {Kind, Hash, Access, T.Id, T.Epoch, T.Tick};
  if (S.Format.isStuck(New))
    note(T.Log, T.LaunchId, TrackingEvent::OutOfClock, Access);
  if (T.Lock && S.Stamp)
    recordLocked(T);
#pragma nounroll
  for (uint64_t I = 0; I != Run.Count; ++I)
    visitCell(T, Run.First + I, New, Address + (I << Run.Shift),
              Run.Kind == ShadowRegion::Shared);
}

template <auto Function, typename... Ts>
[[gnu::noinline]] static auto
withThread(const TrackingState *State, FaultLog *Log, uint32_t LaunchId,
           uint32_t Id, uint32_t Epoch, uint32_t Tick, uint32_t Peers,
           uint32_t Acquired, uint32_t Lock, uint32_t Region, Ts... Arguments) {
  return Function(
      {State, Log, LaunchId, Id, Epoch, Tick, Peers, Acquired, Lock, Region},
      Arguments...);
}

/// Passes the members of \p T one by one, so that they stay in registers.
template <auto Function, typename... Ts>
[[gnu::always_inline]] static auto outOfLine(const TrackedThread &T,
                                             Ts... Arguments) {
  return withThread<Function>(T.State, T.Log, T.LaunchId, T.Id, T.Epoch, T.Tick,
                              T.Peers, T.Acquired, T.Lock, T.Region,
                              Arguments...);
}

void __kernproof_track_begin(TrackedThread *T, const TrackingState *State,
                             FaultLog *Log, uint32_t LaunchId) {
  *T = {State, Log, LaunchId, 0, 0, 0, 0, 0, 0, 0};
  if (State)
    T->Id = blockInGrid() << global(State)->Format.BlockShift | threadInBlock();
}

void __kernproof_track(TrackedThread *T, uint32_t Access, uint32_t Kind,
                       uint64_t Address, uint64_t Bytes, uint64_t Value) {
  const auto Touched = static_cast<Touch>(Kind);
  const uint32_t Hash = Touched == Touch::Write ? CellFormat::hash(Value) : 0;
  if (!T->Lock && Bytes <= UINT32_MAX) {
    const uint32_t Result =
        trackQuickly(T->State, T->Region, Access, Touched, Hash, T->Id,
                     T->Epoch, T->Tick, Address, Bytes);
    T->Region = Result >> 1;
    if (__builtin_expect(Result & 1, true))
      return;
  }
  outOfLine<trackFully>(*T, Access, Touched, Hash, Address, Bytes);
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

static void fence(const TrackedThread &T, Level Scope) {
  recordFence(T, Scope, nextStamp(*T.State));
}

void __kernproof_track_fence(TrackedThread *T, uint32_t Scope) {
  if (!T->State)
    return;
  ++T->Tick;
  if (T->Lock && (T->Lock & LockScopeMask) < Scope)
    T->Lock = (T->Lock & ~LockScopeMask) | Scope;
  outOfLine<fence>(*T, static_cast<Level>(Scope));
}

static uint32_t acquire(const TrackedThread &T) {
  __nvvm_membar_gl();
  const uint32_t Acquired = *shared(T.State->Stamp) + 1;
  if (Acquired != T.Acquired)
    recordAcquire(T, Acquired);
  return Acquired;
}

void __kernproof_track_acquire(TrackedThread *T) {
  T->Acquired =
      T->State && global(T->State)->Stamp ? outOfLine<acquire>(*T) : 1;
}

static void meetGrid(const TrackedThread &T, uint32_t Count) {
  recordFence(T, Level::Grid,
              Count < Release::MaxStamp ? Count : Release::MaxStamp);
  recordAcquire(T, Count + 1);
}

void __kernproof_track_grid(TrackedThread *T) {
  if (!T->State)
    return;
  ++T->Tick;
  const uint32_t Count = T->Acquired ? T->Acquired : 1;
  outOfLine<meetGrid>(*T, Count);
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
