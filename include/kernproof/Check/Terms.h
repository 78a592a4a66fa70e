//===- Terms.h - Machine arithmetic in the solver's integers ----*- C++ -*-===//
//
// Bit-vectors cannot prove `row * cols + col < rows * cols` in good time, so a
// value of N bits is an unbounded integer that is congruent to it modulo 2^N.
// Sums and products need no correction. Only an operation that *reads* a value,
// as signed or as unsigned, brings it into range, and only if its interval does
// not fit already.
//
// Each term also has a condition under which it is undefined. A proof must
// refute that condition too. Where an operation has no exact form (the bits of
// two variables), the term is a new variable within bounds, so a model is only
// a candidate until a Replay confirms it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_CHECK_TERMS_H
#define KERNPROOF_CHECK_TERMS_H

#include "kernproof/Model/Summary.h"

#include <map>
#include <z3++.h>

namespace kernproof {

enum class Arithmetic : uint8_t {
  /// Reading a value that has wrapped is undefined, except a negative one as
  /// unsigned. Formulas are small.
  Ideal,
  /// Values wrap. Only a broken no-wrap flag, a zero divisor or too long a
  /// shift is undefined.
  Machine,
};

struct Term {
  using Wide = __int128;

  z3::expr Value; ///< A Boolean if it has one bit, else an integer.
  Wide Low, High; ///< Bounds that hold unless it is Undefined.
  z3::expr Undefined;

  bool isConstant() const { return Low == High; }
};

z3::expr numeral(z3::context &Context, Term::Wide Value);

// Connectives that fold constants.
z3::expr both(const z3::expr &A, const z3::expr &B);
z3::expr either(const z3::expr &A, const z3::expr &B);
z3::expr negation(const z3::expr &A);

class TermBuilder {
public:
  using Wide = Term::Wide;

  TermBuilder(z3::context &Context, Arithmetic Mode)
      : Mode(Mode), Context(Context), Facts(Context) {}

  z3::expr number(Wide Value);
  Term constant(Wide Value);
  Term boolean(const z3::expr &Value);
  Term variable(Wide Low, Wide High);
  /// Any value of \p Width bits.
  Term variable(unsigned Width);

  /// \p E, a cast or a two-operand operation, on operands of \p OperandWidth.
  Term apply(const Expr &E, unsigned OperandWidth, const Term &A,
             const Term &B);
  Term select(const Term &Condition, const Term &Then, const Term &Else);
  // These three are exact: they neither wrap nor are undefined.
  Term add(const Term &A, const Term &B);
  Term subtract(const Term &A, const Term &B);
  Term multiply(const Term &A, const Term &B);

  struct Division {
    Term Quotient, Remainder;
  };
  /// Rounds towards minus infinity. Any other divisor than a positive one is
  /// undefined.
  Division divideDown(const Term &A, const Term &B);

  Term asSigned(const Term &T, unsigned Width);
  Term asUnsigned(const Term &T, unsigned Width);
  /// \p T, undefined where it is outside [Low, High].
  Term undefinedOutside(Term T, Wide Low, Wide High);
  /// Rules out all models in which \p T is undefined or outside [Low, High].
  Term confine(const Term &T, Wide Low, Wide High);

  void assume(const z3::expr &Fact);
  /// What gives the new variables their meaning, and what was assumed.
  const z3::expr_vector &facts() const { return Facts; }

  Arithmetic Mode;

private:
  Term wrap(const Term &T, Wide Low, unsigned Width);
  Term arithmetic(const Expr &E, Term A, Term B);
  Term shift(const Expr &E, const Term &A, const Term &B);
  Term bitwise(const Expr &E, const Term &A, const Term &B);
  Term bitAnd(const Term &A, const Term &B, unsigned Width);
  Term connective(Op Kind, const Term &A, const Term &B);
  Term compare(Op Kind, const Term &A, const Term &B);
  Division divideToZero(const Term &A, const Term &B);

  z3::context &Context;
  z3::expr_vector Facts;
  int Variables = 0;
  std::map<Wide, z3::expr> Numbers; ///< Z3 is slow to make one.
  std::map<std::pair<unsigned, unsigned>, Division> Divisions;
};

} // namespace kernproof

#endif // KERNPROOF_CHECK_TERMS_H
