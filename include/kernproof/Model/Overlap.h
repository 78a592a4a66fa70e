//===- Overlap.h - Can two threads touch one byte? --------------*- C++ -*-===//
//
// Two footprints and the condition that they overlap are an integer program.
// Its variables are the first thread's atoms, and the *differences* between the
// second thread's and those. Where both accesses index alike, the atoms cancel,
// and the question is whether a sum of differences can be zero. That takes a
// few steps of interval propagation and bisection, largest factor first,
// however many threads there are.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_OVERLAP_H
#define KERNPROOF_MODEL_OVERLAP_H

#include "kernproof/Model/Footprint.h"
#include "kernproof/Model/Replay.h"

namespace kernproof {

/// Which pairs of threads a question is about.
enum class Pairs : uint8_t { SameBlock, DifferentBlocks, All };

/// Whether two different threads may touch one byte by \p A and by \p B, whose
/// offset 0 is \p Distance bytes after that of \p A. Counts \p Steps down, and
/// says yes when they run out.
bool mayOverlap(const Footprint &A, const Footprint &B, int64_t Distance,
                Pairs Among, int64_t &Steps);

/// Two threads that touch one byte as far as the footprints tell, or none.
std::vector<ThreadId> suggestOverlap(const Footprint &A, const Footprint &B,
                                     int64_t Distance, Pairs Among);

} // namespace kernproof

#endif // KERNPROOF_MODEL_OVERLAP_H
