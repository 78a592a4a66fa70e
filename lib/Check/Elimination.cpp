//===- Elimination.cpp - A quick prover for polynomial indices ------------===//

#include "Elimination.h"

#include "Sum.h"
#include "kernproof/Check/Terms.h"

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

using namespace kernproof;

namespace {

using Wide = Sum::Wide;

/// Steps for all goals, and for one inequality.
constexpr int64_t GoalSteps = 4'000;
constexpr int64_t InequalitySteps = 300;
constexpr size_t MaxFactsOfAtom = 48;
/// An atom's high bits are those of the latest variable in it.
constexpr unsigned SerialBits = 16;

/// A condition, or its opposite.
struct Literal {
  z3::expr Condition;
  bool Holds;

  z3::expr expr() const { return Holds ? Condition : negation(Condition); }
  unsigned key() const { return 2 * Condition.id() + Holds; }
};

class Eliminator {
public:
  void assume(const Literal &L);
  z3::expr prune(const Literal &L);

  int64_t Steps = 0;

private:
  /// What is assumed and learnt while one of these lives is forgotten after it.
  class Scope {
  public:
    explicit Scope(Eliminator &E)
        : E(E), Size(E.Undo.size()), WasContradictory(E.Contradictory) {}
    ~Scope() {
      for (; E.Undo.size() != Size; E.Undo.pop_back())
        E.Undo.back()();
      E.Contradictory = WasContradictory;
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    Eliminator &E;
    size_t Size;
    bool WasContradictory;
  };

  bool spend() { return ++Steps < Deadline; }
  Sum newAtom(uint32_t Latest);
  Sum expand(const z3::expr &E);
  Sum expandOperation(const z3::expr &E);
  Sum quotient(const Sum &Dividend, Wide Divisor);
  Sum select(const z3::expr &E);
  std::vector<Sum> inequalitiesOf(const Literal &L);
  void addFact(Sum Fact);
  bool isPlainlyAtLeast(const Sum &P, int Sign, Wide Goal);
  bool search(const Sum &P);
  bool isNonNegative(Sum P);
  bool cancels(const Sum &P, const Sum &Fact);
  bool isNonNegativeInArms(const Sum &P, const z3::expr &Select);
  bool refutes(const Sum &Inequality);
  bool refutes(const Literal &L);
  bool useClauses(bool Implications);

  int64_t Deadline = GoalSteps;
  uint32_t Variables = 0, Serial = 0;
  bool Contradictory = false;
  /// Sums that are not negative, by their highest atoms.
  std::unordered_map<uint32_t, std::vector<Sum>> Facts;
  /// Those of them that limit a product of atoms by a number.
  std::vector<Sum> Limits;
  std::unordered_map<uint32_t, z3::expr> Selects;
  std::map<std::pair<Sum, Wide>, Sum> Quotients;
  std::unordered_map<unsigned, Sum> Expanded;
  std::unordered_set<unsigned> Assumed, Refuted;
  /// What a quotient is unless it is undefined, and what holds of a loop if an
  /// iteration came before.
  std::vector<z3::expr> Clauses;
  bool InClause = false;
  /// What the current search has failed to show, or is still at.
  std::set<Sum> Tried;
  std::vector<std::function<void()>> Undo;
};

/// \p L without its outer negations.
Literal plain(Literal L) {
  while (L.Condition.is_not())
    L = {L.Condition.arg(0), !L.Holds};
  return L;
}

bool isConjunction(const Literal &L) {
  return L.Holds ? L.Condition.is_and() : L.Condition.is_or();
}

/// The same test of being negative, with the smallest coefficients.
Sum tighten(const Sum &P) {
  const Wide Content = P.content();
  return Content > 1 ? P.dividedBy(Content) : P;
}

Wide leadOf(const Sum &P) { return P.parts()[0].second; }
Wide magnitude(Wide Value) { return Value < 0 ? -Value : Value; }

/// \p Latest is the highest atom that it is made of, or 0 for a variable.
Sum Eliminator::newAtom(uint32_t Latest) {
  constexpr uint32_t Limit = 1U << SerialBits;
  const uint32_t Level = Latest ? Latest >> SerialBits : ++Variables;
  if (++Serial >= Limit || Level >= Limit)
    return Sum::lost();
  return Sum::atom(Level << SerialBits | Serial);
}

Sum Eliminator::quotient(const Sum &Dividend, Wide Divisor) {
  Sum Whole, Rest;
  for (const auto &[Factors, Coefficient] : Dividend.parts())
    if (Coefficient % Divisor == 0)
      Whole = Whole + Sum(Coefficient / Divisor, Factors);
    else
      Rest = Rest + Sum(Coefficient, Factors);
  if (Rest.top() == 0)
    return Whole + Rest.dividedBy(Divisor);
  const auto [It, IsNew] = Quotients.try_emplace({Rest, Divisor});
  if (IsNew) {
    Undo.emplace_back([this, It] { Quotients.erase(It); });
    It->second = newAtom(Rest.top());
    addFact(Rest - It->second * Divisor);
    addFact(It->second * Divisor + (Divisor - 1) - Rest);
  }
  return Whole + It->second;
}

Sum Eliminator::select(const z3::expr &E) {
  const Sum Then = expand(E.arg(1)), Else = expand(E.arg(2));
  uint32_t Latest = std::max(Then.top(), Else.top());
  for (const bool Holds : {true, false})
    for (const Sum &Test : inequalitiesOf(plain({E.arg(0), Holds}))) {
      if (refutes(Test))
        return Holds ? Else : Then;
      Latest = std::max(Latest, Test.top());
    }
  const Sum Atom = newAtom(Latest);
  Selects.insert({Atom.top(), E});
  return Atom;
}

Sum Eliminator::expandOperation(const z3::expr &E) {
  const Z3_decl_kind Kind = E.decl().decl_kind();
  if (Kind == Z3_OP_UNINTERPRETED)
    return newAtom(0);
  if (Kind == Z3_OP_ITE)
    return select(E);
  if (Kind != Z3_OP_IDIV && Kind != Z3_OP_MOD)
    return Sum::of(E, [&](const z3::expr &Part) { return expand(Part); });
  const Sum A = expand(E.arg(0)), B = expand(E.arg(1));
  if (A.isLost() || B.top() != 0 || B.constant() <= 0)
    return Sum::lost();
  const Sum Quotient = quotient(A, B.constant());
  return Kind == Z3_OP_IDIV ? Quotient : A - Quotient * B;
}

Sum Eliminator::expand(const z3::expr &E) {
  const unsigned Id = E.id();
  if (auto It = Expanded.find(Id); It != Expanded.end())
    return It->second;
  Sum Result = ++Steps < GoalSteps ? expandOperation(E) : Sum::lost();
  Undo.emplace_back([this, Id] { Expanded.erase(Id); });
  return Expanded[Id] = std::move(Result);
}

/// Sums that are not negative where \p L holds, if it is a comparison.
std::vector<Sum> Eliminator::inequalitiesOf(const Literal &L) {
  const z3::expr &E = L.Condition;
  if (E.num_args() != 2 || !E.arg(0).is_int())
    return {};
  const Z3_decl_kind Kind = E.decl().decl_kind();
  const Sum Left = expand(E.arg(0));
  Sum Gap = Left - expand(E.arg(1));
  if (Kind == (L.Holds ? Z3_OP_EQ : Z3_OP_DISTINCT))
    return {Gap, Gap * -1};
  if (Kind == Z3_OP_EQ || Kind == Z3_OP_DISTINCT)
    return {Gap.isLost() || Gap.top() != 0 ? Sum() : Gap * Gap - 1};
  if (Kind == Z3_OP_LE || Kind == Z3_OP_LT)
    Gap = Gap * -1;
  if (Kind == Z3_OP_LT || Kind == Z3_OP_GT)
    Gap = Gap - 1;
  return {L.Holds ? Gap : Gap * -1 - 1};
}

void Eliminator::addFact(Sum Fact) {
  if (Fact.isLost() || Contradictory)
    return;
  const uint32_t Atom = Fact.top();
  if (Atom == 0) {
    Contradictory = Fact.constant() < 0;
    return;
  }
  Fact = tighten(Fact);
  std::vector<Sum> &Known = Facts[Atom];
  const auto Implies = [&](const Sum &Old) {
    const auto Varying = [](const Sum &P) {
      return std::span(P.parts()).first(P.terms());
    };
    return Old.constant() <= Fact.constant() &&
           std::ranges::equal(Varying(Old), Varying(Fact));
  };
  if (Known.size() == MaxFactsOfAtom || std::ranges::any_of(Known, Implies))
    return;
  Known.push_back(Fact);
  Undo.emplace_back([&Known] { Known.pop_back(); });
  if (Fact.parts().size() == 2 && Fact.parts()[0].first[1] != 0 &&
      leadOf(Fact) < 0 && Fact.constant() > 0) {
    Limits.push_back(Fact);
    Undo.emplace_back([this] { Limits.pop_back(); });
  }

  for (size_t I = Known.size() - 1; I-- != 0;)
    if (const Sum &Other = Known[I];
        Other.parts()[0].first == Fact.parts()[0].first &&
        (leadOf(Other) < 0) != (leadOf(Fact) < 0) && spend())
      addFact((Fact * magnitude(leadOf(Other)))
                  .plus(Other, magnitude(leadOf(Fact))));
}

void Eliminator::assume(const Literal &Given) {
  const Literal L = plain(Given);
  const unsigned Key = L.key();
  if (!spend() || !Assumed.insert(Key).second)
    return;
  Undo.emplace_back([this, Key] { Assumed.erase(Key); });
  Contradictory |= Assumed.contains(Key ^ 1);
  if (isConjunction(L))
    for (unsigned I = 0, N = L.Condition.num_args(); I != N; ++I)
      assume({L.Condition.arg(I), L.Holds});
  if (L.Holds && (L.Condition.is_implies() ||
                  (L.Condition.is_or() && L.Condition.arg(1).is_and()))) {
    Clauses.push_back(L.Condition);
    Undo.emplace_back([this] { Clauses.pop_back(); });
  }
  for (Sum &Fact : inequalitiesOf(L))
    addFact(std::move(Fact));
}

bool Eliminator::isNonNegativeInArms(const Sum &P, const z3::expr &Select) {
  const Sum Atom = Sum::atom(P.top());
  return std::ranges::all_of(std::array{true, false}, [&](bool Holds) {
    const Scope InArm(*this);
    assume({Select.arg(0), Holds});
    const Sum Gap = expand(Select.arg(Holds ? 1 : 2)) - Atom;
    addFact(Gap);
    addFact(Gap * -1);
    return refutes((P + P.cofactor({P.top()}) * Gap) * -1 - 1);
  });
}

/// Whether \p P is not negative because \p Fact is not.
bool Eliminator::cancels(const Sum &P, const Sum &Fact) {
  const auto [Lead, Coefficient] = Fact.parts()[0];
  if (P.top() == 0 || (Coefficient < 0) != (leadOf(P) < 0))
    return false;
  if (!divide(P.parts()[0].first, Lead)) {
    // From q * d <= i < n * d to q < n, by way of multiplying with d.
    const std::optional<Monomial> Rest = divide(Lead, P.parts()[0].first);
    return Rest && Coefficient < 0 && P.parts()[0].first[1] == 0 &&
           Fact.terms() > 1 && Fact.parts()[1].first[0] != Lead[0] &&
           isPlainlyAtLeast({1, *Rest}, 1, 1) &&
           cancels((P + 1) * Sum(1, *Rest) - 1, Fact);
  }
  const Sum Factor = Sum().plus(P.cofactor(Lead), Coefficient < 0 ? -1 : 1);
  // P is an integer, so it need only be above -1.
  const Wide Scale = magnitude(Coefficient);
  return isNonNegative(Factor) &&
         isNonNegative(Sum(Scale - 1).plus(P, Scale) - Factor * Fact);
}

/// Whether \p Sign * \p P only grows with its atoms, and is at least \p Goal
/// where they are least.
bool Eliminator::isPlainlyAtLeast(const Sum &P, int Sign, Wide Goal) {
  if (P.isLost() || std::ranges::any_of(P.parts(), [&](const Sum::Part &Part) {
        return Part.first[0] != 0 && Sign * Part.second < 0;
      }))
    return false;
  Wide Least = 0;
  for (auto [Factors, Product] : P.parts()) {
    for (size_t I = 0; I != Factors.size() && Factors[I] != 0; ++I) {
      Wide Low = -1;
      for (const Sum &Fact : Facts[Factors[I]])
        if (Fact.parts()[0] == Sum::Part({Factors[I]}, 1) && Fact.terms() == 1)
          Low = std::max(Low, -Fact.constant());
      if (Low < 0 || __builtin_mul_overflow(Product, Low, &Product))
        return false;
    }
    if (__builtin_add_overflow(Least, Sign * Product, &Least))
      return false;
  }
  return Least >= Goal;
}

bool Eliminator::isNonNegative(Sum P) {
  if (Contradictory || P.isLost() || P.top() == 0)
    return Contradictory || (!P.isLost() && P.constant() >= 0);
  if (isPlainlyAtLeast(P, 1, 0))
    return true;
  if (!spend() || isPlainlyAtLeast(P, -1, 1))
    return false;
  P = tighten(P);
  if (!Tried.insert(P).second)
    return false;
  const bool Holds = search(P);
  if (Holds)
    Tried.erase(P);
  return Holds;
}

bool Eliminator::search(const Sum &P) {
  // A factor of all that varies is best taken out.
  if (const Monomial &Lead = P.parts()[0].first;
      Lead[1] != 0 && P.parts().size() > 1 && P.constant() == 0)
    for (uint32_t Atom : Lead)
      if (const Sum Rest = P.cofactor({Atom});
          Atom != 0 && Rest.parts().size() == P.terms() &&
          isNonNegative(Sum::atom(Atom)) && isNonNegative(Rest))
        return true;
  const std::vector<Sum> &Known = Facts[P.top()];
  // The latest facts are those of the guard.
  for (size_t I = Known.size(); I-- != 0;)
    if (cancels(P, Known[I]))
      return true;
  // What limits a product limits a part of it, if the rest is positive.
  const Monomial &Lead = P.parts()[0].first;
  for (size_t I = Limits.size(); leadOf(P) < 0 && I-- != 0;)
    if (const auto Rest = divide(Limits[I].parts()[0].first, Lead);
        Rest && Rest->front() != 0 && isNonNegative(Sum(1, *Rest) - 1) &&
        cancels(P, Sum(-1, Lead) + Limits[I].constant()))
      return true;
  const auto Select = Selects.find(P.top());
  return Select != Selects.end() &&
         isNonNegativeInArms(P, z3::expr(Select->second));
}

bool Eliminator::refutes(const Sum &Inequality) {
  const int64_t Outer =
      std::exchange(Deadline, std::min(Deadline, Steps + InequalitySteps));
  std::set<Sum> Outside = std::exchange(Tried, {});
  const Sum Goal = Inequality * -1 - 1;
  bool Result = isNonNegative(Goal);
  // An index does not overflow if it is below a size that does not.
  for (size_t I = Limits.size();
       !Result && Goal.constant() >= INT32_MAX && I-- != 0;)
    Result = isNonNegative(Goal - Limits[I] *
                                      (Goal.constant() / Limits[I].constant()));
  Tried = std::move(Outside);
  Deadline = Outer;
  return Result;
}

bool Eliminator::refutes(const Literal &L) {
  const auto ByFacts = [&] {
    return std::ranges::any_of(inequalitiesOf(L),
                               [&](const Sum &Part) { return refutes(Part); });
  };
  if (ByFacts() || (useClauses(/*Implications=*/false) && ByFacts()))
    return true;
  // A counter that has overflowed has been through an iteration.
  const Scope Supposing(*this);
  if (!InClause)
    assume(L);
  return useClauses(/*Implications=*/true) && ByFacts();
}

/// Assumes the second half of each clause whose first half leaves no choice.
/// Returns whether there was one.
bool Eliminator::useClauses(bool Implications) {
  if (std::exchange(InClause, true))
    return false;
  bool Learnt = false;
  for (const z3::expr &Clause : std::vector(Clauses))
    if (const Literal Then = plain({Clause.arg(1), true});
        Clause.is_implies() == Implications && !Assumed.contains(Then.key()) &&
        prune({Clause.arg(0), !Implications}).is_false()) {
      assume(Then);
      Learnt = true;
    }
  InClause = false;
  return Learnt;
}

z3::expr Eliminator::prune(const Literal &Given) {
  const Literal L = plain(Given);
  const z3::expr &E = L.Condition;
  const unsigned Key = L.key();
  if (Contradictory || Refuted.contains(Key) || Assumed.contains(Key ^ 1))
    return E.ctx().bool_val(false);
  if (!spend())
    return L.expr();

  z3::expr Rest = E.ctx().bool_val(false);
  if (isConjunction(L) && E.num_args() == 2) {
    // The first is a guard, and the second is what may go wrong under it.
    const Scope Guarded(*this);
    const Literal Guard = {E.arg(0), L.Holds};
    assume(Guard);
    Rest = both(Guard.expr(), prune({E.arg(1), L.Holds}));
  } else if (isConjunction({E, !L.Holds})) {
    for (unsigned I = 0, N = E.num_args(); I != N; ++I)
      Rest = either(Rest, prune({E.arg(I), L.Holds}));
  } else if (!refutes(L)) {
    Rest = L.expr();
  }
  if (Rest.is_false() && Refuted.insert(Key).second)
    Undo.emplace_back([this, Key] { Refuted.erase(Key); });
  return Rest;
}

} // namespace

int64_t kernproof::pruneGoals(const z3::expr_vector &Facts,
                              std::span<z3::expr> Goals) {
  // The prover knows terms by their ids, which are reused once they are freed.
  const std::vector<z3::expr> Given(Goals.begin(), Goals.end());
  Eliminator Prover;
  for (const z3::expr &Fact : Facts)
    Prover.assume({Fact, true});
  for (z3::expr &Goal : Goals)
    if (Goal = Prover.prune({Goal, true}); !Goal.is_false())
      break;
  return Prover.Steps;
}
