//===- Link.h - From a build to a program or a library ----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_LINK_H
#define KERNPROOF_DRIVER_LINK_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Where the toolkit's libraries are.
Arguments librarySearchFlags(const Toolchain &Tools);

/// Replaces the sources of \p Job with temporary objects. For a user of clang++
/// those that it can compile itself stay, so that its side files keep their
/// names.
llvm::Error compileSources(const Toolchain &Tools, Build &Job,
                           StepRunner &Steps);

/// Compiles the sources of \p Job and links Job.Output, with Kernproof's
/// runtime and the CUDA runtime of its device.
llvm::Error linkProgram(const Toolchain &Tools, Build Job, StepRunner &Steps);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_LINK_H
