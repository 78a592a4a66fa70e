//===- KeepContraction.h - The same rounding in every variant ---*- C++ -*-===//
//
// The back end fuses a product into a sum, which rounds once less, only within
// a block. Checks split blocks. So that a variant computes the same bits as the
// original, a product is recomputed beside a sum that only checks part it from.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_KEEPCONTRACTION_H
#define KERNPROOF_TRANSFORMS_KEEPCONTRACTION_H

#include "llvm/IR/PassManager.h"

namespace kernproof {

void keepContraction(llvm::Function &Variant);

/// Does so again for each variant, after the optimiser has merged products. Of
/// two products in a sum, it makes the variant fuse the one that the original
/// does.
struct KeepContractionPass : llvm::PassInfoMixin<KeepContractionPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M,
                                     llvm::ModuleAnalysisManager &MAM);
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_KEEPCONTRACTION_H
