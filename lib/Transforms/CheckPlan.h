//===- CheckPlan.h - Which accesses share a check ---------------*- C++ -*-===//
//
// Accesses in one block at constant distances from one address pass or fail
// together. That saves checks, and keeps the fields of a vector adjacent, so
// that they still become one machine access.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKPLAN_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKPLAN_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

/// The most bytes that the accesses of one check may spread over.
inline constexpr int64_t MaxCheckSpan = 256;

struct PlannedCheck {
  /// For each part of Site. The check goes before the first.
  llvm::SmallVector<AccessOperand, 1> Operands;
  /// Site's deltas, and the next three, count from this address.
  llvm::Value *Base = nullptr;
  int64_t Begin = 0, End = 0;
  int64_t AlignedAt = 0;
  uint32_t Align = 1;
  CheckSite Site;
  llvm::Value *Witness = nullptr; ///< The value of Site.Witness.

  const AccessOperand &first() const { return Operands.front(); }
};

/// Whether a fault at \p Site must say which object it concerns.
bool namesObject(const Summary &S, const CheckSite &Site);

/// The checks that \p Variant needs, in the order in which they run.
std::vector<PlannedCheck> planChecks(const KernelVariant &Variant);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKPLAN_H
