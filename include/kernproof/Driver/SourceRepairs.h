//===- SourceRepairs.h - Spellings that only nvcc reads ---------*- C++ -*-===//
//
// Editors that do not know CUDA turn a launch into `k << <g, b >> > ()`, and
// nvcc takes that. Clang is shown a copy of such a file with the brackets
// joined. No other character moves, so lines and columns hold.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_SOURCEREPAIRS_H
#define KERNPROOF_DRIVER_SOURCEREPAIRS_H

#include "kernproof/Driver/Build.h"

namespace kernproof {

/// Returns whether \p Text had brackets to join.
bool joinLaunchBrackets(std::string &Text);

/// Adds to \p Command what replaces \p Source, and the headers that it includes
/// in quotes, where they need it.
llvm::Error addSourceRepairs(Arguments &Command, const CompileOptions &Options,
                             const Input &Source, StepRunner &Steps);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_SOURCEREPAIRS_H
