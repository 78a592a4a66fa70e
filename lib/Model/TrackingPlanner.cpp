//===- TrackingPlanner.cpp - What a launch must track ---------------------===//

#include "kernproof/Model/TrackingPlanner.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/Dependence.h"
#include "kernproof/Model/Overlap.h"

#include <set>
#include <tuple>

using namespace kernproof;

static constexpr size_t MaxRemembered = 512;

static bool isMemoryAccess(const Summary &S, const Access &A, Space In) {
  return A.Buffer != NoId && A.Kind != Operation::Reference &&
         S.Buffers[A.Buffer].Kind != BufferKind::Member &&
         S.Buffers[A.Buffer].Memory == In && !isInCallee(S, A);
}

static bool overlap(const BufferExtent &A, const BufferExtent &B) {
  return A.Address + A.Begin < B.Address + B.End &&
         B.Address + B.Begin < A.Address + A.End;
}

/// The scalars behind the accesses that \p Matters picks, and all barriers.
template <typename Predicate>
static std::vector<uint32_t> scalarsOf(const Summary &S, Predicate Matters) {
  std::vector<ExprId> Roots;
  for (const Access &A : S.Accesses)
    if (Matters(A))
      Roots.insert(Roots.end(), {A.Offset, A.Bytes, A.Guard});
  for (const Sync &Op : S.Syncs)
    Roots.push_back(Op.Guard);
  for (const Loop &L : S.Loops)
    Roots.push_back(L.Continue);
  return Dependence(S, std::move(Roots)).Scalars;
}

static std::vector<BufferId> findMixedBuffers(const Summary &S) {
  bool AnyEscapes = false, DynamicEscapes = false;
  for (const Buffer &B : S.Buffers) {
    AnyEscapes |= isEscapedShared(S, B);
    DynamicEscapes |= B.Escapes && B.Kind == BufferKind::DynamicShared;
  }
  std::vector<BufferId> Found;
  for (BufferId Id = 0; AnyEscapes && Id != S.Buffers.size(); ++Id)
    if (const Buffer &B = S.Buffers[Id];
        B.Kind == BufferKind::Loaded || isEscapedShared(S, B) ||
        (DynamicEscapes && B.Kind == BufferKind::DynamicShared))
      Found.push_back(Id);
  return Found;
}

TrackingPlanner::TrackingPlanner(const Summary &S, uint8_t Checks)
    : S(S), Checks(Checks), Eval(S), MixedBuffers(findMixedBuffers(S)),
      HasDivergentSyncs(!findDivergentSyncs(S).empty()) {
  std::map<BufferId, SharedArray> ByBuffer;
  std::set<BufferId> Used, Changed;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    if (A.Kind == Operation::Store || A.Kind == Operation::Atomic)
      Changed.insert(A.Buffer);
    const bool IsShared = isMemoryAccess(S, A, Space::Shared);
    if (!IsShared && !isMemoryAccess(S, A, Space::Global))
      continue;
    const Buffer &B = S.Buffers[A.Buffer];
    if (std::ranges::binary_search(MixedBuffers, A.Buffer))
      Mixed.push_back(Id);
    if (B.Kind == BufferKind::Loaded) {
      Global.push_back(Id);
    } else if (!IsShared) {
      Global.push_back(Id);
      Used.insert(A.Buffer);
    } else if (!isToolkitScratch(S, B)) {
      ByBuffer[B.Kind == BufferKind::Static ? A.Buffer : NoId]
          .Accesses.push_back(Id);
    }
  }
  Placed.assign(Used.begin(), Used.end());
  for (auto &[Id, Array] : ByBuffer)
    Arrays.push_back(std::move(Array));
  const bool WritesAnywhere = std::ranges::any_of(Changed, [&](BufferId Id) {
    return Id != NoId && S.Buffers[Id].Kind == BufferKind::Loaded;
  });
  FewScalars = scalarsOf(S, [&](const Access &A) {
    return WritesAnywhere || Changed.contains(A.Buffer) ||
           isMemoryAccess(S, A, Space::Shared);
  });
  AllScalars = scalarsOf(S, [](const Access &) { return true; });
  for (ExprId Id = 0; Id != S.Exprs.size(); ++Id)
    if (const Expr &E = S.Exprs[Id];
        E.Kind == Op::Scalar ||
        (E.Kind == Op::Special &&
         E.Value >= static_cast<int>(SpecialRegister::GridDimX) &&
         E.Value <= static_cast<int>(SpecialRegister::GridDimZ)))
      LaunchValues.push_back(Id);
}

TrackingPlanner::Key
TrackingPlanner::keyOf(const Launch &L,
                       std::span<const uint32_t> Scalars) const {
  Key K = {L.Block.X, L.Block.Y, L.Block.Z, L.DynamicShared};
  for (uint32_t Index : Scalars)
    K.push_back(L.Scalars[Index]);
  return K;
}

/// Adds the rest of what the evaluator reads.
static void addGrid(std::vector<int64_t> &Key, const Launch &L) {
  Key.insert(Key.end(), {L.Grid.X, L.Grid.Y, L.Grid.Z});
  for (const BufferExtent &B : L.Buffers)
    Key.push_back(Evaluator::classifyAddress(B.Address));
}

SimulatedArray TrackingPlanner::simulate(SharedArray &Array,
                                         const Launch &L) const {
  for (const Simulated &Run : Array.Runs)
    if (Run.For == keyOf(L, Run.Result.Scalars))
      return Run.Result;
  if (Array.Runs.size() == MaxSimulations)
    return {};
  const Buffer &B = S.Buffers[S.Accesses[Array.Accesses.front()].Buffer];
  SimulatedArray Result =
      simulateBlock(S, L, Array.Accesses,
                    B.Kind == BufferKind::Static ? B.Size : L.DynamicShared);
  Array.Runs.push_back({keyOf(L, Result.Scalars), Result});
  return Result;
}

/// Finds the accesses of one launch that are in a pair which may race.
class TrackingPlanner::PairSearch {
public:
  PairSearch(const Summary &S, Evaluator &Eval, const LaunchRange &Launches,
             std::span<const BufferExtent> Places,
             std::span<const ExprId> LaunchValues = {})
      : S(S), Eval(Eval), Places(Places), Launches(Launches),
        LaunchValues(LaunchValues), Racy(S.Accesses.size()) {}

  void search(std::span<const AccessId> Ids) {
    for (AccessId A : Ids) {
      const Touch Kind = touchOf(S, S.Accesses[A]);
      if (Kind == Touch::None || Kind == Touch::Read)
        continue;
      for (AccessId B : Ids)
        if ((A <= B || touchOf(S, S.Accesses[B]) == Touch::Read) &&
            !(Racy[A] && Racy[B]) && mayRace(S.Accesses[A], S.Accesses[B]))
          Racy[A] = Racy[B] = true;
    }
  }

  size_t count() const { return std::ranges::count(Racy, true); }

  std::vector<AccessReach> result() {
    std::vector<AccessReach> Found;
    for (AccessId Id = 0; Id != Racy.size(); ++Id)
      if (Racy[Id])
        Found.push_back({Id, footprint(S.Accesses[Id]).Reach});
    return Found;
  }

private:
  bool isLoaded(const Access &A) const {
    return S.Buffers[A.Buffer].Kind == BufferKind::Loaded;
  }
  const Footprint &footprint(const Access &A);
  bool mayRace(const Access &A, const Access &B);

  const Summary &S;
  Evaluator &Eval;
  std::span<const BufferExtent> Places;
  const LaunchRange &Launches;
  std::span<const ExprId> LaunchValues;
  std::vector<bool> Racy;
  int64_t Steps = OverlapSteps;
  std::map<std::tuple<ExprId, ExprId, ExprId>, Footprint> Footprints;
};

const Footprint &TrackingPlanner::PairSearch::footprint(const Access &A) {
  auto [Entry, IsNew] = Footprints.try_emplace({A.Offset, A.Bytes, A.Guard});
  if (IsNew)
    Entry->second = findFootprint(Eval, Launches, A, LaunchValues);
  return Entry->second;
}

bool TrackingPlanner::PairSearch::mayRace(const Access &A, const Access &B) {
  const bool IsShared = S.Buffers[A.Buffer].Memory == Space::Shared;
  const Touch KindA = touchOf(S, A), KindB = touchOf(S, B);
  if (!kindsConflict(KindA, KindB, IsShared ? Level::Block : Level::Grid))
    return false;
  const bool IsKnown = !isLoaded(A) && !isLoaded(B);
  const auto IsStatic = [&](const Access &Of) {
    return S.Buffers[Of.Buffer].Kind == BufferKind::Static;
  };
  if (IsKnown && A.Buffer != B.Buffer &&
      (IsShared ? IsStatic(A) || IsStatic(B)
                : !overlap(Places[A.Buffer], Places[B.Buffer])))
    return false;
  if (--Steps <= 0 || !IsKnown)
    return true;

  const bool InBlock =
      kindsConflict(KindA, KindB, Level::Block) && !areSeparated(S, A, B);
  if (IsShared)
    return InBlock &&
           mayOverlap(footprint(A), footprint(B), 0, Pairs::SameBlock, Steps);
  return mayOverlap(footprint(A), footprint(B),
                    Places[B.Buffer].Address - Places[A.Buffer].Address,
                    InBlock ? Pairs::All : Pairs::DifferentBlocks, Steps);
}

bool TrackingPlanner::isCleared(const Launch &L) const {
  const auto Has = [](Range Of, Wide Value) {
    return Of.contains({Value, Value});
  };
  if (!Cleared || !Has(Cleared->DynamicShared, L.DynamicShared))
    return false;
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    if (!Has(Cleared->Grid[Axis], L.Grid[Axis]) ||
        !Has(Cleared->Block[Axis], L.Block[Axis]))
      return false;
  return std::ranges::equal(Cleared->Scalars, L.Scalars, Has);
}

/// Notes a launch that needed a search of its own.
void TrackingPlanner::widen(const Launch &L,
                            std::span<const BufferExtent> Places) {
  LaunchRange Now;
  Now.assign(L);
  Now.Addresses.clear();
  if (Misses++ == 0 || Missed.Block != Now.Block)
    Missed = Now;
  const auto ForEach = [&](LaunchRange &Of, auto Change) {
    for (unsigned Axis = 0; Axis != 3; ++Axis)
      Change(Of.Grid[Axis], Now.Grid[Axis], Range{1, INT32_MAX});
    Change(Of.DynamicShared, Now.DynamicShared, Range{0, INT32_MAX});
    for (size_t I = 0; I != Of.Scalars.size(); ++I)
      Change(Of.Scalars[I], Now.Scalars[I],
             Range::ofSigned(8 * S.Scalars[I].Size));
  };
  ForEach(Missed, [](Range &Seen, Range Own, Range) {
    Seen = {std::min(Seen.Lo, Own.Lo), std::max(Seen.Hi, Own.Hi)};
  });
  if (Misses != Patience)
    return;

  Misses = 0;
  for (const Wide Growth : {64, 4, 0}) {
    LaunchRange Wider = Missed;
    ForEach(Wider, [&](Range &Seen, Range, Range Limit) {
      const Wide More = (Seen.Hi - Seen.Lo) * Growth;
      Seen = {std::max({Seen.Lo - More, Limit.Lo, Seen.Lo < 0 ? Limit.Lo : 0}),
              std::min(Seen.Hi + More, Limit.Hi)};
    });
    PairSearch Search(S, Eval, Wider, Places, LaunchValues);
    Search.search(Global);
    if (Search.count() != 0)
      continue;
    Cleared = std::move(Wider);
    if (Growth != 0)
      return;
  }
  Patience *= 2;
}

TrackingPlan TrackingPlanner::makePlan(const Launch &L,
                                       std::span<const BufferExtent> Places,
                                       bool IsCleared) {
  TrackingPlan Plan;
  LaunchRange Launches;
  Launches.assign(L);
  PairSearch Search(S, Eval, Launches, Places);
  if (Checks & CheckInit)
    Plan.MayBeUnwritten = MixedBuffers;
  for (SharedArray &Array : Arrays) {
    const SimulatedArray Simulation = simulate(Array, L);
    const size_t Before = Search.count();
    if (Simulation.MayRace)
      Search.search(Array.Accesses);
    if ((Checks & CheckInit) &&
        (Simulation.MayReadUnwritten || Search.count() != Before))
      for (AccessId Id : Array.Accesses)
        if (S.Accesses[Id].Kind != Operation::Store &&
            !std::ranges::count(Plan.MayBeUnwritten, S.Accesses[Id].Buffer))
          Plan.MayBeUnwritten.push_back(S.Accesses[Id].Buffer);
  }
  if (Checks & CheckRace) {
    Search.search(Mixed);
    if (!IsCleared)
      Search.search(Global);
    Plan.MayRace = Search.result();
    Plan.MayDiverge = HasDivergentSyncs && !findDivergentSyncs(S, &L).empty();
  }
  return Plan;
}

template <typename T, typename Function>
static std::shared_ptr<const T>
remember(std::map<std::vector<int64_t>, std::shared_ptr<const T>> &Cache,
         std::vector<int64_t> Key, Function Make) {
  if (auto Found = Cache.find(Key); Found != Cache.end())
    return Found->second;
  if (Cache.size() == MaxRemembered)
    Cache.clear();
  return Cache[std::move(Key)] = std::make_shared<const T>(Make());
}

std::shared_ptr<const TrackingPlan>
TrackingPlanner::plan(const Launch &L, std::span<const BufferExtent> Places) {
  const bool UsesShared = !Arrays.empty() || !Mixed.empty();
  if (!UsesShared && !(Checks & CheckRace))
    return Nothing;
  Key Aliases;
  for (BufferId A : Placed)
    for (BufferId B : Placed)
      if (A < B && overlap(Places[A], Places[B]))
        Aliases.insert(Aliases.end(),
                       {A, B, int64_t(Places[B].Address - Places[A].Address)});
  const bool IsCleared = Aliases.empty() && isCleared(L);
  if (IsCleared && !UsesShared && !HasDivergentSyncs)
    return Nothing;
  Key K = keyOf(L, Aliases.empty() ? FewScalars : AllScalars);
  addGrid(K, L);
  K.insert(K.end(), Aliases.begin(), Aliases.end());
  return remember(Plans, std::move(K), [&] {
    if (!IsCleared && Aliases.empty() && (Checks & CheckRace))
      widen(L, Places);
    return makePlan(L, Places, IsCleared);
  });
}

std::shared_ptr<const GlobalEffects> TrackingPlanner::effects(const Launch &L) {
  Key K = keyOf(L, AllScalars);
  addGrid(K, L);
  return remember(Effects, std::move(K), [&] {
    LaunchRange Launches;
    Launches.assign(L);
    GlobalEffects Found;
    for (AccessId Id : Global) {
      const Access &A = S.Accesses[Id];
      if (S.Buffers[A.Buffer].Kind != BufferKind::Argument)
        continue;
      const Footprint Reached = findFootprint(Eval, Launches, A);
      if (!Reached.Runs)
        continue;
      if (A.Kind != Operation::Store)
        Found.MayRead.push_back({Id, Reached.Reach});
      if (A.Kind != Operation::Load)
        Found.MayWrite.push_back({Id, Reached.Reach});
      if (A.Kind == Operation::Store && !isSpread(A))
        if (std::optional<Range> Covered =
                findCoveredBytes(S, Eval, Launches, A))
          Found.MustWrite.push_back({Id, *Covered});
    }
    return Found;
  });
}
