//===- EvaluatorArithmetic.cpp - Sums, quotients and bits -----------------===//

#include "kernproof/Model/Evaluator.h"

#include "kernproof/Model/Fold.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

static constexpr int64_t MaxFactor = LinearForm::MaxFactor;

/// The exact product, which is lost if it may need more than 64 bits.
LinearForm Evaluator::multiply(const LinearForm &A, const LinearForm &B) {
  if (auto N = B.asConstant())
    return A * *N;
  if (auto N = A.asConstant())
    return B * *N;

  Range X = Known.bounds(A), Y = Known.bounds(B);
  if (!Range::ofSigned(64).contains(X.hull(Y)))
    return LinearForm::lost();
  if (X.isPoint() || Y.isPoint())
    return X.isPoint() ? B * static_cast<int64_t>(X.Lo)
                       : A * static_cast<int64_t>(Y.Lo);
  auto [Lo, Hi] =
      std::minmax({X.Lo * Y.Lo, X.Lo * Y.Hi, X.Hi * Y.Lo, X.Hi * Y.Hi});
  auto Multiple = static_cast<int64_t>(
      std::min<Wide>(Wide{A.alignment()} * B.alignment(), MaxFactor));
  return Known.variable({Lo, Hi}, Multiple);
}

/// Two to the power of a shift's amount, unless that may be too large.
std::optional<LinearForm> Evaluator::powerOfTwo(const Expr &Shift) {
  std::optional<LinearForm> Amount = exact(Shift.B, true);
  if (!Amount)
    return std::nullopt;
  Range R = Known.bounds(*Amount);
  if (!Range{0, Shift.Width - 1}.contains(R))
    return std::nullopt;
  if (R.Hi == 63)
    return LinearForm::lost();
  return Known.variable({Wide{1} << R.Lo, Wide{1} << R.Hi}, int64_t{1} << R.Lo);
}

Evaluator::Value Evaluator::sumOrProduct(const Expr &E) {
  std::optional<LinearForm> Power;
  if (E.Kind == Op::Shl && !(Power = powerOfTwo(E)))
    return poison();
  auto Apply = [&](const LinearForm &A, const LinearForm &B) {
    return E.Kind == Op::Add   ? A + B
           : E.Kind == Op::Sub ? A - B
                               : multiply(A, Power.value_or(B));
  };

  if (!E.NoSignedWrap && !E.NoUnsignedWrap) {
    Value A = get(E.A), B = get(E.B);
    if (A.Poison || B.Poison)
      return poison();
    LinearForm Form = Apply(A.Form, B.Form);
    if (!Form.isLost() || E.Kind != Op::Mul)
      return {Form};
    return anything(E.Width, std::max(A.Form.alignment(), B.Form.alignment()));
  }

  Value Result;
  for (bool Signed : {false, true}) {
    if (!(Signed ? E.NoSignedWrap : E.NoUnsignedWrap))
      continue;
    std::optional<LinearForm> A = exact(E.A, Signed), B = exact(E.B, Signed);
    if (!A || !B)
      return poison();
    Result = {Apply(*A, *B), Signed, !Signed};
    if (!Known.isWithin(Result.Form, Signed ? Range::ofSigned(E.Width)
                                            : Range::ofUnsigned(E.Width)))
      return poison();
  }
  return Result;
}

static Range divideRange(Range R, int64_t Divisor) {
  return {floorDivide(R.Lo, Divisor), floorDivide(R.Hi, Divisor)};
}

/// Divides by a positive constant, rounding down.
Evaluator::Division Evaluator::divide(const LinearForm &Dividend,
                                      int64_t Divisor) {
  LinearForm Whole, Rest;
  Dividend.split(Divisor, Whole, Rest);
  Division Result = divideRest(Rest, Divisor);
  Result.Quotient = Whole + Result.Quotient;
  // Facts about the dividend hold for the quotient only after rounding.
  if (Known.Thorough && Whole.size())
    Known.assumeWithin(Result.Quotient,
                       divideRange(Known.bounds(Dividend), Divisor));
  return Result;
}

/// The same, if no factor of \p Rest is a multiple of \p Divisor.
Evaluator::Division Evaluator::divideRest(const LinearForm &Rest,
                                          int64_t Divisor) {
  for (const KnownDivision &D : Divisions)
    if (D.Divisor == Divisor && D.Dividend == Rest)
      return D.Result;

  Range Quotients = divideRange(Known.bounds(Rest), Divisor);
  LinearForm Quotient = Known.variable(Quotients);
  if (Quotients.isPoint())
    return {Quotient, Rest - Quotient * Divisor};

  int64_t Multiple = std::min(Rest.alignment(), Divisor & -Divisor);
  LinearForm Remainder = Known.variable({0, Divisor - 1}, Multiple);
  Known.assumeWithin(Rest - Quotient * Divisor - Remainder, {0, 0});
  Divisions.push_back({Rest, Divisor, {Quotient, Remainder}});
  return {Quotient, Remainder};
}

bool Evaluator::isMultiple(const LinearForm &Form, int64_t Of) {
  return Form.alignment() % Of == 0 ||
         Known.isWithin(divide(Form, Of).Remainder, {0, 0});
}

Evaluator::Value Evaluator::quotientOrRemainder(const Expr &E) {
  bool IsShift = E.Kind == Op::LShr || E.Kind == Op::AShr;
  bool Signed = E.Kind == Op::SDiv || E.Kind == Op::SRem || E.Kind == Op::AShr;
  bool WantsRemainder = E.Kind == Op::URem || E.Kind == Op::SRem;
  Value Bits = get(E.A);
  if (Bits.Poison)
    return poison();
  if (auto A = Bits.Form.asConstant(), B = get(E.B).Form.asConstant();
      A && B && !get(E.B).Poison) {
    auto Folded = fold(E.Kind, E.Width, E.Width, signExtend(*A, E.Width),
                       signExtend(*B, E.Width));
    return Folded ? Value{*Folded} : poison();
  }

  std::optional<LinearForm> Divisor =
      IsShift ? powerOfTwo(E) : exact(E.B, Signed);
  if (!Divisor)
    return poison();
  Range By = Known.bounds(*Divisor);
  if (!IsShift && By.Lo <= 0 && By.Hi >= -1)
    return poison();
  if (By.Lo <= 0 || By.Hi > MaxFactor)
    return anything(E.Width);
  auto Least = static_cast<int64_t>(By.Lo), Most = static_cast<int64_t>(By.Hi);
  auto Pick = [&](const Division &D) {
    return Value{WantsRemainder ? D.Remainder : D.Quotient, Signed, !Signed};
  };
  if (E.Kind == Op::URem && By.isPoint() && (Least & (Least - 1)) == 0)
    return Pick(divide(Bits.Form, Least));

  // Sixty-four unsigned bits fit no atom, but quotient and remainder do.
  std::optional<LinearForm> Dividend = exact(E.A, Signed);
  Range Of = Dividend ? Known.bounds(*Dividend) : Range::ofUnsigned(E.Width);
  if (!Dividend && Signed)
    return poison();
  if (Dividend && By.isPoint()) {
    if (Of.Lo >= 0 || IsShift)
      return Pick(divide(*Dividend, Least));
    if (Of.Hi <= 0) {
      Division Mirror = divide(-*Dividend, Least);
      return Pick({-Mirror.Quotient, -Mirror.Remainder});
    }
  }

  // A signed division rounds towards zero, and a shift rounds down.
  auto Divide = [&](Wide N, int64_t D) {
    return IsShift ? floorDivide(N, D) : N / D;
  };
  Division D{Known.variable({Divide(Of.Lo, Of.Lo < 0 ? Least : Most),
                             Divide(Of.Hi, Of.Hi < 0 ? Most : Least)}),
             Known.variable({std::clamp<Wide>(Of.Lo, 1 - Most, 0),
                             std::clamp<Wide>(Of.Hi, 0, Most - 1)})};
  if (Dividend && By.isPoint()) {
    Known.assumeWithin(*Dividend - D.Quotient * Least - D.Remainder, {0, 0});
  } else if (Of.Lo >= 0) {
    Known.assume(*Divisor - D.Remainder + -1);
    if (Dividend)
      Known.assume(*Dividend - D.Quotient * Least - D.Remainder);
  }
  return Pick(D);
}

/// X & Mask. Like X, the result is only congruent to the machine's value.
LinearForm Evaluator::mask(const LinearForm &X, int64_t Mask) {
  if (Mask == 0)
    return 0;
  if (Mask < 0 && !std::has_single_bit(-static_cast<uint64_t>(Mask)))
    return X - mask(X, ~Mask);
  int64_t Low = Mask & -static_cast<uint64_t>(Mask);
  if (Low < 0 || Low > MaxFactor || Mask > MaxFactor)
    return Mask < 0 ? LinearForm::lost() : Known.variable({0, Mask});
  if (Mask < 0)
    return divide(X, Low).Quotient * Low;

  auto High = static_cast<int64_t>(std::bit_ceil<uint64_t>(Mask + 1));
  LinearForm Below = divide(X, High).Remainder;
  if (Mask + Low == High)
    return Low == 1 ? Below : divide(Below, Low).Quotient * Low;
  LinearForm Result = Known.variable({0, Mask}, Low);
  Known.assume(Below - Result);
  return Result;
}

Evaluator::Value Evaluator::bitwise(const Expr &E) {
  Value A = get(E.A), B = get(E.B);
  if (A.Poison || B.Poison)
    return poison();
  std::optional<int64_t> X = A.Form.asConstant(), Y = B.Form.asConstant();
  if (X && Y)
    return {*fold(E.Kind, E.Width, E.Width, *X, *Y)};
  if (X) {
    std::swap(A, B);
    Y = X;
  }
  if (Y && E.Kind == Op::And)
    return {mask(A.Form, signExtend(*Y, E.Width))};
  if (Y == -1)
    return {E.Kind == Op::Or ? LinearForm(-1) : -A.Form + -1};

  // From here on, B is the smaller operand, and not negative.
  auto Magnitude = [&](const Value &V) {
    Range R = Known.bounds(V.Form);
    return R.Lo >= 0 && R.Hi <= Range::ofUnsigned(E.Width).Hi
               ? R.Hi
               : Constraints::Infinity;
  };
  Wide MaxA = Magnitude(A), MaxB = Magnitude(B);
  if (MaxA < MaxB) {
    std::swap(A, B);
    std::swap(MaxA, MaxB);
  }
  if (MaxB >= MaxFactor)
    return anything(E.Width);

  if (E.Kind == Op::And) {
    int64_t Multiple = std::max(A.Form.alignment(), B.Form.alignment());
    LinearForm Result = Known.variable({0, MaxB}, Multiple);
    Known.assume(B.Form - Result);
    if (MaxA != Constraints::Infinity)
      Known.assume(A.Form - Result);
    return {Result};
  }

  // Only the bits of A below Group can change.
  auto Group = static_cast<int64_t>(std::bit_ceil(uint64_t(MaxB) + 1));
  Division Parts = divide(A.Form, Group);
  if (Known.isWithin(Parts.Remainder, {0, B.Form.alignment() - 1}))
    return {A.Form + B.Form};
  int64_t Multiple =
      std::min({Parts.Remainder.alignment(), B.Form.alignment(), Group});
  LinearForm Low = Known.variable({0, Group - 1}, Multiple);
  Known.assume(Parts.Remainder + B.Form - Low);
  Known.assume(Low - Parts.Remainder + (E.Kind == Op::Xor ? B.Form : 0));
  return {Parts.Quotient * Group + Low};
}
