//===- Rounding.cpp - Arithmetic with directed rounding -------------------===//

#include "Rounding.h"

#include <bit>
#include <cfenv>
#include <cmath>

uint64_t kernproof::cpu::computeRounded(std::string_view Operation,
                                        Rounding Mode, uint64_t A, uint64_t B,
                                        uint64_t C) {
  constexpr int Modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(Modes[static_cast<int>(Mode)]);
  // Volatile keeps the operation between the two changes of mode.
  volatile auto X = std::bit_cast<double>(A);
  auto Y = std::bit_cast<double>(B);
  if (Operation == "fma")
    X = std::fma(X, Y, std::bit_cast<double>(C));
  else
    X = Operation == "div" ? X / Y : std::sqrt(X);
  std::fesetround(FE_TONEAREST);
  return std::bit_cast<uint64_t>(double{X});
}
