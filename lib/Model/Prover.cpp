//===- Prover.cpp - Shows that accesses are in bounds ---------------------===//

#include "kernproof/Model/Prover.h"

#include <algorithm>

using namespace kernproof;

namespace {
struct Tactic {
  bool Thorough;   ///< Which search for bounds it uses.
  unsigned Splits; ///< How many choices it fixes at once.
};
} // namespace

/// Cheapest first.
static constexpr Tactic Tactics[] = {{false, 1}, {true, 0},  {false, 2},
                                     {true, 1},  {false, 4}, {true, 3}};
/// A longer loop is not proved iteration by iteration.
static constexpr uint32_t MaxUnrolled = 40;

void Prover::start(const Launch &L) {
  Launches.assign(L);
  start(Launches, L.Buffers);
}

void Prover::start(const LaunchRange &Of, std::span<const BufferExtent> With) {
  if (&Of != &Launches)
    Launches = Of;
  Buffers = With;
  Needed.assign(With.size(), {0, INT64_MAX, INT64_MIN});
  StepsLeft = LaunchSteps;
  restart();
}

void Prover::restart() {
  Eval.start(Launches);
  Entered.clear();
}

void Prover::enter(ExprId Guard) {
  Chain.assign(1, Guard);
  while (S.Exprs[Chain.back()].Kind == Op::And)
    Chain.push_back(S.Exprs[Chain.back()].A);

  size_t Kept = 0;
  for (; Kept < Entered.size() && !Chain.empty() &&
         Entered[Kept].first == Chain.back();
       ++Kept)
    Chain.pop_back();
  if (Kept < Entered.size()) {
    Eval.rewind(Entered[Kept].second);
    Entered.resize(Kept);
  }
  for (; !Chain.empty(); Chain.pop_back()) {
    ExprId Next = Chain.back();
    Entered.emplace_back(Next, Eval.mark());
    Eval.assume(Entered.size() == 1 ? Next : S.Exprs[Next].B);
  }
}

template <typename Goal>
bool Prover::proveByCases(ExprId Guard, Goal Holds, unsigned Splits) {
  auto Try = [&] {
    restart();
    enter(Guard);
    Eval.Known.propagate();
    return Eval.Known.isContradictory() || Holds() || Eval.Known.refute();
  };
  if (Try())
    return true;
  if (Splits == 0)
    return false;

  // Choices met late are nearest to the access, so they come first.
  std::vector<ExprId> Candidates;
  for (size_t I = Eval.Open.size(); I-- > 0;)
    if (std::ranges::count(Candidates, Eval.Open[I]) == 0)
      Candidates.push_back(Eval.Open[I]);

  return std::ranges::any_of(Candidates, [&](ExprId At) {
    bool IsLoop = S.Exprs[At].Kind == Op::Recurrence;
    bool Proved = false;
    Eval.Chosen.push_back({At});
    for (uint32_t Case = 0; Case <= MaxUnrolled && Eval.Known.Steps > 0;
         ++Case) {
      Eval.Chosen.back().Case = Case;
      if (IsLoop) {
        // No iteration follows one that cannot be reached.
        bool Settled = Try();
        Proved = Settled && std::ranges::count(Eval.Reached, At) == 0;
        if (Proved)
          break;
        if (Settled)
          continue;
      }
      if (!proveByCases(Guard, Holds, Splits - 1))
        break;
      Proved = !IsLoop && Case == 1;
      if (Proved)
        break;
    }
    Eval.Chosen.pop_back();
    return Proved;
  });
}

template <typename Goal>
bool Prover::prove(ExprId Guard, Effort Limit, Goal Holds) {
  Constraints &Known = Eval.Known;
  Known.Steps = QuickSteps;
  enter(Guard);
  if (Known.isContradictory() || Holds())
    return true;
  if (Limit == Effort::Quick || StepsLeft <= 0) {
    // Values that ran out of steps must not spoil the next proof.
    if (Known.Steps <= 0)
      restart();
    return false;
  }

  Known.Steps = ThoroughSteps;
  bool Proved = std::ranges::any_of(Tactics, [&](const Tactic &T) {
    Known.Thorough = T.Thorough;
    return Known.Steps > 0 && proveByCases(Guard, Holds, T.Splits);
  });
  StepsLeft -= ThoroughSteps - Known.Steps;
  Known.Thorough = false;
  restart();
  return Proved;
}

bool Prover::isInBounds(const Access &A) {
  std::optional<LinearForm> Offset = Eval.exact(A.Offset, true);
  std::optional<LinearForm> Bytes = Eval.exact(A.Bytes, true);
  Constraints &Known = Eval.Known;
  if (Known.isContradictory())
    return true;
  if (!Offset || !Bytes || !Known.isNonNegative(*Bytes))
    return false;

  const Buffer &B = S.Buffers[A.Buffer];
  Range Allowed{0, B.Size};
  uint64_t Address = B.Align;
  if (B.Kind == BufferKind::Argument && !Buffers.empty()) {
    Allowed = {Buffers[A.Buffer].Begin, Buffers[A.Buffer].End};
    Address = Buffers[A.Buffer].Address;
  } else if (B.Kind == BufferKind::DynamicShared) {
    Allowed.Hi = Launches.DynamicShared.Lo;
  } else if (B.Kind != BufferKind::Static && B.Kind != BufferKind::Member) {
    return false;
  }
  if ((B.Kind != BufferKind::Argument && B.Align < A.Align) ||
      !Eval.isMultiple(*Offset + static_cast<int64_t>(Address % A.Align),
                       A.Align))
    return false;

  Wide First = Known.lower(*Offset, Allowed.Lo);
  if (First < Allowed.Lo)
    return false;
  Wide End = Known.upper(*Offset + *Bytes, Allowed.Hi);
  if (End > Allowed.Hi)
    return false;
  if (B.Kind == BufferKind::Argument) {
    BufferExtent &Need = Needed[A.Buffer];
    Need.Begin = static_cast<int64_t>(std::min<Wide>(Need.Begin, First));
    Need.End = static_cast<int64_t>(std::max<Wide>(Need.End, End));
  }
  return true;
}

bool Prover::proveAccess(AccessId Id, Effort Limit) {
  const Access &A = S.Accesses[Id];
  return prove(A.Guard, Limit,
               [&] { return A.Buffer != NoId && isInBounds(A); });
}

bool Prover::proveAssumption(const Assumption &A) {
  return prove(A.Guard, Effort::Thorough, [&] {
    if (Eval.decide(A.Holds) == true)
      return true;
    Evaluator::Mark Before = Eval.mark();
    Eval.assume(A.Holds, false);
    bool Refuted = Eval.Known.refute();
    Eval.rewind(Before);
    return Refuted;
  });
}
