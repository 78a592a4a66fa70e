//===- Baseline.cpp - What a change did to a profile ----------------------===//

#include "kernproof/Report/Baseline.h"

#include <algorithm>
#include <map>
#include <tuple>

using namespace kernproof;

bool kernproof::isProfile(const Report &R) {
  return std::ranges::any_of(R.Accesses, &AccessRecord::isMeasured);
}

static void add(Change::Side &To, const Traffic &T) {
  To.Requests += T.Requests;
  To.Cost += T.Cost;
  To.Ideal += T.Ideal;
}

static bool isWorse(const Change::Side &Before, const Change::Side &After) {
  auto Ratio = [](const Change::Side &Side) {
    return Side.Ideal ? static_cast<double>(Side.Cost) / Side.Ideal : 1;
  };
  return Ratio(After) > Ratio(Before) * (1 + RegressionMargin);
}

std::vector<Change> kernproof::compareProfiles(const Report &Before,
                                               const Report &After) {
  struct Group {
    Change Compared;
    uint64_t MostWasted = 0;
  };
  std::map<std::tuple<std::string, std::string, Operation, Space>, Group>
      Groups;
  auto GroupOf = [&](const AccessRecord &A) -> Group & {
    return Groups
        .try_emplace({A.Kernel, A.Buffer, A.Kind, A.Memory},
                     Group{{A.Kernel, A.Buffer, A.Kind, A.Memory}})
        .first->second;
  };

  Change Whole;
  for (const AccessRecord &A : Before.Accesses) {
    if (!A.isMeasured())
      continue;
    add(GroupOf(A).Compared.Before, *A.Pattern);
    add(Whole.Before, *A.Pattern);
  }
  for (const AccessRecord &A : After.Accesses) {
    if (!A.isMeasured())
      continue;
    Group &G = GroupOf(A);
    if (G.Compared.After.Requests == 0 || A.Pattern->wasted() > G.MostWasted) {
      G.Compared.Loc = A.Loc;
      G.MostWasted = A.Pattern->wasted();
    }
    add(G.Compared.After, *A.Pattern);
    add(Whole.After, *A.Pattern);
  }

  std::vector<Change> Changes;
  for (auto &[Key, G] : Groups) {
    Change &C = Changes.emplace_back(std::move(G.Compared));
    C.Regressed = isWorse(C.Before, C.After) &&
                  (C.Before.Requests || isWorse(Whole.Before, Whole.After));
  }
  std::ranges::sort(Changes, {}, [](const Change &C) {
    auto [Less, More] = std::minmax(C.Before.Cost, C.After.Cost);
    return std::tuple(!C.Regressed, ~(More - Less), C.Kernel, C.Buffer, C.Kind,
                      C.Memory);
  });
  return Changes;
}
