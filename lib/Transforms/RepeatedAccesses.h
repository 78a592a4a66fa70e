//===- RepeatedAccesses.h - One check for each address ----------*- C++ -*-===//
//
// Source code names a[i] many times and leaves it to the optimiser to load it
// once, which it cannot do when each load is behind a check.
//
// Two accesses have one address if they have the same buffer and the same
// expression for their offset, and the first dominates the second: no operand
// of the expression can change between them unless the first runs again. A
// thread reports only its first fault, so the second has nothing to add.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_REPEATEDACCESSES_H
#define KERNPROOF_LIB_TRANSFORMS_REPEATEDACCESSES_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

/// In the variant of a kernel, removes each checked load that must give what an
/// earlier one gave. Other repeats get the earlier pointer, so that they can
/// share its check.
void mergeRepeatedAccesses(KernelVariant &Variant,
                           llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_REPEATEDACCESSES_H
