//===- ShadowCellTest.cpp - The cell against a list of all accesses -------===//

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/TransitionTable.h"

#include <gtest/gtest.h>
#include <memory>
#include <random>

using namespace kernproof;

namespace {

constexpr CellFormat Format = CellFormat::withBits(3, 6, 8, 8);
/// Two lanes in each of two warps in each of two blocks.
constexpr uint32_t Threads[] = {0, 1, 32, 33, 64, 65, 96, 97};

/// Runs one schedule through a cell, and keeps every visit for comparison.
class Schedule {
public:
  void blockBarrier(uint32_t Block) {
    ++Epochs[Block];
    Ticks[2 * Block] = Ticks[2 * Block + 1] = 0;
  }
  void warpBarrier(uint32_t Warp) { ++Ticks[Warp]; }

  Transition::Outcome access(uint32_t Thread, Touch Kind, uint32_t Hash) {
    const Visit New = {
        Kind, Hash, 0, Thread, Epochs[Thread / 64], Ticks[Thread / 32]};
    for (const Visit &Old : All)
      HasRace |= races(Old, New);
    All.push_back(New);
    if (Packed) {
      static const auto Table = std::make_unique<TransitionTable>();
      uint64_t Mark = Format.pack({{.Thread = Thread}});
      for (uint32_t Epoch = 0; Epoch != New.Epoch; ++Epoch)
        Mark = Format.nextEpoch(Format.withTick(Mark, Epoch));
      Mark = Format.withTick(Mark, New.Tick);
      const uint32_t Written = Kind == Touch::Write ? Hash : 0;
      if (Format.covers(Word, Mark, Kind, Written))
        return Transition::Covered;
      const uint32_t Site = packSite({Kind, Written});
      const PackedTransition Step =
          Table->find(Word, Site, standingOf(Format, Word, Mark, New.Tick, 0));
      if (Step.result() != Transition::Covered)
        Word = Step.next(Word, Mark & ~CellFormat::Stuck, Site);
      return Step.result();
    }
    const Transition Step = transition(Format, Format.unpack(Word), New);
    if (Step.Result != Transition::Covered)
      Word = Format.pack(Step.Next);
    return Step.Result;
  }

  bool HasRace = false, Packed = true;

private:
  static bool races(const Visit &A, const Visit &B) {
    const bool SameBlock = A.Thread / 64 == B.Thread / 64;
    if (A.Thread == B.Thread || (SameBlock && A.Epoch != B.Epoch) ||
        (A.Thread / 32 == B.Thread / 32 && A.Tick != B.Tick))
      return false;
    if (isAtomic(A.Kind) && isAtomic(B.Kind))
      return !SameBlock &&
             (A.Kind == Touch::BlockAtomic || B.Kind == Touch::BlockAtomic);
    return A.Kind != Touch::Read || B.Kind != Touch::Read;
  }

  uint32_t Epochs[2] = {}, Ticks[4] = {};
  uint64_t Word = 0;
  std::vector<Visit> All;
};

/// Goes on from \p From in every way, as long as there is no race.
void explore(const Schedule &From, unsigned Accesses, uint64_t &Count) {
  for (uint32_t Thread : {0, 1, 32, 64})
    for (unsigned Barrier = 0; Barrier != 3; ++Barrier)
      for (Touch Kind : {Touch::Read, Touch::Write, Touch::BlockAtomic,
                         Touch::DeviceAtomic}) {
        Schedule Next = From;
        if (Barrier == 1)
          Next.warpBarrier(Thread / 32);
        if (Barrier == 2)
          Next.blockBarrier(Thread / 64);
        const bool Found =
            Next.access(Thread, Kind, Accesses) == Transition::Race;
        ASSERT_EQ(Found, Next.HasRace);
        ++Count;
        if (!Found && Accesses > 1)
          explore(Next, Accesses - 1, Count);
      }
}

TEST(ShadowCell, AgreesOnEveryShortSchedule) {
  uint64_t Count = 0;
  Schedule Start;
  for (bool Packed : {false, true}) {
    Start.Packed = Packed;
    explore(Start, 3 + Packed, Count);
  }
  EXPECT_GT(Count, 500'000U);
}

TEST(ShadowCell, AgreesOnLongSchedules) {
  std::mt19937 Random(7);
  for (unsigned Round = 0; Round != 20'000; ++Round) {
    Schedule Run;
    Run.Packed = Round % 2;
    const unsigned Width = 2U << Random() % 3;
    for (uint32_t Step = 1; Step != 40 && !Run.HasRace; ++Step) {
      const uint32_t Thread = Threads[Random() % Width];
      if (Random() % 2)
        Run.warpBarrier(Thread / 32);
      if (Random() % 3 == 0)
        Run.blockBarrier(Thread / 64);
      const Touch Kind =
          Random() % 4 ? Touch::Read : static_cast<Touch>(2 + Random() % 3);
      const bool Found = Run.access(Thread, Kind, Step) == Transition::Race;
      ASSERT_EQ(Found, Run.HasRace) << "round " << Round << ", step " << Step;
    }
  }
}

/// Four lanes that meet in any groups, with vector clocks for comparison.
class Warp {
public:
  static constexpr uint32_t Lanes = 4, All = (1 << Lanes) - 1;

  void fence(uint32_t Lane) {
    ++States[Lane].Tick;
    States[Lane].Met.Latest = 0;
  }

  void meet(uint32_t Mask) {
    Lane Merged;
    for (uint32_t I = 0; I != Lanes; ++I) {
      if (!(Mask >> I & 1))
        continue;
      Merged.Tick = std::max(Merged.Tick, States[I].Tick + 1);
      Merged.Met = {States[I].Met.WholeAt, Mask,
                    Merged.Met.Heard | States[I].Met.Heard | Mask};
      Merged.Knows |= States[I].Knows;
    }
    if (Mask == All)
      Merged.Met = {Merged.Tick};
    for (uint32_t I = 0; I != Lanes; ++I)
      if (Mask >> I & 1)
        States[I] = Merged;
  }

  enum Verdict { Ordered, Unchecked, Race };
  Verdict access(uint32_t Thread, Touch Kind) {
    static const auto Table = std::make_unique<TransitionTable>();
    Lane &Own = States[Thread];
    HasRace = ((Kind == Touch::Write ? Made : Writes) & ~Own.Knows) != 0;
    const uint64_t Bit = Made + 1;
    Made |= Bit;
    Own.Knows |= Bit;
    Writes |= Kind == Touch::Write ? Bit : 0;

    const uint64_t Mark = Format.pack({{.Thread = Thread, .Tick = Own.Tick}});
    if (Format.covers(Word, Mark, Kind, 0))
      return Ordered;
    const auto After = [&](uint32_t Met) {
      return standingOf(Format, Word, Mark, Own.Met.WholeAt, Met);
    };
    const uint32_t Site = packSite({Kind});
    const PackedTransition Step =
        Table->find(Word, Site, After(Own.Met.Latest));
    if (Step.result() == Transition::Race)
      return !mayHaveMet(Format, Word, Mark, Own.Met) ||
                     conflict(Format.unpack(Word).Last.Kind, Kind,
                              relationOf(After(Own.Met.Heard)))
                 ? Race
                 : Unchecked;
    if (Step.result() != Transition::Covered)
      Word = Step.next(Word, Mark, Site);
    return Ordered;
  }

  bool HasRace = false;

private:
  struct Lane {
    uint32_t Tick = 0;
    Meetings Met;
    uint64_t Knows = 0; ///< A bit for each access that is ordered before it.
  };
  Lane States[Lanes];
  uint64_t Word = 0, Made = 0, Writes = 0;
};

TEST(ShadowCell, BarriersOfSomeLanesHideNoRaceAndInventNone) {
  std::mt19937 Random(11);
  unsigned Verdicts[3] = {};
  for (unsigned Round = 0; Round != 200'000; ++Round) {
    Warp Run;
    Warp::Verdict Found = Warp::Ordered;
    for (unsigned Step = 0; Step != 30 && Found == Warp::Ordered; ++Step) {
      while (Random() % 3 != 0)
        Run.meet(1 + Random() % Warp::All);
      if (Random() % 4 == 0)
        Run.fence(Random() % Warp::Lanes);
      const Touch Kind = Random() % 3 ? Touch::Read : Touch::Write;
      Found = Run.access(Random() % Warp::Lanes, Kind);
      ASSERT_NE(Found, Run.HasRace ? Warp::Ordered : Warp::Race)
          << "round " << Round << ", step " << Step;
      ++Verdicts[Found];
    }
  }
  EXPECT_GT(Verdicts[Warp::Race], Verdicts[Warp::Unchecked]);
}

TEST(ShadowCell, StoresOfOneValueAreNoError) {
  Schedule Run;
  EXPECT_EQ(Run.access(0, Touch::Write, 5), Transition::Follows);
  EXPECT_EQ(Run.access(0, Touch::Read, 0), Transition::Covered);
  EXPECT_EQ(Run.access(64, Touch::Write, 5), Transition::SameValue);
  EXPECT_EQ(Run.access(64, Touch::Read, 0), Transition::Covered);
  EXPECT_EQ(Run.access(1, Touch::Write, 6), Transition::Race);
}

TEST(ShadowCell, StoringTheOldValueAgainStillRaces) {
  Schedule Run;
  Run.access(0, Touch::Write, 5);
  Run.blockBarrier(0);
  Run.access(32, Touch::Read, 0);
  EXPECT_EQ(Run.access(0, Touch::Write, 5), Transition::Race);
}

TEST(ShadowCell, AThreadThatStoresTwoValuesHasNoSameValue) {
  Schedule Run;
  Run.access(0, Touch::Write, 4);
  Run.access(0, Touch::Write, 5);
  EXPECT_EQ(Run.access(1, Touch::Write, 5), Transition::Race);
}

TEST(ShadowCell, AStuckClockInventsNoRace) {
  Schedule Run;
  for (unsigned Epoch = 0; Epoch != 600; ++Epoch) {
    EXPECT_EQ(Run.access(Epoch % 2 * 32, Touch::Write, 1 + Epoch % 2),
              Transition::Follows);
    Run.blockBarrier(0);
  }
}

} // namespace
