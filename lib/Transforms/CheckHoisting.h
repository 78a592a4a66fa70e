//===- CheckHoisting.h - One test for a whole loop --------------*- C++ -*-===//
//
// In "for (i = a; i < b; i += step)", or a loop that counts by one up to b or
// down to it, an address that is linear in i is in
// bounds throughout if it is at both ends, and nothing overflows there. Such a
// loop is copied. The copy goes without those checks and keeps its no-wrap
// flags, and runs when the test before it passes. Otherwise the loop runs with
// all its checks, so the test may fail for a correct program.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKHOISTING_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKHOISTING_H

#include "CheckPlan.h"

namespace llvm {
class DominatorTree;
class LoopInfo;
} // namespace llvm

namespace kernproof {

/// The way into a loop's fast copy.
struct FastEntry {
  /// Its first successor is the copy. Its condition still lacks Ends.
  llvm::BranchInst *Branch;
  std::vector<PlannedCheck> Ends;
};

/// Copies each innermost loop that has checks to hoist, and adds to \p Checks
/// those that stay in the copies. Leaves \p LI and \p DT out of date.
std::vector<FastEntry> hoistChecks(KernelVariant &Variant,
                                   std::vector<PlannedCheck> &Checks,
                                   llvm::LoopInfo &LI, llvm::DominatorTree &DT);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKHOISTING_H
