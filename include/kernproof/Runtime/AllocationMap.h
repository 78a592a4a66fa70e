//===- AllocationMap.h - The allocations of the process ---------*- C++ -*-===//
//
// The driver has the last word on what is allocated, because code that was not
// patched allocates and frees too. Each look-up asks it, and a record is
// believed only while its id is the driver's. Records add what the driver does
// not know: the size before padding, source lines, and what has been freed. A
// freed record stays until something else takes its addresses.
//
// The driver slows down among many thousands of allocations. Then a proof takes
// on trust the records of patched calls. Each is confirmed when it is freed or
// the program ends. If one turns out to have been freed unseen, trust ends, and
// its launches no longer count as proved.
//
// A kernel cannot ask the driver. So before each launch that uses the table,
// its records are confirmed, unless an AllocationProbe shows that no address
// can have changed hands.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_ALLOCATIONMAP_H
#define KERNPROOF_RUNTIME_ALLOCATIONMAP_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Runtime/AddressIndex.h"
#include "kernproof/Runtime/AllocationProbe.h"
#include "kernproof/Runtime/PublishedTable.h"

#include <map>
#include <mutex>
#include <set>

namespace kernproof {

/// Safe in any thread. A Stream is null unless the call is ordered in one.
class AllocationMap {
public:
  /// Records what a patched call has allocated, and gives it its Serial, and
  /// its DriverId unless it is recycled.
  void add(Allocation &A, CUstream Stream = nullptr);

  /// The allocation, or the declared part of a pool, that holds \p Address. Its
  /// padding counts.
  std::optional<Allocation> find(uint64_t Address);
  /// The same for a launch's pointers, at less cost. Those that are in no
  /// allocation become Wild. Returns whether it took a record on trust.
  bool findAll(std::span<const BufferExtent> Pointers, std::span<Pointee> Found,
               bool MayTrust);
  /// The same, without looking into pools.
  std::optional<Allocation> findBlock(uint64_t Address);

  /// Where the first allocation after \p Address starts, of those that have
  /// been seen; 0 if there is none.
  uint64_t startAfter(uint64_t Address);

  /// Whether the driver still has \p A, in quarantine or not.
  static bool driverHas(const Allocation &A);

  /// The program has freed \p A, which is in quarantine if it is \p Held. False
  /// if another thread was first.
  bool markFreed(Allocation &A, const SourceLocation *At, CUstream Stream,
                 bool Held);
  /// \p A leaves the quarantine.
  void markReleased(const Allocation &A, CUstream Stream);
  /// A reset has freed all memory of \p Where.
  void markReset(const Device &Where, const SourceLocation *At);
  /// Grows whenever something is freed.
  uint64_t frees() const { return Frees; }
  /// Grows whenever unpatched code is found to have allocated or freed.
  uint64_t unseenChanges() const { return UnseenChanges; }

  void addPooled(uint64_t Start, uint64_t Size, const SourceLocation *At);
  /// Frees the parts that start in [Begin, End).
  void freePooled(uint64_t Begin, uint64_t End, const SourceLocation *At);
  /// Makes [Begin, End) a plain stretch of its block again.
  void forgetPooled(uint64_t Begin, uint64_t End);

  /// Asks the driver about each record that is live.
  void confirmAll();
  bool isTrustBroken() const { return TrustBroken; }

  /// What patched calls have allocated and nobody has freed.
  std::vector<Allocation> live();

  /// Up to date, in the memory of \p Where; null if there is no room.
  const AllocationTable *table(Device &Where);
  /// A launch with it has gone into \p Stream, or with null into a graph.
  void tableUsed(const Device &Where, CUstream Stream);

private:
  struct Record : Allocation {
    bool Trusted = false;  ///< Used since the driver last confirmed it.
    bool Released = false; ///< The driver has it back.
    uint64_t Block = 0;    ///< For a part of a pool, the Serial of its block.
  };
  using Records = std::map<uint64_t, Record>;

  Record *lookUp(uint64_t Address);
  Record *lookUpPart(uint64_t Address);
  Record *mappedRun(uint64_t Address);
  Record &insert(Allocation &A, CUstream Stream = nullptr);
  Record *current(const Allocation &A);
  void setFreed(Record &R);
  void release(Record &R, CUstream Stream);
  /// The driver no longer has \p R.
  void lose(Record &R);
  /// Puts \p R in the table, if kernels may rely on it.
  void publish(Record &R, CUstream Stream = nullptr);
  void erasePooled(uint64_t Begin, uint64_t End);
  void confirmPublished();
  void publishNeighbours();

  std::mutex Lock;
  Records Blocks, Pooled;
  /// Keeps the usual look-up flat, however many blocks there are.
  AddressIndex<Record> ByStart;
  size_t LiveBlocks = 0;
  std::atomic<uint64_t> UnseenChanges = 0;
  bool SawUnseenFree = false;
  std::atomic<bool> TrustBroken = false;
  size_t GraphBlocks = 0;
  uint64_t Serials = 0;
  std::atomic<uint64_t> Frees = 0;
  /// From the first launch that needs it.
  std::optional<PublishedTable> Table;
  /// The driver's ids of those in it that are live. The driver answers
  /// faster in the order of addresses.
  std::map<uint64_t, uint64_t> Published;
  /// Those of them whose neighbours have not been looked for.
  std::set<uint64_t> Unexplored;
  AllocationProbe Probe;
};

AllocationMap &allocations();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ALLOCATIONMAP_H
