//===- EliminationTest.cpp - The quick prover against trying all ----------===//

#include "../../../lib/Check/Elimination.h"

#include <algorithm>
#include <array>
#include <functional>
#include <gtest/gtest.h>
#include <optional>
#include <random>

using namespace kernproof;

namespace {

constexpr int Variables = 4, Low = -2, High = 4;
using Point = std::array<int64_t, Variables>;

/// A term for the prover, and its value.
struct Formula {
  z3::expr Term;
  std::function<int64_t(const Point &)> At;
};

class Generator {
public:
  Generator(z3::context &Context, uint32_t Seed)
      : Context(Context), Random(Seed) {}

  Formula variable(int Index) {
    return {Context.constant(Context.int_symbol(Index), Context.int_sort()),
            [=](const Point &P) { return P[Index]; }};
  }

  Formula term(int Depth) {
    const int Small = 1 + pick(3);
    if (Depth == 0)
      return pick(4) ? variable(pick(Variables))
                     : Formula{Context.int_val(Small),
                               [=](const Point &) { return Small; }};
    const auto [A, AtA] = term(Depth - 1);
    const auto [B, AtB] = term(pick(Depth));
    const auto Rest = [=](const Point &P) {
      return (AtA(P) % Small + Small) % Small;
    };
    switch (pick(9)) {
    case 0:
      return {A / Small, [=](auto &P) { return (AtA(P) - Rest(P)) / Small; }};
    case 1:
      return {z3::mod(A, Small), Rest};
    case 2:
      return {z3::ite(A < B, A, B),
              [=](auto &P) { return std::min(AtA(P), AtB(P)); }};
    case 3:
    case 4:
      return {A * B, [=](auto &P) { return AtA(P) * AtB(P); }};
    case 5:
      return {A + -1 * B, [=](auto &P) { return AtA(P) - AtB(P); }};
    default:
      return {A + B, [=](auto &P) { return AtA(P) + AtB(P); }};
    }
  }

  Formula condition(int Depth) {
    if (Depth != 0 && pick(3) == 0) {
      const auto [A, AtA] = condition(Depth - 1);
      const auto [B, AtB] = condition(Depth - 1);
      if (pick(2))
        return {z3::implies(A, B), [=](auto &P) { return !AtA(P) || AtB(P); }};
      return {!A || (A && B), [=](auto &P) { return !AtA(P) || AtB(P); }};
    }
    const auto [A, AtA] = term(pick(3));
    const auto [B, AtB] = term(pick(2));
    switch (pick(6)) {
    case 0:
      return {A == B, [=](auto &P) { return AtA(P) == AtB(P); }};
    case 1:
      return {A != B, [=](auto &P) { return AtA(P) != AtB(P); }};
    case 2:
      return {!(A < B), [=](auto &P) { return AtA(P) >= AtB(P); }};
    default:
      return {A < B, [=](auto &P) { return AtA(P) < AtB(P); }};
    }
  }

  int pick(int Count) { return static_cast<int>(Random() % Count); }

private:
  z3::context &Context;
  std::mt19937 Random;
};

std::optional<int64_t> largest(const Formula &Index,
                               const std::vector<Formula> &Conditions) {
  constexpr int Range = High - Low + 1;
  std::optional<int64_t> Most;
  for (int Code = 0; Code != Range * Range * Range * Range; ++Code) {
    Point P;
    for (int Rest = Code; int64_t &Value : P) {
      Value = Low + Rest % Range;
      Rest /= Range;
    }
    if (std::ranges::all_of(Conditions, [&](auto &C) { return C.At(P) != 0; }))
      Most = std::max(Most.value_or(INT64_MIN), Index.At(P));
  }
  return Most;
}

TEST(Elimination, NeverRulesOutTheLargestValue) {
  z3::context Context;
  unsigned Tried = 0, Exact = 0;
  for (uint32_t Seed = 0; Seed != 1000; ++Seed) {
    Generator Make(Context, Seed);
    std::vector<Formula> Conditions;
    for (int Index = 0; Index != Variables; ++Index) {
      const auto [X, At] = Make.variable(Index);
      const int Least = Make.pick(4) ? Make.pick(2) : Low;
      Conditions.push_back({X >= Least && X <= High,
                            [=](const Point &P) { return At(P) >= Least; }});
    }
    for (int Left = Make.pick(4); Left >= 0; --Left)
      Conditions.push_back(Make.condition(1));
    const Formula Index = Make.term(3);
    const std::optional<int64_t> Most = largest(Index, Conditions);
    if (!Most)
      continue;

    z3::expr_vector Facts(Context);
    for (const Formula &C : Conditions)
      Facts.push_back(C.Term);
    const z3::expr Guard = Facts.back();
    Facts.pop_back();
    const auto CanReach = [&](int64_t Value) {
      z3::expr Goal = Guard && Index.Term >= Context.int_val(Value);
      pruneGoals(Facts, {&Goal, 1});
      return !Goal.is_false();
    };
    EXPECT_TRUE(CanReach(*Most)) << Seed;
    ++Tried;
    Exact += !CanReach(*Most + 1);
  }
  EXPECT_GT(Exact, Tried / 3);
}

} // namespace
