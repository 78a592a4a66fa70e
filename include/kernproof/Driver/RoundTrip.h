//===- RoundTrip.h - From edited IR back to a program -----------*- C++ -*-===//
//
// Host IR that was compiled on its own has no device image and no code that
// registers one. It is linked like a relocatable module: the dialect's plugin
// adds the registration, and a device link makes the image.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_ROUNDTRIP_H
#define KERNPROOF_DRIVER_ROUNDTRIP_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Links \p Job, among whose inputs are the device and the host IR of one CUDA
/// file, in either order. If Job.Options.Checks is 0 and neither side is
/// instrumented, the program has no checks.
llvm::Error linkIR(const Toolchain &Tools, Build Job, StepRunner &Steps);

/// Writes the kernels of a CUDA, OpenCL or IR file as PTX, not instrumented.
/// ptxas has accepted what is written.
llvm::Error writePTX(const Toolchain &Tools, CompileOptions Options,
                     const Input &Source, llvm::StringRef Output,
                     StepRunner &Steps);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_ROUNDTRIP_H
