//===- Quarantine.h - Freed memory that is not yet reused -------*- C++ -*-===//
//
// CUDA hands a freed address out again at once, and a stale pointer then looks
// like a good one. So the newest freed blocks are held back, up to a limit.
//
// Letting go of a block adds no wait. One from cudaFree leaves in a later
// cudaFree, which waits for the device anyway. One from cudaFreeAsync leaves in
// a later cudaFreeAsync: in the same stream, or in any once the host has waited
// for that stream.
//
// A block that is about to leave is handed to the next allocation of its size
// instead. So a loop that allocates and frees stops calling the driver, for
// which a changing set of addresses is slow.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_QUARANTINE_H
#define KERNPROOF_RUNTIME_QUARANTINE_H

#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/Driver.h"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

namespace kernproof {

/// Of one device, whose context must be current. Safe in any thread.
class Quarantine {
public:
  static bool accepts(const Allocation &A);

  /// Takes \p A in place of cudaFree, once the device is idle.
  void hold(const Allocation &A);
  /// Takes \p A in place of cudaFreeAsync.
  void hold(const Allocation &A, CUstream Stream);

  /// Takes out a block that can serve as \p Wanted, whose kind and Reserved are
  /// set, if the quarantine is full. For one in a \p Stream, it is from \p
  /// Pool.
  std::optional<Allocation> recycle(const Allocation &Wanted, CUstream Stream,
                                    CUmemoryPool Pool);

  /// To be taken before a wait, which covers only the frees that came earlier.
  uint64_t now() const { return AsyncFrees; }
  /// The host has waited for \p Stream, or with null for the whole device.
  void waitedFor(CUstream Stream, uint64_t Since);

  /// Gives back to their pools the blocks that no stream can be using.
  void releaseIdle(CUstream Spare);
  /// Frees everything, which waits for the device unless there is nothing.
  void releaseAll(CUstream Spare);
  /// Of device memory from cudaMalloc.
  uint64_t heldBytes();

private:
  struct Block {
    Allocation Memory;
    uint64_t Time = 0;
    unsigned long long StreamId = 0;
  };
  using Queue = std::deque<Block>;

  void shrinkPlain(uint64_t Limit);
  /// Frees in \p Stream what may be freed there, down to \p Limit.
  void shrinkAsync(CUstream Stream, uint64_t Limit);

  std::mutex Lock;
  Queue Plain, Idle;
  std::map<unsigned long long, Queue> InStream; ///< By id; none is empty.
  uint64_t PlainWeight = 0, AsyncWeight = 0;
  std::atomic<uint64_t> AsyncFrees = 0;
};

/// Empties the quarantine of each device.
void releaseQuarantines();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_QUARANTINE_H
