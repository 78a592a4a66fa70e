//===- FlattenChecks.h - Checks under short conditions ----------*- C++ -*-===//
//
// ptxas replaces a short branch with predicates, but not one that has another
// inside it. So a check turns "if (c) a[i] = x" into real branches, at which a
// warp's threads part. This pass rewrites
//
//   if (c) { ...; if (passed) access; ... }
//
// as "...; if (c && passed) access; ...", where the rest is cheap and harmless.
// It runs after the optimiser, which would nest them again. Doing the same to
// both arms of an if-else measured slower.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_FLATTENCHECKS_H
#define KERNPROOF_TRANSFORMS_FLATTENCHECKS_H

#include "llvm/IR/PassManager.h"

namespace kernproof {

struct FlattenChecksPass : llvm::PassInfoMixin<FlattenChecksPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M,
                                     llvm::ModuleAnalysisManager &);
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_FLATTENCHECKS_H
