//===- Overflow.cpp - From which size an index overflows ------------------===//
//
// With all sizes fixed to one value the question is linear, and intervals often
// answer it without the solver. So that value is doubled, and then bisected.
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"

#include "kernproof/Report/Describe.h"

#include <algorithm>

using namespace kernproof;

/// An `int` size this close to its own limit overflows in any ordinary code.
static constexpr int64_t OrdinaryLimit = int64_t{1} << 27;
static constexpr int64_t SmallestSize = int64_t{1} << 5;

std::vector<uint32_t>
BoundsCheck::sizesAmong(std::span<const uint32_t> Relied) const {
  // Inputs that the usual launch does not take for a size keep their values.
  const std::vector<int64_t> &Other = inputsFor(1000);
  const std::vector<int64_t> &Same = inputsFor(1024);
  std::vector<uint32_t> Sizes;
  for (uint32_t Index : Relied)
    if (Other[Index] != Same[Index] && Site.Values.Scalars[Index].Size >= 4)
      Sizes.push_back(Index);
  return Sizes;
}

/// The site with each input fixed, except the grid of an unseen launch.
LaunchSite BoundsCheck::withSizes(std::span<const uint32_t> Sizes,
                                  int64_t Value) const {
  std::map<uint32_t, int64_t> Given;
  const std::vector<uint32_t> OfGrid =
      Site.InSight ? std::vector<uint32_t>()
                   : Site.inputsOf({Site.Grid.begin(), Site.Grid.end()});
  for (uint32_t Input = 0; Input != Site.Inputs.size(); ++Input)
    if (std::ranges::count(OfGrid, Input) == 0)
      Given[Input] =
          std::ranges::count(Sizes, Input) ? Value : Usual.Inputs[Input];
  return Site.with(Given);
}

/// Nothing unless it is the lowest so far.
std::optional<int64_t>
BoundsCheck::findThreshold(AccessId Id, std::span<const uint32_t> Sizes) {
  const Access &A = S.Accesses[Id];
  if (Sizes.empty() || ThresholdsLeft == 0 || Engine.exhausted())
    return std::nullopt;
  --ThresholdsLeft;
  const auto Overflows = [&](int64_t Size) {
    const LaunchSite Fixed = withSizes(Sizes, Size);
    Query Q(Engine, S, Fixed, Arithmetic::Ideal);
    SymbolicThread &Thread = Q.addThread(A.Loop);
    const Term Offset = Thread.value(A.Offset);
    // An unseen grid may be so large that the guard itself overflows.
    const z3::expr Goal =
        Site.InSight ? Thread.undefined(A.Guard, {Offset})
                     : both(both(Thread.holds(A.Guard), Offset.Undefined),
                            negation(Thread.undefined(A.Guard, {})));
    return Q.check(Goal) == Answer::Possible;
  };

  int64_t Largest = int64_t{1} << 40;
  for (uint32_t Index : Sizes)
    if (Site.Values.Scalars[Index].Size == 4)
      Largest = INT32_MAX;
  const bool IsUnsized = A.Buffer < Site.Buffers.size() &&
                         Site.Buffers[A.Buffer].Kind == Target::Unknown;
  if (IsUnsized)
    Largest = std::min(Largest, OrdinaryLimit);
  const bool IsFirst = LeastOverflowing == INT64_MAX;
  Largest = std::min(Largest, LeastOverflowing - 1);
  // Only the host's own limits can make a larger size safe again.
  if (((!IsFirst || IsUnsized) && !Overflows(Largest)) ||
      Overflows(SmallestSize))
    return std::nullopt;

  int64_t Safe = SmallestSize, Unsafe = 0;
  while (!Unsafe && Safe < Largest) {
    const int64_t Size = std::min(2 * Safe, Largest);
    (Overflows(Size) ? Unsafe : Safe) = Size;
  }
  if (!Unsafe)
    return std::nullopt;
  while (Unsafe - Safe > 1) {
    const int64_t Size = Safe + (Unsafe - Safe) / 2;
    (Overflows(Size) ? Unsafe : Safe) = Size;
  }

  LeastOverflowing = Unsafe;
  const std::string Values =
      Site.describeInputs(Sizes, Site.uniformInputs(Unsafe));
  if (!Values.empty())
    OverflowRemark = "a 32-bit index overflows from " + Values;
  return Unsafe;
}

BoundsVerdict BoundsCheck::explainOverflow(AccessId Id,
                                           std::span<const uint32_t> Relied) {
  BoundsVerdict Result = {Verdict::Checked,
                          "it is in bounds unless its index overflows"};
  const std::vector<uint32_t> Sizes = sizesAmong(Relied);
  const std::optional<int64_t> Threshold = findThreshold(Id, Sizes);
  if (!Threshold)
    return Result;
  std::vector<int64_t> Inputs = Usual.Inputs;
  for (uint32_t Index : Sizes)
    Inputs[Index] = *Threshold;
  const std::string Values = Site.describeInputs(Sizes, Inputs);
  if (!Values.empty())
    Result.Reason += ", as it does from " + Values;

  const bool IsOrdinary = std::ranges::all_of(Sizes, [&](uint32_t Index) {
    return Site.Values.Scalars[Index].Size == 4 && *Threshold >= OrdinaryLimit;
  });
  if (IsOrdinary || WarnedOfOverflow)
    return Result;
  Query Q(Engine, S, Site, Arithmetic::Ideal, Inputs);
  if (const auto W = confirm(Q.findExample(attempt(Q, Id).Undefined), Id);
      W && W->Fault.Wrap) {
    Finding F = describeViolation(S, Site, W->Failing.Values, Id, W->Fault);
    F.Level = Severity::Warning;
    F.Message += Values.empty() ? "" : "; it overflows from " + Values;
    R.add(std::move(F));
    WarnedOfOverflow = true;
  }
  return Result;
}

/// An unsigned index wraps back into a buffer that it cannot cover.
void BoundsCheck::warnOfSilentWrap(AccessId Id) {
  const Access &A = S.Accesses[Id];
  const Launch &L = Usual.Values;
  if (WarnedOfOverflow || L.Buffers[A.Buffer].End / A.ElementSize <= UINT32_MAX)
    return;
  Replay &Thread = Probes.replay(L);
  for (uint64_t Index : {L.Block.volume() - 1, uint64_t{0}}) {
    Thread.setThread(
        {unflatten(Index, L.Block), unflatten(L.Grid.volume() - 1, L.Grid)});
    for (LoopId Around : loopNest(S, A.Loop))
      Thread.enter(Around);
    const std::optional<IndexOverflow> Wrap = findOverflow(Thread, Id);
    if (!Wrap || Thread.holds(A.Guard) != true || violationAt(Thread, Id))
      continue;
    Finding F = makeFinding(S, Wrap->Loc, FindingKind::IndexOverflow,
                            Wrap->describe(S) + ", so the " +
                                describeAccess(S, Id, *Thread.value(A.Offset)) +
                                " is in bounds but misplaced");
    F.Level = Severity::Warning;
    F.Thread = describeThread(Thread.thread().Thread, Thread.thread().Block);
    addLaunchNotes(F, S, Site, L, Id);
    R.add(std::move(F));
    WarnedOfOverflow = true;
    return;
  }
}
