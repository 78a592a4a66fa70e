//===- Replay.cpp - One thread's values in one launch ---------------------===//

#include "kernproof/Model/Replay.h"

#include "kernproof/Model/Fold.h"

#include <algorithm>

using namespace kernproof;

namespace {

using Wide = __int128;

/// A variable without a closed form is given up on in a longer jump.
constexpr uint64_t MaxSteppedJump = 1 << 12;

constexpr Trend Erratic = {0, 0};

/// For how many steps of \p Slope does \p Value stay within [Low, High]?
uint64_t spanWithin(Wide Value, Wide Slope, Wide Low, Wide High) {
  if (Slope == 0)
    return Trend::Forever;
  const Wide Steps = ((Slope > 0 ? High : Low) - Value) / Slope;
  return static_cast<uint64_t>(std::min<Wide>(Steps, Trend::Forever));
}

/// Ends \p Line before \p Value changes sign.
Trend keepingSign(Trend Line, int64_t Value) {
  Line.Span = std::min(Line.Span,
                       Value < 0 ? spanWithin(Value, Line.Slope, INT64_MIN, -1)
                                 : spanWithin(Value, Line.Slope, 0, INT64_MAX));
  return Line;
}

bool breaksFlags(const Expr &E, int64_t A, int64_t B, int64_t Result) {
  const auto Differs = [&](Wide X, Wide Y, Wide Machine) {
    Wide Exact = E.Kind == Op::Add ? X + Y : X - Y;
    if (E.Kind == Op::Mul || E.Kind == Op::Shl)
      return __builtin_mul_overflow(X, E.Kind == Op::Mul ? Y : Wide{1} << Y,
                                    &Exact) ||
             Exact != Machine;
    return (E.Kind == Op::Add || E.Kind == Op::Sub) && Exact != Machine;
  };
  return (E.NoSignedWrap && Differs(A, B, Result)) ||
         (E.NoUnsignedWrap &&
          Differs(zeroExtend(A, E.Width), zeroExtend(B, E.Width),
                  zeroExtend(Result, E.Width)));
}

} // namespace

std::vector<LoopId> kernproof::loopNest(const Summary &S, LoopId Innermost) {
  std::vector<LoopId> Nest;
  for (LoopId Id = Innermost; Id != NoId; Id = S.Loops[Id].Parent)
    Nest.insert(Nest.begin(), Id);
  return Nest;
}

Replay::Replay(const Summary &S, const Launch &L, uint64_t Budget)
    : S(&S), L(&L), Budget(Budget), Remaining(Budget), Slots(S.Exprs.size()),
      Loops(S.Loops.size()), Carried(S.Recurrences.size()),
      Bound(S.Unknowns.size()) {
  for (ExprId Id = 0; Id != S.Exprs.size(); ++Id) {
    const Expr &E = S.Exprs[Id];
    Scope &Varies = Slots[Id].Varies;
    if (E.Kind == Op::Recurrence)
      Varies = PerIteration;
    else if (E.Kind == Op::Special || E.Kind == Op::Unknown)
      Varies = PerThread;
    for (ExprId Operand : {E.A, E.B, E.C})
      if (Operand != NoId)
        Varies = std::max(Varies, Slots[Operand].Varies);
  }
  for (uint32_t Index = 0; Index != S.Recurrences.size(); ++Index)
    Loops[S.Recurrences[Index].Loop].Recurrences.push_back(Index);
  for (LoopId Id = 0; Id != S.Loops.size(); ++Id)
    if (S.Loops[Id].Parent != NoId)
      Loops[S.Loops[Id].Parent].Children.push_back(Id);
}

void Replay::invalidate(Scope From) {
  std::fill(Epochs + From, std::end(Epochs), ++Clock);
  LineEpoch = Clock;
}

void Replay::restart(const Launch &Next) {
  L = &Next;
  Undefined = false;
  invalidate(PerLaunch);
  setThread({});
}

void Replay::setThread(const ThreadId &Id) {
  invalidate(exhausted() ? PerLaunch : PerThread);
  Current = Id;
  Remaining = Budget;
  Guessed = false;
  for (LoopState &State : Loops)
    State.Now = Phase::Outside;
}

void Replay::bind(uint32_t Index, std::optional<int64_t> Value) {
  Bound[Index] = Value;
  invalidate(PerThread);
  for (LoopState &State : Loops)
    if (State.Now != Phase::Entered)
      State.Now = Phase::Outside;
}

std::optional<int64_t> Replay::value(ExprId Id) {
  if (Id == NoId)
    return std::nullopt;
  Slot &Cached = Slots[Id];
  if (Cached.ValueEpoch != Epochs[Cached.Varies]) {
    if (exhausted())
      return std::nullopt;
    --Remaining;
    Cached.Value = evaluate(S->Exprs[Id]);
    Cached.ValueEpoch = Epochs[Cached.Varies];
  }
  return Cached.Value;
}

std::optional<bool> Replay::holds(ExprId Condition) {
  if (Condition == NoId)
    return true;
  if (std::optional<int64_t> Value = value(Condition))
    return *Value != 0;
  return std::nullopt;
}

std::optional<int64_t> Replay::special(SpecialRegister Register) const {
  if (Register == SpecialRegister::DynamicSharedSize)
    return L->DynamicShared;
  if (Register == SpecialRegister::Lane) {
    const Dim3 &T = Current.Thread;
    return (T.X + L->Block.X * (T.Y + L->Block.Y * T.Z)) % 32;
  }
  const Dim3 Triples[] = {Current.Thread, Current.Block, L->Block, L->Grid};
  const auto Index = static_cast<unsigned>(Register);
  return Triples[Index / 3][Index % 3];
}

std::optional<int64_t> Replay::recurrence(uint32_t Index) {
  const LoopId Id = S->Recurrences[Index].Loop;
  if (Loops[Id].Now == Phase::Outside) {
    const bool Exits = reach(Id, Trend::Forever) == false;
    Loops[Id].Now = Exits ? Phase::Left : Phase::Lost;
    if (!Exits)
      moved(Id);
  }
  return Loops[Id].Now == Phase::Lost ? std::nullopt : Carried[Index];
}

std::optional<int64_t> Replay::evaluate(const Expr &E) {
  const auto Index = static_cast<size_t>(E.Value);
  const auto Fit = [&](std::optional<int64_t> Value) {
    return Value ? std::optional(signExtend(*Value, E.Width)) : std::nullopt;
  };
  switch (E.Kind) {
  case Op::Constant:
    return E.Value;
  case Op::Scalar:
    return Index < L->Scalars.size() ? Fit(L->Scalars[Index]) : std::nullopt;
  case Op::Special:
    return Fit(special(static_cast<SpecialRegister>(E.Value)));
  case Op::Address:
    return Index < L->Buffers.size() ? Fit(L->Buffers[Index].Address)
                                     : std::nullopt;
  case Op::Unknown:
    return Fit(Bound[Index]);
  case Op::Recurrence:
    return Fit(recurrence(Index));
  case Op::Select:
    if (std::optional<bool> Condition = holds(E.A))
      return value(*Condition ? E.B : E.C);
    return std::nullopt;
  default:
    break;
  }

  // Either operand can decide a connective, whatever the other is.
  const bool IsConnective =
      E.Width == 1 && (E.Kind == Op::And || E.Kind == Op::Or);
  const int64_t Decisive = E.Kind == Op::And ? 0 : -1;
  const std::optional<int64_t> A = value(E.A);
  if (IsConnective && (A == Decisive || value(E.B) == Decisive))
    return Decisive;
  if (!A)
    return std::nullopt;
  const std::optional<int64_t> B = E.B == NoId ? 0 : value(E.B);
  if (!B)
    return std::nullopt;
  const auto Result = fold(E.Kind, E.Width, S->Exprs[E.A].Width, *A, *B);
  Undefined |= !Result || breaksFlags(E, *A, *B, *Result);
  return Result;
}

Trend Replay::trend(ExprId Id, LoopId Along) {
  if (Id == NoId || Along == NoId || Slots[Id].Varies != PerIteration)
    return {};
  // Evaluating may run other loops, which asks for trends along those.
  const std::optional<int64_t> Value = value(Id);
  if (LineLoop == Along && Slots[Id].LineEpoch == LineEpoch)
    return Slots[Id].Line;

  Trend Line = exhausted() ? Erratic : computeTrend(Id, Along);
  if (Value) {
    const unsigned Width = S->Exprs[Id].Width;
    const Wide Half = Wide{1} << (Width - 1);
    Line.Slope = signExtend(Line.Slope, Width);
    Line.Span =
        std::min(Line.Span, spanWithin(*Value, Line.Slope, -Half, Half - 1));
  }
  if (LineLoop != Along) {
    LineLoop = Along;
    LineEpoch = ++Clock;
  }
  Slots[Id].LineEpoch = LineEpoch;
  return Slots[Id].Line = Line;
}

/// For how long do the operands of \p E keep their order?
Trend Replay::compareTrend(const Expr &E, bool Signed, LoopId Along) {
  const int64_t A = value(E.A).value_or(0), B = value(E.B).value_or(0);
  Trend LineA = trend(E.A, Along), LineB = trend(E.B, Along);
  Wide Gap = Wide{A} - B;
  if (!Signed) {
    LineA = keepingSign(LineA, A);
    LineB = keepingSign(LineB, B);
    const unsigned Width = S->Exprs[E.A].Width;
    Gap = Wide{zeroExtend(A, Width)} - zeroExtend(B, Width);
  }
  const Wide Far = Wide{1} << 126;
  const Wide Low = Gap > 0 ? 1 : Gap < 0 ? -Far : 0;
  const Wide High = Gap > 0 ? Far : Gap < 0 ? -1 : 0;
  return {0, std::min({LineA.Span, LineB.Span,
                       spanWithin(Gap, Wide{LineA.Slope} - LineB.Slope, Low,
                                  High)})};
}

Trend Replay::computeTrend(ExprId Id, LoopId Along) {
  const Expr &E = S->Exprs[Id];
  if (E.Kind == Op::Recurrence) {
    const Recurrence &R = S->Recurrences[E.Value];
    for (LoopId Outer = S->Loops[R.Loop].Parent; Outer != NoId;
         Outer = S->Loops[Outer].Parent)
      if (Outer == Along)
        return Erratic;
    if (R.Loop != Along)
      return {};
    const std::optional<int64_t> Step = value(R.Step);
    return Step ? Trend{*Step} : Erratic;
  }

  const std::optional<int64_t> Value = value(Id), A = value(E.A);
  const Trend LineA = trend(E.A, Along);
  const auto Within = [](Trend Line, Trend Limit) {
    return Trend{Line.Slope, std::min(Line.Span, Limit.Span)};
  };
  if (E.Kind == Op::Select) {
    if (!A)
      return {0, LineA.Span};
    return LineA.Slope != 0 ? Erratic
                            : Within(trend(*A ? E.B : E.C, Along), LineA);
  }
  if (E.B == NoId)
    return E.Kind == Op::ZExt && A ? keepingSign(LineA, *A) : LineA;

  const bool IsConnective =
      E.Width == 1 && (E.Kind == Op::And || E.Kind == Op::Or);
  const int64_t Decisive = E.Kind == Op::And ? 0 : -1;
  if (IsConnective && A == Decisive && LineA.Slope == 0)
    return LineA;
  const std::optional<int64_t> B = value(E.B);
  const Trend LineB = trend(E.B, Along);
  if (IsConnective && B == Decisive && LineB.Slope == 0)
    return LineB;

  const uint64_t Span = std::min(LineA.Span, LineB.Span);
  if (LineA.Slope == 0 && LineB.Slope == 0)
    return {0, Span};
  if (IsConnective)
    return Erratic;
  if (!A || !B)
    return {0, Span};

  const auto Line = [Span](uint64_t Slope) {
    return Trend{static_cast<int64_t>(Slope), Span};
  };
  const auto SlopeA = static_cast<uint64_t>(LineA.Slope);
  const auto SlopeB = static_cast<uint64_t>(LineB.Slope);
  switch (E.Kind) {
  case Op::Add:
    return Line(SlopeA + SlopeB);
  case Op::Sub:
    return Line(SlopeA - SlopeB);
  case Op::Mul:
    return SlopeA && SlopeB ? Erratic : Line(SlopeA * *B + SlopeB * *A);
  case Op::Shl:
    return SlopeB || !Value ? Erratic : Line(SlopeA << *B);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax:
    return Within(Value == A ? LineA : LineB,
                  compareTrend(E, E.Kind <= Op::SMax, Along));
  default:
    return E.isComparison() ? compareTrend(E, E.Kind <= Op::SLE, Along)
                            : Erratic;
  }
}

/// Forgets all that was derived from the iteration that \p Id was at.
void Replay::moved(LoopId Id) {
  invalidate(PerIteration);
  for (LoopId Child : Loops[Id].Children)
    if (Loops[Child].Now != Phase::Outside)
      leave(Child);
}

void Replay::leave(LoopId Id) {
  Loops[Id].Now = Phase::Outside;
  moved(Id);
}

void Replay::enter(LoopId Id) {
  Loops[Id].Now = Phase::Entered;
  Loops[Id].Iteration = 0;
  for (uint32_t Index : Loops[Id].Recurrences)
    Carried[Index] = value(S->Recurrences[Index].Init);
  moved(Id);
}

void Replay::advance(LoopId Id, uint64_t Iterations) {
  LoopState &State = Loops[Id];
  const bool Stepped =
      Iterations <= MaxSteppedJump &&
      std::ranges::any_of(State.Recurrences, [&](uint32_t Index) {
        return S->Recurrences[Index].Step == NoId;
      });
  const uint64_t Jump = Stepped ? 1 : Iterations;

  std::vector<std::optional<int64_t>> Next(State.Recurrences.size());
  for (uint64_t Done = 0; Done != Iterations; Done += Jump) {
    for (size_t I = 0; I != Next.size(); ++I) {
      const Recurrence &R = S->Recurrences[State.Recurrences[I]];
      const std::optional<int64_t> Now = Carried[State.Recurrences[I]];
      const std::optional<int64_t> Step = value(R.Step);
      if (!Now || !Step) {
        Next[I] = Jump == 1 ? value(R.Next) : std::nullopt;
        continue;
      }
      const Expr &Update = S->Exprs[R.Next];
      const Wide Exact = *Now + Wide{*Step} * Jump;
      Next[I] = signExtend(static_cast<uint64_t>(Exact), Update.Width);
      Undefined |= Update.NoSignedWrap && Exact != *Next[I];
    }
    for (size_t I = 0; I != Next.size(); ++I)
      Carried[State.Recurrences[I]] = Next[I];
    State.Iteration += Jump;
    Remaining -= Remaining != 0;
    moved(Id);
  }
}

std::optional<bool> Replay::reach(LoopId Id, uint64_t Iteration) {
  const ExprId Continue = S->Loops[Id].Continue;
  enter(Id);
  while (iteration(Id) < Iteration) {
    const std::optional<bool> Continues = holds(Continue);
    if (Continues != true)
      return Continues;
    if (exhausted())
      return std::nullopt;
    const Trend Line = trend(Continue, Id);
    advance(Id, std::min(Line.Slope == 0 ? Line.Span + 1 : 1,
                         Iteration - iteration(Id)));
  }
  return true;
}

bool Replay::search(LoopId Innermost, const std::function<uint64_t()> &Visit) {
  return Innermost == NoId ? Visit() == Found
                           : searchFrom(loopNest(*S, Innermost), 0, Visit);
}

bool Replay::searchFrom(const std::vector<LoopId> &Nest, size_t Depth,
                        const std::function<uint64_t()> &Visit) {
  const LoopId Id = Nest[Depth];
  const Loop &Described = S->Loops[Id];
  if (holds(Described.Guard) == false)
    return false;
  for (enter(Id); !exhausted() && iteration(Id) < Trend::Forever;) {
    uint64_t Skip = 0;
    if (Depth + 1 == Nest.size())
      Skip = Visit();
    else if (searchFrom(Nest, Depth + 1, Visit))
      Skip = Found;
    if (Skip == Found)
      return true;
    const std::optional<bool> Continues = holds(Described.Continue);
    if (Continues == false)
      break;
    Guessed |= !Continues;
    const Trend Line = Skip ? trend(Described.Continue, Id) : Erratic;
    advance(Id, 1 + (Line.Slope == 0 ? std::min(Skip, Line.Span) : 0));
  }
  leave(Id);
  return false;
}

bool ThreadExample::replay(Replay &Thread, LoopId Innermost) const {
  Thread.setThread(Id);
  const std::vector<LoopId> Nest = loopNest(Thread.summary(), Innermost);
  for (size_t Depth = 0; Depth != Nest.size(); ++Depth)
    if (Thread.reach(Nest[Depth], Iterations[Depth]) != true)
      return false;
  return true;
}
