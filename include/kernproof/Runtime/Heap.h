//===- Heap.h - The host's part in the books of a device heap ---*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_HEAP_H
#define KERNPROOF_RUNTIME_HEAP_H

#include "kernproof/Runtime/Allocation.h"

#include <atomic>
#include <mutex>
#include <optional>

namespace kernproof {

/// The DeviceHeap of one device. Safe in any thread.
class Heap {
public:
  explicit Heap(Device &Where) : Where(Where) {}

  /// A variant that calls malloc or free is about to run. If there is no room
  /// for the books, its blocks are unknown.
  void open();
  /// A kernel that may free blocks runs without a variant. From now on all
  /// blocks are unknown.
  void close();

  /// The block that holds \p Address now.
  std::optional<Allocation> find(uint64_t Address) const;

private:
  uint64_t placeInLog() const;
  void showToKernels(uint64_t Memory) const;

  Device &Where;
  std::once_flag Opened;
  std::atomic<bool> IsOpen = false;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_HEAP_H
