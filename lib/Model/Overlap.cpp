//===- Overlap.cpp - Can two threads touch one byte? ----------------------===//

#include "kernproof/Model/Overlap.h"

#include <algorithm>
#include <span>

using namespace kernproof;

namespace {

/// The boxes that one question may look at, and the passes over each.
constexpr int64_t MaxBoxes = 600;
constexpr unsigned MaxPasses = 6;

using Box = std::vector<Range>;

struct Term {
  uint32_t Variable;
  Wide Factor;
};

/// A sum of terms that must lie in a range.
struct Row {
  std::vector<Term> Terms;
  Range Within;

  void add(uint32_t Variable, Wide Factor) {
    auto Same = std::ranges::find(Terms, Variable, &Term::Variable);
    if (Same == Terms.end())
      Terms.push_back({Variable, Factor});
    else if ((Same->Factor += Factor) == 0)
      Terms.erase(Same);
  }
};

class OverlapSearch {
public:
  OverlapSearch(const Footprint &A, const Footprint &B, int64_t Distance,
                Pairs Among);

  bool mayHaveSolution() { return search(Start); }
  std::vector<ThreadId> findThreads();
  int64_t Boxes = 0;

private:
  /// The variable for the difference in \p Atom. Atom N itself is variable N.
  uint32_t delta(uint32_t Atom) const { return Atoms + Atom; }
  void add(Row &To, const LinearForm &Form, int Own, int Difference) const;
  bool propagate(Box &Values) const;
  bool search(Box Values);

  uint32_t Atoms;
  Box Start, Solution;
  std::vector<Row> Rows;
  /// The differences of which one is not zero.
  uint32_t FirstId, LastId;
  std::vector<uint32_t> BranchOrder;
};

} // namespace

static Wide magnitude(Wide N) { return N < 0 ? -N : N; }

void OverlapSearch::add(Row &To, const LinearForm &Form, int Own,
                        int Difference) const {
  for (unsigned I = 0; I != Form.size(); ++I) {
    if (Own)
      To.add(Form.atom(I), Wide{Own} * Form.factor(I));
    if (Difference)
      To.add(delta(Form.atom(I)), Wide{Difference} * Form.factor(I));
  }
}

OverlapSearch::OverlapSearch(const Footprint &A, const Footprint &B,
                             int64_t Distance, Pairs Among)
    : Atoms(std::max(A.Atoms.size(), B.Atoms.size())), Start(2 * Atoms),
      FirstId(delta(Among == Pairs::DifferentBlocks ? 3 : 0)),
      LastId(delta(Among == Pairs::SameBlock ? 2 : 5)) {
  const Wide Gap = Wide{Distance} + B.Offset.constant() - A.Offset.constant();
  Row Meet{{}, {1 - B.Bytes - Gap, A.Bytes - 1 - Gap}};
  add(Meet, B.Offset, 1, 1);
  add(Meet, A.Offset, -1, 0);
  std::ranges::sort(Meet.Terms, std::greater(),
                    [](const Term &T) { return magnitude(T.Factor); });
  for (const Term &T : Meet.Terms)
    BranchOrder.push_back(T.Variable);
  for (uint32_t Id = LastId + 1; Id-- != FirstId;)
    BranchOrder.push_back(Id);
  Rows.push_back(std::move(Meet));

  // An atom that only one footprint has is zero in the other.
  for (uint32_t Atom = 0; Atom != Atoms; ++Atom) {
    const Range Own = Atom < A.Atoms.size() ? A.Atoms[Atom] : Range();
    const Range Other = Atom < B.Atoms.size() ? B.Atoms[Atom] : Range();
    Start[Atom] = Own;
    Start[delta(Atom)] = {Other.Lo - Own.Hi, Other.Hi - Own.Lo};
    if (!Own.isPoint())
      Rows.push_back({{{Atom, 1}, {delta(Atom), 1}}, Other});
  }
  if (Among == Pairs::SameBlock)
    for (uint32_t Atom = 3; Atom != Evaluator::IdAtoms; ++Atom)
      Rows.push_back({{{delta(Atom), 1}}, {0, 0}});
  for (uint32_t I = 0; I != std::min(A.LaunchAtoms, B.LaunchAtoms); ++I)
    Start[delta(Evaluator::IdAtoms + I)] = {0, 0};

  for (const auto &[Sum, Within] : A.Facts)
    add(Rows.emplace_back(Row{{}, Within}), Sum, 1, 0);
  for (const auto &[Sum, Within] : B.Facts) {
    add(Rows.emplace_back(Row{{}, Within}), Sum, 1, 1);
    auto Twin = std::ranges::find(A.Facts, Sum, &Footprint::Fact::Sum);
    if (Twin != A.Facts.end())
      add(Rows.emplace_back(Row{
              {}, {Within.Lo - Twin->Within.Hi, Within.Hi - Twin->Within.Lo}}),
          Sum, 0, 1);
  }
}

/// Narrows \p Values. Returns false if they hold no solution.
bool OverlapSearch::propagate(Box &Values) const {
  bool Changed = true;
  for (unsigned Pass = 0; Changed && Pass != MaxPasses; ++Pass) {
    Changed = false;
    for (const Row &R : Rows) {
      Range Sum;
      for (const auto &[Variable, Factor] : R.Terms) {
        const Range &V = Values[Variable];
        Sum.Lo += Factor * (Factor > 0 ? V.Lo : V.Hi);
        Sum.Hi += Factor * (Factor > 0 ? V.Hi : V.Lo);
      }
      const Wide MayRise = R.Within.Hi - Sum.Lo, MayFall = Sum.Hi - R.Within.Lo;
      if (MayRise < 0 || MayFall < 0)
        return false;
      for (const auto &[Variable, Factor] : R.Terms) {
        Range &V = Values[Variable];
        const auto Size = static_cast<int64_t>(magnitude(Factor));
        const Wide Up = Factor > 0 ? MayRise : MayFall;
        const Wide Down = Factor > 0 ? MayFall : MayRise;
        const Wide Span = Size * (V.Hi - V.Lo);
        if (Span <= Up && Span <= Down)
          continue;
        V = {std::max(V.Lo, V.Hi - floorDivide(Down, Size)),
             std::min(V.Hi, V.Lo + floorDivide(Up, Size))};
        if (V.Lo > V.Hi)
          return false;
        Changed = true;
      }
    }
  }
  return true;
}

bool OverlapSearch::search(Box Values) {
  if (++Boxes > MaxBoxes)
    return true;
  if (!propagate(Values) ||
      std::all_of(&Values[FirstId], &Values[LastId] + 1,
                  [](const Range &R) { return R == Range(); }))
    return false;
  auto Next = std::ranges::find_if(
      BranchOrder, [&](uint32_t Id) { return !Values[Id].isPoint(); });
  if (Next == BranchOrder.end()) {
    Solution = std::move(Values);
    return true;
  }

  const Range Whole = Values[*Next];
  const auto Within = [&](Wide Lo, Wide Hi) {
    Values[*Next] = {Lo, Hi};
    return Lo <= Hi && search(Values);
  };
  if (*Next >= Atoms && Whole.contains({0, 0}))
    return Within(0, 0) || Within(1, Whole.Hi) || Within(Whole.Lo, -1);
  const Wide Middle = floorDivide(Whole.Lo + Whole.Hi, 2);
  return Within(Whole.Lo, Middle) || Within(Middle + 1, Whole.Hi);
}

std::vector<ThreadId> OverlapSearch::findThreads() {
  for (uint32_t Atom = Evaluator::IdAtoms; Atom-- != 0;)
    BranchOrder.insert(BranchOrder.end(), {delta(Atom), Atom});
  if (!search(Start) || Solution.empty())
    return {};
  std::vector<ThreadId> Threads;
  for (int Second : {0, 1}) {
    const auto Id = [&](uint32_t Atom) {
      return static_cast<uint32_t>(Solution[Atom].Lo +
                                   Second * Solution[delta(Atom)].Lo);
    };
    Threads.push_back({{Id(0), Id(1), Id(2)}, {Id(3), Id(4), Id(5)}});
  }
  return Threads;
}

/// Whether the sums of the search stay far inside 128 bits.
static bool hasSmallFactors(const Footprint &F) {
  const auto IsSmall = [](const LinearForm &Form) {
    for (unsigned I = 0; I != Form.size(); ++I)
      if (magnitude(Form.factor(I)) >> 48)
        return false;
    return !Form.isLost();
  };
  return IsSmall(F.Offset) &&
         std::ranges::all_of(F.Facts, IsSmall, &Footprint::Fact::Sum);
}

bool kernproof::mayOverlap(const Footprint &A, const Footprint &B,
                           int64_t Distance, Pairs Among, int64_t &Steps) {
  if (!A.Runs || !B.Runs || A.Reach.Hi < B.Reach.Lo + Distance ||
      B.Reach.Hi + Distance < A.Reach.Lo)
    return false;
  if (Steps <= 0 || !hasSmallFactors(A) || !hasSmallFactors(B))
    return true;
  OverlapSearch Search(A, B, Distance, Among);
  const bool May = Search.mayHaveSolution();
  Steps -= Search.Boxes;
  return May;
}

std::vector<ThreadId> kernproof::suggestOverlap(const Footprint &A,
                                                const Footprint &B,
                                                int64_t Distance, Pairs Among) {
  if (!A.Runs || !B.Runs || !hasSmallFactors(A) || !hasSmallFactors(B))
    return {};
  return OverlapSearch(A, B, Distance, Among).findThreads();
}
