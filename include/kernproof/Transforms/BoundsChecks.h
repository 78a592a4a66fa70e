//===- BoundsChecks.h - Refuses accesses that are out of bounds -*- C++ -*-===//
//
// A refused store, atomic or copy is branched around. A refused load is sent to
// a harmless address instead, so that loads stay in straight-line code.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H
#define KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

/// Checks the accesses that the kind of \p Variant asks for, and adds the
/// checks to Summary::Sites. In a Tracked variant loads are branched around
/// too, so that code put before an access runs only if the access does.
void insertBoundsChecks(KernelVariant &Variant,
                        llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_BOUNDSCHECKS_H
