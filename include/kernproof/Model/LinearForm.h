//===- LinearForm.h - Sums of multiples of atoms ----------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_LINEARFORM_H
#define KERNPROOF_MODEL_LINEARFORM_H

#include <cstdint>
#include <optional>

namespace kernproof {

/// An integer variable of a proof: a thread id, a quotient, a loaded value.
using AtomId = uint16_t;

/// Holds any value of a LinearForm over atoms of 64 bits.
using Wide = __int128;

/// The integers from Lo to Hi, both included.
struct Range {
  Wide Lo = 0, Hi = 0;

  bool isPoint() const { return Lo == Hi; }
  bool contains(const Range &R) const { return Lo <= R.Lo && R.Hi <= Hi; }
  Range hull(const Range &R) const {
    return {Lo < R.Lo ? Lo : R.Lo, Hi > R.Hi ? Hi : R.Hi};
  }
  bool operator==(const Range &) const = default;

  static Range ofSigned(unsigned Width) {
    return {-(Wide{1} << (Width - 1)), (Wide{1} << (Width - 1)) - 1};
  }
  static Range ofUnsigned(unsigned Width) {
    return {0, (Wide{1} << Width) - 1};
  }
};

/// Rounds towards minus infinity. \p Divisor is positive.
inline Wide floorDivide(Wide N, int64_t Divisor) {
  if ((Divisor & (Divisor - 1)) == 0)
    return N >> __builtin_ctzll(Divisor);
  if (auto Narrow = static_cast<int64_t>(N); Narrow == N)
    return Narrow / Divisor - (Narrow % Divisor < 0);
  return N / Divisor - (N % Divisor < 0);
}

/// Constant + the sum of Factor * atom, in exact arithmetic. A form that would
/// need more terms or larger numbers is *lost*, as is all computed from it.
class LinearForm {
public:
  static constexpr unsigned MaxTerms = 10;
  static constexpr int64_t MaxFactor = int64_t{1} << 59;

  LinearForm(int64_t Constant = 0) : Constant(Constant) {}
  static LinearForm of(AtomId Atom);
  /// Lost if \p Constant needs more than 64 bits.
  static LinearForm ofWide(Wide Constant);

  static LinearForm lost() { return ofWide(Wide{1} << 64); }

  bool isLost() const { return Lost; }
  int64_t constant() const { return Constant; }
  std::optional<int64_t> asConstant() const {
    return Size || Lost ? std::nullopt : std::optional(Constant);
  }
  /// Terms are sorted by atom, and no factor is zero.
  unsigned size() const { return Size; }
  AtomId atom(unsigned Term) const { return Atoms[Term]; }
  int64_t factor(unsigned Term) const { return Factors[Term]; }
  int64_t factorOf(AtomId Atom) const;

  /// The greatest common divisor of the factors; 0 if there are none.
  int64_t gcd() const;
  /// The greatest power of two that always divides the form, up to MaxFactor.
  int64_t alignment() const;

  /// Returns X * A + Y * B.
  static LinearForm combine(int64_t X, const LinearForm &A, int64_t Y,
                            const LinearForm &B);
  /// Splits the form as Divisor * Quotient + Rest, where Rest keeps the terms
  /// that \p Divisor does not divide, and a constant in [0, Divisor).
  void split(int64_t Divisor, LinearForm &Quotient, LinearForm &Rest) const;

  friend LinearForm operator+(const LinearForm &A, const LinearForm &B) {
    return combine(1, A, 1, B);
  }
  friend LinearForm operator-(const LinearForm &A, const LinearForm &B) {
    return combine(1, A, -1, B);
  }
  LinearForm operator*(int64_t N) const;
  LinearForm operator-() const { return *this * -1; }
  LinearForm operator+(int64_t N) const {
    LinearForm Sum = *this;
    Sum.Lost |= __builtin_add_overflow(Constant, N, &Sum.Constant);
    return Sum;
  }
  bool operator==(const LinearForm &Other) const;

private:
  void append(AtomId Atom, Wide Factor);

  int64_t Constant;
  uint8_t Size = 0;
  bool Lost = false;
  AtomId Atoms[MaxTerms];
  int64_t Factors[MaxTerms];
};

inline void LinearForm::append(AtomId Atom, Wide Factor) {
  if (Factor == 0)
    return;
  if (Size == MaxTerms || Factor > MaxFactor || Factor < -MaxFactor) {
    Lost = true;
    return;
  }
  Atoms[Size] = Atom;
  Factors[Size++] = static_cast<int64_t>(Factor);
}

inline LinearForm LinearForm::of(AtomId Atom) {
  LinearForm Form;
  Form.append(Atom, 1);
  return Form;
}

inline LinearForm LinearForm::ofWide(Wide Constant) {
  LinearForm Form(static_cast<int64_t>(Constant));
  Form.Lost = Form.Constant != Constant;
  return Form;
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_LINEARFORM_H
