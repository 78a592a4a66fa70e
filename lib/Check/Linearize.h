//===- Linearize.h - Products, without nonlinear arithmetic -----*- C++ -*-===//
//
// Z3's nonlinear search is slow, and its step limit does not bound its time. So
// each comparison is multiplied out, and each product of variables becomes a
// variable of its own. What multiplication means is then told in lemmas: where
// a comparison has the form P * x + R, and x is not negative, P * x is at least
// x if P is positive, and at most -x if P is negative. The same is said of the
// difference between the P of two comparisons, and of the products inside P.
//
// For `row * cols + col < rows * cols`, x is cols and P is row - rows.
//
// The lemmas are true, so a formula whose result is impossible is impossible.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_LINEARIZE_H
#define KERNPROOF_LIB_CHECK_LINEARIZE_H

#include <z3++.h>

namespace kernproof {

bool hasProduct(const z3::expr &Formula);
z3::expr linearize(const z3::expr &Formula);

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_LINEARIZE_H
