//===- KernelCheck.cpp - All compile-time checks of a kernel --------------===//

#include "kernproof/Check/KernelCheck.h"

#include "ArgumentRaces.h"
#include "Bounds.h"
#include "Geometry.h"
#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <set>
#include <utility>

using namespace kernproof;

namespace {

/// Patterns and barriers are modelled for this many launches in the source.
constexpr size_t MaxModelledSites = 4;
/// Once so many kernels of a file were fruitless, the others get this fraction
/// of the steps.
constexpr unsigned MaxFruitless = 8, LateThrift = 16;

class KernelCheck {
public:
  KernelCheck(Solver &Engine, const CheckedKernel &K, uint8_t Checks,
              unsigned Thrift)
      : Engine(Engine), K(K), S(*K.Kernel), Checks(Checks), Reads(S),
        Probes(S, Reads, Thrift), Verdicts(S.Accesses.size()),
        Patterns(S.Accesses.size()) {
    Engine.refill(S, Thrift);
  }

  Report run();
  /// After run(): whether much work left accesses open and showed no fault.
  bool wasFruitless() const { return IsFruitless; }

private:
  std::optional<Instance> findLaunch(const LaunchSite &Site, int64_t Size);
  void checkBounds(const LaunchSite &Site, const Instance &Usual);
  void checkWarps(const LaunchSite &Site, const Instance &Usual);
  void checkSite(const LaunchSite &Given);
  void checkAvoidableSite(const LaunchSite &Site);
  void remark(const std::string &Text);

  Solver &Engine;
  const CheckedKernel &K;
  const Summary &S;
  const uint8_t Checks;
  const DependenceTable Reads;
  Prober Probes;
  Report R;
  /// Some site has launches, for all that is known, but none could be found.
  bool IsUnclear = false;
  bool IsFruitless = false;
  bool IsAvoidable = false; ///< Of the site in hand.
  std::set<std::vector<SourceLocation>> Modelled;
  std::set<std::pair<bool, std::vector<int64_t>>> Bounded;
  std::vector<std::optional<BoundsVerdict>> Verdicts;
  std::vector<std::optional<Traffic>> Patterns;
};

/// Any launch that has the constant values of \p Site.
LaunchSite keepConstants(const Summary &S, const LaunchSite &Site) {
  LaunchSite Any = anyLaunch(S);
  const auto Keep = [&](std::span<ExprId> To, std::span<const ExprId> From) {
    for (size_t I = 0; I != To.size(); ++I)
      if (const Expr &E = Site.Values.Exprs[From[I]]; E.Kind == Op::Constant)
        To[I] = Any.addConstant(E.Value, E.Width);
  };
  Keep(Any.Grid, Site.Grid);
  Keep(Any.Block, Site.Block);
  Keep(Any.Scalars, Site.Scalars);
  return Any;
}

/// A valid launch of \p Site with as many of the usual inputs as it allows.
std::optional<Instance> KernelCheck::findLaunch(const LaunchSite &Site,
                                                int64_t Size) {
  const std::vector<int64_t> Wanted = usualInputs(S, Site, Size);
  if (auto Usual = makeInstance(S, Site, Wanted); Usual || Wanted.empty())
    return Usual;
  for (int64_t Smaller : {Size / 4, int64_t{32}, int64_t{4}, int64_t{1}})
    if (auto Usual = makeInstance(S, Site, usualInputs(S, Site, Smaller)))
      return Usual;

  const z3::expr True = Engine.context().bool_val(true);
  const auto CanLaunch = [&](const LaunchSite &Of) {
    return Query(Engine, S, Of, Arithmetic::Ideal).check(True) ==
           Answer::Possible;
  };
  if (IsUnclear || !CanLaunch(Site))
    return std::nullopt;
  LaunchSite Narrowed = Site;
  std::map<uint32_t, int64_t> Chosen;
  for (uint32_t Input = 0; Input != Wanted.size(); ++Input)
    for (int64_t Value : {Wanted[Input], int64_t{32}})
      if (LaunchSite Next = Narrowed.with({{Input, Value}}); CanLaunch(Next)) {
        Narrowed = std::move(Next);
        Chosen[Input] = Value;
        break;
      }
  std::optional<Example> Found =
      Query(Engine, S, Narrowed, Arithmetic::Ideal).findExample(True);
  if (!Found)
    return std::nullopt;
  for (const auto [Input, Value] : Chosen)
    Found->Inputs[Input] = Value;
  return makeInstance(S, Site, Found->Inputs);
}

void KernelCheck::remark(const std::string &Text) {
  std::vector<std::string> &Remarks = R.Kernels.front().Remarks;
  if (!Text.empty() && std::ranges::find(Remarks, Text) == Remarks.end())
    Remarks.push_back(Text);
}

void KernelCheck::checkBounds(const LaunchSite &Site, const Instance &Usual) {
  BoundsCheck Bounds(Engine, Probes, S, Reads, Site, Usual, R);
  std::set<BufferId> Unsettled;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    if (S.Accesses[Id].Kind == Operation::Reference)
      continue;
    // A proof for this site could no longer change the verdict.
    const bool IsLost = Verdicts[Id] && Verdicts[Id]->Bounds != Verdict::Proved;
    BoundsVerdict Here = Bounds.check(Id, /*UseSolver=*/!IsLost);
    if (IsAvoidable && Here.Bounds == Verdict::Violated)
      Here = {Verdict::Checked, "it fails in a launch that the host may avoid"};
    if (Here.NeedsRoom)
      Unsettled.insert(S.Accesses[Id].Buffer);
    if (!Verdicts[Id] || Here.Bounds > Verdicts[Id]->Bounds)
      Verdicts[Id] = std::move(Here);
  }

  std::vector<AccessId> Open;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    const bool IsUnsized = A.Buffer < Site.Buffers.size() &&
                           Site.Buffers[A.Buffer].Kind == Target::Unknown;
    if (A.Kind != Operation::Reference && Unsettled.contains(A.Buffer) &&
        (IsUnsized || !Site.InSight))
      Open.push_back(Id);
  }
  for (const std::string &Line : describeRequirements(S, Site, Open))
    remark(Line);
  remark(Bounds.overflowRemark());
}

void KernelCheck::checkWarps(const LaunchSite &Site, const Instance &Usual) {
  checkRedundantThreads(S, Site, Usual.Values, K.Facts.Registers, R);
  if (Checks & CheckRace) {
    // Only a size that fills no block shows what a tail guard does.
    const std::optional<Instance> Ragged =
        Site.Inputs.empty() ? std::nullopt : findLaunch(Site, 1000);
    checkBarriers(S, Site, Ragged ? *Ragged : Usual, R);
    if (canCheckRaces(S)) {
      const SampledLaunch In = {S, K.Facts, Reads, Site,
                                Ragged ? *Ragged : Usual};
      checkRaces(In, R);
      checkCrowdedUpdates(In, R);
      checkArgumentRaces(Engine, In, R);
    }
  }
  if (Checks & CheckInit)
    checkInitialization({S, K.Facts, Reads, Site, Usual}, R);

  const auto Waste = [](const Traffic &T) { return T.perRequest(T.wasted()); };
  auto Predicted = checkPatterns(S, Site, Usual.Values, K.Facts.Copies, R);
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id)
    if (Predicted[Id] &&
        (!Patterns[Id] || Waste(*Predicted[Id]) > Waste(*Patterns[Id])))
      Patterns[Id] = std::move(Predicted[Id]);
}

void KernelCheck::checkSite(const LaunchSite &Given) {
  if (checkGeometry(Engine, S, Given, R))
    return;
  std::optional<Instance> Usual = findLaunch(Given, 1024);
  std::optional<LaunchSite> Relaxed;
  if (!Usual) {
    // A site whose conditions cannot hold is dead code.
    if (Query(Engine, S, Given, Arithmetic::Ideal)
            .check(Engine.context().bool_val(true)) == Answer::Impossible)
      return;
    IsUnclear = true;
    Usual = findLaunch(Relaxed.emplace(keepConstants(S, Given)), 1024);
  }
  if (!Usual) {
    std::ranges::fill(
        Verdicts, BoundsVerdict{Verdict::Checked, "no valid launch was found"});
    return;
  }
  const LaunchSite &Site = Relaxed ? *Relaxed : Given;
  if (Bounded.emplace(IsAvoidable, signatureOf(Site)).second)
    checkBounds(Site, *Usual);

  std::vector<SourceLocation> Place = callers(Site.Values, Site.Loc);
  Place.push_back(sourceLocation(Site.Values, Site.Loc));
  // A guess adds nothing to a launch that is known.
  if (Modelled.size() < (Site.InSight ? MaxModelledSites : 1) &&
      Modelled.insert(Place).second)
    checkWarps(Site, *Usual);
}

/// What is certain of the launch is only a warning, as it may not happen.
void KernelCheck::checkAvoidableSite(const LaunchSite &Site) {
  std::vector<Finding> Earlier = std::exchange(R.Findings, {});
  checkSite(Site);
  for (Finding &F : std::exchange(R.Findings, std::move(Earlier))) {
    if (std::exchange(F.Level, Severity::Warning) == Severity::Error)
      F.Message += ", unless a test in the host code keeps this launch out";
    R.add(std::move(F));
  }
}

Report KernelCheck::run() {
  R.Checks = Checks;
  R.Kernels.push_back(makeKernelRecord(S));
  for (const FoundSite &Site : K.Sites) {
    IsAvoidable = Site.MayBeAvoided;
    if (IsAvoidable)
      checkAvoidableSite(Site);
    else
      checkSite(Site);
  }

  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    if (!A.isCounted(S))
      continue;
    AccessRecord Record = makeAccessRecord(S, Id);
    if (!Verdicts[Id] && Record.Bounds == Verdict::Checked)
      Record.Reason = "no launch in sight can start";
    // The entries for a struct's arrays follow the access that they belong to.
    std::optional<BoundsVerdict> Worst = Verdicts[Id];
    for (AccessId Next = Id + 1;
         Next != S.Accesses.size() && S.Accesses[Next].Order == A.Order; ++Next)
      if (!S.Accesses[Next].isCounted(S) && Worst && Verdicts[Next] &&
          Verdicts[Next]->Bounds > Worst->Bounds)
        Worst = Verdicts[Next];
    if (Worst) {
      Record.Bounds = Worst->Bounds;
      Record.Reason = Worst->Reason;
    }
    Record.Pattern = Patterns[Id];
    R.Accesses.push_back(std::move(Record));
  }
  IsFruitless = (Engine.exhausted() || Probes.wasCostly()) &&
                R.count(Verdict::Checked) != 0 &&
                std::ranges::count(R.Findings, FindingKind::OutOfBounds,
                                   &Finding::Kind) == 0;
  return std::move(R);
}

} // namespace

std::vector<Report>
kernproof::checkKernels(std::span<const CheckedKernel> Kernels,
                        uint8_t Checks) {
  Solver Engine;
  std::vector<Report> Reports;
  unsigned Fruitless = 0;
  for (const CheckedKernel &K : Kernels) {
    KernelCheck Check(Engine, K, Checks,
                      Fruitless < MaxFruitless ? 1 : LateThrift);
    Reports.push_back(Check.run());
    Fruitless += Check.wasFruitless();
  }
  return Reports;
}
