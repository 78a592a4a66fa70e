//===- NvccFallback.h - Files that only nvcc compiles -----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_NVCCFALLBACK_H
#define KERNPROOF_DRIVER_NVCCFALLBACK_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Has nvcc compile \p Source, which clang refused with \p ClangMessages. The
/// object tells the runtime that it is unchecked, so that reports list it.
llvm::Error compileWithNvcc(const Toolchain &Tools,
                            const CompileOptions &Options, const Input &Source,
                            llvm::StringRef Object,
                            llvm::StringRef ClangMessages, StepRunner &Steps);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_NVCCFALLBACK_H
