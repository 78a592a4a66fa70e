//===- Remedy.cpp - Changes that make an access cheaper -------------------===//

#include "kernproof/Model/AccessPattern.h"

#include <algorithm>

using namespace kernproof;
using std::to_string;

static constexpr char WalkLastDimension[] =
    "let threadIdx.x walk the last dimension";

/// Whether \p After removes at least half of what \p Before wastes.
static bool improves(const AccessPattern &Before, const AccessPattern &After) {
  return After.Requests != 0 &&
         2 * (After.Cost - After.Ideal) * Before.Requests <=
             (Before.Cost - Before.Ideal) * After.Requests;
}

static std::string nameOf(const Buffer &B) {
  return B.Name.empty() ? "the array" : B.Name;
}

std::vector<AccessId> PatternModel::usersOf(BufferId Id) const {
  std::vector<AccessId> Users;
  for (AccessId User = 0; User != S.Accesses.size(); ++User)
    if (S.Accesses[User].Buffer == Id && !Sampled[User].empty())
      Users.push_back(User);
  return Users;
}

std::string PatternModel::padding(AccessId Id) {
  const Access &A = S.Accesses[Id];
  const Buffer &B = S.Buffers[A.Buffer];
  const AccessPattern Before = *predict(Id);
  int64_t Element = A.ElementSize;
  if (!B.Extents.empty()) {
    Element = B.Size;
    for (uint64_t Extent : B.Extents)
      Element /= std::max<int64_t>(Extent, 1);
  }
  if (Element == 0)
    return {};

  // A flat array's rows are as long as the stride, or as all the banks.
  const bool HasRows = B.Extents.size() > 1;
  const int64_t AllBanks = BankCount * BankBytes;
  const int64_t Row =
      HasRows
          ? B.Extents.back()
          : std::max(AllBanks, std::abs(Before.Stride.value_or(0))) / Element;
  if (Row == 0)
    return {};
  const auto Padded = [&](int64_t Pad) -> Layout {
    return [=](int64_t Offset) {
      return Offset + Offset / (Row * Element) * Pad * Element;
    };
  };
  auto [Totals, IsNew] = PaddedCosts.try_emplace({A.Buffer, Row, Element});
  if (IsNew) {
    const std::vector<AccessId> Users = usersOf(A.Buffer);
    int64_t Unit = Element;
    for (AccessId User : Users)
      Unit = std::max<int64_t>(Unit, S.Accesses[User].Align);
    for (int64_t Pad = 0; Pad <= BankCount / 2; Pad += Unit / Element) {
      uint64_t Total = 0;
      for (AccessId User : Users)
        Total += price(User, Sampled[User], Padded(Pad)).Cost;
      Totals->second.emplace(Total, Pad);
    }
  }

  const auto Cheapest =
      std::ranges::find_if(Totals->second, [&](const auto &Entry) {
        return Entry.second == 0 ||
               improves(Before, price(Id, Sampled[Id], Padded(Entry.second)));
      });
  const int64_t Best = Cheapest->second;
  if (Best == 0)
    return {};
  if (!HasRows)
    return "pad " + nameOf(B) + ": keep element i at i + i / " +
           to_string(Row) + (Best == 1 ? "" : " * " + to_string(Best));
  std::string Text = "declare " + (B.Name.empty() ? "it as " : B.Name);
  for (size_t I = 0; I != B.Extents.size(); ++I)
    Text += "[" +
            to_string(I + 1 == B.Extents.size() ? Row + Best : B.Extents[I]) +
            "]";
  return Text;
}

std::string PatternModel::exchangeAxes(AccessId Id) {
  if (L.Block.Y == 1)
    return {};
  if (!Exchanged) {
    Exchanged = sample(/*Exchange=*/true);
    for (AccessId Other = 0; Other != S.Accesses.size(); ++Other) {
      const AccessPattern Now = price(Other, Sampled[Other]);
      const AccessPattern Then = price(Other, (*Exchanged)[Other]);
      ExchangeHarms |=
          Then.Cost * Now.Requests > 2 * Now.Cost * Then.Requests &&
          Then.Cost > 2 * Then.Ideal;
    }
  }
  if (!improves(*predict(Id), price(Id, (*Exchanged)[Id])))
    return {};
  if (!ExchangeHarms)
    return std::string(WalkLastDimension) +
           ": swap the roles of threadIdx.x and threadIdx.y";
  return isShared(Id) ? std::string()
                      : std::string(WalkLastDimension) +
                            " here too, by staging a tile in shared memory";
}

/// If each thread walks along a row, its warp could do that instead.
std::string PatternModel::shareLoop(AccessId Id) {
  const Access &A = S.Accesses[Id];
  const std::vector<LoopId> Nest = loopNest(S, A.Loop);
  Thread.setThread({});
  for (LoopId Around : Nest)
    Thread.enter(Around);
  for (auto It = Nest.rbegin(); It != Nest.rend(); ++It) {
    WarpRequest Request;
    const int64_t Slope = Thread.trend(A.Offset, *It).Slope;
    for (uint32_t Lane = 0; Lane != WarpLanes; ++Lane)
      Request.set(Lane, Lane * std::abs(Slope));
    if (Slope == 0 || !improves(*predict(Id), price(Id, {&Request, 1})))
      continue;
    const LocationId Loc = S.Loops[*It].Loc;
    return std::string(WalkLastDimension) +
           ": share the iterations of the loop" +
           (Loc == NoId ? "" : " at line " + to_string(S.Locations[Loc].Line)) +
           " among the lanes of a warp";
  }
  return {};
}

/// Packs what the lanes touch side by side.
std::string PatternModel::splitFields(AccessId Id) const {
  constexpr int64_t LargestStruct = 64;
  const AccessPattern Before = *predict(Id);
  const int64_t Stride = std::abs(Before.Stride.value_or(0));
  if (Stride <= Before.LaneBytes)
    return {};
  const Layout Packed = [&](int64_t Offset) {
    return Offset / Stride * Before.LaneBytes;
  };
  if (!improves(Before, price(Id, Sampled[Id], Packed)))
    return {};
  const Access &A = S.Accesses[Id];
  const std::string Name = nameOf(S.Buffers[A.Buffer]);
  if (Stride == A.ElementSize)
    return "keep each field of " + Name + " in an array of its own";
  if (Stride <= LargestStruct)
    return "lay out " + Name + " so that neighbouring threads' elements adjoin";
  return std::string(WalkLastDimension) + ": transpose " + Name;
}

std::string PatternModel::remedy(AccessId Id) {
  const std::optional<AccessPattern> Before = predict(Id);
  if (!Before || !Before->IsWasteful)
    return {};
  std::string Text = isShared(Id) ? padding(Id) : std::string();
  if (Text.empty())
    Text = exchangeAxes(Id);
  if (Text.empty())
    Text = shareLoop(Id);
  return Text.empty() ? splitFields(Id) : Text;
}
