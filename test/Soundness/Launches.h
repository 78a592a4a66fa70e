//===- Launches.h - Arguments and sizes to try ------------------*- C++ -*-===//
//
// Buffers are cut to what the oracle saw, so each launch lies on a boundary:
// one buffer just fits or is one element short, at either end. The others get
// room to spare, or an unproved access would hide a wrong proof behind its
// check.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TEST_SOUNDNESS_LAUNCHES_H
#define KERNPROOF_TEST_SOUNDNESS_LAUNCHES_H

#include "Program.h"

#include <random>
#include <span>
#include <string>

namespace soundness {

/// The bytes [Begin, End) around a pointer.
struct Extent {
  int64_t Begin = 0, End = 0;
};

struct Layout {
  std::array<Extent, BufferCount> Extents;
  /// If set, Second is First plus Distance, and has no extent of its own.
  bool Aliased = false;
  int64_t Distance = 0;

  Extent of(Buffer B) const;
  bool refuses(const Access &A) const;
};

class LaunchSource {
public:
  explicit LaunchSource(uint64_t Seed) : Random(Seed) {}

  uint64_t below(uint64_t Limit) { return Random() % Limit; }
  Arguments arguments();
  /// Moves one value by a little, always the same way for the same \p Which.
  void drift(Arguments &A, unsigned Which);

  /// A layout that holds the trace, unless that reaches very far.
  Layout fit(std::span<const Access> Trace, int64_t Spare);
  /// Layouts on both sides of the ends of one buffer.
  std::vector<Layout> boundaries(std::span<const Access> Trace);

private:
  int64_t scalar(const Arguments &A);

  std::mt19937_64 Random;
};

/// Of a batch's library. Ends the process if that cannot be loaded.
const Program &loadProgram(const char *Path);

std::string describe(const Arguments &A, const Layout &L);

} // namespace soundness

#endif // KERNPROOF_TEST_SOUNDNESS_LAUNCHES_H
