//===- BlockValues.cpp - Expressions for each thread of a block -----------===//

#include "BlockValues.h"

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Fold.h"
#include "kernproof/Model/Replay.h"

using namespace kernproof;

static constexpr int64_t Absent = PerThread::Unknown;

static bool isConnective(const Expr &E) {
  return E.Width == 1 && (E.Kind == Op::And || E.Kind == Op::Or);
}

BlockValues::BlockValues(const Summary &S, const Launch &L,
                         std::vector<ExprId> Indices)
    : S(S), L(L), Threads(L.Block.volume()), Known(S.Exprs.size()),
      Loops(S.Exprs.size()), Hopeless(S.Exprs.size()),
      Carried(S.Recurrences.size(), {{Absent}}), Variables(S.Loops.size()) {
  std::vector<bool> Needed(S.Exprs.size());
  while (!Indices.empty()) {
    const ExprId Id = Indices.back();
    Indices.pop_back();
    if (Id == NoId || Needed[Id])
      continue;
    Needed[Id] = true;
    const Expr &E = S.Exprs[Id];
    Indices.insert(Indices.end(), {E.A, E.B, E.C});
    if (E.Kind != Op::Recurrence)
      continue;
    const Recurrence &R = S.Recurrences[E.Value];
    Variables[R.Loop].push_back(E.Value);
    Indices.insert(Indices.end(), {R.Init, R.Next});
    for (ExprId Condition : continuationOf(S, R.Loop))
      Indices.push_back(Condition);
  }

  for (ExprId Id = 0; Id != S.Exprs.size(); ++Id) {
    const Expr &E = S.Exprs[Id];
    LoopId In = E.Kind == Op::Recurrence ? S.Recurrences[E.Value].Loop
                : E.Kind == Op::Unknown  ? S.Unknowns[E.Value].Loop
                                         : NoId;
    for (; In != NoId; In = S.Loops[In].Parent)
      Loops[Id] |= uint64_t{1} << In % 64;
    const auto Register = static_cast<SpecialRegister>(E.Value);
    Hopeless[Id] =
        E.Kind == Op::Unknown || E.Kind == Op::Address ||
        (E.Kind == Op::Recurrence && !Needed[Id]) ||
        (E.Kind == Op::Special && Register >= SpecialRegister::BlockX &&
         Register <= SpecialRegister::BlockZ) ||
        (E.Kind == Op::Special && Register >= SpecialRegister::GridDimX &&
         Register <= SpecialRegister::GridDimZ);
    for (ExprId Operand : {E.A, E.B, E.C}) {
      if (Operand == NoId)
        continue;
      Loops[Id] |= Loops[Operand];
      if (Hopeless[Operand] && !isConnective(E) &&
          (E.Kind != Op::Select || Operand == E.A))
        Hopeless[Id] = true;
    }
  }
}

const PerThread &BlockValues::get(ExprId Id) {
  // Operands first, without recursion: guards can be very deep.
  std::vector<ExprId> Wanted;
  if (Known[Id].Values.empty())
    Wanted.push_back(Id);
  while (!Wanted.empty()) {
    const ExprId Top = Wanted.back();
    const Expr &E = S.Exprs[Top];
    for (ExprId Operand : {E.A, E.B, E.C})
      if (Operand != NoId && !Hopeless[Top] && Known[Operand].Values.empty())
        Wanted.push_back(Operand);
    if (Wanted.back() != Top)
      continue;
    Wanted.pop_back();
    if (!Known[Top].Values.empty())
      continue;
    Known[Top] = Hopeless[Top] ? PerThread{{Absent}} : compute(E);
    Steps += std::ssize(Known[Top].Values) + 8;
    if (Loops[Top] && !Hopeless[Top])
      Varying.push_back(Top);
  }
  return Known[Id];
}

PerThread BlockValues::special(SpecialRegister Register) const {
  const auto Index = static_cast<unsigned>(Register);
  if (Register == SpecialRegister::DynamicSharedSize)
    return {{L.DynamicShared}};
  if (Register >= SpecialRegister::BlockDimX &&
      Register <= SpecialRegister::BlockDimZ)
    return {{L.Block[Index % 3]}};
  PerThread Ids;
  for (uint32_t Thread = 0; Thread != Threads; ++Thread)
    Ids.Values.push_back(Register == SpecialRegister::Lane
                             ? Thread % 32
                             : unflatten(Thread, L.Block)[Index]);
  return Ids;
}

PerThread BlockValues::compute(const Expr &E) {
  switch (E.Kind) {
  case Op::Constant:
    return {{E.Value}};
  case Op::Scalar:
    ScalarsRead.insert(E.Value);
    return {{signExtend(L.Scalars[E.Value], E.Width)}};
  case Op::Special:
    return special(static_cast<SpecialRegister>(E.Value));
  case Op::Recurrence:
    return Carried[E.Value];
  default:
    break;
  }

  const PerThread &A = Known[E.A], &B = E.B == NoId ? A : Known[E.B];
  const PerThread &C = E.C == NoId ? A : Known[E.C];
  const unsigned From = S.Exprs[E.A].Width;
  const int64_t Decisive = E.Kind == Op::And ? 0 : -1;
  PerThread Result;
  Result.Values.resize(
      std::max({A.Values.size(), B.Values.size(), C.Values.size()}), Absent);
  for (uint32_t T = 0; T != Result.Values.size(); ++T) {
    if (isConnective(E) && (A[T] == Decisive || B[T] == Decisive))
      Result.Values[T] = Decisive;
    else if (E.Kind == Op::Select && A[T] != Absent)
      Result.Values[T] = A[T] ? B[T] : C[T];
    else if (A[T] != Absent && B[T] != Absent)
      Result.Values[T] =
          fold(E.Kind, E.Width, From, A[T], B[T]).value_or(Absent);
  }
  return Result;
}

void BlockValues::assign(LoopId Id, std::vector<PerThread> Values) {
  for (size_t I = 0; I != Values.size(); ++I)
    Carried[Variables[Id][I]] = std::move(Values[I]);
  Steps += std::ssize(Varying);
  std::erase_if(Varying, [&](ExprId Value) {
    if (variesWith(Value, Id))
      Known[Value].Values.clear();
    return Known[Value].Values.empty();
  });
}

void BlockValues::enter(LoopId Id) {
  std::vector<PerThread> Values;
  for (uint32_t Index : Variables[Id])
    Values.push_back(get(S.Recurrences[Index].Init));
  assign(Id, std::move(Values));
}

void BlockValues::advance(LoopId Id, const std::vector<bool> &Continuing) {
  const bool All = std::ranges::count(Continuing, false) == 0;
  std::vector<PerThread> Values;
  for (uint32_t Index : Variables[Id]) {
    const PerThread &Next = get(S.Recurrences[Index].Next);
    PerThread &Merged = Values.emplace_back(All ? Next : PerThread());
    for (uint32_t T = 0; !All && T != Threads; ++T)
      Merged.Values.push_back(Continuing[T] ? Next[T] : Carried[Index][T]);
  }
  assign(Id, std::move(Values));
}

void BlockValues::forget(LoopId Id) {
  assign(Id, std::vector(Variables[Id].size(), PerThread{{Absent}}));
}
