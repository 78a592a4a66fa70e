//===- ArgumentRaces.h - Races that need certain arguments ------*- C++ -*-===//
//
// Where an index depends on an input of the host, one launch shows too little.
// So the solver is asked for inputs and two threads that meet, and a replay of
// those threads decides whether they race.
//
// Arguments are often tied by rules that the source does not state, such as a
// pitch that is no less than a width. So the inputs may be several only if the
// buffer's size is in sight to limit them.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_ARGUMENTRACES_H
#define KERNPROOF_LIB_CHECK_ARGUMENTRACES_H

#include "kernproof/Check/Query.h"
#include "kernproof/Check/QuickChecks.h"

namespace kernproof {

void checkArgumentRaces(Solver &Engine, const SampledLaunch &In, Report &R);

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_ARGUMENTRACES_H
