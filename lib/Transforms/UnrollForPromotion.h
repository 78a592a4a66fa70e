//===- UnrollForPromotion.h - Frees structs from their arrays ---*- C++ -*-===//
//
// One loop over an array in a struct keeps the whole struct in memory, and its
// pointers and indices with it. Template libraries are full of such loops, with
// constant trip counts, and count on the optimiser to unroll them. Unrolling
// them early lets the analysis see the fields.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_UNROLLFORPROMOTION_H
#define KERNPROOF_LIB_TRANSFORMS_UNROLLFORPROMOTION_H

#include "llvm/IR/PassManager.h"

namespace kernproof {

/// Fully unrolls the loops that alone keep a struct, an array of pointers or a
/// parameter of \p Kernel from being accessed at constant offsets. Returns
/// whether there were any.
bool unrollForPromotion(llvm::Function &Kernel,
                        llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_UNROLLFORPROMOTION_H
