//===- TrafficCounters.h - What a Profiled variant counts -------*- C++ -*-===//
//
// LaunchContext::Tool points to one AccessCounters for each access of the
// kernel's summary, and one more for requests that belong to none. They start
// as zeros and serve every launch, so memory does not grow with run time.
//
// A large launch counts a sample of its blocks. The grid is cut into strata of
// consecutive blocks, and one block in each stands for all of it. The choice
// moves on with each launch, so repeated launches reach every block in turn.
// The first and last strata, where boundary cases live, are counted in full.
//
// The device library includes this file, so it is freestanding.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_TRAFFICCOUNTERS_H
#define KERNPROOF_MODEL_TRAFFICCOUNTERS_H

#include "kernproof/Model/WarpCost.h"

namespace kernproof {

/// Why the hardware's count of an access may differ from ours.
enum class Doubt : uint8_t {
  None,
  MayMerge,     ///< ptxas may find neighbours by unrolling, or by its layout.
  SharedAtomic, ///< Lanes at one address retry or take turns.
  SpecialPath,  ///< The cost rules were not measured on this instruction.
  CheckedCode,  ///< Bounds checks changed the instructions.
};

/// What is fixed about a machine access, in one integer.
struct RequestForm {
  uint32_t Bytes;
  bool IsLoad;
  Doubt Why;

  constexpr uint32_t pack() const {
    return static_cast<uint32_t>(Why) << 4 | uint32_t{IsLoad} << 3 |
           __builtin_ctz(Bytes);
  }
  static constexpr RequestForm unpack(uint32_t Bits) {
    return {1U << (Bits & 7), (Bits & 8) != 0, Doubt(Bits >> 4 & 7)};
  }
};

/// Multiprocessors share this many copies of each counter, to spread atomics.
inline constexpr uint32_t CounterStripes = 32;

struct AccessCounters {
  enum Total : uint8_t { Requests, Lanes, Cost, Ideal, TotalCount };
  uint64_t Totals[CounterStripes][TotalCount];

  /// Maxima, which seldom change and so stay in cache.
  struct alignas(32) Extreme {
    uint64_t Begin; ///< The complement of orderOf(the lowest offset).
    uint64_t End;   ///< orderOf(the offset past the highest byte).
    uint64_t Rank;  ///< Of the best request offered as the Example.
  } Extremes[CounterStripes];

  /// The most wasteful request. Each of its lanes raises its own word to the
  /// request's rank, a tag, and the low half of its address. The words with the
  /// highest upper half therefore come from one request, without a lock.
  uint64_t Example[WarpLanes];

  static constexpr unsigned TagBits = 13;

  /// Doubtful requests rank highest, so that the host learns of any doubt.
  static constexpr uint32_t rankOf(uint32_t Form, uint32_t Wasted,
                                   uint32_t Lanes) {
    return (Form >> 4) << 16 | Wasted << 10 | Lanes << 4 | (Form & 15);
  }
  static constexpr RequestForm formOf(uint32_t Rank) {
    return RequestForm::unpack((Rank >> 16) << 4 | (Rank & 15));
  }
  /// Maps signed to unsigned integers in order; it is its own inverse.
  static constexpr uint64_t orderOf(uint64_t Offset) {
    return Offset ^ uint64_t{1} << 63;
  }
};

/// LaunchContext::ToolArgument of a Profiled launch.
struct ProfilePlan {
  uint8_t Body;       ///< The VariantKind whose checks the launch needs.
  uint8_t LogStratum; ///< 0 counts every block.
  uint16_t Turn;      ///< Counts the kernel's launches.

  constexpr uint64_t pack() const {
    return uint64_t{Turn} << 16 | uint64_t{LogStratum} << 8 | Body;
  }
  static constexpr ProfilePlan unpack(uint64_t Bits) {
    return {uint8_t(Bits), uint8_t(Bits >> 8), uint16_t(Bits >> 16)};
  }

  /// How many blocks this one stands for; 0 if it is not counted.
  constexpr uint32_t weightOf(uint64_t Block, uint64_t Blocks) const {
    uint64_t Stratum = Block >> LogStratum;
    if (LogStratum == 0 || Stratum == 0 || Stratum + 1 >= Blocks >> LogStratum)
      return 1;
    // Multiples of the golden ratio fall evenly on the columns of any grid.
    uint32_t Choice = uint32_t(Stratum) * 0x9E3779B9U >> (32 - LogStratum);
    uint32_t Size = 1U << LogStratum;
    return (Block + Choice + Turn) % Size == 0 ? Size : 0;
  }
};

} // namespace kernproof

extern "C" {
/// ProfilePlan::weightOf() for the calling block.
uint32_t __kernproof_block_weight(uint64_t Plan);

/// Count \p Weight requests by the lanes in \p Active. Each lane touches bytes
/// from \p Address up to \p Reach beyond it, in the buffer at \p Base. A
/// Reach of 0 says that the buffer is not known.
void __kernproof_count_global(kernproof::AccessCounters *Counters,
                              uint32_t Active, uint32_t Form, uint64_t Weight,
                              uint64_t Reach, uint64_t Address, uint64_t Base);
void __kernproof_count_shared(kernproof::AccessCounters *Counters,
                              uint32_t Active, uint32_t Form, uint64_t Weight,
                              uint32_t Reach, uint32_t Address, uint32_t Base);

/// The same for a whole loop, which each lane runs \p Trips times while its
/// address moves by \p Step.
void __kernproof_walk_global(kernproof::AccessCounters *Counters,
                             uint32_t Active, uint32_t Form, uint64_t Weight,
                             uint64_t Reach, uint64_t Address, uint64_t Base,
                             uint64_t Step, uint64_t Trips);
void __kernproof_walk_shared(kernproof::AccessCounters *Counters,
                             uint32_t Active, uint32_t Form, uint64_t Weight,
                             uint32_t Reach, uint32_t Address, uint32_t Base,
                             uint32_t Step, uint64_t Trips);
}

#endif // KERNPROOF_MODEL_TRAFFICCOUNTERS_H
