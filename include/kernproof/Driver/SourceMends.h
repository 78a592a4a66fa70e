//===- SourceMends.h - Text that only nvcc reads ----------------*- C++ -*-===//
//
// Each of these rewrites one construct that nvcc takes and clang refuses, and
// returns whether it found one. No line moves, so reports stay right.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_SOURCEMENDS_H
#define KERNPROOF_DRIVER_SOURCEMENDS_H

#include <cstddef>
#include <string>

namespace kernproof {

/// Editors that do not know CUDA turn a launch into `k << <g, b >> > ()`.
bool joinLaunchBrackets(std::string &Text);

/// nvcc runs no constructor of a function's `__shared__` variable, such as a
/// cuda::barrier. This makes the one that is named at \p At raw storage.
bool skipSharedConstructor(std::string &Text, size_t At);

/// nvcc needs no comma before the operand of an `asm` that starts at \p At.
bool separateAsmOperands(std::string &Text, size_t At);

/// In an `asm`, nvcc reads `%laneid` as `%%laneid`. This mends the line of \p
/// At.
bool escapeAsmRegisters(std::string &Text, size_t At);

/// nvcc ignores a `#pragma unroll` before what starts at \p At and is no loop.
bool dropStrayUnroll(std::string &Text, size_t At);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_SOURCEMENDS_H
