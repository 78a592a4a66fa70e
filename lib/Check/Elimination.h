//===- Elimination.h - A quick prover for polynomial indices ----*- C++ -*-===//
//
// Most indices are polynomials, and are in bounds because each variable is. To
// show P >= 0, the latest variable in P is cancelled with a fact F >= 0 that
// bounds it: P is at least P - Q * F if Q >= 0, which is shown in the same way.
// What is left in the end is a constant. For `rows * cols - row * cols - col`,
// the first F is `rows - 1 - row`, and Q is cols. Each lower and upper bound of
// a variable also give a fact about earlier ones, here that cols is positive.
//
// Each step is valid however it was chosen. It is far quicker than the solver,
// and goes on to three and four dimensions, where that gives up.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_ELIMINATION_H
#define KERNPROOF_LIB_CHECK_ELIMINATION_H

#include <span>
#include <z3++.h>

namespace kernproof {

/// Takes out of each goal the cases that \p Facts are shown to rule out, which
/// leaves false if it is impossible. It stops after a goal that may not be.
/// Returns the steps that this took.
int64_t pruneGoals(const z3::expr_vector &Facts, std::span<z3::expr> Goals);

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_ELIMINATION_H
