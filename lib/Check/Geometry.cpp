//===- Geometry.cpp - Launches that cannot start --------------------------===//

#include "Geometry.h"

#include "kernproof/Check/Witness.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>

using namespace kernproof;

namespace {

class GeometryCheck {
public:
  GeometryCheck(Solver &Engine, const Summary &S, const LaunchSite &Site,
                Report &R)
      : Engine(Engine), S(S), Site(Site), R(R), Usual(usualInputs(S, Site)) {}

  bool checkConstants() { return report(Usual, {}, Severity::Error); }
  void checkWholeProblem();
  void checkIterations();

private:
  bool report(const std::vector<int64_t> &Inputs, std::vector<ExprId> Varied,
              Severity Level);

  Solver &Engine;
  const Summary &S;
  const LaunchSite &Site;
  Report &R;
  const std::vector<int64_t> Usual;
};

} // namespace

/// Returns whether the launch for \p Inputs is bad. A size that depends on them
/// is no evidence of that, unless it is among the \p Varied.
bool GeometryCheck::report(const std::vector<int64_t> &Inputs,
                           std::vector<ExprId> Varied, Severity Level) {
  const std::optional<Launch> Asked = Site.instantiate(Inputs);
  if (!Asked)
    return false;
  const auto Keep = [&](ExprId Id, uint32_t Size) {
    return std::ranges::count(Varied, Id) != 0 ||
                   Dependence(Site.Values, {Id}).Scalars.empty()
               ? Size
               : 1;
  };
  Launch L = *Asked;
  for (auto [Shape, Ids] :
       {std::pair(&L.Grid, Site.Grid), {&L.Block, Site.Block}})
    *Shape = {Keep(Ids[0], Shape->X), Keep(Ids[1], Shape->Y),
              Keep(Ids[2], Shape->Z)};
  std::optional<std::string> Why = findBadGeometry(L, S.MaxThreads);
  if (!Why && Keep(Site.DynamicShared, L.DynamicShared) > Site.SharedLimit)
    Why = "it asks for " + countOf(L.DynamicShared, "byte") +
          " of dynamic shared memory, but the limit is " +
          std::to_string(Site.SharedLimit);
  if (!Why)
    return false;

  Finding F = makeFinding(
      S, S.Loc, FindingKind::BadLaunch,
      "launch with " +
          describeGeometry(Asked->Grid, Asked->Block, Asked->DynamicShared) +
          " cannot start: " + *Why);
  if (Site.Loc != NoId)
    F.Loc = sourceLocation(Site.Values, Site.Loc);
  F.Level = Level;
  if (Level == Severity::Warning)
    F.Message +=
        describeNeed(Site, {Inputs, *Asked}, Site.inputsOf(std::move(Varied)));
  if (Site.TestsLimits)
    F.Level = Severity::Warning;
  R.add(std::move(F));
  return true;
}

/// A block as large as the problem, which nothing limits.
void GeometryCheck::checkWholeProblem() {
  std::vector<ExprId> Sizes;
  for (const SiteBuffer &B : Site.Buffers)
    Sizes.push_back(B.Size);
  const std::vector<uint32_t> OfProblem =
      Dependence(Site.Values, Sizes).Scalars;
  const std::vector<uint32_t> OfBlock =
      Dependence(Site.Values, {Site.Block[0]}).Scalars;
  if (Site.worstOf(Site.inputsOf({Site.Block[0]})) != InputKind::Free ||
      !std::ranges::includes(OfProblem, OfBlock))
    return;
  // A block of 256 threads for each 256 elements is too large only much later.
  for (int64_t Size : {int64_t{S.MaxThreads} + 1, int64_t{1} << 20}) {
    std::vector<int64_t> Large = Usual;
    for (uint32_t Index : OfBlock)
      if (Site.Inputs[Index] == InputKind::Free)
        Large[Index] = Size;
    if (report(Large, {Site.Block[0]}, Severity::Warning))
      return;
  }
}

/// A loop whose work shrinks or grows may get to a size that is not allowed.
void GeometryCheck::checkIterations() {
  std::vector<ExprId> Sizes(Site.Block.begin(), Site.Block.end());
  Sizes.insert(Sizes.end(), Site.Grid.begin(), Site.Grid.end());
  Sizes.push_back(Site.DynamicShared);
  const std::vector<uint32_t> Read = Dependence(Site.Values, Sizes).Scalars;
  const auto IsCounter = [&](uint32_t Input) {
    return Site.Inputs[Input] == InputKind::Counter;
  };
  if (std::ranges::none_of(Read, IsCounter) ||
      Site.worstOf(Site.inputsOf(Sizes)) == InputKind::Opaque)
    return;

  // A query takes its site's geometry to be valid.
  std::map<uint32_t, int64_t> Others;
  for (uint32_t Input = 0; Input != Usual.size(); ++Input)
    if (!IsCounter(Input))
      Others[Input] = Usual[Input];
  LaunchSite Any = Site.with(Others);
  const ExprId One = Any.addConstant(1, 32);
  Any.Grid = Any.Block = {One, One, One};
  Any.DynamicShared = One;
  Query Q(Engine, S, Any, Arithmetic::Ideal);
  z3::expr IsBad = Q.hostValue(Site.DynamicShared).Value >
                   Q.terms().number(Site.SharedLimit);
  for (unsigned I = 0; I != 6; ++I) {
    const z3::expr Size = Q.hostValue(Sizes[I]).Value;
    const uint32_t Limit =
        I < 3 ? std::min(MaxBlock[I], S.MaxThreads) : MaxGrid[I - 3];
    IsBad = IsBad || Size < 1 || Size > Q.terms().number(Limit);
  }
  std::optional<Example> Found = Q.findExample(IsBad);
  if (!Found)
    return;

  std::map<uint32_t, int64_t> Counters;
  for (uint32_t Input = 0; Input != Usual.size(); ++Input)
    if (IsCounter(Input))
      Counters[Input] = Found->Inputs[Input];
    else
      Found->Inputs[Input] = Usual[Input];
  const LaunchSite Then = Site.with(Counters);
  const bool IsCertain =
      Site.worstOf(Site.inputsOf(Sizes)) == InputKind::Counter ||
      (Then.inputsOf(Then.Conditions).empty() &&
       Query(Engine, S, Then, Arithmetic::Ideal)
               .check(Engine.context().bool_val(true)) == Answer::Impossible);
  report(Found->Inputs, Sizes, IsCertain ? Severity::Error : Severity::Warning);
}

bool kernproof::checkGeometry(Solver &Engine, const Summary &S,
                              const LaunchSite &Site, Report &R) {
  GeometryCheck Check(Engine, S, Site, R);
  if (Check.checkConstants())
    return true;
  if (Site.InSight) {
    Check.checkWholeProblem();
    Check.checkIterations();
  }
  return false;
}
