//===- Coverage.h - When each access can be proved --------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_COVERAGE_H
#define KERNPROOF_MODEL_COVERAGE_H

#include "kernproof/Model/Summary.h"

namespace kernproof {

/// Turns Coverage::Launch into Static where that can be proved, and into
/// Residual where the bounds of an access seem to depend on data. The second is
/// a guess that affects only speed: a launch proves whatever its variant does
/// not check.
void assignCoverage(Summary &S);

/// Whether a launch that fails to prove an access of coverage Launch, or an
/// assumption, is all but sure to be faulty. Only speed depends on the answer.
bool areLaunchProofsLikely(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_MODEL_COVERAGE_H
