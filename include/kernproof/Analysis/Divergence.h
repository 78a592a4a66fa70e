//===- Divergence.h - Branches that threads take differently ----*- C++ -*-===//

#ifndef KERNPROOF_ANALYSIS_DIVERGENCE_H
#define KERNPROOF_ANALYSIS_DIVERGENCE_H

#include "llvm/ADT/DenseSet.h"

namespace llvm {
class BasicBlock;
class Function;
} // namespace llvm

namespace kernproof {

/// The blocks of a normal kernel whose branch may differ between the threads of
/// a block.
llvm::DenseSet<const llvm::BasicBlock *>
findDivergentBranches(llvm::Function &Kernel);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_DIVERGENCE_H
