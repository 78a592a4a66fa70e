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

/// What a correct launch is all but sure to prove. This too is a guess that
/// affects only speed.
struct ProofOutlook {
  bool Accesses = true; ///< Those of coverage Launch.
  bool Promises = true; ///< The references among them, and the assumptions.
};
ProofOutlook predictProofs(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_MODEL_COVERAGE_H
