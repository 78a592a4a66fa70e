//===- CountTraffic.cpp - The cost rules, run by the warp itself ----------===//

#include "Faults.h"
#include "kernproof/Model/TrafficCounters.h"

using namespace kernproof;

namespace {

constexpr LaneMask AllLanes = ~0U;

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
    uint32_t Load = __builtin_popcount(Among);
    uint32_t Most = 1;
    // Each round moves to the load of a lane that is still above.
    while (LaneMask Above = ballot(Load > Most))
      Most = shuffle(Load, __builtin_ctz(Above));
    return Most;
  }

  bool paired(uint32_t Distance) const {
    uint32_t Other = lane() ^ Distance;
    return ballot(addressOf(Active >> Other & 1 ? Other : lane()) != Address) ==
           0;
  }

  /// Adds the request to \p Counters.
  void record(AccessCounters *Counters, WarpCost Cost, uint32_t Form,
              uint32_t Weight, uint32_t Reach, int64_t Offset) const {
    uint32_t Stripe = __nvvm_read_ptx_sreg_smid() % CounterStripes;
    auto *Extremes = global(&Counters->Extremes[Stripe]);
    uint64_t SeenBegin = Extremes->Begin;
    uint64_t SeenEnd = Extremes->End;
    uint64_t SeenRank = Extremes->Rank;

    // The first four lanes add one total each, in one instruction.
    uint32_t Lanes = __builtin_popcount(Active);
    uint32_t Totals = 1 | Lanes << 8 | Cost.Actual << 16 | Cost.Ideal << 24;
#pragma nounroll
    for (uint32_t I = __builtin_popcount(Below); I < AccessCounters::TotalCount;
         I += Lanes)
      __atomic_fetch_add(global(&Counters->Totals[Stripe][I]),
                         uint64_t{Weight} * (Totals >> 8 * I & 255),
                         __ATOMIC_RELAXED);

    // Only the ends of an ascending run of lanes can be extremes.
    LaneMask Above = Active & ~Below & ~(1U << lane());
    uint64_t Begin = ~AccessCounters::orderOf(Offset);
    uint64_t End = AccessCounters::orderOf(Offset + Reach);
    if (Reach && Begin > SeenBegin && (Below == 0 || PreviousAddress > Address))
      raise(&Extremes->Begin, Begin);
    if (Reach && End > SeenEnd && (Above & -Above & ~Descents) == 0)
      raise(&Extremes->End, End);

    uint32_t Rank =
        AccessCounters::rankOf(Form, Cost.Actual - Cost.Ideal, Lanes);
    if (ballot(Rank > SeenRank) == 0)
      return;
    auto First = static_cast<uint32_t>(addressOf(__builtin_ctz(Active)));
    uint32_t Tag =
        (First + Active) * 0x9E3779B9U >> (32 - AccessCounters::TagBits);
    raise(global(&Counters->Example[lane()]),
          uint64_t{Rank << AccessCounters::TagBits | Tag} << 32 |
              static_cast<uint32_t>(Address));
    if (Below == 0)
      raise(&Extremes->Rank, Rank);
    __nvvm_bar_warp_sync(Active);
  }

private:
  static uint32_t lane() { return __nvvm_read_ptx_sreg_laneid(); }

  template <typename PointerT> static void raise(PointerT At, uint64_t Value) {
    __atomic_fetch_max(At, Value, __ATOMIC_RELAXED);
  }

  LaneMask ballot(bool Holds) const {
    return __nvvm_vote_ballot_sync(Active, Holds);
  }

  uint32_t shuffle(uint32_t Value, uint32_t From) const {
    return __nvvm_shfl_sync_idx_i32(Active, static_cast<int>(Value),
                                    static_cast<int>(From), WarpLanes - 1);
  }

  AddressT addressOf(uint32_t Lane) const {
    uint64_t Low = shuffle(Address, Lane);
    if constexpr (sizeof(AddressT) == 8)
      return uint64_t{shuffle(Address >> 32, Lane)} << 32 | Low;
    return Low;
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
__kernproof_count_global(AccessCounters *Counters, uint32_t Active,
                         uint32_t Form, uint32_t Weight, uint32_t Reach,
                         uint64_t Address, uint64_t Base) {
  withMask(Active, [=](LaneMask Mask) __attribute__((flatten)) {
    LiveWarp<uint64_t> W(Mask, Address);
    W.record(Counters, globalCost(W, RequestForm::unpack(Form).Bytes), Form,
             Weight, Reach, static_cast<int64_t>(Address - Base));
  });
}

[[gnu::noinline, gnu::flatten]] void
__kernproof_count_shared(AccessCounters *Counters, uint32_t Active,
                         uint32_t Form, uint32_t Weight, uint32_t Reach,
                         uint32_t Address, uint32_t Base) {
  withMask(Active, [=](LaneMask Mask) __attribute__((flatten)) {
    LiveWarp<uint32_t> W(Mask, Address);
    RequestForm Shape = RequestForm::unpack(Form);
    // With constant sizes the rules need no division.
    WarpCost Cost;
    if (Shape.Bytes <= BankBytes)
      Cost = sharedCost(W, BankBytes, Shape.IsLoad);
    else if (Shape.Bytes == 8)
      Cost = sharedCost(W, 8, Shape.IsLoad);
    else
      Cost = sharedCost(W, 16, Shape.IsLoad);
    W.record(Counters, Cost, Form, Weight, Reach,
             static_cast<int32_t>(Address - Base));
  });
}
