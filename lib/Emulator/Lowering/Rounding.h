//===- Rounding.h - Floating point in every rounding mode -------*- C++ -*-===//
//
// The host rounds to nearest. A directed result is the nearest one, moved by
// one unit in the last place if the exact value lies on the wrong side of it.
// Exact values are held as a double and what that double left out.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_LOWERING_ROUNDING_H
#define KERNPROOF_EMULATOR_LOWERING_ROUNDING_H

#include "ThreadBuilder.h"

namespace kernproof::cpu {

/// Rounds the scalar \p X, plus a much smaller \p Residual if given, to \p To.
llvm::Value *roundTo(llvm::IRBuilderBase &B, llvm::Value *X, llvm::Type *To,
                     Rounding Mode, llvm::Value *Residual = nullptr);

llvm::Value *integerToFloat(llvm::IRBuilderBase &B, llvm::Value *X, bool Signed,
                            llvm::Type *To, Rounding Mode);

llvm::Value *roundedFMA(ThreadBuilder &B, llvm::Value *X, llvm::Value *Y,
                        llvm::Value *Z, Rounding Mode);

/// X / Y, or the square root of X if \p Y is null.
llvm::Value *roundedQuotient(ThreadBuilder &B, llvm::Value *X, llvm::Value *Y,
                             Rounding Mode);

/// Defines the conversion to bfloat that the code generator calls, and that
/// libgcc lacks before version 13.
void defineBFloatConversion(llvm::Module &M);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_ROUNDING_H
