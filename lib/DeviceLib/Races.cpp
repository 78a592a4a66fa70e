//===- Races.cpp - Shadow cells on the device -----------------------------===//
//
// Each tracked access takes its cells through transition(), with a load and, if
// the cell changes, a compare-and-swap. Nothing here waits for another thread.
//
// There are three speeds. Code in the kernel itself finds the cell and tests
// whether it covers the visit already. A small function makes the transitions
// that barriers explain. The rest, which is fences and races, keeps its state
// on the stack, because a kernel's registers must also hold whatever it calls.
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

  WitnessSlot(const TrackingState *State, const uint64_t *Place, bool IsShared,
              Dropped Why) {
    // Cells in shared memory have the same addresses in each block.
    const uint64_t Cell = reinterpret_cast<uintptr_t>(Place) / sizeof *Place +
                          (IsShared ? blockInGrid() * 0x9e3779b1U : 0);
    const uint32_t Mask = global(State)->WitnessMask;
    Word = global(State)->Witnesses + ((Cell ^ (Why ? Mask : 0)) & Mask);
    Tag = ((Cell >> __builtin_popcount(Mask)) * 2 + Why)
              << CellFormat::KindBits &
          TagMask;
  }
};

/// In one word: the cells of an access, their ShadowRegion::Shift, and whether
/// they are for shared memory.
struct CellRun {
  uint32_t Count : 28;
  uint32_t Shift : 3;
  uint32_t IsShared : 1;

  /// Of a longer copy by one thread, this much is tracked.
  static constexpr uint32_t MaxBytes = 1U << 27;
};

enum class Order : uint8_t { None, Released, Assumed };

/// One visit to one cell. It is on the stack, so that the functions which take
/// turns at it hold no registers for each other.
struct Attempt {
  Visitor By;
  Visit New;
  uint64_t *Place;
  uint64_t Address;
  uint32_t LaunchId;
  CellRun Run;
  uint64_t Word = 0, Next = 0;
  Transition::Outcome Result = Transition::Covered;
};

} // namespace

/// For what limits the checks, which is not counted.
[[gnu::noinline]] static void note(const TrackingState *State,
                                   uint32_t LaunchId, TrackingEvent Event,
                                   uint32_t Access) {
  postOnce(global(State)->Log, LaunchId, trackingSite(Event, Access), 0, 0);
}

/// Replaces a Word that does not itself race with the visit by one that does,
/// or by 0.
[[gnu::noinline]] static void findWitness(Attempt &A) {
  // The thread that dropped it may not have stored it yet.
  constexpr uint32_t Tries = 64;
  const CellFormat Format = A.By.Format;
#pragma nounroll
  for (uint32_t Try = 0; Try != Tries; ++Try) {
    const Visit Old = Format.unpack(A.Word).Last;
    if (A.Word && Format.conflict(Old, A.New, A.By.Peers) &&
        !(A.Run.IsShared &&
          Format.distance(Old.Thread, A.By.Id) == Level::Grid))
      return;
    const WitnessSlot Slot(A.By.State, A.Place, A.Run.IsShared,
                           static_cast<Dropped>(Try % 2));
    const uint64_t Word = *shared(Slot.Word);
    A.Word = (Word & TagMask) == Slot.Tag ? Word : 0;
  }
  A.Word = 0;
}

[[gnu::noinline]] static void reportRace(const Attempt &A) {
  FaultLog *Log = global(A.By.State)->Log;
  if (A.Result == Transition::SameValue)
    count(Log, postOnce(Log, A.LaunchId,
                        trackingSite(TrackingEvent::SameValue, A.New.Access),
                        A.Address, A.Word));
  else
    __kernproof_report(
        Log, A.LaunchId,
        trackingSite(A.Word ? TrackingEvent::Race : TrackingEvent::UnnamedRace,
                     A.New.Access),
        A.Address, A.Word);
}

/// Whether fences and atomics order what barriers do not.
[[gnu::noinline]] static Order orderOf(const Attempt &A) {
  const Visitor &T = A.By;
  const CellFormat &Format = T.Format;
  const ShadowCell Old = Format.unpack(A.Word);
  // The thread that draws the last ticket resets the counter.
  if (!T.State->Stamp)
    return T.Acquired && isAtomic(Old.Last.Kind) && A.New.Kind == Touch::Write
               ? Order::Assumed
               : Order::None;

  const uint32_t Acquired = acquired(T);
  if (!Acquired)
    return Order::None;
  if (isAtomic(Old.Last.Kind) ||
      Format.isStuck(Old.Last.Epoch, Old.Last.Tick) ||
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
  const CellFormat Format = A.By.Format;
  ShadowCell Old = Format.unpack(Forget ? 0 : A.Word);
  if (A.Run.IsShared &&
      Format.distance(Old.Last.Thread, A.By.Id) == Level::Grid) {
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

/// Keeps the visit that a cell has just dropped, if it may yet be needed.
[[gnu::always_inline]] static void
keepWitness(const TrackingState *State, const uint64_t *Place, bool IsShared,
            uint64_t Old, Touch Kind, Transition::Outcome Result) {
  const Touch Last = CellFormat::unpackFixed(Old).Last.Kind;
  const bool Spreads = Result != Transition::Follows;
  if (Spreads ||
      (Last != Touch::None && Last != Kind && Kind != Touch::Write)) {
    const WitnessSlot Slot(State, Place, IsShared,
                           Spreads ? Concurrent : Unlike);
    *shared(Slot.Word) = (Old & ~TagMask) | Slot.Tag;
  }
}

[[gnu::always_inline]] static bool exchange(uint64_t *Place, uint64_t &Old,
                                            uint64_t Next) {
  return __atomic_compare_exchange_n(Place, &Old, Next, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
}

static void visitCell(Attempt &A) {
  const auto Note = [&A](TrackingEvent Event) {
    note(A.By.State, A.LaunchId, Event, A.New.Access);
  };
  A.Word = *const_cast<volatile uint64_t *>(A.Place);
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
  } while (!exchange(A.Place, A.Word, A.Next));
  const uint64_t Old = A.Word;
  if (A.Result >= Transition::SameValue) {
    findWitness(A);
    reportRace(A);
  }
  if (A.Result != Transition::Race)
    keepWitness(A.By.State, A.Place, A.Run.IsShared, Old, A.New.Kind, A.Result);
}

[[gnu::noinline]] static void
visitFully(const TrackingState *State, uint64_t Format, uint64_t Fresh,
           uint32_t Peers, uint32_t Acquired, uint32_t Lock, uint32_t LaunchId,
           uint64_t *Place, uint32_t Run, uint64_t Address) {
  const Visitor By(State, Format, Fresh, Peers, Acquired, Lock);
  const Visit What = By.Format.unpack(Fresh).Last;
  Attempt A = {
      By,       {What.Kind, What.Hash, What.Access, By.Id, By.Epoch, By.Tick},
      Place,    Address,
      LaunchId, __builtin_bit_cast(CellRun, Run)};
  if (Lock && State->Stamp)
    recordLocked(By);
  if (By.Format.isStuck(By.Epoch, By.Tick))
    note(State, LaunchId, TrackingEvent::OutOfClock, What.Access);
#pragma nounroll
  for (; A.Run.Count; --A.Run.Count, ++A.Place, A.Address += 1 << A.Run.Shift)
    visitCell(A);
}

/// Returns false if it takes visitFully() to finish. \p Word is what the first
/// cell has held at some time.
template <Touch Kind, bool IsShared>
[[gnu::noinline]] static bool
visitQuickly(const TrackingState *State, uint64_t FormatBits, uint64_t Fresh,
             uint32_t Peers, uint64_t *Place, uint32_t Count, uint64_t Word) {
  const auto Format = __builtin_bit_cast(CellFormat, FormatBits);
  // It has these bits already, but the optimiser does not know.
  constexpr uint32_t Known = CellFormat::packFixed(freshCell({Kind}));
  Fresh = Fresh >> CellFormat::HashAt << CellFormat::HashAt | Known;
  if (Format.isStuck(Format.epochOf(Fresh), Format.tickOf(Fresh)))
    return false;
#pragma nounroll
  while (true) {
    // A cell of shared memory is its block's alone, so it forgets all at a
    // barrier. Blocks take turns at a slot, and the higher one has it.
    PackedTransition Step = {Transition::Follows, Fresh};
    const bool IsEmpty = IsShared ? (Word ^ Fresh) >> Format.EpochAt : !Word;
    if (!IsEmpty)
      Step = transition(Format, Word, Fresh, Peers);
    if (IsEmpty ? Word > Fresh : Step.Result >= Transition::SameValue)
      return false;
    if (Step.Next != Word) {
      if (!exchange(Place, Word, Step.Next))
        continue;
      if (!IsEmpty)
        keepWitness(State, Place, IsShared, Word, Kind, Step.Result);
    }
    if (--Count == 0)
      return true;
    Word = *++Place;
  }
}

template <bool IsShared> static auto *quickVisitFor(Touch Kind) {
  switch (Kind) {
  case Touch::Read:
    return visitQuickly<Touch::Read, IsShared>;
  case Touch::Write:
    return visitQuickly<Touch::Write, IsShared>;
  case Touch::BlockAtomic:
    return visitQuickly<Touch::BlockAtomic, IsShared>;
  default:
    return visitQuickly<Touch::DeviceAtomic, IsShared>;
  }
}

/// Visits the cells for \p Bytes at \p Offset in a region, if that is in it.
template <bool IsShared, typename Size>
[[gnu::always_inline]] static void
visit(const TrackedThread &T, Visit New, uint64_t Address, uint64_t Bytes,
      Size Offset, Size Extent, char *Cells, uint32_t Shift) {
  if (Offset >= Extent || Bytes - 1 >= Extent - Offset)
    return;
  auto *Place = reinterpret_cast<uint64_t *>(Cells) + (Offset >> Shift);
  const uint64_t Fresh = T.Mark | New.Access << CellFormat::FixedBits |
                         CellFormat::packFixed(freshCell(New));
  const uint32_t Count =
      static_cast<uint32_t>(Bytes < CellRun::MaxBytes ? Bytes
                                                      : CellRun::MaxBytes) >>
      Shift;
  const uint64_t Word = *Place;
  if (!T.Lock && (((Count == 1) & T.Format.covers(Word, Fresh)) ||
                  __builtin_expect(quickVisitFor<IsShared>(New.Kind)(
                                       T.State, bitsOf(T.Format), Fresh,
                                       T.Peers, Place, Count, Word),
                                   true)))
    return;
  visitFully(T.State, bitsOf(T.Format), Fresh, T.Peers, T.Acquired, T.Lock,
             T.LaunchId, Place,
             __builtin_bit_cast(uint32_t, CellRun{Count, Shift, IsShared}),
             Address);
}

void __kernproof_track_begin(TrackedThread *T, const TrackingState *State,
                             uint64_t FormatBits, uint32_t LaunchId) {
  const auto Format = __builtin_bit_cast(CellFormat, FormatBits);
  const Visit Start = {.Thread = blockInGrid() << Format.BlockShift |
                                 threadInBlock()};
  *T = {State, Format, Format.pack({Start}), nullptr, LaunchId, 0, 0, 0};
}

void __kernproof_track_block(TrackedThread *T, char *DynamicShared,
                             uint32_t InSharedAt, uint32_t SlotMask,
                             char *Slots, uint32_t BlockCells) {
  T->SharedCells = DynamicShared + InSharedAt;
  if (Slots) {
    T->SharedCells = Slots + uint64_t{blockInGrid() & SlotMask} * BlockCells *
                                 sizeof(uint64_t);
  } else if (BlockCells) {
    auto *Cells = reinterpret_cast<uint64_t *>(T->SharedCells);
#pragma clang loop unroll(disable) vectorize(disable)
    for (uint32_t I = threadInBlock(); I < BlockCells; I += threadsInBlock())
      Cells[I] = 0;
    __nvvm_bar_sync(0);
  }
}

void __kernproof_track_global(TrackedThread *T, uint32_t Access, uint32_t Kind,
                              uint32_t Hash, uint64_t Address, uint64_t Bytes,
                              uint64_t Begin, uint64_t Extent, char *Cells,
                              uint32_t Shift) {
  visit<false>(*T, {static_cast<Touch>(Kind), Hash, Access}, Address, Bytes,
               Address - Begin, Extent, (char *)global(Cells), Shift);
}

void __kernproof_track_shared(TrackedThread *T, uint32_t Access, uint32_t Kind,
                              uint32_t Hash, uint64_t Offset, uint64_t Bytes,
                              uint32_t Extent, uint32_t Cells, uint32_t Shift) {
  if (Offset <= UINT32_MAX)
    visit<true, uint32_t>(*T, {static_cast<Touch>(Kind), Hash, Access}, Offset,
                          Bytes, Offset, Extent, T->SharedCells + Cells, Shift);
}

/// The last region that starts at or before \p Address, or the first.
[[gnu::noinline]] static uint32_t search(const TrackingState *State,
                                         uint64_t Address) {
  const auto *Regions = global(global(State)->Searched);
  uint32_t Found = 0;
  for (uint32_t Count = global(State)->SearchCount; Count > 1;
       Count -= Count / 2)
    if (Regions[Found + Count / 2].Begin <= Address)
      Found += Count / 2;
  return Found;
}

void __kernproof_track_loaded(TrackedThread *T, uint32_t Access, uint32_t Kind,
                              uint32_t Hash, uint64_t Address, uint64_t Bytes,
                              uint32_t *Guess) {
  const auto *Regions = global(global(T->State)->Searched);
  if (Address - Regions[*Guess].Begin >= Regions[*Guess].Bytes)
    *Guess = search(T->State, Address);
  const auto *Found = Regions + *Guess;
  if (static_cast<Touch>(Kind) == Touch::Write && Bytes &&
      Address - Found->Begin >= Found->Bytes)
    note(T->State, T->LaunchId, TrackingEvent::OutOfShadow, Access);
  __kernproof_track_global(
      T, Access, Kind, Hash, Address, Bytes, Found->Begin, Found->Bytes,
      __builtin_bit_cast(char *, uint64_t{Found->Cells}), Found->Shift);
}

uint32_t __kernproof_hash(uint64_t Value) { return CellFormat::hash(Value); }
