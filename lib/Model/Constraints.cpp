//===- Constraints.cpp - Bounds of linear forms ---------------------------===//

#include "kernproof/Model/Constraints.h"

#include <algorithm>
#include <limits>
#include <numeric>

using namespace kernproof;

/// A search looks at this many of the latest facts.
static constexpr size_t MaxFacts = 64;
/// The steps of one thorough search, and how many of them need not help.
static constexpr int64_t MaxDetourSteps = 1500;
static constexpr unsigned MaxDetours = 3;

AtomId Constraints::addAtom(int64_t Lo, int64_t Hi) {
  Atoms.push_back({Lo, Hi});
  return Atoms.size() - 1;
}

LinearForm Constraints::variable(Range R) {
  if (R.Lo > R.Hi)
    contradict();
  if (R.Lo >= R.Hi)
    return Contradictory ? 0 : LinearForm::ofWide(R.Lo);
  if (!Range::ofSigned(64).contains(R) ||
      Atoms.size() >= std::numeric_limits<AtomId>::max())
    return LinearForm::lost();
  return LinearForm::of(
      addAtom(static_cast<int64_t>(R.Lo), static_cast<int64_t>(R.Hi)));
}

Wide Constraints::maximum(const LinearForm &Form) const {
  if (Form.isLost())
    return Infinity;
  Wide Sum = Form.constant();
  for (unsigned I = 0; I < Form.size(); ++I) {
    const AtomRange &R = Atoms[Form.atom(I)];
    Sum += Wide{Form.factor(I)} * (Form.factor(I) > 0 ? R.Hi : R.Lo);
  }
  return Sum;
}

Range Constraints::interval(const LinearForm &Form) const {
  if (Form.isLost())
    return {-Infinity, Infinity};
  Range Sum{Form.constant(), Form.constant()};
  for (unsigned I = 0; I < Form.size(); ++I) {
    const AtomRange &R = Atoms[Form.atom(I)];
    int64_t Factor = Form.factor(I);
    Sum.Lo += Wide{Factor} * (Factor > 0 ? R.Lo : R.Hi);
    Sum.Hi += Wide{Factor} * (Factor > 0 ? R.Hi : R.Lo);
  }
  return Sum;
}

void Constraints::narrow(AtomId Atom, Range To) {
  AtomRange &R = Atoms[Atom];
  Narrowed.emplace_back(Atom, R);
  R = {static_cast<int64_t>(To.Lo), static_cast<int64_t>(To.Hi)};
}

/// Narrows the atoms of \p Form, which is not negative, and returns whether it
/// says more than their ranges then do.
bool Constraints::narrowBy(const LinearForm &Form) {
  Range Now = interval(Form);
  if (Now.Lo >= 0 || Form.isLost())
    return false;
  if (Now.Hi < 0) {
    contradict();
    return false;
  }

  // No term can give up more than the form has to spare.
  for (unsigned I = 0; I < Form.size(); ++I) {
    Range R = rangeOf(Form.atom(I));
    int64_t Size = std::abs(Form.factor(I));
    if (Size * (R.Hi - R.Lo) <= Now.Hi)
      continue;
    Wide Spare = floorDivide(Now.Hi, Size);
    narrow(Form.atom(I), Form.factor(I) > 0 ? Range{R.Hi - Spare, R.Hi}
                                            : Range{R.Lo, R.Lo + Spare});
  }
  return Form.size() > 1;
}

void Constraints::propagate() {
  for (size_t I = Facts.size(); I-- > 0 && --Steps > 0;)
    narrowBy(Facts[I]);
}

void Constraints::assume(const LinearForm &Form) {
  if (!narrowBy(Form))
    return;

  // Atoms with one value left go, and integers let the rest be rounded.
  LinearForm Fact = Form;
  for (unsigned I = 0; I < Form.size(); ++I)
    if (const AtomRange &R = Atoms[Form.atom(I)]; R.Lo == R.Hi)
      Fact = LinearForm::combine(1, Fact, -Form.factor(I),
                                 LinearForm::of(Form.atom(I)) - R.Lo);
  if (Fact.size() < 2 || Fact.isLost())
    return;
  if (int64_t Divisor = Fact.gcd(); Divisor > 1) {
    LinearForm Rest;
    Fact.split(Divisor, Facts.emplace_back(), Rest);
  } else {
    Facts.push_back(Fact);
  }
}

void Constraints::assumeWithin(const LinearForm &Form, Range R) {
  assume(Form - LinearForm::ofWide(R.Lo));
  assume(LinearForm::ofWide(R.Hi) - Form);
}

Wide Constraints::boundOf(const Certificate &C) const {
  return C.F.isLost() ? Infinity : floorDivide(maximum(C.F), C.Scale);
}

/// Offers \p Visit each way to cancel an atom with an unused fact, until it
/// accepts one.
template <typename Visitor>
bool Constraints::anyStep(const Certificate &From, Visitor Visit) {
  size_t Count = std::min(Facts.size(), MaxFacts);
  for (size_t Age = 0; Age < Count && Steps > 0; ++Age) {
    if (From.UsedFacts >> Age & 1)
      continue;
    const LinearForm &Fact = Facts[Facts.size() - 1 - Age];
    int64_t LastX = 0, LastY = 0;
    for (unsigned I = From.F.size(), J = Fact.size(); I > 0 && J > 0;) {
      AtomId Own = From.F.atom(I - 1), Other = Fact.atom(J - 1);
      I -= Own >= Other;
      J -= Other >= Own;
      if (Own != Other || (From.F.factor(I) > 0) == (Fact.factor(J) > 0))
        continue;
      int64_t X = std::abs(Fact.factor(J)), Y = std::abs(From.F.factor(I));
      if (LastX && Wide{X} * LastY == Wide{Y} * LastX)
        continue;
      if (X != 1) {
        int64_t Common = std::gcd(X, Y);
        X /= Common;
        Y /= Common;
      }
      LastX = X;
      LastY = Y;
      int64_t Scale = 0;
      --Steps;
      if (!__builtin_mul_overflow(From.Scale, X, &Scale) &&
          Visit(Certificate{LinearForm::combine(X, From.F, Y, Fact), Scale,
                            From.UsedFacts | uint64_t{1} << Age}))
        return true;
    }
  }
  return false;
}

Wide Constraints::descend(Certificate From, Wide Goal) {
  Wide Best = boundOf(From);
  auto Improves = [&](const Certificate &Next) {
    Wide Bound = boundOf(Next);
    if (Bound >= Best)
      return false;
    Best = Bound;
    From = Next;
    return true;
  };
  while (Best > Goal && anyStep(From, Improves))
    ;
  return Best;
}

Wide Constraints::explore(const Certificate &From, Wide Goal,
                          unsigned Detours) {
  if (Detours == 0)
    return descend(From, Goal);
  Wide Best = Infinity;
  anyStep(From, [&](const Certificate &Next) {
    if (!Next.F.isLost())
      Best = std::min(Best, explore(Next, Goal, Detours - 1));
    return Best <= Goal;
  });
  return Best;
}

Wide Constraints::search(const LinearForm &Form, Wide Goal, bool Detours) {
  Wide Best = maximum(Form);
  if (Best <= Goal || Form.isLost() || Form.size() == 0 || Facts.empty())
    return Best;

  // Bounding the form without its common factor rounds to a multiple of it.
  Certificate Start{Form, 1, 0};
  LinearForm Rest;
  int64_t Divisor = Form.gcd();
  if (Divisor > 1) {
    Form.split(Divisor, Start.F, Rest);
    Goal = floorDivide(Goal - Rest.constant(), Divisor);
  }
  Best = descend(Start, Goal);

  int64_t Later = std::max<int64_t>(Steps - MaxDetourSteps, 0);
  Steps -= Later;
  for (unsigned N = 1; Detours && N <= MaxDetours && Best > Goal; ++N)
    Best = std::min(Best, explore(Start, Goal, N));
  Steps += Later;
  // Only a contradiction gives a bound so low that scaling it could overflow.
  return std::max(Best, -maximum(-Start.F) - 1) * Divisor + Rest.constant();
}

Wide Constraints::upper(const LinearForm &Form, Wide Goal) {
  return search(Form, Goal, Thorough);
}

Range Constraints::bounds(const LinearForm &Form) {
  Range Loose = interval(Form);
  if (Loose.isPoint() || Facts.empty())
    return Loose;
  Range Tight{-search(-Form, -Loose.Hi, false), search(Form, Loose.Lo, false)};
  if (Tight.Lo <= Tight.Hi)
    return Tight;
  contradict();
  return Loose;
}

bool Constraints::isWithin(const LinearForm &Form, Range R) {
  Range Loose = interval(Form);
  if (Loose.Hi < R.Lo || Loose.Lo > R.Hi)
    return false;
  return (Loose.Hi <= R.Hi || upper(Form, R.Hi) <= R.Hi) &&
         (Loose.Lo >= R.Lo || lower(Form, R.Lo) >= R.Lo);
}

bool Constraints::refute() {
  size_t First = Facts.size() - std::min(Facts.size(), MaxFacts);
  for (size_t I = First; I < Facts.size() && !Contradictory; ++I)
    Contradictory = search(Facts[I], -1, false) < 0;
  return Contradictory;
}

Constraints::Mark Constraints::mark() const {
  return {static_cast<uint32_t>(Atoms.size()),
          static_cast<uint32_t>(Narrowed.size()),
          static_cast<uint32_t>(Facts.size()), Contradictory};
}

void Constraints::rewind(const Mark &To) {
  for (; Narrowed.size() > To.Narrowed; Narrowed.pop_back())
    Atoms[Narrowed.back().first] = Narrowed.back().second;
  Atoms.resize(To.Atoms);
  Facts.resize(To.Facts);
  Contradictory = To.Contradictory;
}
