//===- PublishedTable.h - Allocations as kernels see them -------*- C++ -*-===//
//
// Each device has one AllocationTable, which is brought up to date before a
// launch that needs it. Kernels that were launched earlier see the change too,
// so it must be right for them as well. That holds for a new allocation, and
// for cudaFree, which waits for them. cudaFreeAsync does not wait. Its mark is
// therefore written in its stream, and whatever takes over the addresses is
// withheld until the stream has come that far.
//
// An allocation enters the tree only when a launch needs the table, so one that
// comes and goes between such launches costs little.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_PUBLISHEDTABLE_H
#define KERNPROOF_RUNTIME_PUBLISHEDTABLE_H

#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/PublishedParts.h"

#include <map>
#include <unordered_map>

namespace kernproof {

/// One thread may use it at a time. A Stream is null if the call has waited.
class PublishedTable {
public:
  void add(const Allocation &A, CUstream Stream);
  /// \p A is in quarantine.
  void markFreed(const Allocation &A, CUstream Stream);
  /// The addresses of \p A may be handed out again.
  void remove(const Allocation &A, CUstream Stream);

  /// The same, after a cudaFreeAsync in an unknown stream.
  void removeUnordered(const Allocation &A);

  PublishedParts &parts() { return Parts; }

  /// The table in the memory of \p Where, or null if there is no room.
  const AllocationTable *update(Device &Where);

private:
  struct Copy {
    CUdeviceptr Memory = 0;
    size_t Words = 0;
    uint64_t Version = 0;
  };
  struct Listing {
    AllocationTree::EntryId Entry; ///< 0 if a launch had to go without it.
    bool MayBeInUse;               ///< By a kernel that has been launched.
    CUevent Freed = nullptr; ///< Follows its mark, if that is in a stream.
  };
  struct Retiring {
    Allocation Memory;
    AllocationTree::EntryId Entry;
    /// If null, the next allocation there will tell: the pool orders its stream
    /// after the free.
    CUevent Done;

    bool overlaps(const Allocation &A) const {
      return Memory.holds(A.Start) || A.holds(Memory.Start);
    }
  };

  void finishRetiring();
  bool tryToList(const Allocation &A);
  bool makeRoom(Device &Where, Copy &C) const;

  AllocationTree Tree;
  PublishedParts Parts{Tree};
  std::unordered_map<uint64_t, Listing> BySerial;
  std::unordered_map<const Device *, Copy> Copies;
  std::vector<Retiring> Pending;
  /// Not yet in the tree, by Serial.
  std::map<uint64_t, Allocation> Withheld;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_PUBLISHEDTABLE_H
