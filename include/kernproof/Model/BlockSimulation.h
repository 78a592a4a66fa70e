//===- BlockSimulation.h - One block's use of a shared array ----*- C++ -*-===//
//
// Indices into shared memory are seldom linear (strides double, bits flip), but
// they seldom depend on data or on the block either. So all threads of one
// block are run in step, through the shadow cells that the device would use.
//
// The grid, loaded values and the variables of loops that do not move an index
// are unknown. An access that may run is taken to run, and one at an unknown
// place is taken to be everywhere. A barrier or a store that may not run counts
// only for the accesses that have its conditions too. A loop that may not end
// is run twice more with all of its variables unknown. Where blocks take one
// of two branches, each is run in turn.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_BLOCKSIMULATION_H
#define KERNPROOF_MODEL_BLOCKSIMULATION_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

#include <span>

namespace kernproof {

/// The values and cells that one simulation may compute.
inline constexpr int64_t MaxSimulationSteps = 12'000'000;

struct SimulatedArray {
  bool MayRace = true;
  /// A thread may read a byte that no store precedes, if the array has no race.
  bool MayReadUnwritten = true;
  /// The scalars that the answers rest on, besides the block's shape.
  std::vector<uint32_t> Scalars;
};

/// \p Accesses are all those of one shared array of \p Bytes, by their Order.
SimulatedArray simulateBlock(const Summary &S, const Launch &L,
                             std::span<const AccessId> Accesses,
                             uint64_t Bytes);

/// The log2 of the widest cell that no access of \p A splits.
unsigned cellShift(const Summary &S, const Access &A);

} // namespace kernproof

#endif // KERNPROOF_MODEL_BLOCKSIMULATION_H
