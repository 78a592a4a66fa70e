//===- EvaluatorConditions.cpp - Comparisons, guards and selects ----------===//

#include "kernproof/Model/Evaluator.h"

#include <algorithm>

using namespace kernproof;

/// The arms of selects nested deeper than this are evaluated without their
/// conditions. Then they are evaluated once, not once for each path.
static constexpr unsigned MaxSupposing = 4;
/// Conditions nested deeper than this are not assumed.
static constexpr unsigned MaxConditionDepth = 100;

static bool isSigned(Op Kind) {
  return Kind == Op::SLT || Kind == Op::SLE || Kind == Op::SMin ||
         Kind == Op::SMax;
}

/// A - B, in exact arithmetic.
std::optional<LinearForm> Evaluator::difference(ExprId A, ExprId B,
                                                bool Signed) {
  std::optional<LinearForm> X = exact(A, Signed), Y = exact(B, Signed);
  LinearForm D = X && Y ? *X - *Y : LinearForm::lost();
  return D.isLost() ? std::nullopt : std::optional(D);
}

/// A form that is zero exactly if the operands of \p E are equal.
std::optional<LinearForm> Evaluator::distance(const Expr &E) {
  Value A = get(E.A), B = get(E.B);
  if (A.Poison || B.Poison)
    return std::nullopt;
  LinearForm Form = A.Form - B.Form;
  Wide Limit = Range::ofUnsigned(S.Exprs[E.A].Width).Hi;
  if (Known.isWithin(Form, {-Limit, Limit}))
    return Form;
  return difference(E.A, E.B, true);
}

std::optional<bool> Evaluator::compare(const Expr &E) {
  if (E.Kind == Op::Eq || E.Kind == Op::Ne) {
    std::optional<LinearForm> D = distance(E);
    if (!D)
      return std::nullopt;
    Range R = Known.bounds(*D);
    if (R == Range{0, 0})
      return E.Kind == Op::Eq;
    if (R.Lo > 0 || R.Hi < 0 || (D->size() && D->constant() % D->gcd()))
      return E.Kind == Op::Ne;
    return std::nullopt;
  }

  // Reading a negative value as unsigned would forget what is known about it.
  bool Signed = isSigned(E.Kind);
  for (ExprId Operand : {E.A, E.B})
    if (Value V = get(Operand);
        !Signed && V.Form.size() && !Known.isNonNegative(V.Form))
      return std::nullopt;
  std::optional<LinearForm> D = difference(E.B, E.A, Signed);
  if (!D)
    return std::nullopt;
  LinearForm Slack = *D + -(E.Kind == Op::SLT || E.Kind == Op::ULT);
  if (Known.isNonNegative(Slack))
    return true;
  if (Known.isNonNegative(-Slack + -1))
    return false;
  return std::nullopt;
}

Evaluator::Value Evaluator::condition(const Expr &E) {
  Value A = get(E.A);
  if (A.Poison)
    return poison();
  std::optional<bool> Truth;
  if (E.isComparison()) {
    Truth = compare(E);
  } else {
    bool Deciding = E.Kind == Op::Or;
    std::optional<bool> X = decide(E.A);
    if (E.Kind != Op::Xor && X == Deciding)
      return {-int64_t{Deciding}};
    std::optional<bool> Y = decide(E.B);
    if (E.Kind == Op::Xor)
      Truth = X && Y ? std::optional(*X != *Y) : std::nullopt;
    else if (X || Y == Deciding)
      Truth = Y;
  }
  if (get(E.B).Poison)
    return poison();
  return Truth ? Value{-int64_t{*Truth}} : anything(1);
}

std::optional<bool> Evaluator::decide(ExprId Condition) {
  Value V = get(Condition);
  if (V.Poison)
    return std::nullopt;
  Range R = Known.interval(V.Form);
  return R.isPoint() ? std::optional((R.Lo & 1) != 0) : std::nullopt;
}

/// Returns whether it could use the assumption.
bool Evaluator::assumeOrder(ExprId Low, ExprId High, bool Signed, bool Strict) {
  if (!Signed) {
    // Below a small bound, as in "i - 1 < n", a value cannot be negative.
    Value Bound = get(High);
    Wide Max = Range::ofSigned(S.Exprs[High].Width).Hi;
    if (!Bound.Poison && Known.isWithin(Bound.Form, {0, Max})) {
      Value V = get(Low);
      if (V.Poison)
        return false;
      if (!Known.isWithin(V.Form, {-Max - 1, 2 * Max + 1}))
        V.Form = exact(Low, true).value_or(LinearForm::lost());
      Known.assume(V.Form);
      Known.assume(Bound.Form - V.Form + -Strict);
      return true;
    }
  }
  std::optional<LinearForm> D = difference(High, Low, Signed);
  if (D)
    Known.assume(*D + -Strict);
  return D.has_value();
}

bool Evaluator::assumeComparison(ExprId Id, bool Holds) {
  const Expr &E = S.Exprs[Id];
  if (E.Kind != Op::Eq && E.Kind != Op::Ne) {
    bool Strict = E.Kind == Op::SLT || E.Kind == Op::ULT;
    return Holds ? assumeOrder(E.A, E.B, isSigned(E.Kind), Strict)
                 : assumeOrder(E.B, E.A, isSigned(E.Kind), !Strict);
  }

  std::optional<LinearForm> D = distance(E);
  if (!D)
    return false;
  if (Holds == (E.Kind == Op::Eq)) {
    Known.assumeWithin(*D, {0, 0});
    return true;
  }
  std::optional<uint32_t> Above = Known.isNonNegative(*D)    ? 1
                                  : Known.isNonNegative(-*D) ? 0
                                                             : choose(Id);
  if (Above)
    Known.assume((*Above ? *D : -*D) + -1);
  return true;
}

/// Assumes that one operand of \p Id, at least, is \p Holds.
void Evaluator::assumeEither(ExprId Id, bool Holds) {
  const Expr &E = S.Exprs[Id];
  std::optional<bool> First = decide(E.A);
  if (!First && decide(E.B) == !Holds)
    First = Holds;
  if (!First)
    if (std::optional<uint32_t> Case = choose(Id))
      First = *Case != 0;
  if (!First)
    return;
  assume(E.A, *First);
  if (*First != Holds)
    assume(E.B, Holds);
}

void Evaluator::assume(ExprId Condition, bool Holds) {
  const Expr &E = S.Exprs[Condition];
  if (--Known.Steps <= 0 || Depth >= MaxConditionDepth ||
      Known.isContradictory())
    return;
  if (Slots[Condition] != NoId && decide(Condition) == !Holds)
    return Known.contradict();

  ++Depth;
  bool Valid = false;
  if (E.isComparison()) {
    Valid = assumeComparison(Condition, Holds);
  } else if (E.Kind == Op::Xor && S.Exprs[E.B].Kind == Op::Constant) {
    assume(E.A, Holds != (S.Exprs[E.B].Value != 0));
  } else if (E.Kind == (Holds ? Op::And : Op::Or)) {
    assume(E.A, Holds);
    assume(E.B, Holds);
  } else if (E.Kind == Op::And || E.Kind == Op::Or) {
    assumeEither(Condition, Holds);
  } else if (std::optional<bool> Arm =
                 E.Kind == Op::Select ? chooseArm(Condition) : std::nullopt) {
    assume(*Arm ? E.B : E.C, Holds);
  } else if (Value V = get(Condition); !V.Poison) {
    Known.assumeWithin(divide(V.Form, 2).Remainder, {Holds, Holds});
    Valid = true;
  }
  --Depth;

  if (Valid)
    set(Condition, {-int64_t{Holds}, true, !Holds});
  // What was worked out about a connective before may be known better now.
  else if (Slots[Condition] != NoId && !E.isLeaf())
    forget(Condition);
}

Evaluator::Value Evaluator::minOrMax(ExprId Id) {
  const Expr &E = S.Exprs[Id];
  bool Signed = isSigned(E.Kind);
  bool IsMin = E.Kind == Op::SMin || E.Kind == Op::UMin;
  std::optional<LinearForm> A = exact(E.A, Signed), B = exact(E.B, Signed);
  if (!A || !B) {
    if (get(E.A).Poison || get(E.B).Poison)
      return poison();
    if (!IsMin || (!A && !B))
      return anything(E.Width);
    LinearForm Limit = A ? *A : *B;
    LinearForm Result = Known.variable({0, Known.bounds(Limit).Hi});
    Known.assume(Limit - Result);
    return {Result};
  }

  // A maximum is the negated minimum of the negated operands.
  int64_t Sign = IsMin ? 1 : -1;
  LinearForm X = *A * Sign, Y = *B * Sign;
  std::optional<uint32_t> Second = Known.isNonNegative(Y - X)   ? 0
                                   : Known.isNonNegative(X - Y) ? 1
                                                                : choose(Id);
  if (Second) {
    Known.assume(*Second ? X - Y : Y - X);
    return {*Second ? *B : *A, Signed, !Signed};
  }
  Range RX = Known.bounds(X), RY = Known.bounds(Y);
  int64_t Multiple = std::min(X.alignment(), Y.alignment());
  LinearForm Least = Known.variable(
      {std::min(RX.Lo, RY.Lo), std::min(RX.Hi, RY.Hi)}, Multiple);
  Known.assume(X - Least);
  Known.assume(Y - Least);
  return {Least * Sign, Signed, !Signed};
}

/// Which arm the select \p Id takes, if that is known or was chosen.
std::optional<bool> Evaluator::chooseArm(ExprId Id) {
  ExprId Condition = S.Exprs[Id].A;
  if (std::optional<bool> Truth = decide(Condition))
    return Truth;
  std::optional<uint32_t> Case = choose(Id);
  if (!Case)
    return std::nullopt;
  assume(Condition, *Case != 0);
  return *Case != 0;
}

Evaluator::Value Evaluator::select(ExprId Id) {
  const Expr &E = S.Exprs[Id];
  if (std::optional<bool> Arm = chooseArm(Id))
    return get(*Arm ? E.B : E.C);

  std::optional<Range> Hull;
  int64_t Multiple = LinearForm::MaxFactor;
  for (bool Arm : {true, false}) {
    std::optional<Hypothetical> Scope;
    if (Supposing < MaxSupposing) {
      Scope.emplace(*this);
      assume(E.A, Arm);
    }
    std::optional<LinearForm> Form = exact(Arm ? E.B : E.C, true);
    Range R = Form ? Known.bounds(*Form) : Range{};
    if (Scope && Known.isContradictory()) {
      Scope.reset();
      assume(E.A, !Arm);
      return get(Arm ? E.C : E.B);
    }
    if (!Form)
      return poison();
    Hull = Hull ? Hull->hull(R) : R;
    Multiple = std::min(Multiple, Form->alignment());
  }
  return {Known.variable(*Hull, Multiple), true};
}
