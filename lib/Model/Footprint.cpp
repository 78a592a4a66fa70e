//===- Footprint.cpp - The bytes that one access reaches ------------------===//

#include "kernproof/Model/Footprint.h"

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Prover.h"
#include "kernproof/Model/Replay.h"

using namespace kernproof;

/// Adds that \p Form >= 0 to \p Facts, which have one entry for each sum.
static void addFact(std::vector<Footprint::Fact> &Facts, const LinearForm &Form,
                    const Constraints &Known) {
  LinearForm Sum, Rest;
  Form.split(Form.gcd(), Sum, Rest);
  const int64_t Constant = Sum.constant();
  const bool Rises = Sum.factor(0) > 0;
  Sum = (Sum - Constant) * (Rises ? 1 : -1);
  auto Entry = std::ranges::find(Facts, Sum, &Footprint::Fact::Sum);
  if (Entry == Facts.end())
    Entry = Facts.insert(Entry, {Sum, Known.interval(Sum)});
  if (Rises)
    Entry->Within.Lo = std::max(Entry->Within.Lo, -Wide{Constant});
  else
    Entry->Within.Hi = std::min(Entry->Within.Hi, Wide{Constant});
}

Footprint kernproof::findFootprint(Evaluator &Eval, const LaunchRange &Of,
                                   const Access &A,
                                   std::span<const ExprId> LaunchValues) {
  Constraints &Known = Eval.Known;
  Eval.start(Of);
  Known.Steps = Prover::ThoroughSteps;
  for (ExprId Id : LaunchValues)
    Eval.exact(Id, true);
  Footprint Found;
  Found.LaunchAtoms = Known.atoms() - Evaluator::IdAtoms;
  Eval.assume(A.Guard);
  const std::optional<LinearForm> Offset = Eval.exact(A.Offset, true);
  const std::optional<LinearForm> Bytes = Eval.exact(A.Bytes, true);
  if (Offset && Bytes && Known.isNonNegative(*Bytes)) {
    Found.Offset = *Offset;
    Found.Bytes = Known.bounds(*Bytes).Hi;
    Found.Reach = Known.bounds(*Offset);
    Found.Reach.Hi += Found.Bytes - 1;
  }
  Found.Runs = !Known.isContradictory();
  for (size_t Atom = 0; Atom != Known.atoms(); ++Atom)
    Found.Atoms.push_back(Known.rangeOf(Atom));
  for (const LinearForm &Fact : Known.facts())
    addFact(Found.Facts, Fact, Known);
  return Found;
}

namespace {
/// The numbers Step * N, for each N in Values.
struct Digit {
  Wide Step;
  Range Values;
};
} // namespace

/// The sums of one number from each digit and one in [0, Width), if they have
/// no gaps.
static std::optional<Range> sumWithoutGaps(std::vector<Digit> Digits,
                                           Wide Width) {
  for (Digit &D : Digits)
    if (D.Step < 0)
      D = {-D.Step, {-D.Values.Hi, -D.Values.Lo}};
  std::ranges::sort(Digits, {}, &Digit::Step);
  Range Sum = {0, Width - 1};
  for (const auto &[Step, Values] : Digits) {
    if (Values.Lo > Values.Hi ||
        (!Values.isPoint() && Step > Sum.Hi - Sum.Lo + 1))
      return std::nullopt;
    Sum = {Sum.Lo + Step * Values.Lo, Sum.Hi + Step * Values.Hi};
  }
  return Sum;
}

/// A form that is not negative exactly if \p Condition holds.
static std::optional<LinearForm> slackOf(const Summary &S, Evaluator &Eval,
                                         ExprId Condition) {
  const Expr &E = S.Exprs[Condition];
  if (E.Kind < Op::SLT || E.Kind > Op::ULE)
    return Eval.decide(Condition) == true ? std::optional(LinearForm(0))
                                          : std::nullopt;
  const bool Signed = E.Kind <= Op::SLE;
  const std::optional<LinearForm> A = Eval.exact(E.A, Signed);
  const std::optional<LinearForm> B = Eval.exact(E.B, Signed);
  if (!A || !B)
    return std::nullopt;
  return *B - *A + -(E.Kind == Op::SLT || E.Kind == Op::ULT);
}

std::optional<Range> kernproof::findCoveredBytes(const Summary &S,
                                                 Evaluator &Eval,
                                                 const LaunchRange &Of,
                                                 const Access &A) {
  Constraints &Known = Eval.Known;
  Eval.start(Of);
  Known.Steps = Prover::ThoroughSteps;
  const Conjuncts Guard = guardOf(S, A);
  std::vector<Footprint::Fact> Facts;
  size_t Counts = 0;
  for (ExprId Condition : Guard) {
    const std::optional<LinearForm> Slack = slackOf(S, Eval, Condition);
    if (!Slack || Slack->isLost() || Slack->asConstant().value_or(0) < 0)
      return std::nullopt;
    if (Slack->size())
      addFact(Facts, *Slack, Known);
  }

  // An iteration that passes the guard is reached if the guard has the loop's
  // one condition, and that gets no easier as the loop goes on.
  for (LoopId Id : loopNest(S, A.Loop)) {
    const Conjuncts Continue = continuationOf(S, Id);
    if (Continue.size() != 1 || !implies(Guard, Continue))
      return std::nullopt;
    const LinearForm Slack = slackOf(S, Eval, Continue[0]).value_or(0);
    if (!Slack.size() || Slack.factor(Slack.size() - 1) > 0 ||
        Slack.atom(Slack.size() - 1) != Evaluator::IdAtoms + Counts++)
      return std::nullopt;
  }
  std::optional<LinearForm> Offset = Eval.exact(A.Offset, true);
  const std::optional<int64_t> Bytes =
      Eval.exact(A.Bytes, true).value_or(LinearForm::lost()).asConstant();
  if (!Offset || Bytes.value_or(0) <= 0 || Known.isContradictory() ||
      Known.atoms() != Evaluator::IdAtoms + Counts || Known.Steps <= 0)
    return std::nullopt;

  // Each sum that the guard bounds must be one digit of the offset.
  std::vector<Digit> Digits;
  std::vector<bool> Bounded(Known.atoms());
  for (const auto &[Sum, Within] : Facts) {
    std::vector<Digit> Terms;
    for (unsigned I = 0; I != Sum.size(); ++I) {
      if (Bounded[Sum.atom(I)])
        return std::nullopt;
      Bounded[Sum.atom(I)] = true;
      Terms.push_back({Sum.factor(I), Known.rangeOf(Sum.atom(I))});
    }
    if (!sumWithoutGaps(Terms, 1))
      return std::nullopt;
    const Range All = Known.interval(Sum);
    const int64_t Step = Offset->factorOf(Sum.atom(0)) / Sum.factor(0);
    Digits.push_back(
        {Step, {std::max(Within.Lo, All.Lo), std::min(Within.Hi, All.Hi)}});
    Offset = *Offset - Sum * Step;
  }
  for (unsigned I = 0; I != Offset->size(); ++I) {
    if (Bounded[Offset->atom(I)])
      return std::nullopt;
    Digits.push_back({Offset->factor(I), Known.rangeOf(Offset->atom(I))});
  }
  Digits.push_back({1, {Offset->constant(), Offset->constant()}});
  return Offset->isLost() ? std::nullopt : sumWithoutGaps(Digits, *Bytes);
}
