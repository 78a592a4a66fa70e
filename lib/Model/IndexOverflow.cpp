//===- IndexOverflow.cpp - Did a faulting index wrap? ---------------------===//

#include "kernproof/Model/IndexOverflow.h"

#include <algorithm>
#include <unordered_map>

using namespace kernproof;

namespace {

using Wide = __int128;
using Blame = std::optional<IndexOverflow>;

/// An expression's value in unbounded integers, and what to blame
struct ExactValue {
  int64_t Value = 0;
  Blame Always;     ///< whoever reads it,
  Blame IfSigned;   ///< if it is read as signed,
  Blame IfUnsigned; ///< and if it is read as unsigned.

  Blame readSigned() const { return Always ? Always : IfSigned; }
  Blame readUnsigned() const { return Always ? Always : IfUnsigned; }
};

Blame first(const Blame &A, const Blame &B) { return A ? A : B; }

class OverflowTracer {
public:
  /// \p LookBack allows one step back in a loop, to see a variable's update.
  OverflowTracer(Replay &Thread, bool LookBack)
      : S(Thread.summary()), Thread(Thread), LookBack(LookBack) {}

  ExactValue trace(ExprId Id) {
    if (auto It = Traced.find(Id); It != Traced.end())
      return It->second;
    const std::optional<int64_t> Machine = Thread.value(Id);
    const ExactValue Result = Machine ? compute(Id, *Machine) : ExactValue{};
    return Traced[Id] = Result;
  }

private:
  ExactValue compute(ExprId Id, int64_t Machine);
  ExactValue recurrence(const Recurrence &R, int64_t Machine);
  ExactValue arithmetic(ExprId Id, Wide Exact, int64_t Machine,
                        const ExactValue &A, const ExactValue &B) const;

  const Summary &S;
  Replay &Thread;
  bool LookBack;
  std::unordered_map<ExprId, ExactValue> Traced;
};

/// The result of operation \p Id, which is \p Exact but for wrapping.
ExactValue OverflowTracer::arithmetic(ExprId Id, Wide Exact, int64_t Machine,
                                      const ExactValue &A,
                                      const ExactValue &B) const {
  const Expr &E = S.Exprs[Id];
  ExactValue Result = {Machine, first(A.Always, B.Always)};
  if (E.Width == 64 || E.Width == 1 || Exact == Machine)
    return Result;

  Result.Value = static_cast<int64_t>(
      std::clamp<Wide>(Exact, INT64_MIN / 2, INT64_MAX / 2));
  IndexOverflow Here = {Id, E.Loc, E.Width, Result.Value, Machine};
  Result.IfSigned = first(first(A.IfSigned, B.IfSigned), Here);
  if (E.NoSignedWrap)
    Result.Always = Result.readSigned();
  Here.Wrapped = static_cast<int64_t>(zeroExtend(Machine, E.Width));
  if (Exact > Here.Wrapped)
    Result.IfUnsigned = first(first(A.IfUnsigned, B.IfUnsigned), Here);
  return Result;
}

ExactValue OverflowTracer::recurrence(const Recurrence &R, int64_t Machine) {
  const uint64_t Iteration = Thread.iteration(R.Loop);
  if (Iteration == 0)
    return trace(R.Init);
  if (R.Step != NoId) {
    const ExactValue Init = trace(R.Init), Step = trace(R.Step);
    return arithmetic(R.Next, Init.Value + Wide{Step.Value} * Iteration,
                      Machine, Init, Step);
  }
  if (!LookBack)
    return {Machine};
  Replay Earlier = Thread;
  Earlier.enter(R.Loop);
  Earlier.advance(R.Loop, Iteration - 1);
  if (Earlier.value(R.Next) != Machine)
    return {Machine};
  return OverflowTracer(Earlier, /*LookBack=*/false).trace(R.Next);
}

ExactValue OverflowTracer::compute(ExprId Id, int64_t Machine) {
  const Expr &E = S.Exprs[Id];
  if (E.Kind == Op::Recurrence)
    return recurrence(S.Recurrences[E.Value], Machine);
  if (E.isLeaf() || E.isComparison())
    return {Machine};
  if (E.Kind == Op::Select)
    return trace(Thread.holds(E.A) == true ? E.B : E.C);

  const ExactValue A = trace(E.A);
  const ExactValue B = E.B == NoId ? ExactValue{} : trace(E.B);
  switch (E.Kind) {
  case Op::SExt:
    return {Machine, A.readSigned()};
  case Op::ZExt:
    return {Machine, A.readUnsigned()};
  case Op::Trunc:
    return arithmetic(Id, A.Value, Machine, A, B);
  case Op::Add:
    return arithmetic(Id, Wide{A.Value} + B.Value, Machine, A, B);
  case Op::Sub:
    return arithmetic(Id, Wide{A.Value} - B.Value, Machine, A, B);
  case Op::Mul:
    return arithmetic(Id, Wide{A.Value} * B.Value, Machine, A, B);
  case Op::Shl:
    return arithmetic(Id, Wide{A.Value} << (B.Value & 63), Machine, A, {});
  case Op::SMin:
  case Op::SMax:
    return {Machine, (Thread.value(E.A) == Machine ? A : B).readSigned()};
  case Op::SDiv:
  case Op::SRem:
  case Op::AShr:
  case Op::And:
  case Op::Or:
    // These bound their result, unless a wrap has made it negative.
    return {Machine,
            Machine < 0 ? first(A.readSigned(), B.readSigned()) : Blame()};
  default:
    return {Machine};
  }
}

} // namespace

std::string IndexOverflow::describe(const Summary &S) const {
  const Op Kind = S.Exprs[Operation].Kind;
  const char *Name = Kind == Op::Mul     ? "multiplication"
                     : Kind == Op::Sub   ? "subtraction"
                     : Kind == Op::Shl   ? "shift"
                     : Kind == Op::Trunc ? "conversion"
                                         : "addition";
  return "the " + std::to_string(Width) + "-bit " + Name +
         " wrapped: " + std::to_string(Exact) + " became " +
         std::to_string(Wrapped);
}

std::optional<IndexOverflow> kernproof::findOverflow(Replay &Thread,
                                                     AccessId Id) {
  const Access &A = Thread.summary().Accesses[Id];
  Blame Result =
      OverflowTracer(Thread, /*LookBack=*/true).trace(A.Offset).Always;
  if (Result && Result->Loc == NoId)
    Result->Loc = A.Loc;
  return Result;
}

std::optional<IndexOverflow>
kernproof::findOverflow(const Summary &S, const Launch &L,
                        const ThreadId &Thread, AccessId Id, int64_t Offset,
                        WitnessValue Witness) {
  const Access &A = S.Accesses[Id];
  Replay Faulty(S, L, /*Budget=*/1 << 23);
  if (Witness.Unknown != NoId)
    Faulty.bind(S.Exprs[Witness.Unknown].Value, Witness.Value);
  Faulty.setThread(Thread);

  const bool Located = Faulty.search(A.Loop, [&]() -> uint64_t {
    if (Faulty.holds(A.Guard) == false)
      return Faulty.trend(A.Guard, A.Loop).Span;
    const std::optional<int64_t> Here = Faulty.value(A.Offset);
    if (!Here || Here == Offset)
      return Replay::Found; // Without a value there is no more to learn.
    const Trend Line = Faulty.trend(A.Offset, A.Loop);
    const Wide Steps = Line.Slope ? (Wide{Offset} - *Here) / Line.Slope : 0;
    return Steps > 0 ? std::min<Wide>(Steps - 1, Line.Span) : Line.Span;
  });
  return Located ? findOverflow(Faulty, Id) : std::nullopt;
}
