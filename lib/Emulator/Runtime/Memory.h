//===- Memory.h - The memory that devices know ------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_MEMORY_H
#define KERNPROOF_EMULATOR_RUNTIME_MEMORY_H

#include "Device.h"

#include <optional>

namespace kernproof::cpu {

enum class Origin { Device, Managed, Pinned, Registered, Variable, Heap };

struct Allocation {
  char *Start = nullptr;
  size_t Size = 0;
  Origin From = Origin::Device;
  Device *Owner = nullptr;
  uint64_t Id = 0;
  void *Block = nullptr; ///< What to give back to the C library.

  cudaMemoryType type() const;
  /// Whether \p Bytes from \p Pointer, which points into it, are inside.
  bool holds(const void *Pointer, size_t Bytes) const {
    return Bytes <= Size - (static_cast<const char *>(Pointer) - Start);
  }
};

/// The allocation that \p Pointer points into. Pageable memory has none.
std::optional<Allocation> findAllocation(const void *Pointer);

/// Adds memory that somebody else owns, or takes it out again.
void track(Allocation A);
void untrack(const void *Start);

/// The malloc and free of device code.
void *allocateOnHeap(size_t Size, Device &Owner);
void freeOnHeap(const void *Start);

/// Frees all that was allocated on \p D.
void releaseMemory(Device &D);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_MEMORY_H
