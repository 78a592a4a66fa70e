//===- HostCompiler.h - LLVM's optimiser and code generator -----*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_HOSTCOMPILER_H
#define KERNPROOF_EMULATOR_LOWERING_HOSTCOMPILER_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof::cpu {

/// Optimises \p M as a GPU build would.
llvm::Error optimizeForDevice(llvm::Module &M);

/// Retargets \p M, optimises it and links it into a shared object.
llvm::Error compileForHost(llvm::Module &M, llvm::StringRef Clang,
                           llvm::StringRef Output);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_HOSTCOMPILER_H
