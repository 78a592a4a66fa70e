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

/// One visit to one cell. It is on the stack, so that the functions which take
/// turns at it hold no registers for each other.
struct Attempt {
  TrackedThread By;
  Visit New;
  uint64_t Cell, End, Address;
  uint32_t Shift;
  bool IsShared;
  uint64_t Word = 0, Next = 0;
  Transition::Outcome Result = Transition::Covered;
};

} // namespace

/// For what limits the checks, which is not counted.
[[gnu::noinline]] static void note(FaultLog *Log, uint32_t LaunchId,
                                   TrackingEvent Event, uint32_t Access) {
  postOnce(Log, LaunchId, trackingSite(Event, Access), 0, 0);
}

/// Replaces a Word that does not itself race with the visit by one that does,
/// or by 0.
[[gnu::noinline]] static void findWitness(Attempt &A) {
  // The thread that dropped it may not have stored it yet.
  constexpr uint32_t Tries = 64;
  const CellFormat Format = A.By.State->Format;
#pragma nounroll
  for (uint32_t Try = 0; Try != Tries; ++Try) {
    const Visit Old = Format.unpack(A.Word).Last;
    if (A.Word && Format.conflict(Old, A.New, A.By.Peers) &&
        !(A.IsShared && Format.distance(Old.Thread, A.By.Id) == Level::Grid))
      return;
    const WitnessSlot Slot(*A.By.State, A.Cell, static_cast<Dropped>(Try % 2));
    const uint64_t Word = *shared(Slot.Word);
    A.Word = (Word & TagMask) == Slot.Tag ? Word : 0;
  }
  A.Word = 0;
}

[[gnu::noinline]] static void reportRace(const Attempt &A) {
  const TrackedThread &T = A.By;
  if (A.Result == Transition::SameValue)
    count(T.Log, postOnce(T.Log, T.LaunchId,
                          trackingSite(TrackingEvent::SameValue, A.New.Access),
                          A.Address, A.Word));
  else
    __kernproof_report(
        T.Log, T.LaunchId,
        trackingSite(A.Word ? TrackingEvent::Race : TrackingEvent::UnnamedRace,
                     A.New.Access),
        A.Address, A.Word);
}

/// Whether fences and atomics order what barriers do not.
[[gnu::noinline]] static Order orderOf(const Attempt &A) {
  const TrackedThread &T = A.By;
  const CellFormat &Format = T.State->Format;
  const ShadowCell Old = Format.unpack(A.Word);
  // The thread that draws the last ticket resets the counter.
  if (!T.State->Stamp)
    return T.Acquired && isAtomic(Old.Last.Kind) && A.New.Kind == Touch::Write
               ? Order::Assumed
               : Order::None;

  const uint32_t Acquired = acquired(T);
  if (!Acquired)
    return Order::None;
  if (isAtomic(Old.Last.Kind) || Format.isStuck(Old.Last) ||
      !Format.conflict(Old.Last, A.New, T.Peers))
    return Order::Assumed;
  if (!isReleased(T, Old.Last, Acquired) ||
      (T.Lock && isLockTooWeak(T, Old.Last)))
    return Order::None;
  return Old.Spread == Level::Thread ? Order::Released : Order::Assumed;
}

/// Sets Result and Next for Word, as if it were empty if \p Forget. Returns
/// false if the cell is another block's.
[[gnu::noinline]] static bool decide(Attempt &A, bool Forget) {
  const CellFormat Format = global(A.By.State)->Format;
  ShadowCell Old = Format.unpack(Forget ? 0 : A.Word);
  if (A.IsShared && Format.distance(Old.Last.Thread, A.By.Id) == Level::Grid) {
    // Blocks take turns at a slot, and the higher one has it.
    if (Old.Last.Thread > A.By.Id)
      return false;
    Old = {};
  }
  const Transition Step = transition(Format, Old, A.New, A.By.Peers);
  A.Result = Step.Result;
  A.Next = Step.Result == Transition::Covered ? A.Word : Format.pack(Step.Next);
  return true;
}

/// Keeps the visit that the cell has just dropped, if it may yet be needed.
[[gnu::noinline]] static void keepWitness(const Attempt &A) {
  const auto Last =
      static_cast<Touch>(A.Word & CellFormat::ones(CellFormat::KindBits));
  const bool Spreads = A.Result != Transition::Follows;
  if (Spreads || (Last != Touch::None && Last != A.New.Kind &&
                  A.New.Kind != Touch::Write)) {
    const WitnessSlot Slot(*A.By.State, A.Cell, Spreads ? Concurrent : Unlike);
    *shared(Slot.Word) = (A.Word & ~TagMask) | Slot.Tag;
  }
}

static void visitCell(Attempt &A) {
  const auto Note = [&A](TrackingEvent Event) {
    note(A.By.Log, A.By.LaunchId, Event, A.New.Access);
  };
  A.Word = *shared(A.By.State->Cells + A.Cell);
  do {
    if (!decide(A, false))
      return Note(TrackingEvent::OutOfShadow);
    const Order How =
        A.Result >= Transition::SameValue ? orderOf(A) : Order::None;
    if (How != Order::None)
      decide(A, true);
    if (How == Order::Assumed)
      Note(TrackingEvent::AssumedOrdered);
    if (A.Next == A.Word)
      return;
  } while (!__atomic_compare_exchange_n(global(A.By.State->Cells + A.Cell),
                                        &A.Word, A.Next, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  if (A.Result >= Transition::SameValue) {
    A.Next = A.Word;
    findWitness(A);
    reportRace(A);
    A.Word = A.Next;
  }
  if (A.Result != Transition::Race)
    keepWitness(A);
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
  if (T.Lock && S.Stamp)
    recordLocked(T);
  Attempt A = {T,
               New,
               Run.First,
               Run.First + Run.Count,
               Address,
               Run.Shift,
               Run.Kind == ShadowRegion::Shared};
  if (S.Format.isStuck(New))
    note(T.Log, T.LaunchId, TrackingEvent::OutOfClock, Access);
#pragma nounroll
  for (; A.Cell != A.End; ++A.Cell, A.Address += uint64_t{1} << A.Shift)
    visitCell(A);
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
