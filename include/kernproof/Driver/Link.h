//===- Link.h - From a build to a program or a library ----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_LINK_H
#define KERNPROOF_DRIVER_LINK_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Compiles the sources of \p Job and links Job.Output, with Kernproof's
/// runtime and the CUDA runtime of its device.
llvm::Error linkProgram(const Toolchain &Tools, Build Job, StepRunner &Steps);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_LINK_H
