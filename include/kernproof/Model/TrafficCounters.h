//===- TrafficCounters.h - What a Profiled variant counts -------*- C++ -*-===//
//
// LaunchContext::Tool points to a CounterSet, with a slot for each access of
// the kernel's summary and one more for requests that belong to none. It starts
// as zeros and serves many launches, so memory does not grow with run time.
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

/// What some multiprocessors have counted for one access.
struct alignas(64) Counters {
  enum Total : uint8_t { Requests, Lanes, Cost, Ideal, TotalCount };
  uint64_t Totals[TotalCount];
  // Maxima.
  uint64_t Begin; ///< The complement of orderOf(the lowest offset).
  uint64_t End;   ///< orderOf(the offset past the highest byte).

  /// Maps signed to unsigned integers in order; it is its own inverse.
  static constexpr uint64_t orderOf(uint64_t Offset) {
    return Offset ^ uint64_t{1} << 63;
  }
};

/// An access's most wasteful request. Each lane of a candidate raises its own
/// word to the request's rank, a tag, and the low half of its address. So the
/// words with the highest upper half come from one request, without a lock.
struct ExampleRequest {
  uint64_t Words[WarpLanes];

  static constexpr unsigned TagBits = 13;

  /// Doubtful requests rank highest, so that the host learns of any doubt.
  static constexpr uint32_t rankOf(uint32_t Form, uint32_t Wasted,
                                   uint32_t Lanes) {
    return (Form >> 4) << 16 | Wasted << 10 | Lanes << 4 | (Form & 15);
  }
  static constexpr RequestForm formOf(uint32_t Rank) {
    return RequestForm::unpack((Rank >> 16) << 4 | (Rank & 15));
  }
};

/// The layout of a kernel's counters.
struct CounterSet {
  char *Memory;
  uint32_t Slots;

  /// Atomics on one cache line are slow, so each counter has many copies.
  static constexpr uint32_t Stripes = 64;
  static constexpr uint64_t BytesPerSlot =
      Stripes * sizeof(Counters) + sizeof(ExampleRequest) + sizeof(uint32_t);

  Counters *counters(uint32_t Slot, uint32_t Stripe) const {
    return reinterpret_cast<Counters *>(Memory) + (Stripe * Slots + Slot);
  }
  ExampleRequest *example(uint32_t Slot) const {
    return reinterpret_cast<ExampleRequest *>(counters(0, Stripes)) + Slot;
  }
  /// The ranks of the examples. They seldom change, and so stay in cache.
  uint32_t *rank(uint32_t Slot) const {
    return reinterpret_cast<uint32_t *>(example(Slots)) + Slot;
  }
};

/// Tells the device library what it counts and where, in one constant.
struct CountSite {
  uint32_t Form; ///< A packed RequestForm.
  uint32_t Slot, Slots;

  constexpr uint64_t pack() const {
    return uint64_t{Slots} << 32 | Slot << 8 | Form;
  }
  static constexpr CountSite unpack(uint64_t Bits) {
    return {uint8_t(Bits), uint32_t(Bits) >> 8, uint32_t(Bits >> 32)};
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
void __kernproof_count_global(char *Set, uint64_t Site, uint32_t Active,
                              uint64_t Weight, uint64_t Reach, uint64_t Address,
                              uint64_t Base);
void __kernproof_count_shared(char *Set, uint64_t Site, uint32_t Active,
                              uint64_t Weight, uint32_t Reach, uint32_t Address,
                              uint32_t Base);

/// The same for a whole loop, which each lane runs \p Trips times while its
/// address moves by \p Step.
void __kernproof_walk_global(char *Set, uint64_t Site, uint32_t Active,
                             uint64_t Weight, uint64_t Reach, uint64_t Address,
                             uint64_t Base, uint64_t Step, uint64_t Trips);
void __kernproof_walk_shared(char *Set, uint64_t Site, uint32_t Active,
                             uint64_t Weight, uint32_t Reach, uint32_t Address,
                             uint32_t Base, uint32_t Step, uint64_t Trips);
}

#endif // KERNPROOF_MODEL_TRAFFICCOUNTERS_H
