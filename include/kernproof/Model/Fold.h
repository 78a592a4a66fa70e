//===- Fold.h - One operation on constants ----------------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_FOLD_H
#define KERNPROOF_MODEL_FOLD_H

#include "kernproof/Model/Summary.h"

#include <optional>

namespace kernproof {

/// Applies a cast or a two-operand \p Kind as the machine does: arithmetic
/// wraps. The operands are \p OperandWidth bits wide and the result \p Width,
/// all sign-extended. Gives nothing for a division or shift without a result.
constexpr std::optional<int64_t>
fold(Op Kind, unsigned Width, unsigned OperandWidth, int64_t A, int64_t B = 0) {
  const uint64_t UA = zeroExtend(A, OperandWidth);
  const uint64_t UB = zeroExtend(B, OperandWidth);
  const auto Wrap = [Width](uint64_t Bits) { return signExtend(Bits, Width); };
  const auto Truth = [](bool Holds) -> int64_t { return Holds ? -1 : 0; };

  const bool IsSignedDivision = Kind == Op::SDiv || Kind == Op::SRem;
  if ((IsSignedDivision || Kind == Op::UDiv || Kind == Op::URem) && B == 0)
    return std::nullopt;
  if (IsSignedDivision && B == -1 && A == Wrap(uint64_t{1} << (Width - 1)))
    return std::nullopt;
  if ((Kind == Op::Shl || Kind == Op::LShr || Kind == Op::AShr) && UB >= Width)
    return std::nullopt;

  // clang-format off
  switch (Kind) {
  case Op::Trunc:
  case Op::ZExt: return Wrap(UA);
  case Op::SExt: return A;
  case Op::Add:  return Wrap(UA + UB);
  case Op::Sub:  return Wrap(UA - UB);
  case Op::Mul:  return Wrap(UA * UB);
  case Op::UDiv: return Wrap(UA / UB);
  case Op::SDiv: return A / B;
  case Op::URem: return Wrap(UA % UB);
  case Op::SRem: return A % B;
  case Op::Shl:  return Wrap(UA << UB);
  case Op::LShr: return Wrap(UA >> UB);
  case Op::AShr: return A >> UB;
  case Op::And:  return A & B;
  case Op::Or:   return A | B;
  case Op::Xor:  return A ^ B;
  case Op::SMin: return A < B ? A : B;
  case Op::SMax: return A < B ? B : A;
  case Op::UMin: return UA < UB ? A : B;
  case Op::UMax: return UA < UB ? B : A;
  case Op::Eq:   return Truth(A == B);
  case Op::Ne:   return Truth(A != B);
  case Op::SLT:  return Truth(A < B);
  case Op::SLE:  return Truth(A <= B);
  case Op::ULT:  return Truth(UA < UB);
  case Op::ULE:  return Truth(UA <= UB);
  default:       return std::nullopt;
  }
  // clang-format on
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_FOLD_H
