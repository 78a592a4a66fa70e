//===- Sum.cpp - Polynomials over the solver's terms ----------------------===//

#include "Sum.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <utility>

using namespace kernproof;
using Wide = Sum::Wide;

static constexpr size_t MaxParts = 48;
static constexpr Wide MaxCoefficient = Wide{1} << 100;

static bool isTooLarge(Wide Value) {
  return Value > MaxCoefficient || Value < -MaxCoefficient;
}

std::optional<Monomial> kernproof::divide(const Monomial &Whole,
                                          const Monomial &Divisor) {
  Monomial Rest = {};
  size_t Matched = 0, Kept = 0;
  for (uint32_t Atom : Whole)
    if (Atom == Divisor[Matched])
      ++Matched;
    else
      Rest[Kept++] = Atom;
  if (Matched != Divisor.size() && Divisor[Matched] != 0)
    return std::nullopt;
  return Rest;
}

/// Multiplies \p A by \p B, and returns whether the product fits.
static bool multiply(Monomial &A, const Monomial &B) {
  for (uint32_t Atom : B) {
    if (Atom == 0)
      break;
    for (uint32_t &Place : A)
      if (Place < Atom)
        std::swap(Place, Atom);
    if (Atom != 0)
      return false;
  }
  return true;
}

Sum::Sum(Wide Coefficient, const Monomial &Factors) {
  if (Coefficient != 0)
    Parts.emplace_back(Factors, Coefficient);
}

Sum Sum::lost() {
  Sum Result;
  Result.Lost = true;
  return Result;
}

Sum Sum::of(const z3::expr &E,
            const std::function<Sum(const z3::expr &)> &Operand) {
  if (int64_t Small = 0; E.is_numeral_i64(Small))
    return Small;
  if (std::string Digits; E.is_numeral(Digits)) {
    Sum Large;
    for (char Digit : Digits)
      if (Digit != '-')
        Large = Large * 10 + (Digit - '0');
    return Digits.starts_with('-') ? Large * -1 : Large;
  }
  const Z3_decl_kind Kind = E.decl().decl_kind();
  if (Kind != Z3_OP_ADD && Kind != Z3_OP_SUB && Kind != Z3_OP_MUL)
    return lost();
  Sum Result = Operand(E.arg(0));
  for (unsigned I = 1, N = E.num_args(); I != N; ++I) {
    const Sum Next = Operand(E.arg(I));
    Result = Kind == Z3_OP_ADD   ? Result + Next
             : Kind == Z3_OP_SUB ? Result - Next
                                 : Result * Next;
  }
  return Result;
}

Wide Sum::constant() const {
  return !Parts.empty() && Parts.back().first[0] == 0 ? Parts.back().second : 0;
}

Wide Sum::content() const {
  Wide Divisor = 0;
  for (auto [Factors, Coefficient] : Parts)
    while (Factors[0] != 0 && Coefficient != 0 && Divisor != 1)
      Divisor = std::exchange(Coefficient, Divisor % Coefficient);
  return Divisor < 0 ? -Divisor : Divisor;
}

Sum Sum::plus(const Sum &Other, Wide Scale, const Monomial &Times) const {
  Sum Result;
  Result.Lost = Lost || Other.Lost;
  const Part *Ours = Parts.begin();
  // Multiplying by a monomial keeps the order.
  for (auto [Factors, Coefficient] : Other.Parts) {
    if (Result.Lost || (Times[0] != 0 && !multiply(Factors, Times)) ||
        __builtin_mul_overflow(Coefficient, Scale, &Coefficient) ||
        isTooLarge(Coefficient)) {
      Result.Lost = true;
      break;
    }
    for (; Ours != Parts.end() && Ours->first > Factors; ++Ours)
      Result.Parts.push_back(*Ours);
    if (Ours != Parts.end() && Ours->first == Factors)
      Coefficient += Ours++->second;
    Result.Lost = isTooLarge(Coefficient);
    if (Coefficient != 0)
      Result.Parts.emplace_back(Factors, Coefficient);
  }
  Result.Parts.append(Ours, Parts.end());
  Result.Lost |= Result.Parts.size() > MaxParts;
  if (Result.Lost)
    Result.Parts.clear();
  return Result;
}

Sum Sum::operator*(const Sum &Other) const {
  if (Other.Parts.size() == 1)
    return Sum().plus(*this, Other.Parts[0].second, Other.Parts[0].first);
  if (Parts.size() == 1)
    return Other * *this;
  Sum Result;
  Result.Lost = Lost || Other.Lost;
  for (const auto &[Times, Scale] : Other.Parts)
    Result = Result.plus(*this, Scale, Times);
  return Result;
}

Sum Sum::cofactor(const Monomial &Factors) const {
  Sum Result;
  Result.Lost = Lost;
  for (const auto &[Whole, Coefficient] : Parts)
    if (const std::optional<Monomial> Rest = divide(Whole, Factors))
      Result.Parts.emplace_back(*Rest, Coefficient);
  return Result;
}

Sum Sum::dividedBy(Wide Divisor) const {
  Sum Result = *this;
  for (auto &[Factors, Coefficient] : Result.Parts)
    Coefficient = Coefficient / Divisor - (Coefficient % Divisor < 0);
  llvm::erase_if(Result.Parts, [](const Part &P) { return P.second == 0; });
  return Result;
}
