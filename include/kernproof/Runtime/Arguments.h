//===- Arguments.h - From a launch's arguments to bounds --------*- C++ -*-===//
//
// A pointer is checked against the allocation that it came from, which need not
// be the one that it points into: `d + n` and `d - 1` are good arguments.
// Padding tells most such pointers apart, and the host pass others. What is
// left are pointers at the seam of two allocations that touch, and pointers
// shifted far in code that the host pass could not follow. Those may use the
// neighbour, and their launch does not count as proved.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_ARGUMENTS_H
#define KERNPROOF_RUNTIME_ARGUMENTS_H

#include "kernproof/Runtime/Kernel.h"

namespace kernproof {

/// What a kernel on \p Where would reach through \p Address.
Pointee resolvePointer(uint64_t Address, const Device &Where);

/// Whether the host can read the byte at \p Address.
bool isHostReadable(uint64_t Address);

/// Fills \p Record, whose geometry is set, from the \p Arguments of a kernel
/// that has a summary, and decides what its bounds need. With \p WholeBlocks,
/// the parts of pools are ignored.
void bindArguments(Kernel &K, void *const *Arguments, const HostCall &Call,
                   const Device &Where, LaunchRecord &Record,
                   bool WholeBlocks = false);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ARGUMENTS_H
