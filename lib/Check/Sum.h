//===- Sum.h - Polynomials over the solver's terms --------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_CHECK_SUM_H
#define KERNPROOF_LIB_CHECK_SUM_H

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <z3++.h>

namespace kernproof {

/// A product of atoms, which are numbers from 1. They descend, and zeros fill
/// the rest, so monomials are ordered by their highest atom first.
using Monomial = std::array<uint32_t, 6>;

/// Nothing unless \p Divisor is a part of \p Whole.
std::optional<Monomial> divide(const Monomial &Whole, const Monomial &Divisor);

/// A polynomial with integer coefficients. One that would be too large is lost,
/// and so is all that is computed from it.
class Sum {
public:
  using Wide = __int128;
  using Part = std::pair<Monomial, Wide>;

  Sum(Wide Coefficient = 0, const Monomial &Factors = {});
  static Sum lost();
  static Sum atom(uint32_t Atom) { return {1, {Atom}}; }
  /// Multiplies \p E out if it is a number, a sum, a difference or a product,
  /// and is lost otherwise.
  static Sum of(const z3::expr &E,
                const std::function<Sum(const z3::expr &)> &Operand);

  bool isLost() const { return Lost; }
  /// Highest first. None has a zero coefficient.
  std::span<const Part> parts() const { return Parts; }
  /// The highest atom, or 0 for a constant.
  uint32_t top() const { return Parts.empty() ? 0 : Parts[0].first[0]; }
  Wide constant() const;
  /// How many parts there are besides the constant.
  size_t terms() const { return Parts.size() - (constant() != 0); }
  /// The greatest common divisor of all coefficients but the constant.
  Wide content() const;

  /// Adds the product of all three arguments.
  Sum plus(const Sum &Other, Wide Scale, const Monomial &Times = {}) const;
  Sum operator+(const Sum &Other) const { return plus(Other, 1); }
  Sum operator-(const Sum &Other) const { return plus(Other, -1); }
  Sum operator*(const Sum &Other) const;
  /// The parts that \p Factors divide, without them.
  Sum cofactor(const Monomial &Factors) const;
  /// Divides each coefficient by a positive number, rounding down.
  Sum dividedBy(Wide Divisor) const;
  bool operator<(const Sum &Other) const {
    return Lost != Other.Lost ? Lost : Parts < Other.Parts;
  }

private:
  llvm::SmallVector<Part, 8> Parts;
  bool Lost = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_SUM_H
