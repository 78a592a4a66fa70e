//===- SymbolicThread.cpp - A summary's expressions for the solver --------===//

#include "kernproof/Check/Query.h"

#include <algorithm>

using namespace kernproof;
using Wide = Term::Wide;

/// No loop runs for longer.
static constexpr Wide MaxIterations = Wide{1} << 48;

/// If \p R is multiplied or divided by a constant in each iteration, by what.
static std::optional<Wide> ratioOf(const Summary &S, const Recurrence &R) {
  const Expr &Next = S.Exprs[R.Next];
  if (Next.B == NoId || S.Exprs[Next.A].Kind != Op::Recurrence ||
      &S.Recurrences[S.Exprs[Next.A].Value] != &R ||
      S.Exprs[Next.B].Kind != Op::Constant)
    return std::nullopt;
  const int64_t By = S.Exprs[Next.B].Value;
  if (Next.Kind >= Op::Shl && Next.Kind <= Op::AShr && By > 0 && By < 16)
    return Wide{1} << By;
  if (Next.Kind >= Op::Mul && Next.Kind <= Op::SDiv && By > 1 && By < 1 << 16)
    return By;
  return std::nullopt;
}

static bool grows(const Expr &Next) {
  return Next.Kind == Op::Mul || Next.Kind == Op::Shl;
}

/// The last iteration for which a variable that starts at \p Init and is scaled
/// by \p Ratio has a closed form.
static unsigned lastPower(const Expr &Next, const Term &Init, Wide Ratio) {
  Wide Power = Ratio * (grows(Next) ? std::max<Wide>(Init.Low, 1) : 1);
  unsigned Last = 0;
  for (; Power < Wide{1} << (Next.Width - 1); Power *= Ratio)
    ++Last;
  return Last;
}

SymbolicThread::SymbolicThread(Query &Owner, LoopId Innermost)
    : Owner(Owner), S(Owner.Kernel), Terms(Owner.Terms),
      Nest(loopNest(S, Innermost)) {
  for (unsigned I = 0; I != 6; ++I) {
    const Term &Size = Owner.Geometry[I];
    Ids.push_back(Terms.variable(0, Size.High - 1));
    if (!Size.isConstant())
      Terms.assume(Ids.back().Value < Size.Value);
  }
}

SymbolicThread::SymbolicThread(SymbolicThread &Base, LoopId Moved,
                               const Term &Iteration)
    : Owner(Base.Owner), S(Base.S), Terms(Base.Terms), Nest(loopNest(S, Moved)),
      Base(&Base), Moved(Moved) {
  Counters.insert({Moved, Iteration});
}

bool SymbolicThread::isMoved(LoopId Id) const {
  while (Id != NoId && Id != Moved)
    Id = S.Loops[Id].Parent;
  return Id != NoId;
}

bool SymbolicThread::moves(ExprId Id) {
  if (Id == NoId)
    return false;
  if (auto It = Moves.find(Id); It != Moves.end())
    return It->second;
  const Expr &E = S.Exprs[Id];
  const bool Result =
      E.Kind == Op::Recurrence ? isMoved(S.Recurrences[E.Value].Loop)
      : E.Kind == Op::Unknown  ? isMoved(S.Unknowns[E.Value].Loop)
                               : moves(E.A) || moves(E.B) || moves(E.C);
  return Moves[Id] = Result;
}

const Term &SymbolicThread::term(ExprId Id) {
  if (Base && !moves(Id))
    return Base->term(Id);
  if (auto It = Encoded.find(Id); It != Encoded.end())
    return It->second;
  Owner.Engine.charge(1);
  const Term Result = encode(S.Exprs[Id]);
  return Encoded.insert({Id, Result}).first->second;
}

void SymbolicThread::putAt(unsigned Axis, const Term &Place) {
  const Term &Width = Owner.blockDim(Axis);
  const Term All = Terms.multiply(Owner.gridDim(Axis), Width);
  // Constant ids keep their products linear.
  if (Place.isConstant() && Width.isConstant() &&
      (All.isConstant() || Place.Low < All.Low)) {
    const Wide Index = std::clamp<Wide>(Place.Low, 0, All.Low - 1);
    Ids[Axis] = Terms.constant(Index % Width.Low);
    Ids[3 + Axis] = Terms.constant(Index / Width.Low);
    return;
  }
  Terms.assume(blockIdx(Axis) * Width.Value + threadIdx(Axis) ==
               z3::max(Terms.number(0), z3::min(Place.Value, All.Value - 1)));
}

void SymbolicThread::abridge(ExprId Condition, ExprId Implied) {
  Encoded.insert({Condition, Terms.boolean(both(holds(Implied),
                                                Terms.variable(1).Value))});
}

Term SymbolicThread::value(ExprId Id) {
  const unsigned Width = S.Exprs[Id].Width;
  return Width == 1 ? term(Id) : Terms.asSigned(term(Id), Width);
}

z3::expr SymbolicThread::holds(ExprId Condition) {
  return Condition == NoId ? Owner.Engine.context().bool_val(true)
                           : term(Condition).Value;
}

z3::expr SymbolicThread::undefined(ExprId Guard,
                                   std::initializer_list<Term> Values) {
  z3::expr Any = Owner.Engine.context().bool_val(false);
  for (const Term &Value : Values)
    Any = either(Any, Value.Undefined);
  Any = both(holds(Guard), Any);
  if (Guard != NoId)
    Any = either(term(Guard).Undefined, Any);
  for (LoopId Id : Nest)
    Any = either(Any, both(holds(S.Loops[Id].Guard),
                           term(S.Loops[Id].Continue).Undefined));
  return Any;
}

Term SymbolicThread::flatIdx() {
  const Term Row = Terms.add(Ids[1], Terms.multiply(Ids[2], Owner.blockDim(1)));
  return Terms.add(Ids[0], Terms.multiply(Row, Owner.blockDim(0)));
}

Term SymbolicThread::special(SpecialRegister Register) {
  if (Register == SpecialRegister::DynamicSharedSize)
    return Owner.dynamicShared();
  if (Register == SpecialRegister::Lane)
    return Terms.apply({Op::And, 32}, 32, flatIdx(), Terms.constant(31));
  const auto Index = static_cast<unsigned>(Register);
  return Index < 6 ? Ids[Index] : Owner.Geometry[Index - 6];
}

Term SymbolicThread::encode(const Expr &E) {
  const auto Fit = [&](const Term &T) {
    return E.Width == 1 ? Terms.apply({Op::Trunc, 1}, 8, T, T) : T;
  };
  switch (E.Kind) {
  case Op::Constant:
    return Fit(Terms.constant(E.Value));
  case Op::Scalar:
    return Fit(Owner.hostValue(Owner.Site.Scalars[E.Value]));
  case Op::Special:
    return special(static_cast<SpecialRegister>(E.Value));
  case Op::Address:
    return Owner.address(E.Value);
  case Op::Unknown:
    return Terms.variable(E.Width);
  case Op::Recurrence:
    return recurrence(E);
  default:
    break;
  }
  const Term &A = term(E.A);
  const Term &B = E.B == NoId ? A : term(E.B);
  if (E.Kind == Op::Select)
    return Terms.select(A, B, term(E.C));
  return Terms.apply(E, S.Exprs[E.A].Width, A, B);
}

const Term &SymbolicThread::counter(LoopId Id) {
  if (Base && !isMoved(Id))
    return Base->counter(Id);
  if (!Counters.contains(Id)) {
    Counters.insert({Id, Terms.variable(0, MaxIterations)});
    Owner.Unconstrained.emplace_back(this, Id);
  }
  return Counters.at(Id);
}

SymbolicThread &SymbolicThread::previous(LoopId Id) {
  SymbolicThread *&Earlier = Previous[Id];
  if (!Earlier)
    Earlier = &Owner.adopt(new SymbolicThread(
        *this, Id, Terms.subtract(counter(Id), Terms.constant(1))));
  return *Earlier;
}

/// A table of the values of a variable that doubles, halves or the like.
std::optional<Term> SymbolicThread::geometric(const Expr &E,
                                              const Term &Iteration) {
  const Recurrence &R = S.Recurrences[E.Value];
  const std::optional<Wide> Ratio = ratioOf(S, R);
  if (!Ratio)
    return std::nullopt;
  const Expr &Scale = S.Exprs[R.Next];
  const bool Grows = grows(Scale);
  const bool Shifts = Scale.Kind >= Op::Shl;

  std::vector<Term> Table = {term(R.Init)};
  Wide Operand = Shifts ? 0 : 1;
  for (unsigned Left = lastPower(Scale, Table.front(), *Ratio); Left != 0;
       --Left) {
    if (Table.back().isConstant() && Table.back().Low == 0)
      break;
    const int64_t By = S.Exprs[Scale.B].Value;
    Operand = Shifts ? Operand + By : Operand * By;
    Table.push_back(
        Terms.apply(Scale, E.Width, Table.front(), Terms.constant(Operand)));
  }

  const Term &Last = Table.back();
  Term Value = Grows ? Terms.variable(E.Width)
                     : Terms.variable(std::min<Wide>(Last.Low, 0),
                                      std::max<Wide>(Last.High, 0));
  Value.Undefined =
      Grows && Scale.NoSignedWrap ? term(R.Init).Value != 0 : Last.Undefined;
  for (size_t K = Table.size(); K-- != 0;)
    Value = Terms.select(
        Terms.apply({Op::SLE, 1}, 64, Iteration, Terms.constant(K)), Table[K],
        Value);
  return Value;
}

Term SymbolicThread::recurrence(const Expr &E) {
  const Recurrence &R = S.Recurrences[E.Value];
  const Term Iteration = counter(R.Loop);
  if (R.Step != NoId && E.Width != 1) {
    const Term Step = Terms.asSigned(term(R.Step), E.Width);
    const Term Init = Terms.asSigned(term(R.Init), E.Width);
    // One product serves both k and k - 1.
    const bool IsPrevious = Moved == R.Loop && Base->Previous[Moved] == this;
    const Term Distance =
        IsPrevious
            ? Terms.subtract(Terms.multiply(Base->counter(Moved), Step), Step)
            : Terms.multiply(Iteration, Step);
    Term Value = Terms.add(Init, Distance);
    const Wide Half = Wide{1} << (E.Width - 1);
    if (S.Exprs[R.Next].NoSignedWrap)
      Value.Undefined =
          Terms.undefinedOutside(Value, -Half, Half - 1).Undefined;
    return Value;
  }
  if (std::optional<Term> Value = geometric(E, Iteration))
    return *Value;

  // One step of induction: the iteration before had any value at all.
  const Term IsFirst =
      Terms.apply({Op::SLE, 1}, 64, Iteration, Terms.constant(0));
  return Terms.select(IsFirst, term(R.Init),
                      Moved == R.Loop ? Terms.variable(E.Width)
                                      : previous(R.Loop).term(R.Next));
}

void SymbolicThread::constrain(LoopId Id) {
  const Loop &L = S.Loops[Id];
  const z3::expr K = counter(Id).Value;
  Terms.assume(z3::implies(K > 0, previous(Id).holds(L.Continue)));

  // Two kinds of loop could seem to continue at k - 1 after they have left.
  const auto ContinuedAt = [&](const Term &Iteration) {
    SymbolicThread &Then =
        Owner.adopt(new SymbolicThread(*this, Id, Iteration));
    Terms.assume(z3::implies(Iteration.Value >= 0 && K > Iteration.Value,
                             Then.holds(L.Continue)));
  };
  // A variable that doubles has no closed form past its table.
  for (const Recurrence &R : S.Recurrences)
    if (const auto Ratio = R.Loop == Id ? ratioOf(S, R) : std::nullopt)
      ContinuedAt(
          Terms.constant(lastPower(S.Exprs[R.Next], term(R.Init), *Ratio)));
  // A test for inequality fails in one iteration only.
  if (const Expr &Test = S.Exprs[L.Continue];
      Test.Kind == Op::Ne && S.Exprs[Test.A].Width != 1)
    for (const Recurrence &R : S.Recurrences)
      if (R.Loop == Id && R.Step != NoId && term(R.Step).isConstant() &&
          (term(R.Step).Low == 1 || term(R.Step).Low == -1)) {
        const Term Gap = Terms.subtract(term(Test.B), term(Test.A));
        Term Equal = Terms.add(counter(Id), Terms.multiply(Gap, term(R.Step)));
        ContinuedAt(
            {Equal.Value, -1, MaxIterations, Terms.constant(0).Undefined});
        break;
      }

  if (!InEveryLoop && std::ranges::find(Nest, Id) == Nest.end())
    Terms.assume(
        z3::implies(holds(L.Guard), either(negation(holds(L.Continue)),
                                           term(L.Continue).Undefined)));
}
