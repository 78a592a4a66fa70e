//===- Polynomial.h - Sums of products of named sizes -----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_CHECK_QUICK_POLYNOMIAL_H
#define KERNPROOF_LIB_CHECK_QUICK_POLYNOMIAL_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kernproof {

/// Each factor is taken to be at least 1. A polynomial that would get too large
/// or overflow is *lost*, and so is all that is computed from it.
class Polynomial {
public:
  /// Its place in a product, and its text.
  using Factor = std::pair<uint32_t, std::string>;

  Polynomial(int64_t Constant = 0);
  explicit Polynomial(Factor Name);
  static Polynomial lost();

  bool isLost() const { return Lost; }
  std::optional<int64_t> asConstant() const;
  bool isNonNegative() const;

  Polynomial operator+(const Polynomial &Other) const;
  Polynomial operator-(const Polynomial &Other) const {
    return *this + Other * -1;
  }
  Polynomial operator*(const Polynomial &Other) const;
  /// Rounds down. Lost unless \p Divisor divides all but the constant term.
  Polynomial operator/(int64_t Divisor) const;
  bool operator==(const Polynomial &) const = default;

  /// "rows * cols + 1"
  std::string text() const;
  /// The same, in parentheses if it is a sum.
  std::string operand() const;

private:
  void add(std::vector<Factor> Product, int64_t Coefficient);

  std::map<std::vector<Factor>, int64_t> Terms;
  bool Lost = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_QUICK_POLYNOMIAL_H
