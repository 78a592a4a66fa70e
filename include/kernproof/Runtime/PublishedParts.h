//===- PublishedParts.h - Parts of pools as kernels see them ----*- C++ -*-===//
//
// A part has only shortcuts in the table. Without one, a pointer falls back on
// the bounds of its block, so a part can be withdrawn at any time.
//
// Adding one is another matter. A pool reuses memory while kernels that used it
// are still queued, and they would see the new bounds. So parts wait until each
// earlier launch with the table has ended. Where that cannot be known, as with
// a graph, no part is shown.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_PUBLISHEDPARTS_H
#define KERNPROOF_RUNTIME_PUBLISHEDPARTS_H

#include "kernproof/Runtime/AllocationTree.h"
#include "kernproof/Runtime/Device.h"

#include <deque>
#include <map>

namespace kernproof {

/// One thread may use it at a time.
class PublishedParts {
public:
  explicit PublishedParts(AllocationTree &Tree) : Tree(Tree) {}

  void add(uint64_t Start, uint64_t Size);
  /// Withdraws the parts that start in [Begin, End).
  void remove(uint64_t Begin, uint64_t End);

  /// Shows the parts that are waiting, if it may.
  void update();
  /// After a launch with the table. \p Stream is null if it went into a graph.
  void launched(const Device &Where, CUstream Stream);

private:
  bool isIdle();

  AllocationTree &Tree;
  /// Sizes by start.
  std::map<uint64_t, uint64_t> Waiting, Shown;
  std::deque<std::pair<const Device *, CUevent>> Running;
  bool HasPools = false, LostTrack = false;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_PUBLISHEDPARTS_H
