//===- EvaluatorLoops.cpp - What holds in every iteration -----------------===//
//
// A variable with a constant step is Init + Step * Count, where the atom Count
// is the loop's current iteration. Any other variable is an atom of its own.
//
// Each variable gets a guess at its range, which holds at the start. If the
// guesses and the loop's Continue imply the guesses for the next iteration,
// they always hold. A guess that fails is widened, and in the end given up.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/Evaluator.h"

#include <algorithm>

using namespace kernproof;

static constexpr unsigned MaxRounds = 10;
/// No loop runs for longer.
static constexpr int64_t MaxIterations = int64_t{1} << 62;

struct Evaluator::Carried {
  ExprId Id;
  unsigned Width;
  LinearForm Init;
  Range Start; ///< Of Init.
  /// If the step is constant: the step, and the variable's congruent form.
  std::optional<int64_t> Step;
  LinearForm Form;

  bool Poison = false;
  bool Bounded = true; ///< Form is the variable's value, and lies in Guess.
  bool Signed = true;
  Range Guess;
  int64_t Multiple = 1; ///< Divides the variable.

  // What the last round saw.
  Range Seen;
  bool Rises = false, Falls = false;
};

void Evaluator::hideIteration(LoopId L) {
  for (size_t I = Overwritten.size(); I-- > 0;) {
    ExprId Id = Overwritten[I].first;
    if (Slots[Id] != NoId && Spans[Id].First <= Loops[L].LastNested &&
        Spans[Id].Last >= L)
      forget(Id);
  }
  Known.Steps -= std::ssize(Overwritten) / 16;
}

/// Binds the variables of \p L to their values after so many iterations.
void Evaluator::unroll(LoopId L, uint32_t Iterations) {
  const std::vector<ExprId> &Ids = Loops[L].Recurrences;
  std::vector<Value> Current(Ids.size());
  for (uint32_t Done = 0;; ++Done) {
    Supposing += Done > 0;
    if (Done > 0)
      assume(S.Loops[L].Continue);
    for (size_t I = 0; I < Ids.size(); ++I) {
      const Recurrence &R = S.Recurrences[S.Exprs[Ids[I]].Value];
      Current[I] = get(Done > 0 ? R.Next : R.Init);
    }
    Supposing -= Done > 0;
    hideIteration(L);
    for (size_t I = 0; I < Ids.size(); ++I)
      set(Ids[I], Current[I]);
    if (Known.isContradictory())
      return;
    if (Done == Iterations)
      return Reached.push_back(Ids.front());
  }
}

/// A loop that runs while A != B stops when their distance is zero. If that
/// distance is Step * (Last - Count), then Count <= Last.
void Evaluator::boundByExitValue(LoopId L, ExprId Continue,
                                 const LinearForm &Count) {
  for (; S.Exprs[Continue].Kind == Op::And; Continue = S.Exprs[Continue].A)
    if (S.Exprs[S.Exprs[Continue].B].Kind == Op::Ne)
      boundByExitValue(L, S.Exprs[Continue].B, Count);
  const Expr &E = S.Exprs[Continue];
  if (E.Kind != Op::Ne)
    return;

  // Pointers are an invariant address plus a variable offset.
  auto IsInvariant = [&](ExprId Id) {
    return Spans[Id].First > Loops[L].LastNested || Spans[Id].Last < L;
  };
  auto IsLinear = [&](ExprId Id) {
    while (S.Exprs[Id].Kind == Op::Add && !IsInvariant(Id) &&
           (IsInvariant(S.Exprs[Id].A) || IsInvariant(S.Exprs[Id].B)))
      Id = IsInvariant(S.Exprs[Id].A) ? S.Exprs[Id].B : S.Exprs[Id].A;
    return IsInvariant(Id) ||
           (S.Exprs[Id].Kind == Op::Recurrence && Spans[Id].First == L);
  };
  if (!IsLinear(E.A) || !IsLinear(E.B))
    return;
  Evaluator::Mark Before = mark();
  Value A = get(E.A), B = get(E.B);
  LinearForm Distance = B.Form - A.Form;
  // The sums were worked out before anything was known about the variables.
  for (size_t I = Overwritten.size(); I-- > Before.Overwritten;)
    if (ExprId Id = Overwritten[I].first;
        !IsInvariant(Id) && !S.Exprs[Id].isLeaf())
      forget(Id);
  int64_t Step = Distance.factorOf(Count.atom(0));
  if (A.Poison || B.Poison || Step == 0)
    return;
  LinearForm Left, Rest;
  (Step < 0 ? Distance : -Distance).split(std::abs(Step), Left, Rest);
  if (Rest.asConstant() == 0 && Known.isNonNegative(Left + Count))
    Known.assume(Left);
}

/// Gives \p V a value in the current iteration, as its guess allows.
void Evaluator::bind(Carried &V) {
  if (V.Poison)
    return set(V.Id, poison());
  if (V.Step && V.Bounded)
    Known.assumeWithin(V.Form, V.Guess);
  if (!V.Step)
    V.Form = Known.variable(V.Bounded ? V.Guess : Range::ofSigned(V.Width),
                            V.Multiple);
  set(V.Id, {V.Form, V.Bounded && V.Signed, V.Bounded && V.Guess.Lo >= 0,
             V.Form.isLost()});
}

/// Returns whether the guesses about \p V hold in the next iteration, and
/// weakens them if they do not.
bool Evaluator::checkStep(Carried &V) {
  if (V.Poison)
    return true;
  ExprId NextId = S.Recurrences[S.Exprs[V.Id].Value].Next;
  Value Next = get(NextId);
  if (Next.Poison) {
    V.Poison = true;
    return false;
  }
  if (V.Step)
    Next.Form = V.Form + *V.Step;
  else if (V.Bounded)
    Next.Form = exact(NextId, V.Signed).value_or(Next.Form);
  bool Holds = V.Step || Next.Form.alignment() >= V.Multiple;
  // Halving would give up one factor of two in each round.
  if (!Holds)
    V.Multiple =
        Next.Form.alignment() * 2 == V.Multiple ? 1 : Next.Form.alignment();
  if (!V.Bounded)
    return Holds;

  Range Type = V.Signed ? Range::ofSigned(V.Width) : Range::ofUnsigned(V.Width);
  Range R = Known.bounds(Next.Form);
  if (Known.Thorough && !V.Guess.contains(R) &&
      Known.isWithin(Next.Form, V.Guess))
    R = {std::max(R.Lo, V.Guess.Lo), std::min(R.Hi, V.Guess.Hi)};
  V.Seen = V.Seen.hull(R);
  V.Rises = !V.Step && Known.isNonNegative(Next.Form - V.Form);
  V.Falls = !V.Step && Known.isNonNegative(V.Form - Next.Form);
  if (V.Guess.contains(R))
    return Holds;

  if (V.Signed && V.Width < 64 && R.Hi > Type.Hi && V.Guess.Lo >= 0 &&
      R.Lo >= 0 && !S.Exprs[NextId].NoSignedWrap) {
    V.Signed = false;
    V.Guess.Hi = Range::ofUnsigned(V.Width).Hi;
  } else if (!Type.contains(R)) {
    V.Bounded = false;
  } else {
    // A variable that flips between small values, or that takes those of a
    // counter, stays among them.
    bool Jumps =
        !V.Step && V.Guess.Hi == V.Start.Hi && R.Hi > 2 * V.Start.Hi + 1;
    if (R.Hi > V.Guess.Hi)
      V.Guess.Hi = R.Hi == 1 || Jumps ? R.Hi
                   : R.Hi <= Type.Hi / 4 && V.Guess.Hi < Type.Hi / 4
                       ? Type.Hi / 4
                       : Type.Hi;
    // Halving ends at one or zero, and counting down just below zero.
    if (R.Lo < V.Guess.Lo)
      V.Guess.Lo = V.Guess.Lo >= 0 ? std::min<Wide>(R.Lo, 1) : Type.Lo;
  }
  return false;
}

bool Evaluator::checkInduction(LoopId L, std::vector<Carried> &Variables) {
  Hypothetical Scope(*this);
  hideIteration(L);
  for (Carried &V : Variables) {
    V.Seen = V.Start;
    V.Rises = V.Falls = false;
    bind(V);
  }
  assume(S.Loops[L].Continue);
  if (Known.isContradictory())
    return true;
  bool Holds = true;
  for (Carried &V : Variables)
    Holds &= checkStep(V);
  return Holds;
}

void Evaluator::enterLoop(LoopId L) {
  const std::vector<ExprId> &Ids = Loops[L].Recurrences;
  if (std::optional<uint32_t> Iteration = choose(Ids.front()))
    return unroll(L, *Iteration);

  LinearForm Count = Known.variable({0, MaxIterations});
  std::vector<Carried> Variables;
  Variables.reserve(Ids.size());
  for (ExprId Id : Ids) {
    const Recurrence &R = S.Recurrences[S.Exprs[Id].Value];
    Carried &V = Variables.emplace_back(Carried{Id, S.Exprs[Id].Width});
    std::optional<LinearForm> Init = exact(R.Init, true);
    V.Poison = !Init;
    V.Init = Init.value_or(0);
    V.Guess = V.Start = Known.bounds(V.Init);
    V.Multiple =
        std::min(V.Init.alignment(), int64_t{1} << std::min(V.Width - 1, 30U));
    if (Value Step = R.Step != NoId ? get(R.Step) : poison(); !Step.Poison)
      V.Step = Step.Form.asConstant();
    V.Form = V.Init + Count * V.Step.value_or(0);
    if (V.Form.isLost())
      V.Step.reset();
    if (V.Step > 0)
      V.Guess.Hi = Range::ofSigned(V.Width).Hi;
    if (V.Step && *V.Step < 0)
      V.Guess.Lo = std::min<Wide>(V.Guess.Lo, 0);
  }

  for (const Carried &V : Variables)
    set(V.Id, V.Step && !V.Poison ? Value{V.Form} : poison());
  if (!Count.isLost())
    boundByExitValue(L, S.Loops[L].Continue, Count);

  unsigned Rounds = 1;
  while (!checkInduction(L, Variables) && Rounds++ < MaxRounds)
    ;
  for (Carried &V : Variables) {
    V.Poison |= Rounds > MaxRounds;
    V.Guess = V.Seen;
    bind(V);
    if (!V.Poison && V.Bounded && V.Rises)
      Known.assume(V.Form - V.Init);
    if (!V.Poison && V.Bounded && V.Falls)
      Known.assume(V.Init - V.Form);
  }
}
