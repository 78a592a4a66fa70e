//===- Bounds.cpp - Is an access in bounds at a launch site? --------------===//

#include "Bounds.h"

#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>

using namespace kernproof;

static constexpr char PastLimits[] = "not proved within the solver's limits";

BoundsCheck::BoundsCheck(Solver &Engine, Prober &Probes, const Summary &S,
                         const DependenceTable &Reads, const LaunchSite &Site,
                         const Instance &Usual, Report &R)
    : Engine(Engine), Probes(Probes), S(S), Reads(Reads), Site(Site),
      Usual(Usual), R(R), Quick(S), Guards(Engine, S, Site) {
  Engine.grant(S);
  Probes.grant();
  Launches.assign(Usual.Values);
  Least = Usual.Values.Buffers;
  if (!Site.Inputs.empty()) {
    Query Q(Engine, S, Site, Arithmetic::Ideal);
    const auto RangeOf = [](const Term &T) { return Range{T.Low, T.High}; };
    for (unsigned Axis = 0; Axis != 3; ++Axis) {
      Launches.Grid[Axis] = RangeOf(Q.gridDim(Axis));
      Launches.Block[Axis] = RangeOf(Q.blockDim(Axis));
    }
    Launches.DynamicShared = RangeOf(Q.dynamicShared());
    for (size_t I = 0; I != Site.Scalars.size(); ++I)
      Launches.Scalars[I] = RangeOf(Q.hostValue(Site.Scalars[I]));
    for (size_t I = 0; I != Least.size(); ++I)
      if (!isFixed(Site.Buffers[I].Offset) || !isFixed(Site.Buffers[I].Size))
        Least[I].Begin = Least[I].End = 0;
  }
  Quick.start(Launches, Least);
}

const std::vector<int64_t> &BoundsCheck::inputsFor(int64_t Size) const {
  const auto [It, IsNew] = UsualInputs.try_emplace(Size);
  if (IsNew)
    It->second = usualInputs(S, Site, Size);
  return It->second;
}

bool BoundsCheck::isFixed(ExprId InSite) const {
  return InSite != NoId && Site.Values.Exprs[InSite].Kind == Op::Constant;
}

/// Whether the offset of \p A needs the distance between two allocations.
bool BoundsCheck::spansAllocations(const Access &A) const {
  const std::vector<BufferId> Read = Reads.of({A.Offset}).Addresses;
  return Read.size() > 1 && std::ranges::any_of(Read, [&](BufferId Id) {
           return Id >= Site.Buffers.size() ||
                  !isFixed(Site.Buffers[Id].Allocation) ||
                  Site.Buffers[Id].Allocation !=
                      Site.Buffers[Read[0]].Allocation;
         });
}

std::vector<uint32_t> BoundsCheck::reliedOn(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const bool IsArgument = A.Buffer < Site.Buffers.size();
  if (IsArgument && Site.Buffers[A.Buffer].isDead())
    return Site.inputsOf(Site.feeding(Reads.of({A.Guard}, A.Loop)));
  std::vector<ExprId> Roots = Site.feeding(Reads.of(A));
  if (IsArgument)
    Roots.insert(Roots.end(),
                 {Site.Buffers[A.Buffer].Offset, Site.Buffers[A.Buffer].Size});
  if (S.Buffers[A.Buffer].Kind == BufferKind::DynamicShared)
    Roots.push_back(Site.DynamicShared);
  const auto [It, IsNew] = InputsOfRoots.try_emplace(std::move(Roots));
  if (IsNew)
    It->second = Site.inputsOf(It->first);
  return It->second;
}

BoundsCheck::Attempt BoundsCheck::attempt(Query &Q, AccessId Id) const {
  return attempt(Q, Q.addThread(S.Accesses[Id].Loop), Id);
}

BoundsCheck::Attempt BoundsCheck::attempt(Query &Q, SymbolicThread &Thread,
                                          AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const Term Offset = Thread.value(A.Offset), Bytes = Thread.value(A.Bytes);
  const auto [Start, Size] = Q.place(A.Buffer, Offset);
  z3::expr Wrong = Start.Value < 0 || Bytes.Value < 0 ||
                   Start.Value + Bytes.Value > Size.Value;
  if (A.Align > 1)
    Wrong = Wrong || z3::mod(Start.Value, static_cast<int>(A.Align)) != 0;
  return {Thread, both(Thread.holds(A.Guard), Wrong),
          Thread.undefined(A.Guard, {Offset, Bytes})};
}

std::optional<BoundsCheck::Witness>
BoundsCheck::probe(std::optional<Instance> Of, AccessId Id) const {
  if (Of)
    if (std::optional<Violation> V = Probes.probe(Of->Values, Id).Found)
      return Witness{std::move(*Of), std::move(*V)};
  return std::nullopt;
}

std::optional<BoundsCheck::Witness>
BoundsCheck::confirm(const std::optional<Example> &Candidate,
                     AccessId Id) const {
  if (!Candidate)
    return std::nullopt;
  if (auto Earliest = probe(makeInstance(S, Site, Candidate->Inputs), Id))
    return Earliest;
  std::optional<Instance> Of = Candidate->launch(S, Site);
  if (!Of)
    return std::nullopt;

  const ThreadExample &Where = Candidate->Threads.front();
  Replay &Thread = Probes.replay(Of->Values);
  Thread.setThread(Where.Id);
  std::optional<Violation> V = firstViolation(Thread, Id);
  if (!V && Where.replay(Thread, S.Accesses[Id].Loop))
    V = violationAt(Thread, Id);
  return V ? std::optional(Witness{std::move(*Of), *V}) : std::nullopt;
}

BoundsVerdict BoundsCheck::report(AccessId Id, const Witness &W,
                                  std::span<const uint32_t> Relied) {
  Finding F = describeViolation(S, Site, W.Failing.Values, Id, W.Fault);
  if (F.Kind == FindingKind::HostPointer && Site.TestsLimits) {
    F.Level = Severity::Warning;
    R.add(std::move(F));
    return {Verdict::Checked, "it needs a GPU that reads the host's memory"};
  }
  const InputKind Needs = Site.worstOf(Relied);
  if (Needs != InputKind::Opaque)
    Engine.grant(S);
  // A pointer to the host is wrong whatever the sizes are.
  if (Needs == InputKind::Counter ||
      (F.Kind == FindingKind::HostPointer && Needs != InputKind::Opaque) ||
      alwaysFaults(Id, W) || strideAlwaysFaults(Id)) {
    const std::string Reason = F.Message;
    R.add(std::move(F));
    return {Verdict::Violated, Reason};
  }
  if (Needs == InputKind::Opaque && F.Kind != FindingKind::HostPointer)
    return {Verdict::Checked, whyOpen(Id, Relied), true};

  std::string Need = describeNeed(Site, W.Failing, Relied);
  // A default value, say, which the program uses unless it is told another.
  if (Need.empty())
    for (uint32_t Index : Reads.of(S.Accesses[Id]).Scalars)
      Need += (Need.empty() ? "; fails for " : ", ") + scalarName(S, Index) +
              " = " + std::to_string(W.Failing.Values.Scalars[Index]);
  if (Need.empty())
    Need = "; fails for some inputs";
  F.Level = Severity::Warning;
  F.Message += Need;
  R.add(std::move(F));
  return {Verdict::Checked, "it" + Need.substr(1)};
}

std::string BoundsCheck::whyOpen(AccessId Id,
                                 std::span<const uint32_t> Relied) const {
  const Access &A = S.Accesses[Id];
  if (const Dependence Index = Reads.of({A.Offset, A.Bytes});
      !Index.Unknowns.empty())
    return "the index depends on " + S.Unknowns[Index.Unknowns.front()].Reason;
  if (!Site.InSight)
    return "it depends on a launch that is not in sight";
  if (Site.worstOf(Relied) == InputKind::Opaque)
    return "it depends on a host value that is known only at run time";
  if (const Dependence All = Reads.of(A); !All.Unknowns.empty())
    return "its guard depends on " + S.Unknowns[All.Unknowns.front()].Reason;
  return {};
}

/// Without a size, only an index that is negative or overflows stands out.
BoundsVerdict BoundsCheck::checkUnsized(AccessId Id) {
  const Access &A = S.Accesses[Id];
  const std::vector<uint32_t> Relied = reliedOn(Id);
  if (Reads.readsData(A.Offset))
    return {Verdict::Checked, whyOpen(Id, Relied), true};

  Replay &First = Probes.replay(Usual.Values);
  for (LoopId Around : loopNest(S, A.Loop))
    First.enter(Around);
  const std::optional<int64_t> Offset = First.value(A.Offset);
  if (Offset < 0 && Offset && First.holds(A.Guard) == true &&
      Reads.of({A.Offset}).Scalars.empty()) {
    Finding F = makeFinding(S, A.Loc, FindingKind::OutOfBounds,
                            describeAccess(S, Id, *Offset) +
                                " is out of bounds unless " +
                                quotedBufferName(S, A.Buffer) +
                                " points into the middle of a buffer");
    F.Level = Severity::Warning;
    F.Thread = describeThread({0, 0, 0}, {0, 0, 0});
    R.add(std::move(F));
  }
  if (Site.worstOf(Relied) != InputKind::Opaque)
    findThreshold(Id, sizesAmong(Relied));
  return {Verdict::Checked,
          Site.InSight || Site.Loc != NoId
              ? "the size of " + quotedBufferName(S, A.Buffer) +
                    " is not known at compile time"
              : whyOpen(Id, Relied),
          true};
}

/// Tries sizes just above a usual block, where a tail guard is sure to matter,
/// and sizes that differ, where mixing them up does.
std::optional<BoundsCheck::Witness>
BoundsCheck::tryUsualSizes(AccessId Id,
                           std::span<const uint32_t> Relied) const {
  if (Relied.empty())
    return std::nullopt;
  for (int64_t Size : {257, 1024})
    if (auto W = probe(makeInstance(S, Site, inputsFor(Size)), Id))
      return W;
  const std::vector<uint32_t> Sizes = sizesAmong(Relied);
  for (size_t I = 0; Sizes.size() > 1 && I != std::min<size_t>(Sizes.size(), 4);
       ++I) {
    std::vector<int64_t> Inputs = inputsFor(64);
    Inputs[Sizes[I]] *= 2;
    if (auto W = probe(makeInstance(S, Site, std::move(Inputs)), Id))
      return W;
  }
  return std::nullopt;
}

BoundsCheck::Outlook BoundsCheck::ask(Query &Q, SymbolicThread &Thread,
                                      AccessId Id) const {
  const Attempt Plain = attempt(Q, Thread, Id);
  const std::vector<z3::expr> Left = Q.prune({Plain.Faults, Plain.Undefined});
  const z3::expr Faults = both(Left[0], negation(Plain.Undefined));
  const Answer CanFault = Q.check(Faults);
  if (CanFault != Answer::Impossible)
    return {Faults, CanFault, false};
  const z3::expr Undefined =
      Left[0].is_false() ? Left[1] : Q.prune({Left[1]}).front();
  return {Faults, CanFault, Q.check(Undefined) == Answer::Impossible};
}

std::optional<BoundsCheck::Witness>
BoundsCheck::findWitness(AccessId Id, std::span<const uint32_t> Relied) {
  std::optional<Witness> W = tryUsualSizes(Id, Relied);
  if (W || Site.worstOf(Relied) == InputKind::Opaque ||
      !Reads.of(S.Accesses[Id]).Unknowns.empty())
    return W;
  const LaunchSite OnTypicalGPU = Site.with(Site.Typical);
  Query Q(Engine, S, OnTypicalGPU, Arithmetic::Ideal);
  const Attempt Plain = attempt(Q, Id);
  const z3::expr Faults = both(Plain.Faults, negation(Plain.Undefined));
  for (int64_t Limit : {int64_t{1} << 11, int64_t{1} << 24})
    if (!W)
      W = confirm(Q.findExample(both(Faults, Q.areSizes(Relied, Limit))), Id);
  // Making an example small is only worth it for one that is real.
  if (W && !Relied.empty())
    if (auto Small = confirm(Q.findSmallExample(Faults, Relied), Id))
      return Small;
  return W;
}

/// Asks the questions that stay cheap when solve() is not: those about part of
/// a long guard, and those that need no steps of the solver.
bool BoundsCheck::isQuicklySafe(AccessId Id) {
  const Access &A = S.Accesses[Id];
  const bool IsLong = Guards.isLong(A.Guard);
  if ((!IsLong && !Engine.exhausted()) || Engine.QuickTriesLeft <= 0)
    return false;
  Query Q(Engine, S, Site, Arithmetic::Ideal);
  SymbolicThread &Thread = Q.addThread(A.Loop);
  const bool IsSafe = (!IsLong || Guards.abridge(Q, Thread, A.Guard)) &&
                      ask(Q, Thread, Id).IsSafe;
  Engine.QuickTriesLeft += IsSafe ? 1 : -1;
  return IsSafe;
}

BoundsVerdict BoundsCheck::solve(AccessId Id,
                                 std::span<const uint32_t> Relied) {
  const Access &A = S.Accesses[Id];
  Query Ideal(Engine, S, Site, Arithmetic::Ideal);
  const auto [Faults, CanFault, IsSafe] =
      ask(Ideal, Ideal.addThread(A.Loop), Id);
  if (IsSafe)
    return {};
  const bool MayReport = Site.InSight && !Reads.readsData(A.Offset);
  if (CanFault != Answer::Impossible && MayReport)
    if (const std::optional<Witness> W = findWitness(Id, Relied))
      return report(Id, *W, Relied);

  // Wrapping may be deliberate, and harmless.
  if (CanFault == Answer::Impossible) {
    Query Machine(Engine, S, Site, Arithmetic::Machine);
    const Attempt Exact = attempt(Machine, Id);
    if (Machine.check(either(Exact.Faults, Exact.Undefined)) ==
        Answer::Impossible)
      return {};
    if (Relied.empty() && MayReport)
      if (const auto W = confirm(Machine.findExample(Exact.Faults), Id))
        return report(Id, *W, Relied);
  }

  std::string Reason = whyOpen(Id, Relied);
  if (CanFault == Answer::Impossible && Reason.empty())
    return explainOverflow(Id, Relied);
  if (Reason.empty())
    Reason =
        !Relied.empty() && Ideal.check(both(Faults, Ideal.areSizes(Relied))) ==
                               Answer::Impossible
            ? "it is in bounds only if the sizes are positive"
            : PastLimits;
  return {Verdict::Checked, Reason, true, /*IsInVain=*/true};
}

BoundsVerdict BoundsCheck::check(AccessId Id, bool UseSolver) {
  const Access &A = S.Accesses[Id];
  const std::array Place = {A.Buffer, A.Offset, A.Bytes,
                            A.Guard,  A.Loop,   A.Align};
  if (const auto It = Settled.find(Place); It != Settled.end() &&
                                           A.Covered != Coverage::Unchecked &&
                                           A.Covered != Coverage::Static)
    return It->second;
  BoundsVerdict Result = decide(Id, UseSolver);
  if (Result.Bounds != Verdict::Proved) {
    if (Result.IsInVain)
      Settled[Place] = Result;
    return Result;
  }
  if (A.Buffer < Site.Buffers.size() && Site.Buffers[A.Buffer].isLive() &&
      Site.Buffers[A.Buffer].MayBeFreed)
    return {Verdict::Checked,
            quotedBufferName(S, A.Buffer) + " may have been freed"};
  Settled[Place] = Result;
  return Result;
}

BoundsVerdict BoundsCheck::decide(AccessId Id, bool UseSolver) {
  const Access &A = S.Accesses[Id];
  if (A.Covered == Coverage::Static)
    return {};
  if (A.Covered == Coverage::Unchecked)
    return {Verdict::Unchecked, A.Reason};
  const Buffer &B = S.Buffers[A.Buffer];
  if (B.Kind == BufferKind::Loaded)
    return {Verdict::Checked, A.Reason};
  if (spansAllocations(A))
    return {Verdict::Checked, "the index depends on where its buffers lie"};
  const bool IsArgument = B.Kind == BufferKind::Argument;
  if (IsArgument && Site.Buffers[A.Buffer].Kind == Target::Unknown)
    return checkUnsized(Id);

  const std::vector<uint32_t> Relied = reliedOn(Id);
  const bool IsDead = IsArgument && Site.Buffers[A.Buffer].isDead();
  if (IsArgument && Relied.empty())
    warnOfSilentWrap(Id);
  // The prover has only the addresses of the usual launch.
  if ((Relied.empty() || Reads.of(A).Addresses.empty()) &&
      Quick.proveAccess(Id))
    return {};
  if (Relied.empty() || IsDead) {
    const Probe Result = Probes.probe(Usual.Values, Id);
    if (Result.Found)
      return report(Id, {Usual, *Result.Found}, Relied);
    if (Result.Exhaustive && Relied.empty())
      return {};
  }
  if (!Site.InSight)
    if (std::optional<Finding> F = findUnconditionalFault(S, Site, Usual, Id)) {
      BoundsVerdict Result = {F->Level == Severity::Error ? Verdict::Violated
                                                          : Verdict::Checked,
                              F->Message};
      R.add(std::move(*F));
      return Result;
    }
  if (A.Covered == Coverage::Residual && !IsDead && Reads.readsData(A.Offset))
    return {Verdict::Checked, A.Reason, true};
  if (!IsArgument && B.Align < A.Align)
    return {Verdict::Checked, "it needs more alignment than " +
                                  quotedBufferName(S, A.Buffer) +
                                  " is declared with"};
  // The coverage was assigned by trying all launches.
  if (!IsArgument && !Site.InSight && !Site.inputsOf({Site.Block[0]}).empty())
    return {Verdict::Checked, whyOpen(Id, Relied), true};
  if (UseSolver && isQuicklySafe(Id))
    return {};
  if (UseSolver && !Engine.exhausted())
    return solve(Id, Relied);
  if (Site.InSight && Site.worstOf(Relied) != InputKind::Opaque &&
      ProbesLeft > 0 && !Probes.exhausted()) {
    --ProbesLeft;
    if (const std::optional<Witness> W = tryUsualSizes(Id, Relied))
      return report(Id, *W, Relied);
  }
  const std::string Reason = whyOpen(Id, Relied);
  return {Verdict::Checked, Reason.empty() ? PastLimits : Reason, true,
          UseSolver};
}
