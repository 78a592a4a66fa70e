//===- Arithmetic.h - What a GPU does where the IR is silent ----*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_ARITHMETIC_H
#define KERNPROOF_EMULATOR_LOWERING_ARITHMETIC_H

namespace llvm {
class Function;
} // namespace llvm

namespace kernproof::cpu {

/// Gives a GPU's results to the operations that the IR leaves undefined and
/// that programs perform all the same: division by zero does not trap, a wide
/// shift drops every bit, and conversion to an integer saturates.
void defineArithmetic(llvm::Function &F);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_ARITHMETIC_H
