//===- Evaluator.cpp - Leaves, casts and memory of the evaluator ----------===//

#include "kernproof/Model/Evaluator.h"

#include "kernproof/Model/WarpCost.h"

#include <algorithm>
#include <utility>

using namespace kernproof;

/// Deeper expressions are poison, which keeps the stack small.
static constexpr unsigned MaxDepth = 150;

/// Addresses from here on are known by their alignment alone, so that a proof
/// carries over to other allocations.
static constexpr uint64_t HighAddress = uint64_t{1} << 32;
static constexpr int64_t AddressAlign = 256;
static constexpr Wide MaxAddress = Wide{1} << 60;

LaunchRange LaunchRange::any(const Summary &S) {
  Range Threads{1, S.MaxThreads};
  LaunchRange All{
      .Grid = {Range{1, INT32_MAX}, {1, UINT16_MAX}, {1, UINT16_MAX}},
      .Block = {Threads, Threads, {1, std::min<Wide>(S.MaxThreads, 64)}},
      .DynamicShared = {0, INT32_MAX}};
  for (const Scalar &Argument : S.Scalars)
    All.Scalars.push_back(Range::ofSigned(8 * Argument.Size));
  return All;
}

void LaunchRange::assign(const Launch &L) {
  for (unsigned Axis = 0; Axis < 3; ++Axis) {
    Grid[Axis] = {L.Grid[Axis], L.Grid[Axis]};
    Block[Axis] = {L.Block[Axis], L.Block[Axis]};
  }
  DynamicShared = {L.DynamicShared, L.DynamicShared};
  Scalars.resize(L.Scalars.size());
  std::ranges::transform(L.Scalars, Scalars.begin(),
                         [](int64_t N) { return Range{N, N}; });
  Addresses.resize(L.Buffers.size());
  std::ranges::transform(L.Buffers, Addresses.begin(), &BufferExtent::Address);
}

Evaluator::Evaluator(const Summary &S)
    : S(S), Spans(S.Exprs.size()), Loops(S.Loops.size()),
      Slots(S.Exprs.size(), NoId) {
  for (LoopId L = 0; L < S.Loops.size(); ++L)
    for (LoopId Outer = L; Outer != NoId; Outer = S.Loops[Outer].Parent)
      Loops[Outer].LastNested = L;

  for (ExprId Id = 0; Id < S.Exprs.size(); ++Id) {
    const Expr &E = S.Exprs[Id];
    LoopId L = E.Kind == Op::Recurrence ? S.Recurrences[E.Value].Loop
               : E.Kind == Op::Unknown  ? S.Unknowns[E.Value].Loop
                                        : NoId;
    if (L != NoId)
      Spans[Id] = {L, L};
    if (E.Kind == Op::Recurrence)
      Loops[L].Recurrences.push_back(Id);
    for (ExprId Operand : {E.A, E.B, E.C})
      if (Operand != NoId)
        Spans[Id] = {std::min(Spans[Id].First, Spans[Operand].First),
                     std::max(Spans[Id].Last, Spans[Operand].Last)};
  }
}

void Evaluator::start(const LaunchRange &Of) {
  rewind({});
  Launches = &Of;
  Open.clear();
  Reached.clear();
  for (const auto *Extents : {&Of.Block, &Of.Grid})
    for (const Range &Extent : *Extents)
      Known.addAtom(0, static_cast<int64_t>(std::max<Wide>(Extent.Hi - 1, 0)));
}

Evaluator::Mark Evaluator::mark() const {
  return {Known.mark(), static_cast<uint32_t>(Values.size()),
          static_cast<uint32_t>(Overwritten.size()),
          static_cast<uint32_t>(Divisions.size())};
}

void Evaluator::rewind(const Mark &To) {
  for (; Overwritten.size() > To.Overwritten; Overwritten.pop_back())
    Slots[Overwritten.back().first] = Overwritten.back().second;
  Values.resize(To.Values);
  Divisions.resize(To.Divisions);
  Known.rewind(To.Known);
}

void Evaluator::forget(ExprId Id) {
  Overwritten.emplace_back(Id, std::exchange(Slots[Id], NoId));
}

void Evaluator::set(ExprId Id, const Value &V) {
  forget(Id);
  Slots[Id] = Values.size();
  Values.push_back(V);
}

std::optional<uint32_t> Evaluator::choose(ExprId At) {
  if (Supposing)
    return std::nullopt;
  if (auto It = std::ranges::find(Chosen, At, &Choice::At); It != Chosen.end())
    return It->Case;
  Open.push_back(At);
  return std::nullopt;
}

/// Any value that is a multiple of the power of two \p Multiple.
Evaluator::Value Evaluator::anything(unsigned Width, int64_t Multiple) {
  Range All = Range::ofSigned(Width);
  Multiple = static_cast<int64_t>(std::min<Wide>(Multiple, -All.Lo));
  LinearForm Form = Known.variable(All, Multiple);
  return Form.isLost() ? poison() : Value{Form, true};
}

Evaluator::Value Evaluator::get(ExprId Id) {
  if (Slots[Id] != NoId)
    return Values[Slots[Id]];
  const Expr &E = S.Exprs[Id];
  if (E.Kind == Op::Constant)
    return {E.Value, true, E.Value >= 0};
  if (--Known.Steps <= 0 || Depth == MaxDepth)
    return poison();

  ++Depth;
  Value V = compute(Id);
  --Depth;
  if (V.Form.isLost() && !V.Poison) {
    V = anything(E.Width);
  } else if (auto Fixed = V.Form.asConstant(); Fixed && !V.Poison) {
    int64_t N = signExtend(*Fixed, E.Width);
    V = {N, true, N >= 0};
  }
  set(Id, V);
  return V;
}

std::optional<LinearForm> Evaluator::exact(ExprId Id, bool Signed) {
  Value V = get(Id);
  if (V.Poison)
    return std::nullopt;
  if (Signed ? V.Signed : V.Unsigned)
    return V.Form;

  unsigned Width = S.Exprs[Id].Width;
  Range Wanted = Signed ? Range::ofSigned(Width) : Range::ofUnsigned(Width);
  if (Known.isWithin(V.Form, Wanted)) {
    (Signed ? V.Signed : V.Unsigned) = true;
    set(Id, V);
    return V.Form;
  }

  // If it always wraps equally often, it is still linear.
  Range Actual = Known.bounds(V.Form);
  Wide Shift = (Actual.Lo - Wanted.Lo) >> Width << Width;
  LinearForm Form = V.Form - LinearForm::ofWide(Shift);
  if (Actual.Hi - Shift > Wanted.Hi || Form.isLost()) {
    auto Multiple = static_cast<int64_t>(
        std::min<Wide>(V.Form.alignment(), Wide{1} << (Width - 1)));
    Form = Known.variable(Wanted, Multiple);
    if (Form.isLost() || (Width == 64 && !Signed))
      return std::nullopt;
  }
  if (!Form.asConstant())
    set(Id, {Form, Signed, !Signed});
  return Form;
}

Evaluator::Value Evaluator::compute(ExprId Id) {
  const Expr &E = S.Exprs[Id];
  if (E.Kind == Op::Recurrence) {
    enterLoop(S.Recurrences[E.Value].Loop);
    return Values[Slots[Id]];
  }
  if (E.isLeaf())
    return leaf(E);
  if (E.isComparison() ||
      (E.Width == 1 && E.Kind >= Op::And && E.Kind <= Op::Xor))
    return condition(E);

  switch (E.Kind) {
  case Op::Trunc: {
    Value V = get(E.A);
    return {V.Form, false, false, V.Poison};
  }
  case Op::ZExt:
  case Op::SExt: {
    std::optional<LinearForm> Form = exact(E.A, E.Kind == Op::SExt);
    return Form ? Value{*Form, true, E.Kind == Op::ZExt} : poison();
  }
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::Shl:
    return sumOrProduct(E);
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return bitwise(E);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax:
    return minOrMax(Id);
  case Op::Select:
    return select(Id);
  default:
    return quotientOrRemainder(E);
  }
}

Evaluator::Value Evaluator::leaf(const Expr &E) {
  switch (E.Kind) {
  case Op::Scalar:
    return {Known.variable(Launches->Scalars[E.Value]), true};
  case Op::Special:
    return special(static_cast<SpecialRegister>(E.Value));
  case Op::Address:
    return address(E.Value);
  default:
    return anything(E.Width);
  }
}

Evaluator::Value Evaluator::special(SpecialRegister Register) {
  auto Extent = [&](unsigned Id) -> const Range & {
    return Id < 3 ? Launches->Block[Id] : Launches->Grid[Id - 3];
  };
  auto Index = [&](AtomId Id) {
    return Extent(Id).Hi <= 1 ? LinearForm(0) : LinearForm::of(Id);
  };

  LinearForm Form;
  auto Number = static_cast<unsigned>(Register);
  if (Number < IdAtoms) {
    Form = Index(Number);
  } else if (Number < 2 * IdAtoms) {
    Form = Known.variable(Extent(Number - IdAtoms));
    if (Form.size())
      Known.assume(Form - Index(Number - IdAtoms) + -1);
  } else if (Register == SpecialRegister::DynamicSharedSize) {
    Form = Known.variable(Launches->DynamicShared);
  } else if (Extent(0).isPoint() && Extent(1).isPoint()) {
    auto X = static_cast<int64_t>(Extent(0).Lo);
    auto Y = static_cast<int64_t>(Extent(1).Lo);
    Form =
        divide(Index(0) + (Index(1) + Index(2) * Y) * X, WarpLanes).Remainder;
  } else {
    Form = Known.variable({0, WarpLanes - 1});
  }
  return {Form, Known.interval(Form).Hi <= INT32_MAX, true};
}

uint64_t Evaluator::classifyAddress(uint64_t Address) {
  return Address < HighAddress || Address >= MaxAddress
             ? Address
             : HighAddress | Address % AddressAlign;
}

Evaluator::Value Evaluator::address(BufferId Id) {
  const Buffer &B = S.Buffers[Id];
  // No variable lies in the first pages.
  if (B.Kind != BufferKind::Argument)
    return {Known.variable({UINT16_MAX, MaxAddress}, B.Align), true, true};
  if (Launches->Addresses.empty())
    return anything(64);
  uint64_t Address = Launches->Addresses[Id];
  if (Address < HighAddress || Address >= MaxAddress)
    return {static_cast<int64_t>(Address)};
  if (!Anchors.empty() && Anchors[Id] != NoId) {
    Value From = get(Anchors[Id]);
    uint64_t Distance =
        Address - Launches->Addresses[S.Exprs[Anchors[Id]].Value];
    return {From.Form + static_cast<int64_t>(Distance), false, false,
            From.Poison};
  }
  return {Known.variable({HighAddress, MaxAddress}, AddressAlign) +
              static_cast<int64_t>(Address % AddressAlign),
          true, true};
}
