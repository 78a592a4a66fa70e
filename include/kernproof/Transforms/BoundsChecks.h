//===- BoundsChecks.h - Refuses accesses that are out of bounds -*- C++ -*-===//
//
// Each checked access is branched around, and gives zero when it is refused.
// ptxas turns these short branches into predicates, so loads are still issued
// early. Redirecting them to a harmless address measured slower, and leaving
// the kernel at a fault made each load wait for the check before it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H
#define KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

/// Checks the accesses that the kind of \p Variant asks for, and adds the
/// checks to Summary::Sites. Code put right before an access afterwards
/// runs only if the access does. If \p MayMove, loops are copied and code is
/// moved out of them to make checks cheaper.
void insertBoundsChecks(KernelVariant &Variant,
                        llvm::FunctionAnalysisManager &FAM,
                        bool MayMove = true);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H
