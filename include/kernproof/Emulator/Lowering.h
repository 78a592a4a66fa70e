//===- Lowering.h - From nvptx IR to a native image -------------*- C++ -*-===//
//
// The IR that a GPU would run, checks and all, is compiled for the host. Every
// function gets its block and thread as parameters, NVVM intrinsics and inline
// PTX become ordinary IR, and whatever involves other threads becomes a request
// to the runtime (see ImageABI.h).
//
// An instruction with no translation becomes a request to refuse. So a program
// runs as long as it does not reach one, and is never computed wrongly.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_LOWERING_H
#define KERNPROOF_EMULATOR_LOWERING_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof::cpu {

/// Compiles \p M, which it consumes, into the image file \p Output. \p Clang is
/// the compiler that links it.
llvm::Error writeImage(llvm::Module &M, llvm::StringRef Clang,
                       llvm::StringRef Output);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_H
