//===- Terms.cpp - Machine arithmetic in the solver's integers ------------===//

#include "kernproof/Check/Terms.h"

#include <algorithm>
#include <bit>

using namespace kernproof;
using Wide = Term::Wide;

static constexpr Wide power(unsigned Exponent) { return Wide{1} << Exponent; }

static Wide floorDivide(Wide A, Wide B) { return A / B - (A % B < 0); }

static Wide magnitude(const Term &T) { return std::max(-T.Low, T.High); }

z3::expr kernproof::both(const z3::expr &A, const z3::expr &B) {
  if (A.is_false() || B.is_true())
    return A;
  return A.is_true() || B.is_false() || z3::eq(A, B) ? B : A && B;
}

z3::expr kernproof::either(const z3::expr &A, const z3::expr &B) {
  if (A.is_true() || B.is_false())
    return A;
  return A.is_false() || B.is_true() || z3::eq(A, B) ? B : A || B;
}

z3::expr kernproof::negation(const z3::expr &A) {
  return A.is_true() || A.is_false() ? A.ctx().bool_val(A.is_false()) : !A;
}

z3::expr kernproof::numeral(z3::context &Context, Wide Value) {
  if (Value == static_cast<int64_t>(Value))
    return Context.int_val(static_cast<int64_t>(Value));
  std::string Digits;
  for (Wide Rest = Value < 0 ? -Value : Value; Rest != 0; Rest /= 10)
    Digits.insert(Digits.begin(), static_cast<char>('0' + Rest % 10));
  return Context.int_val(((Value < 0 ? "-" : "") + Digits).c_str());
}

z3::expr TermBuilder::number(Wide Value) {
  auto It = Numbers.find(Value);
  if (It == Numbers.end())
    It = Numbers.emplace(Value, numeral(Context, Value)).first;
  return It->second;
}

Term TermBuilder::constant(Wide Value) {
  return {number(Value), Value, Value, Context.bool_val(false)};
}

Term TermBuilder::boolean(const z3::expr &Value) {
  return {Value, Value.is_false() ? 0 : -1, Value.is_true() ? -1 : 0,
          Context.bool_val(false)};
}

void TermBuilder::assume(const z3::expr &Fact) {
  if (!Fact.is_true())
    Facts.push_back(Fact);
}

// Variables are numbered, so that equal questions are equal formulas.
Term TermBuilder::variable(Wide Low, Wide High) {
  if (Low >= High)
    return constant(Low);
  z3::expr Value =
      Context.constant(Context.int_symbol(Variables++), Context.int_sort());
  assume(Value >= number(Low) && Value <= number(High));
  return {Value, Low, High, Context.bool_val(false)};
}

Term TermBuilder::variable(unsigned Width) {
  if (Width != 1)
    return variable(-power(Width - 1), power(Width - 1) - 1);
  return boolean(
      Context.constant(Context.int_symbol(Variables++), Context.bool_sort()));
}

Term TermBuilder::undefinedOutside(Term T, Wide Low, Wide High) {
  if (T.Low < Low)
    T.Undefined = either(T.Undefined, T.Value < number(Low));
  if (T.High > High)
    T.Undefined = either(T.Undefined, T.Value > number(High));
  if (T.Low <= High && T.High >= Low) {
    Low = std::max(Low, T.Low);
    High = std::min(High, T.High);
  }
  return {T.Value, Low, High, T.Undefined};
}

Term TermBuilder::confine(const Term &T, Wide Low, Wide High) {
  Term Inside = undefinedOutside(T, Low, High);
  assume(negation(Inside.Undefined));
  Inside.Undefined = Context.bool_val(false);
  return Inside;
}

/// The number congruent to \p T among the 2^Width that start at \p Low.
Term TermBuilder::wrap(const Term &T, Wide Low, unsigned Width) {
  const Wide Modulus = power(Width);
  const Wide First = floorDivide(T.Low - Low, Modulus);
  const Wide Last = floorDivide(T.High - Low, Modulus);
  Term Lowest = subtract(T, constant(First * Modulus));
  if (First == Last)
    return Lowest;
  const z3::expr Value =
      Last == First + 1
          ? z3::ite(Lowest.Value < number(Low + Modulus), Lowest.Value,
                    Lowest.Value - number(Modulus))
          : z3::mod(T.Value - number(Low), number(Modulus)) + number(Low);
  return {Value, Low, Low + Modulus - 1, T.Undefined};
}

Term TermBuilder::asSigned(const Term &T, unsigned Width) {
  if (T.Value.is_bool())
    return select(T, constant(-1), constant(0));
  const Wide Half = power(Width - 1);
  if (Mode == Arithmetic::Machine || T.isConstant())
    return wrap(T, -Half, Width);
  return undefinedOutside(T, -Half, Half - 1);
}

Term TermBuilder::asUnsigned(const Term &T, unsigned Width) {
  if (T.Value.is_bool())
    return select(T, constant(1), constant(0));
  if (Mode == Arithmetic::Machine || T.isConstant())
    return wrap(T, 0, Width);
  return wrap(undefinedOutside(T, -power(Width), power(Width) - 1), 0, Width);
}

Term TermBuilder::select(const Term &Condition, const Term &Then,
                         const Term &Else) {
  const z3::expr &Holds = Condition.Value;
  const z3::expr Undefined = either(
      Condition.Undefined, either(both(Holds, Then.Undefined),
                                  both(negation(Holds), Else.Undefined)));
  if (Holds.is_true() || Holds.is_false()) {
    const Term &Taken = Holds.is_true() ? Then : Else;
    return {Taken.Value, Taken.Low, Taken.High, Undefined};
  }
  return {z3::ite(Holds, Then.Value, Else.Value), std::min(Then.Low, Else.Low),
          std::max(Then.High, Else.High), Undefined};
}

Term TermBuilder::add(const Term &A, const Term &B) {
  const Wide Low = A.Low + B.Low, High = A.High + B.High;
  const bool AddsZero = B.isConstant() && B.Low == 0;
  return {Low == High ? number(Low)
          : AddsZero  ? A.Value
                      : A.Value + B.Value,
          Low, High, either(A.Undefined, B.Undefined)};
}

Term TermBuilder::subtract(const Term &A, const Term &B) {
  return add(A, multiply(B, constant(-1)));
}

Term TermBuilder::multiply(const Term &A, const Term &B) {
  const auto [Low, High] = std::minmax(
      {A.Low * B.Low, A.Low * B.High, A.High * B.Low, A.High * B.High});
  const z3::expr Undefined = either(A.Undefined, B.Undefined);
  if (Low == High)
    return {number(Low), Low, High, Undefined};
  if (A.isConstant() || B.isConstant()) {
    const Wide Factor = (A.isConstant() ? A : B).Low;
    const z3::expr &Other = (A.isConstant() ? B : A).Value;
    return {Factor == 1 ? Other : number(Factor) * Other, Low, High, Undefined};
  }

  // The solver will see a variable in its place: see Linearize.h.
  const z3::expr Value = A.Value * B.Value;
  if (std::max(-Low, High) < power(31))
    assume(either(Undefined, Value >= number(Low) && Value <= number(High)));
  return {Value, Low, High, Undefined};
}

Term TermBuilder::arithmetic(const Expr &E, Term A, Term B) {
  const auto Exact = [&](const Term &X, const Term &Y) {
    return E.Kind == Op::Add   ? add(X, Y)
           : E.Kind == Op::Sub ? subtract(X, Y)
                               : multiply(X, Y);
  };
  // Bounds must stay within 128 bits.
  const Wide Limit = power(E.Kind == Op::Mul ? 63 : 100);
  for (Term *Operand : {&A, &B})
    if (E.NoSignedWrap || magnitude(*Operand) > Limit)
      *Operand = asSigned(*Operand, E.Width);

  Term Result = Exact(A, B);
  if (E.NoUnsignedWrap) {
    // A product may take only factors that also fit as signed.
    const Wide Top = power(E.Width) - 1;
    const Wide OperandTop = std::min(Top, Limit);
    const Term Unsigned =
        Exact(undefinedOutside(asUnsigned(A, E.Width), 0, OperandTop),
              undefinedOutside(asUnsigned(B, E.Width), 0, OperandTop));
    Result.Undefined = undefinedOutside(Unsigned, 0, Top).Undefined;
  }
  if (!E.NoSignedWrap)
    return Result;
  const Term Fitting =
      undefinedOutside(Result, -power(E.Width - 1), power(E.Width - 1) - 1);
  Result.Undefined = Fitting.Undefined;
  return Mode == Arithmetic::Ideal && !Result.isConstant() ? Fitting : Result;
}

TermBuilder::Division TermBuilder::divideDown(const Term &A,
                                              const Term &Given) {
  const Term B = undefinedOutside(Given, 1, power(64));
  const z3::expr Undefined = either(A.Undefined, B.Undefined);
  const auto [Low, High] =
      std::minmax({floorDivide(A.Low, B.Low), floorDivide(A.Low, B.High),
                   floorDivide(A.High, B.Low), floorDivide(A.High, B.High)});
  if (Low == High) {
    const Term Quotient = {number(Low), Low, Low, Undefined};
    return {Quotient, subtract(A, multiply(Quotient, B))};
  }
  const Wide Largest = A.Low >= 0 ? std::min(A.High, B.High - 1) : B.High - 1;
  if (B.isConstant())
    return {{A.Value / B.Value, Low, High, Undefined},
            {z3::mod(A.Value, B.Value), 0, Largest, Undefined}};

  const std::pair Key = {A.Value.id(), B.Value.id()};
  if (!Divisions.contains(Key)) {
    const Term Quotient = variable(Low, High), Rest = variable(0, Largest);
    const z3::expr Multiple = Quotient.Value * B.Value;
    assume(either(Undefined,
                  A.Value == Multiple + Rest.Value && Rest.Value < B.Value));
    Divisions.insert({Key, {Quotient, Rest}});
  }
  Division Result = Divisions.at(Key);
  Result.Quotient.Undefined = Result.Remainder.Undefined = Undefined;
  return Result;
}

TermBuilder::Division TermBuilder::divideToZero(const Term &A, const Term &B) {
  if (A.Low >= 0)
    return divideDown(A, B);
  const Term Negative = boolean(A.Value < 0);
  const auto Signed = [&](const Term &T) {
    return select(Negative, multiply(T, constant(-1)), T);
  };
  const Division Down =
      divideDown({Signed(A).Value, 0, magnitude(A), A.Undefined}, B);
  return {Signed(Down.Quotient), Signed(Down.Remainder)};
}

Term TermBuilder::shift(const Expr &E, const Term &A, const Term &B) {
  const Term Amount = undefinedOutside(asUnsigned(B, E.Width), 0, E.Width - 1);
  const Term Read =
      E.Kind == Op::LShr ? asUnsigned(A, E.Width)
      : E.Kind == Op::AShr || E.NoSignedWrap || magnitude(A) > power(63)
          ? asSigned(A, E.Width)
          : A;
  const auto By = [&](Wide Bits) {
    const Term Factor = constant(power(Bits));
    return E.Kind == Op::Shl ? multiply(Read, Factor)
                             : divideDown(Read, Factor).Quotient;
  };
  Term Result = By(Amount.High);
  for (Wide Bits = Amount.High - 1; Bits >= Amount.Low; --Bits)
    Result = select(boolean(Amount.Value == number(Bits)), By(Bits), Result);
  Result.Undefined = either(Amount.Undefined, Result.Undefined);

  const Wide Half = power(E.Width - 1);
  if (E.NoSignedWrap)
    Result.Undefined = undefinedOutside(Result, -Half, Half - 1).Undefined;
  if (E.NoUnsignedWrap)
    Result.Undefined = undefinedOutside(Result, 0, 2 * Half - 1).Undefined;
  return Result;
}

Term TermBuilder::bitAnd(const Term &A, const Term &B, unsigned Width) {
  if (B.isConstant()) {
    // Each run of ones takes a field out of A; one that reaches the top takes
    // all that is above its start.
    const auto Below = [&](unsigned Bit) {
      return Bit == Width ? A : divideDown(A, constant(power(Bit))).Remainder;
    };
    const uint64_t Mask = zeroExtend(static_cast<uint64_t>(B.Low), Width);
    Term Sum = constant(0);
    for (unsigned Bit = 0; Bit < Width && Mask >> Bit != 0;) {
      const unsigned First = Bit + std::countr_zero(Mask >> Bit);
      Bit = First + std::countr_one(Mask >> First);
      Sum = add(Sum, subtract(Below(Bit), Below(First)));
    }
    if (Mask >> (Width - 1) == 0) {
      Sum.Low = 0;
      Sum.High = std::min<Wide>(Sum.High, Mask);
    }
    Sum.Undefined = either(A.Undefined, B.Undefined);
    return Sum;
  }

  const Term X = asSigned(A, Width), Y = asSigned(B, Width);
  Term Result = variable(X.Low >= 0 || Y.Low >= 0 ? 0 : -power(Width - 1),
                         std::max<Wide>({0, X.High, Y.High}));
  Result.Undefined = either(X.Undefined, Y.Undefined);
  for (const Term &Side : {X, Y})
    assume(z3::implies(Side.Value >= 0,
                       Result.Value >= 0 && Result.Value <= Side.Value));
  if (X.Low >= 0 && Y.Low >= 0) {
    // Their union has no higher bit than they have.
    const auto Top = static_cast<uint64_t>(std::max(X.High, Y.High));
    assume(either(Result.Undefined, X.Value + Y.Value - Result.Value <
                                        number(power(std::bit_width(Top)))));
  }
  return Result;
}

Term TermBuilder::bitwise(const Expr &E, const Term &A, const Term &B) {
  if (E.Kind == Op::And)
    return A.isConstant() ? bitAnd(B, A, E.Width) : bitAnd(A, B, E.Width);
  const Term X = asSigned(A, E.Width), Y = asSigned(B, E.Width);
  const Term Shared = bitwise({.Kind = Op::And, .Width = E.Width}, X, Y);
  Term Result =
      subtract(add(X, Y), multiply(Shared, constant(E.Kind == Op::Or ? 1 : 2)));
  if (X.Low >= 0 && Y.Low >= 0) {
    const auto Top = static_cast<uint64_t>(std::max(X.High, Y.High));
    Result.Low = 0;
    Result.High = power(std::bit_width(Top)) - 1;
  }
  return Result;
}

Term TermBuilder::connective(Op Kind, const Term &A, const Term &B) {
  const z3::expr &X = A.Value, &Y = B.Value;
  Term Result = boolean(Kind == Op::And  ? both(X, Y)
                        : Kind == Op::Or ? either(X, Y)
                        : Y.is_true()    ? negation(X)
                                         : X != Y);
  const z3::expr Reached = Kind == Op::And  ? X
                           : Kind == Op::Or ? negation(X)
                                            : Context.bool_val(true);
  Result.Undefined = either(A.Undefined, both(Reached, B.Undefined));
  return Result;
}

/// Compares two terms that have been read. \p Kind is Eq, Ne or a signed one.
Term TermBuilder::compare(Op Kind, const Term &A, const Term &B) {
  z3::expr Value = Context.bool_val(false);
  if (Kind == Op::Eq || Kind == Op::Ne) {
    if (A.Low <= B.High && B.Low <= A.High)
      Value = A.isConstant() && B.isConstant() ? Context.bool_val(true)
                                               : A.Value == B.Value;
    if (Kind == Op::Ne)
      Value = negation(Value);
  } else if (const int Gap = Kind == Op::SLT; A.High + Gap <= B.Low) {
    Value = Context.bool_val(true);
  } else if (A.Low + Gap <= B.High) {
    Value = Gap ? A.Value < B.Value : A.Value <= B.Value;
  }
  Term Result = boolean(Value);
  Result.Undefined = either(A.Undefined, B.Undefined);
  return Result;
}

Term TermBuilder::apply(const Expr &E, unsigned OperandWidth, const Term &A,
                        const Term &B) {
  const auto Signed = [&](const Term &T) { return asSigned(T, OperandWidth); };
  const auto Unsigned = [&](const Term &T) {
    return asUnsigned(T, OperandWidth);
  };
  const bool IsBitwise = E.Kind >= Op::And && E.Kind <= Op::Xor;
  if (E.Width == 1 && IsBitwise)
    return connective(E.Kind, A, B);
  if (E.Width == 1 && !E.isComparison()) {
    Expr Wider = E;
    Wider.Width = 8;
    const Term Bits = apply(Wider, 8, OperandWidth == 1 ? Signed(A) : A,
                            OperandWidth == 1 ? Signed(B) : B);
    return compare(Op::Ne, divideDown(Bits, constant(2)).Remainder,
                   constant(0));
  }

  switch (E.Kind) {
  case Op::Trunc:
    return A;
  case Op::ZExt:
    return Unsigned(A);
  case Op::SExt:
    return Signed(A);
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
    return arithmetic(E, A, B);
  case Op::UDiv:
    return divideDown(Unsigned(A), Unsigned(B)).Quotient;
  case Op::URem:
    return divideDown(Unsigned(A), Unsigned(B)).Remainder;
  case Op::SDiv:
    return divideToZero(Signed(A), Signed(B)).Quotient;
  case Op::SRem:
    return divideToZero(Signed(A), Signed(B)).Remainder;
  case Op::Shl:
  case Op::LShr:
  case Op::AShr:
    return shift(E, A, B);
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return bitwise(E, A, B);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax: {
    const bool IsSigned = E.Kind <= Op::SMax;
    const Term X = IsSigned ? Signed(A) : Unsigned(A);
    const Term Y = IsSigned ? Signed(B) : Unsigned(B);
    const bool IsMin = E.Kind == Op::SMin || E.Kind == Op::UMin;
    Term Result = select(compare(Op::SLE, X, Y), IsMin ? X : Y, IsMin ? Y : X);
    Result.Low = IsMin ? std::min(X.Low, Y.Low) : std::max(X.Low, Y.Low);
    Result.High = IsMin ? std::min(X.High, Y.High) : std::max(X.High, Y.High);
    return Result;
  }
  case Op::ULT:
  case Op::ULE:
    return compare(E.Kind == Op::ULT ? Op::SLT : Op::SLE, Unsigned(A),
                   Unsigned(B));
  default:
    return compare(E.Kind, Signed(A), Signed(B));
  }
}
