//===- PunnedTypes.h - Memory that is used as several types -----*- C++ -*-===//
//
// CUDA code reads floats as integers, and gets away with it wherever the
// optimiser sees the addresses before it asks for the types. In a variant that
// order can differ. So types say nothing of memory that is used as several.
//
// Memory is told apart by its roots. The optimiser may find that two loads give
// one pointer, or the one that was stored there, so those count as one root.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_PUNNEDTYPES_H
#define KERNPROOF_LIB_TRANSFORMS_PUNNEDTYPES_H

namespace llvm {
class Function;
} // namespace llvm

namespace kernproof {

/// Removes the type-based alias information from accesses to such memory.
void dropPunnedTypes(llvm::Function &Kernel);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_PUNNEDTYPES_H
