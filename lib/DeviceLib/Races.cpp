//===- Races.cpp - Shadow cells on the device -----------------------------===//
//
// Each tracked access takes its cells through transition(), with a load and, if
// the cell changes, a compare-and-swap. Nothing here waits for another thread.
//
// There are three speeds. Code in the kernel itself finds the cell, and is done
// if that was empty or covers the visit already. A small function makes the
// transitions that barriers explain. The rest, which is fences and races, keeps
// its state on the stack, because a kernel's registers must also hold whatever
// it calls.
//
//===----------------------------------------------------------------------===//

#include "Receipts.h"
#include "Thread.h"

#include "kernproof/Model/TransitionTable.h"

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

/// In one word: the bytes of an access, and its region's Shift.
struct CellRun {
  uint32_t Shift : 3;
  uint32_t IsShared : 1;
  uint32_t Bytes : 28;

  /// Of a longer copy by one thread, this much is tracked.
  static constexpr uint32_t MaxBytes = 1U << 27;
};

enum class Order : uint8_t { None, Released, Assumed, AssumedMet };

/// One visit to one cell. It is on the stack, so that the functions which take
/// turns at it hold no registers for each other.
struct Attempt {
  const TrackingState *State;
  CellFormat Format;
  uint64_t Mark;
  uint64_t *Place;
  uint64_t Address;
  uint32_t Site;
  Meetings Met;
  uint32_t Acquired, Lock, LaunchId;
  CellRun Run;
  uint64_t Word, Witness;
  PackedTransition Step;

  Touch kind() const { return CellFormat::unpackFixed(Site).Last.Kind; }
  uint32_t site(TrackingEvent Event) const {
    return trackingSite(Event, Site >> CellFormat::FixedBits);
  }
  bool racesWith(uint64_t Old) const {
    const Standing Between =
        standingOf(Format, Old, Mark, Met.WholeAt, Met.Heard);
    return !(Run.IsShared && Between == Standing::OtherBlock) &&
           conflict(CellFormat::unpackFixed(Old).Last.Kind, kind(),
                    relationOf(Between));
  }
  Visitor visitor() const {
    return {State,       bitsOf(Format), Mark, Met.any(),
            Met.WholeAt, Acquired,       Lock};
  }
};

constexpr TransitionTable Transitions;

} // namespace

/// For what limits the checks, which is not counted.
[[gnu::noinline]] static void note(const TrackingState *State,
                                   uint32_t LaunchId, uint32_t Site) {
  postOnce(global(State)->Log, LaunchId, Site, 0, 0);
}

/// Keeps the visit \p Old, which \p Step has dropped from its cell.
[[gnu::always_inline]] static void keepWitness(const TrackingState *State,
                                               const uint64_t *Place,
                                               bool IsShared, uint64_t Old,
                                               PackedTransition Step) {
  const WitnessSlot Slot(State, Place, IsShared,
                         Step.result() == Transition::Follows ? Unlike
                                                              : Concurrent);
  *shared(Slot.Word) = (Old & ~TagMask) | Slot.Tag;
}

[[gnu::noinline]] static void keepWitness(const Attempt &A) {
  keepWitness(A.State, A.Place, A.Run.IsShared, A.Word, A.Step);
}

[[gnu::noinline]] static void loadWitness(Attempt &A, Dropped Why) {
  const WitnessSlot Slot(A.State, A.Place, A.Run.IsShared, Why);
  const uint64_t Word = *shared(Slot.Word);
  A.Witness = (Word & TagMask) == Slot.Tag ? Word : 0;
}

[[gnu::noinline]] static bool hasWitness(const Attempt &A) {
  return A.Witness && A.racesWith(A.Witness);
}

/// Sets Witness to a visit that races with this one, or to 0. Three \p Tries
/// look everywhere once.
static void findWitness(Attempt &A, uint32_t Tries) {
  A.Witness = A.Word;
#pragma nounroll
  for (uint32_t Try = 0; Try != Tries; ++Try) {
    if (hasWitness(A))
      return;
    loadWitness(A, static_cast<Dropped>(Try % 2));
  }
  A.Witness = 0;
}

[[gnu::noinline]] static void reportSameValue(const Attempt &A) {
  FaultLog *Log = global(A.State)->Log;
  count(Log, postOnce(Log, A.LaunchId, A.site(TrackingEvent::SameValue),
                      A.Address, A.Witness));
}

[[gnu::noinline]] static void reportRace(const Attempt &A) {
  __kernproof_report(
      global(A.State)->Log, A.LaunchId,
      A.site(A.Witness ? TrackingEvent::Race : TrackingEvent::UnnamedRace),
      A.Address, A.Witness);
}

/// Whether fences and atomics order what barriers do not.
[[gnu::noinline]] static Order orderByLedger(const Attempt &A) {
  const Visitor T = A.visitor();
  const ShadowCell Old = A.Format.unpack(A.Word);
  const uint32_t Acquired = acquired(T);
  if (!Acquired)
    return Order::None;
  // An atomic may itself be the signal, which comes after the fence.
  if ((isAtomic(Old.Last.Kind) && !isAtomic(A.kind())) ||
      A.Format.isStuck(Old.Last.Epoch, Old.Last.Tick) || !A.racesWith(A.Word))
    return Order::Assumed;
  if (!isSignalled(T, Old.Last) || !isReleased(T, Old.Last, Acquired) ||
      (T.Lock && isLockTooWeak(T, Old.Last)))
    return Order::None;
  return Old.Spread == Level::Thread ? Order::Released : Order::Assumed;
}

[[gnu::noinline]] static bool isVouchedFor(const Attempt &A) {
  return isVouchedFor(A.visitor(), A.Format.unpack(A.Word).Last);
}

/// Without fences: the thread that draws the last ticket resets the counter.
[[gnu::noinline]] static Order orderByTicket(const Attempt &A) {
  return A.Acquired && A.kind() == Touch::Write &&
                 isAtomic(CellFormat::unpackFixed(A.Word).Last.Kind)
             ? Order::Assumed
             : Order::None;
}

/// Looks up a transition. A cell of shared memory is its block's alone, so it
/// forgets all at a barrier.
[[gnu::always_inline]] static PackedTransition
findTransition(uint64_t Old, uint32_t Site, Standing Between, bool IsShared) {
  return Transitions.find(
      IsShared && Between >= Standing::EarlierEpoch ? 0 : Old, Site, Between);
}

/// Sets Step for Word, as if it were empty if \p Forget. Returns false if the
/// cell is another block's: they take turns at a slot, and the higher one has
/// it.
[[gnu::noinline]] static bool decide(Attempt &A, bool Forget) {
  A.Step = findTransition(
      Forget ? 0 : A.Word, A.Site,
      standingOf(A.Format, A.Word, A.Mark, A.Met.WholeAt, A.Met.Latest),
      A.Run.IsShared);
  return !A.Run.IsShared ||
         A.Format.blockOf(A.Word) <= A.Format.blockOf(A.Mark);
}

[[gnu::always_inline]] static bool exchange(uint64_t *Place, uint64_t &Old,
                                            uint64_t Next) {
  return __atomic_compare_exchange_n(Place, &Old, Next, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
}

[[gnu::noinline]] static bool takeStep(Attempt &A) {
  return A.Step.result() == Transition::Covered ||
         exchange(A.Place, A.Word,
                  A.Step.next(A.Word, A.Mark & ~CellFormat::Stuck, A.Site));
}

template <bool Releases> static void visitCell(Attempt &A) {
  const auto Note = [&A](TrackingEvent Event) {
    note(A.State, A.LaunchId, A.site(Event));
  };
  A.Word = *const_cast<volatile uint64_t *>(A.Place);
  do {
    if (!decide(A, false))
      return Note(TrackingEvent::OutOfShadow);
    if (A.Step.result() < Transition::SameValue)
      continue;
    Order How = Releases ? orderByLedger(A) : orderByTicket(A);
    if (Releases && How == Order::Released && !isVouchedFor(A))
      How = Order::Assumed;
    if (How == Order::None && mayHaveMet(A.Format, A.Word, A.Mark, A.Met)) {
      // The ledger was asked about the cell's own visit alone.
      findWitness(A, Releases ? 1 : 3);
      How = A.Witness ? Order::None : Order::AssumedMet;
    }
    if (How != Order::None)
      decide(A, true);
    if (How >= Order::Assumed)
      Note(How == Order::Assumed ? TrackingEvent::AssumedOrdered
                                 : TrackingEvent::AssumedMet);
  } while (!takeStep(A));
  if (A.Step.result() >= Transition::SameValue) {
    // The thread that dropped it may not have stored it yet.
    findWitness(A, /*Tries=*/64);
    A.Step.result() == Transition::Race ? reportRace(A) : reportSameValue(A);
  }
  if (A.Step.dropsWitness())
    keepWitness(A);
}

[[gnu::noinline]] static void noteLock(const Attempt &A) {
  recordLocked(A.visitor());
}

template <bool Releases> static void visitAll(Attempt &A) {
  if (Releases && A.Lock)
    noteLock(A);
  if (A.Mark & CellFormat::Stuck)
    note(A.State, A.LaunchId, A.site(TrackingEvent::OutOfClock));
#pragma nounroll
  for (; A.Run.Bytes >> A.Run.Shift; A.Run.Bytes -= 1 << A.Run.Shift) {
    visitCell<Releases>(A);
    ++A.Place;
    A.Address += 1 << A.Run.Shift;
  }
}

/// Takes the members of an Attempt one by one, so that its callers need no
/// stack.
template <bool Releases>
[[gnu::noinline]] static void
visitFully(const TrackingState *State, uint64_t Format, uint64_t Mark,
           uint64_t *Place, uint64_t Address, uint32_t Site, uint32_t WholeAt,
           uint32_t Latest, uint32_t Heard, uint32_t Acquired, uint32_t Lock,
           uint32_t LaunchId, uint32_t Run) {
  Attempt A = {State,
               __builtin_bit_cast(CellFormat, Format),
               Mark,
               Place,
               Address,
               Site,
               {WholeAt, Latest, Heard},
               Acquired,
               Lock,
               LaunchId,
               __builtin_bit_cast(CellRun, Run),
               0,
               0,
               {}};
  visitAll<Releases>(A);
}

/// Returns false if it takes visitFully() to finish. \p Word is what the first
/// cell has held at some time.
template <bool IsShared>
[[gnu::noinline]] static bool
visitQuickly(const TrackingState *State, uint64_t FormatBits, uint64_t Mark,
             uint64_t *Place, uint32_t Site, uint32_t WholeAt, uint32_t Lanes,
             uint32_t Count, uint64_t Word) {
  const auto Format = __builtin_bit_cast(CellFormat, FormatBits);
  if (Mark & CellFormat::Stuck)
    return false;
#pragma nounroll
  while (true) {
    const Standing Between = standingOf(Format, Word, Mark, WholeAt, Lanes);
    const PackedTransition Step = findTransition(Word, Site, Between, IsShared);
    if (Step.result() >= Transition::SameValue ||
        (IsShared && Between == Standing::OtherBlock && Word > Mark))
      return false;
    if (Step.result() != Transition::Covered &&
        !exchange(Place, Word, Step.next(Word, Mark, Site)))
      continue;
    if (Step.dropsWitness())
      keepWitness(State, Place, IsShared, Word, Step);
    if (--Count == 0)
      return true;
    Word = *++Place;
  }
}

/// Visits the cells for \p Bytes at \p Offset in a region, if that is in it.
template <bool IsShared, typename Size>
[[gnu::always_inline]] static void
visit(const TrackedThread &T, Visit New, uint64_t Address, uint64_t Bytes,
      Size Offset, Size Extent, char *Cells, uint32_t Shift) {
  // A short access that starts in the region ends there, as it is in bounds.
  constexpr uint64_t Short = 64;
  if (!Bytes || Offset >= Extent || (Bytes > Short && Bytes > Extent - Offset))
    return;
  auto *Place = reinterpret_cast<uint64_t *>(Cells) + (Offset >> Shift);
  const uint32_t Site = packSite(New);
  const CellRun Run = {Shift, IsShared,
                       static_cast<uint32_t>(Bytes < CellRun::MaxBytes
                                                 ? Bytes
                                                 : CellRun::MaxBytes)};
  const uint32_t Count = Run.Bytes >> Shift;
  uint64_t Word = *Place;
  if (!T.Lock) {
    // Marks grow with the block and the epoch, and a stuck one is negative.
    const auto Start = static_cast<int64_t>(
        (IsShared ? T.Mark >> T.Format.EpochAt << T.Format.EpochAt
                  : T.Mark & CellFormat::Stuck) |
        1);
    if (Count == 1 && (static_cast<int64_t>(Word) < Start
                           ? exchange(Place, Word, T.Mark | Site)
                           : T.Format.covers(Word, T.Mark, New.Kind, New.Hash)))
      return;
    if (__builtin_expect(visitQuickly<IsShared>(
                             T.State, bitsOf(T.Format), T.Mark, Place, Site,
                             T.Met.WholeAt, T.Met.Latest, Count, Word),
                         true))
      return;
  }
  (T.Releases ? visitFully<true>
              : visitFully<false>)(T.State, bitsOf(T.Format), T.Mark, Place,
                                   Address, Site, T.Met.WholeAt, T.Met.Latest,
                                   T.Met.Heard, T.Acquired, T.Lock, T.LaunchId,
                                   __builtin_bit_cast(uint32_t, Run));
}

void __kernproof_track_begin(TrackedThread *T, const TrackingState *State,
                             uint64_t FormatBits, uint32_t LaunchId,
                             uint32_t Releases) {
  const auto Format = __builtin_bit_cast(CellFormat, FormatBits);
  const Visit Start = {.Thread = blockInGrid() << Format.BlockShift |
                                 threadInBlock()};
  *T = {};
  T->State = State;
  T->Format = Format;
  T->Mark = Format.pack({Start});
  T->LaunchId = LaunchId;
  T->Releases = Releases;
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
    note(T->State, T->LaunchId,
         trackingSite(TrackingEvent::OutOfShadow, Access));
  __kernproof_track_global(
      T, Access, Kind, Hash, Address, Bytes, Found->Begin, Found->Bytes,
      __builtin_bit_cast(char *, uint64_t{Found->Cells}), Found->Shift);
}

uint32_t __kernproof_hash(uint64_t Value) { return CellFormat::hash(Value); }
