//===- Normalize.h - Kernels in the form that is analysed -------*- C++ -*-===//
//
// Clang's first IR keeps every variable in memory and every helper in its own
// function, while the optimiser's output has already lost the faults that we
// look for. So each kernel is cloned, with its callees inlined and its
// variables in registers, using only steps that keep faulty accesses.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_NORMALIZE_H
#define KERNPROOF_TRANSFORMS_NORMALIZE_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/PassManager.h"

namespace kernproof {

struct NormalKernel {
  llvm::Function *Original; ///< Unchanged, like all that it calls.
  llvm::Function *Clone;    ///< Internal and unused; the caller owns it.
};

/// Makes a normal clone of each kernel that \p M defines.
llvm::SmallVector<NormalKernel>
normalizeKernels(llvm::Module &M, llvm::FunctionAnalysisManager &FAM);

/// The same for a function that a normal kernel still calls.
llvm::Function *normalizeCallee(llvm::Function &F,
                                llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_NORMALIZE_H
