//===- Baseline.h - What a change did to a profile --------------*- C++ -*-===//
//
// Lines move when code is edited, so accesses are matched by kernel, buffer and
// operation. They are judged by cost over ideal cost, which does not depend on
// the size of the problem. Accesses that the baseline lacks have regressed only
// if they are wasteful and the whole program has become so.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_REPORT_BASELINE_H
#define KERNPROOF_REPORT_BASELINE_H

#include "kernproof/Report/Report.h"

namespace kernproof {

/// How much cost over ideal may grow before that is a regression. It leaves
/// room for sampling, and for data that differs from run to run.
inline constexpr double RegressionMargin = 0.05;

/// Whether \p R holds any measured traffic.
bool isProfile(const Report &R);

/// One entry for all that either profile measured; regressions first, then by
/// how far the cost moved.
std::vector<Change> compareProfiles(const Report &Before, const Report &After);

} // namespace kernproof

#endif // KERNPROOF_REPORT_BASELINE_H
