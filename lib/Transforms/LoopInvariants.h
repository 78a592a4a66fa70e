//===- LoopInvariants.h - What a loop need not recompute --------*- C++ -*-===//
//
// Checks are planned before the optimiser runs, and are cheapest where it is
// plain what a loop does not change. Above all, a pointer that is loaded before
// a loop is looked up once. No load is moved to where the program would not
// have made it, so its check finds the same faults.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_LOOPINVARIANTS_H
#define KERNPROOF_LIB_TRANSFORMS_LOOPINVARIANTS_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

/// Moves what innermost loops recompute out of them. Call it before planning.
void hoistInvariants(KernelVariant &Variant,
                     llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_LOOPINVARIANTS_H
