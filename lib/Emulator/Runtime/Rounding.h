//===- Rounding.h - Arithmetic with directed rounding -----------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_ROUNDING_H
#define KERNPROOF_EMULATOR_RUNTIME_ROUNDING_H

#include "kernproof/Emulator/ImageABI.h"

#include <string_view>

namespace kernproof::cpu {

/// Computes "fma", "div" or "sqrt" of the doubles with the given bits.
uint64_t computeRounded(std::string_view Operation, Rounding Mode, uint64_t A,
                        uint64_t B, uint64_t C);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_ROUNDING_H
