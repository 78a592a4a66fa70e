//===- Quarantine.h - Freed memory that is not yet reused -------*- C++ -*-===//
//
// CUDA hands a freed address out again at once, and a stale pointer then looks
// like a good one. So the newest freed blocks are held back, up to a limit.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_QUARANTINE_H
#define KERNPROOF_RUNTIME_QUARANTINE_H

#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/Driver.h"

#include <deque>
#include <mutex>

namespace kernproof {

/// Of one device, whose context must be current. Safe in any thread.
class Quarantine {
public:
  static bool accepts(const Allocation &A);

  /// Takes \p A in place of cudaFree, once the device is idle.
  void hold(const Allocation &A);
  /// Takes \p A in place of cudaFreeAsync. Never waits.
  void hold(const Allocation &A, CUstream Stream);

  /// Frees everything, which waits for the device. False if it was empty.
  bool releaseAll();
  /// Frees what came from memory pools, without waiting for work in progress.
  void releaseAsync();

private:
  struct Block {
    Allocation Memory;
    CUevent Unused = nullptr; ///< Marks the place of its cudaFreeAsync.
  };
  struct Queue {
    std::deque<Block> Blocks;
    uint64_t Bytes = 0;
  };

  void push(Queue &Q, const Block &B);
  bool shrink(Queue &Q, uint64_t Bytes);
  void release(const Block &B);

  std::mutex Lock;
  /// Apart, because freeing a plain block waits for the device.
  Queue Plain, Async;
  std::once_flag StreamMade;
  CUstream Releases = nullptr;
};

/// Empties the quarantine of each device. False if all were empty.
bool releaseQuarantines();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_QUARANTINE_H
