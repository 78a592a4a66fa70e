//===- CountTraffic.cpp - The cost rules, run by the warp itself ----------===//

#include "Faults.h"
#include "kernproof/Model/TrafficCounters.h"

using namespace kernproof;

namespace {

constexpr LaneMask AllLanes = ~0U;

// LLVM would emit "atom". ptxas takes that for a lock and lets the other lanes
// go ahead, after which the warp's requests are no longer the program's.
void add(uint64_t *At, uint64_t Value) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(global(At)), "l"(Value));
}
void raise(uint64_t *At, uint64_t Value) {
  asm volatile("red.global.max.u64 [%0], %1;" ::"l"(global(At)), "l"(Value));
}
void raise(uint32_t *At, uint32_t Value) {
  asm volatile("red.global.max.u32 [%0], %1;" ::"l"(global(At)), "r"(Value));
}

template <typename T> T shuffle(LaneMask Active, T Value, uint32_t From) {
  auto Half = [=](uint32_t Bits) -> uint32_t {
    return __nvvm_shfl_sync_idx_i32(Active, static_cast<int>(Bits),
                                    static_cast<int>(From), WarpLanes - 1);
  };
  if constexpr (sizeof(T) == 8)
    return T{Half(Value >> 32)} << 32 | Half(Value);
  return Half(Value);
}

/// The largest \p Value of the active lanes, which is known to be \p AtLeast.
template <typename T> T largest(LaneMask Active, T Value, T AtLeast) {
  while (LaneMask Above = __nvvm_vote_ballot_sync(Active, Value > AtLeast))
    AtLeast = shuffle(Active, Value, __builtin_ctz(Above));
  return AtLeast;
}

/// The Warp of WarpCost.h, as one of its active lanes sees it.
template <typename AddressT> class LiveWarp {
public:
  LiveWarp(LaneMask Active, AddressT Address)
      : Active(Active), Address(Address), Below(Active & ((1U << lane()) - 1)),
        Previous(Below ? 31 - __builtin_clz(Below) : lane()),
        PreviousAddress(addressOf(Previous)),
        Descents(ballot(PreviousAddress > Address)) {}

  /// Most requests ascend with the lane, and every key ascends with both. Then
  /// equal keys are neighbours, which spares the slow match instruction.
  template <typename KeyFn> LaneMask distinct(KeyFn Key) const {
    AddressT Own = Key(lane(), Address);
    if (Descents == 0)
      return ballot(Below == 0 || Own != Key(Previous, PreviousAddress));
    if constexpr (sizeof(AddressT) == 8)
      return ballot((__nvvm_match_any_sync_i64(Active, Own) & Below) == 0);
    return ballot((__nvvm_match_any_sync_i32(Active, Own) & Below) == 0);
  }

  template <typename KeyFn> uint32_t busiest(LaneMask Among, KeyFn Bank) const {
    uint32_t Own = Bank(lane(), Address);
    for (uint32_t Bit = 1; Bit < BankCount; Bit *= 2)
      Among &= ballot(Own & Bit) ^ (Own & Bit ? 0 : AllLanes);
    return largest<uint32_t>(Active, __builtin_popcount(Among), 1);
  }

  bool paired(uint32_t Distance) const {
    uint32_t Other = lane() ^ Distance;
    return ballot(addressOf(Active >> Other & 1 ? Other : lane()) != Address) ==
           0;
  }

  /// Adds the request to the counters of \p Site.
  void record(char *Memory, CountSite Site, WarpCost Cost, uint64_t Weight,
              uint64_t Reach, int64_t Offset) const {
    CounterSet Set{Memory, Site.Slots};
    uint32_t BestRank = *global(Set.rank(Site.Slot));
    Counters *Own = Set.counters(Site.Slot, __nvvm_read_ptx_sreg_smid() %
                                                CounterSet::Stripes);

    // The first four lanes add one total each, in one instruction.
    uint32_t Lanes = __builtin_popcount(Active);
    uint32_t Totals = 1 | Lanes << 8 | Cost.Actual << 16 | Cost.Ideal << 24;
#pragma nounroll
    for (uint32_t I = __builtin_popcount(Below); I < Counters::TotalCount;
         I += Lanes)
      add(&Own->Totals[I], Weight * (Totals >> 8 * I & 255));
    if (Reach != 0)
      widen(Own, Offset, Reach);

    uint32_t Rank =
        ExampleRequest::rankOf(Site.Form, Cost.Actual - Cost.Ideal, Lanes);
    if (ballot(Rank > BestRank) == 0)
      return;
    auto First = static_cast<uint32_t>(addressOf(__builtin_ctz(Active)));
    uint32_t Tag =
        (First + Active) * 0x9E3779B9U >> (32 - ExampleRequest::TagBits);
    raise(&Set.example(Site.Slot)->Words[lane()],
          uint64_t{Rank << ExampleRequest::TagBits | Tag} << 32 |
              static_cast<uint32_t>(Address));
    if (Below == 0)
      raise(Set.rank(Site.Slot), Rank);
  }

private:
  static uint32_t lane() { return __nvvm_read_ptx_sreg_laneid(); }

  void widen(Counters *Range, int64_t Offset, uint64_t Reach) const {
    // Only the ends of an ascending run of lanes can be extremes.
    LaneMask Above = Active & ~Below & ~(1U << lane());
    bool Lowest = Below == 0 || PreviousAddress > Address;
    bool Highest = (Above & -Above & ~Descents) == 0;
    uint64_t Begin = ~Counters::orderOf(Offset);
    uint64_t End = Counters::orderOf(Offset + Reach);
    // Waiting for a load pays only if it spares many atomics.
    if (__builtin_popcount(Descents) > 3) {
      Lowest &= Begin > *global(&Range->Begin);
      Highest &= End > *global(&Range->End);
    }
    if (Lowest)
      raise(&Range->Begin, Begin);
    if (Highest)
      raise(&Range->End, End);
  }

  LaneMask ballot(bool Holds) const {
    return __nvvm_vote_ballot_sync(Active, Holds);
  }
  AddressT addressOf(uint32_t Lane) const {
    return shuffle(Active, Address, Lane);
  }

  LaneMask Active;
  AddressT Address;
  LaneMask Below;    ///< The active lanes before this one.
  uint32_t Previous; ///< The last of those, or this lane.
  AddressT PreviousAddress;
  LaneMask Descents; ///< The lanes whose address is below the previous one.
};

/// Warp instructions are cheaper with a mask that ptxas knows.
template <typename CountFn> void withMask(LaneMask Active, CountFn Count) {
  if (Active == AllLanes) [[clang::always_inline]]
    Count(AllLanes);
  else [[clang::always_inline]]
    Count(Active);
}

/// Lanes drop out of a loop as their trips run out. Between two such moments,
/// if all lanes take the same step, the cost repeats whenever the addresses
/// have moved by a multiple of Period. So only the first few iterations are
/// priced.
template <uint32_t Period, typename AddressT, typename CountFn>
void walk(LaneMask Entered, AddressT Reach, AddressT Address, AddressT Step,
          uint64_t Trips, CountFn Count) {
  bool InStep = __nvvm_vote_all_sync(
      Entered, Step == shuffle(Entered, Step, __builtin_ctz(Entered)));
  uint32_t LogPhases = __builtin_ctz(Period) - __builtin_ctz(Step | Period);
  bool Descends = Step >> (8 * sizeof(AddressT) - 1);

  for (LaneMask Active = Entered; Trips != 0;) {
    uint64_t Length = InStep ? ~largest<uint64_t>(Active, ~Trips, 0) : 1;
    for (uint32_t Phase = 0; Phase < Length && Phase >> LogPhases == 0;
         ++Phase) {
      uint64_t Repeats = (Length - Phase - 1) >> LogPhases;
      AddressT Span = Repeats * Step << LogPhases;
      Count(Active, Repeats + 1, Reach ? Reach + (Descends ? -Span : Span) : 0,
            Address + Phase * Step + (Descends ? Span : 0));
    }
    Address += Length * Step;
    Trips -= Length;
    Active = __nvvm_vote_ballot_sync(Active, Trips != 0);
  }
  __nvvm_bar_warp_sync(Entered);
}

} // namespace

uint32_t __kernproof_block_weight(uint64_t Plan) {
  uint64_t Columns = static_cast<uint32_t>(__nvvm_read_ptx_sreg_nctaid_x());
  uint32_t Rows = __nvvm_read_ptx_sreg_nctaid_y();
  uint32_t Row =
      __nvvm_read_ptx_sreg_ctaid_z() * Rows + __nvvm_read_ptx_sreg_ctaid_y();
  return ProfilePlan::unpack(Plan).weightOf(
      Row * Columns + __nvvm_read_ptx_sreg_ctaid_x(),
      Rows * Columns * __nvvm_read_ptx_sreg_nctaid_z());
}

[[gnu::noinline, gnu::flatten]] void
__kernproof_count_global(char *Set, uint64_t Site, uint32_t Active,
                         uint64_t Weight, uint64_t Reach, uint64_t Address,
                         uint64_t Base) {
  withMask(Active, [=](LaneMask Mask) __attribute__((flatten)) {
    LiveWarp<uint64_t> W(Mask, Address);
    W.record(Set, CountSite::unpack(Site),
             globalCost(W, RequestForm::unpack(Site).Bytes), Weight, Reach,
             static_cast<int64_t>(Address - Base));
  });
}

[[gnu::noinline, gnu::flatten]] void
__kernproof_count_shared(char *Set, uint64_t Site, uint32_t Active,
                         uint64_t Weight, uint32_t Reach, uint32_t Address,
                         uint32_t Base) {
  withMask(Active, [=](LaneMask Mask) __attribute__((flatten)) {
    LiveWarp<uint32_t> W(Mask, Address);
    RequestForm Shape = RequestForm::unpack(Site);
    // With constant sizes the rules need no division.
    WarpCost Cost;
    if (Shape.Bytes <= BankBytes)
      Cost = sharedCost(W, BankBytes, Shape.IsLoad);
    else if (Shape.Bytes == 8)
      Cost = sharedCost(W, 8, Shape.IsLoad);
    else
      Cost = sharedCost(W, 16, Shape.IsLoad);
    W.record(Set, CountSite::unpack(Site), Cost, Weight, Reach,
             static_cast<int32_t>(Address - Base));
  });
}

[[gnu::noinline]] void __kernproof_walk_global(char *Set, uint64_t Site,
                                               uint32_t Active, uint64_t Weight,
                                               uint64_t Reach, uint64_t Address,
                                               uint64_t Base, uint64_t Step,
                                               uint64_t Trips) {
  walk<SectorBytes>(
      Active, Reach, Address, Step, Trips,
      [=](LaneMask Lanes, uint64_t Times, uint64_t Whole, uint64_t Lowest) {
        __kernproof_count_global(Set, Site, Lanes, Weight * Times, Whole,
                                 Lowest, Base);
      });
}

[[gnu::noinline]] void __kernproof_walk_shared(char *Set, uint64_t Site,
                                               uint32_t Active, uint64_t Weight,
                                               uint32_t Reach, uint32_t Address,
                                               uint32_t Base, uint32_t Step,
                                               uint64_t Trips) {
  walk<BankBytes>(
      Active, Reach, Address, Step, Trips,
      [=](LaneMask Lanes, uint64_t Times, uint32_t Whole, uint32_t Lowest) {
        __kernproof_count_shared(Set, Site, Lanes, Weight * Times, Whole,
                                 Lowest, Base);
      });
}
