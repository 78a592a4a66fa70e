//===- Requirements.cpp - How large a kernel needs its buffers ------------===//
//
// Interval arithmetic whose bounds are polynomials in the kernel's arguments.
// A comparison in an access's guard bounds the expression that it tests; any
// other expression is bounded through its operands.
//
//===----------------------------------------------------------------------===//

#include "Polynomial.h"
#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <utility>

using namespace kernproof;

namespace {

struct Interval {
  Polynomial Low = Polynomial::lost(), High = Polynomial::lost();

  bool isPoint() const { return !Low.isLost() && Low == High; }
};

/// The bounds of expressions where one guard holds.
class Bounder {
public:
  Bounder(const Summary &S, const LaunchSite &Site, ExprId Guard)
      : S(S), Site(Site) {
    assume(Guard);
  }

  Interval bounds(ExprId Id);

private:
  /// Tested + Gap <= Limit, or with IsLower, Limit + Gap <= Tested.
  struct Fact {
    ExprId Limit;
    int64_t Gap;
    bool IsLower;
  };

  void assume(ExprId Condition);
  void addFact(ExprId Tested, Fact New);
  ExprId stripCasts(ExprId Id) const;
  Polynomial given(ExprId InSite, uint32_t Place, std::string Name) const;
  Interval special(unsigned Register) const;
  Interval recurrence(const Recurrence &R);
  Interval quotient(const Interval &A, const Interval &B) const;
  Interval compute(const Expr &E);

  const Summary &S;
  const LaunchSite &Site;
  int BranchesLeft = 48; ///< Of a longer guard, only the last ones count.
  std::multimap<ExprId, Fact> Facts;
  std::map<ExprId, Interval> Known;
};

/// The larger of two, or lost if that depends on the arguments.
Polynomial larger(const Polynomial &A, const Polynomial &B) {
  return (A - B).isNonNegative()   ? A
         : (B - A).isNonNegative() ? B
                                   : Polynomial::lost();
}

Polynomial smaller(const Polynomial &A, const Polynomial &B) {
  return larger(A * -1, B * -1) * -1;
}

/// Of two upper bounds, the better one. In doubt it is \p Preferred.
Polynomial tighter(const Polynomial &Preferred, const Polynomial &Other) {
  const bool IsWorse = (Preferred - Other).isNonNegative();
  return Preferred.isLost() || IsWorse ? Other : Preferred;
}

Polynomial derived(const std::string &Text) {
  return Polynomial({UINT32_MAX, Text});
}

ExprId Bounder::stripCasts(ExprId Id) const {
  while (!S.Exprs[Id].isLeaf() && S.Exprs[Id].B == NoId &&
         S.Exprs[S.Exprs[Id].A].Width >= 32 && S.Exprs[Id].Width >= 32)
    Id = S.Exprs[Id].A;
  return Id;
}

void Bounder::addFact(ExprId Tested, Fact New) {
  Tested = stripCasts(Tested);
  const Expr &E = S.Exprs[Tested];
  if (E.Kind == Op::Scalar || E.Kind == Op::Constant)
    return;
  Facts.insert({Tested, New});
  if ((E.Kind == Op::Add || E.Kind == Op::Sub) &&
      S.Exprs[E.B].Kind == Op::Constant && S.Exprs[E.B].Width <= 32) {
    const int64_t Added = S.Exprs[E.B].Value * (E.Kind == Op::Add ? 1 : -1);
    New.Gap += New.IsLower ? -Added : Added;
    addFact(E.A, New);
  }
}

void Bounder::assume(ExprId Condition) {
  const Expr &E = S.Exprs[Condition];
  if (E.Kind == Op::And) {
    if (--BranchesLeft > 0)
      assume(E.A);
    assume(E.B);
  } else if (E.Kind == Op::Xor && S.Exprs[E.A].Kind == Op::Or) {
    // `if (x >= w || y >= h) return;`
    for (ExprId Side : {S.Exprs[E.A].A, S.Exprs[E.A].B})
      if (const Expr &Test = S.Exprs[Side];
          Test.Kind >= Op::SLT && Test.Kind <= Op::ULE)
        addFact(Test.B,
                {Test.A, Test.Kind == Op::SLE || Test.Kind == Op::ULE, false});
  } else if (E.isComparison() && E.Kind != Op::Ne) {
    const int64_t Gap = E.Kind == Op::SLT || E.Kind == Op::ULT;
    addFact(E.A, {E.B, Gap, false});
    addFact(E.B, {E.A, Gap, true});
    if (E.Kind == Op::Eq) {
      addFact(E.B, {E.A, 0, false});
      addFact(E.A, {E.B, 0, true});
    }
  }
}

Polynomial Bounder::given(ExprId InSite, uint32_t Place,
                          std::string Name) const {
  const Expr &E = Site.Values.Exprs[InSite];
  return E.Kind == Op::Constant ? Polynomial(E.Value)
                                : Polynomial({Place, std::move(Name)});
}

Interval Bounder::special(unsigned Register) const {
  if (Register == static_cast<unsigned>(SpecialRegister::Lane))
    return {0, WarpLanes - 1};
  if (Register > static_cast<unsigned>(SpecialRegister::GridDimZ))
    return {};
  const unsigned Axis = Register % 3;
  const bool IsGrid = Register / 3 % 2 == 1;
  const Polynomial Size =
      given((IsGrid ? Site.Grid : Site.Block)[Axis],
            S.Scalars.size() + 2 * Axis + !IsGrid,
            std::string(IsGrid ? "gridDim." : "blockDim.") + "xyz"[Axis]);
  return Register < 6 ? Interval{0, Size - 1} : Interval{Size, Size};
}

Interval Bounder::recurrence(const Recurrence &R) {
  const Interval Init = bounds(R.Init);
  const Interval Step = R.Step == NoId ? Interval() : bounds(R.Step);
  const Op Update = S.Exprs[R.Next].Kind;
  if (Step.Low.isNonNegative() ||
      ((Update == Op::Mul || Update == Op::Shl) && Init.Low.isNonNegative()))
    return {.Low = Init.Low};
  if ((Step.High * -1).isNonNegative())
    return {.High = Init.High};
  if (Update == Op::SDiv || Update == Op::UDiv || Update == Op::LShr ||
      Update == Op::AShr)
    return {0, Init.High};
  return {};
}

Interval Bounder::quotient(const Interval &A, const Interval &B) const {
  if (!B.isPoint() || !(B.Low - 1).isNonNegative() || A.High.isLost())
    return {};
  const std::optional<int64_t> Divisor = B.Low.asConstant();
  Polynomial High = Divisor ? A.High / *Divisor : Polynomial::lost();
  if (High.isLost())
    High = derived("(" + A.High.operand() + " / " + B.Low.operand() + ")");
  if (A.isPoint())
    return {High, High};
  return {A.Low.isNonNegative() ? 0 : Polynomial::lost(), High};
}

Interval Bounder::compute(const Expr &E) {
  switch (E.Kind) {
  case Op::Constant:
    return {E.Value, E.Value};
  case Op::Scalar: {
    std::string Name = scalarName(S, E.Value);
    if (Name.find(' ') != std::string::npos)
      Name = "(" + Name + ")";
    const Polynomial Value = given(Site.Scalars[E.Value], E.Value, Name);
    return {Value, Value};
  }
  case Op::Special:
    return special(E.Value);
  case Op::Recurrence:
    return recurrence(S.Recurrences[E.Value]);
  case Op::Address:
  case Op::Unknown:
    return {};
  case Op::Select: {
    const Interval Then = bounds(E.B), Else = bounds(E.C);
    return {smaller(Then.Low, Else.Low), larger(Then.High, Else.High)};
  }
  default:
    break;
  }

  const Interval A = bounds(E.A);
  if (E.B == NoId) {
    const unsigned Width = S.Exprs[E.A].Width;
    if (E.Kind == Op::ZExt && Width < 32)
      return {0, tighter((int64_t{1} << Width) - 1, A.High)};
    return E.Width < 32 ? Interval() : A;
  }
  Interval B = bounds(E.B);
  const std::optional<int64_t> Bits =
      B.isPoint() ? B.Low.asConstant() : std::nullopt;
  if (E.Kind >= Op::Shl && E.Kind <= Op::AShr) {
    if (!Bits || *Bits < 0 || *Bits > 32)
      return {};
    B.Low = B.High = int64_t{1} << *Bits;
  }

  switch (E.Kind) {
  case Op::Add:
    return {A.Low + B.Low, A.High + B.High};
  case Op::Sub:
    return {A.Low - B.High, A.High - B.Low};
  case Op::Mul:
  case Op::Shl:
    for (const auto &[X, Y] : {std::pair(A, B), {B, A}})
      if (X.isPoint() && (Y.isPoint() || X.Low.isNonNegative()))
        return {X.Low * Y.Low, X.Low * Y.High};
    if (A.Low.isNonNegative() && B.Low.isNonNegative())
      return {A.Low * B.Low, A.High * B.High};
    return {};
  case Op::UDiv:
  case Op::SDiv:
  case Op::LShr:
  case Op::AShr:
    return quotient(A, B);
  case Op::URem:
  case Op::SRem:
    return {E.Kind == Op::URem || A.Low.isNonNegative() ? 0 : B.High * -1 + 1,
            tighter(B.High - 1, A.High)};
  case Op::And:
    return B.Low.isNonNegative() ? Interval{0, tighter(B.High, A.High)}
                                 : Interval{0, A.High};
  case Op::SMin:
  case Op::UMin:
    return {smaller(A.Low, B.Low),
            A.isPoint() ? tighter(A.High, B.High) : tighter(B.High, A.High)};
  case Op::SMax:
  case Op::UMax:
    return {tighter(B.Low * -1, A.Low * -1) * -1, larger(A.High, B.High)};
  default:
    return {};
  }
}

Interval Bounder::bounds(ExprId Id) {
  // An entry that is still being computed is lost, which ends cycles of facts.
  if (const auto [It, New] = Known.try_emplace(Id); !New)
    return It->second;
  Interval Result = Known[Id] = compute(S.Exprs[Id]);
  if (Result.isPoint())
    return Result;
  for (auto [It, End] = Facts.equal_range(Id); It != End; ++It) {
    const auto [Limit, Gap, IsLower] = It->second;
    if (IsLower)
      Result.Low =
          tighter((bounds(Limit).Low + Gap) * -1, Result.Low * -1) * -1;
    else
      Result.High = tighter(bounds(Limit).High - Gap, Result.High);
  }
  return Known[Id] = Result;
}

/// What the accesses of one buffer reach.
struct Need {
  const Access *Example = nullptr;
  std::vector<Polynomial> Ends; ///< In bytes. None is known to be the largest.
  int64_t Start = 0;
  bool Partial = false;

  void add(const Polynomial &End) {
    if (std::ranges::any_of(Ends, [&](const Polynomial &Old) {
          return (Old - End).isNonNegative();
        }))
      return;
    std::erase_if(Ends, [&](const Polynomial &Old) {
      return (End - Old).isNonNegative();
    });
    Ends.push_back(End);
  }
};

std::string describeNeed(const Summary &S, BufferId Id, const Need &N) {
  constexpr size_t MaxAlternatives = 3;
  const Buffer &B = S.Buffers[Id];
  const std::string Name = B.Kind == BufferKind::DynamicShared
                               ? "dynamic shared memory"
                               : quotedBufferName(S, Id);
  if (N.Ends.empty() || N.Ends.size() > MaxAlternatives)
    return {};

  int64_t Unit = N.Example->ElementSize;
  if (std::ranges::any_of(
          N.Ends, [&](const Polynomial &End) { return (End / Unit).isLost(); }))
    Unit = 1;
  std::string Count;
  for (const Polynomial &End : N.Ends)
    Count += (Count.empty() ? "" : ", ") + ((End + Unit - 1) / Unit).text();
  if (N.Ends.size() > 1)
    Count = "max(" + Count + ")";
  const std::string &Type = N.Example->ElementType;
  std::string Text = Name + " must hold " + (N.Partial ? "at least " : "") +
                     Count + " " +
                     (Unit != N.Example->ElementSize ? "byte"
                      : Type.empty()                 ? "element"
                                                     : Type) +
                     (Count == "1" ? "" : "s");
  if (B.Kind == BufferKind::Static || B.Kind == BufferKind::Member)
    return Text + ", and it has " + std::to_string(B.Size / Unit);
  if (N.Start < 0)
    Text += ", and " + describeSize(*N.Example, -N.Start) + " before them";
  return Text;
}

} // namespace

std::vector<std::string>
kernproof::describeRequirements(const Summary &S, const LaunchSite &Site,
                                std::span<const AccessId> Open) {
  std::map<BufferId, Need> Needs;
  std::optional<Bounder> Under;
  ExprId Assumed = NoId;
  for (AccessId Id : Open) {
    const Access &A = S.Accesses[Id];
    if (S.Buffers[A.Buffer].Kind == BufferKind::Loaded)
      continue;
    if (std::exchange(Assumed, A.Guard) != A.Guard)
      Under.emplace(S, Site, A.Guard);
    const Interval Offset = Under->bounds(A.Offset);
    const Polynomial End = Offset.High + Under->bounds(A.Bytes).High;
    Need &N = Needs[A.Buffer];
    N.Example = N.Example ? N.Example : &A;
    N.Start = std::min(N.Start, Offset.Low.asConstant().value_or(0));
    N.Partial |= End.isLost();
    if (!End.isLost())
      N.add(End);
  }

  std::vector<std::string> Lines;
  for (const auto &[Id, N] : Needs)
    if (std::string Line = ::describeNeed(S, Id, N); !Line.empty())
      Lines.push_back(std::move(Line));
  return Lines;
}
