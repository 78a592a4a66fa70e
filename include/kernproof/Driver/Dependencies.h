//===- Dependencies.h - Dependency files as nvcc writes them ----*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_DEPENDENCIES_H
#define KERNPROOF_DRIVER_DEPENDENCIES_H

#include "kernproof/Driver/StepRunner.h"

namespace kernproof {

std::string escapeForMake(llvm::StringRef Path);

/// A rule with the files that clang's -header-include-file has listed.
std::string ruleOfHeaders(llvm::StringRef List);

/// Joins \p Rules, which clang wrote for the sides of one source, into one rule
/// for \p Target with a file on each line. CMake's FindCUDA reads no other
/// form.
std::string mergeDependencies(const Arguments &Rules, llvm::StringRef Target,
                              bool PhonyTargets);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_DEPENDENCIES_H
