//===- HeapCalls.h - A variant's calls of malloc and free -------*- C++ -*-===//
//
// DeviceHeap.h says what becomes of them.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_HEAPCALLS_H
#define KERNPROOF_LIB_TRANSFORMS_HEAPCALLS_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

bool callsHeap(const llvm::Function &F);

/// A pointer's bounds are found once, but its block may be freed after that. So
/// each use that can follow a free takes the pointer through an instruction
/// with AfterFreeMetadata, where AddressBounds asks again.
void markUsesAfterFrees(KernelVariant &Variant);

/// Has \p Variant, whose checks are in place, call the device library instead.
void redirectHeapCalls(llvm::Function &Variant, Summary &S);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_HEAPCALLS_H
