//===- PointerScan.h - Allocations that only the GPU hears of ---*- C++ -*-===//
//
// The driver cannot list its allocations, only say which one holds an address.
// So one that unpatched code has made, and whose pointer a kernel loads from
// memory, is found by reading that memory first: the parameters, the buffers
// and variables from which the kernel loads, and what those point to.
//
// That is done at a kernel's first launch. It is repeated only in a program
// that has such allocations, when they change and after 2, 4, 8... launches. A
// pointer that it misses is counted as unchecked when the kernel uses it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_POINTERSCAN_H
#define KERNPROOF_RUNTIME_POINTERSCAN_H

#include "kernproof/Runtime/Kernel.h"

namespace kernproof {

/// The table for a launch of \p K, which loads pointers.
const AllocationTable *tableFor(Kernel &K, void *const *Arguments,
                                const LaunchRecord &Record, Device &Where);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_POINTERSCAN_H
