//===- Allocation.h - What a pointer points into ----------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_ALLOCATION_H
#define KERNPROOF_RUNTIME_ALLOCATION_H

#include <cstdint>

namespace kernproof {

class Device;
struct SourceLocation;

enum class AllocationKind : uint8_t {
  Device,
  Managed,
  Pinned,
  Async,   ///< From cudaMallocAsync.
  Graph,   ///< By a graph's node, whenever the graph runs.
  Pooled,  ///< A part of another allocation that a pool has declared.
  Foreign, ///< A variable, or made by code that was not patched.
  Heap,    ///< From a kernel's malloc.
  Mapped,  ///< A run of mappings made with the virtual-memory API.
};

struct Allocation {
  uint64_t Start = 0;
  uint64_t Size = 0;     ///< What the program asked for.
  uint64_t Reserved = 0; ///< With the runtime's padding.
  uint64_t Serial = 0;   ///< Never used again in the process.
  uint64_t DriverId = 0;
  Device *Owner = nullptr; ///< Null if the runtime did not see it made.
  // These live as long as the process, and are null if unknown.
  const SourceLocation *AllocatedAt = nullptr;
  const SourceLocation *FreedAt = nullptr;
  AllocationKind Kind = AllocationKind::Foreign;
  bool Freed = false;
  bool FreedByReset = false;

  uint64_t end() const { return Start + Size; }
  bool holds(uint64_t Address) const { return Address - Start < Reserved; }
};

/// What a pointer points to.
struct Pointee {
  enum class State : uint8_t {
    Allocated, ///< Memory says where; it may have been freed since.
    Null,
    Host,    ///< Pageable memory that the device cannot reach.
    Wild,    ///< Nothing is mapped there.
    Unsized, ///< The device may reach it, but nobody knows its bounds.
  };

  State Is = State::Null;
  Allocation Memory;

  bool isLive() const { return Is == State::Allocated && !Memory.Freed; }
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ALLOCATION_H
