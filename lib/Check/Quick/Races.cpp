//===- Races.cpp - Races with two threads to show for them ----------------===//
//
// The launch proofs say which accesses may race. For those, all threads of the
// first block are replayed, those of the last if it does more, and each pair of
// threads at which the overlap search has failed. Only what these replays show
// is reported. Accesses that depend on data have a replay of their own, under
// their premises.
//
//===----------------------------------------------------------------------===//

#include "ThreadTrace.h"

#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Overlap.h"
#include "kernproof/Model/TrackingPlanner.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/TinyPtrVector.h"

#include <deque>
#include <set>

using namespace kernproof;

namespace {

constexpr size_t MaxSuggestedThreads = 64, MaxPairsAsked = 256;
constexpr size_t MaxAtOneCell = 64;
constexpr int64_t MaxCellsOfOneAccess = 16;
constexpr unsigned MaxPartners = 4;

struct Witness {
  TracedAccess Own, Other;
  /// Two stores race to no effect if their values are the same.
  enum Harm : uint8_t { SameValue, MayDiffer, Certain } Effect;
};

/// The best witness for each pair of accesses, the later one first.
using Witnesses = std::map<std::pair<AccessId, AccessId>, Witness>;

using Cell = llvm::TinyPtrVector<const TracedAccess *>;

class RaceSearch {
public:
  /// \p Premises is as for ThreadTracer.
  RaceSearch(const Summary &S, const Launch &L,
             std::span<const Premise> Premises = {});

  /// The accesses that the launch proofs leave.
  std::vector<AccessId> findOpen() const;
  /// Those of the first block, and others that may meet in \p Open.
  std::vector<ThreadId> suggestThreads(std::span<const AccessId> Open) const;
  Witnesses run(std::span<const AccessId> Open,
                std::span<const ThreadId> Threads);

private:
  bool isShared(AccessId Id) const {
    return S.Buffers[S.Accesses[Id].Buffer].Memory == Space::Shared;
  }
  bool race(const TracedAccess &A, const TracedAccess &B) const;
  void record(const TracedAccess &Old, const TracedAccess &New);
  void meet(Cell &Earlier, const TracedAccess &New);
  void add(const TracedAccess &New);

  const Summary &S;
  const Launch &L;
  std::span<const Premise> Premises;
  std::vector<BufferExtent> Places;
  std::vector<Touch> Touches;
  unsigned Shift = 4;
  std::deque<TracedAccess> Traced;
  /// A few accesses of each sort, by address and epoch. For other blocks all
  /// epochs are one, NoId.
  llvm::DenseMap<std::pair<uint64_t, uint32_t>, Cell> Cells;
  bool HasOtherBlocks = false;
  Witnesses Found;
  /// For each access, how many earlier ones it races with.
  std::vector<unsigned> Partners;
};

} // namespace

RaceSearch::RaceSearch(const Summary &S, const Launch &L,
                       std::span<const Premise> Premises)
    : S(S), L(L), Premises(Premises), Places(L.Buffers),
      Partners(S.Accesses.size()) {
  for (const Access &A : S.Accesses)
    Touches.push_back(touchOf(S, A));
  // What is not known to overlap is placed apart.
  constexpr int64_t Room = int64_t{1} << 39;
  for (BufferExtent &Place : Places)
    Place = {Place.Address, std::max(Place.Begin, -Room),
             std::min(Place.End, Room)};
  for (uint64_t Id = Places.size(); Id != S.Buffers.size(); ++Id) {
    const bool IsDynamic = S.Buffers[Id].Kind == BufferKind::DynamicShared;
    Places.push_back({uint64_t{1} << 63 | (IsDynamic ? 0 : Id + 1) << 40, 0,
                      static_cast<int64_t>(S.Buffers[Id].Size)});
  }
}

std::vector<AccessId> RaceSearch::findOpen() const {
  std::vector<AccessId> Open;
  const auto Plan = TrackingPlanner(S, CheckRace).plan(L, Places);
  for (const AccessReach &A : Plan->MayRace)
    if (S.Buffers[S.Accesses[A.Id].Buffer].Kind != BufferKind::Loaded)
      Open.push_back(A.Id);
  return Open;
}

std::vector<ThreadId>
RaceSearch::suggestThreads(std::span<const AccessId> Open) const {
  LaunchRange Launches;
  Launches.assign(L);
  Evaluator Eval(S);
  std::vector<std::pair<const Access *, Footprint>> Global;
  for (AccessId Id : Open)
    if (!isShared(Id) && Global.size() * Global.size() < 2 * MaxPairsAsked)
      Global.emplace_back(&S.Accesses[Id],
                          findFootprint(Eval, Launches, S.Accesses[Id]));

  std::vector<ThreadId> Threads;
  for (auto A = Global.begin(); A != Global.end(); ++A)
    for (auto B = A; B != Global.end(); ++B)
      for (Pairs Among : {Pairs::DifferentBlocks, Pairs::SameBlock}) {
        if (Threads.size() >= MaxSuggestedThreads ||
            !kindsConflict(touchOf(S, *A->first), touchOf(S, *B->first),
                           Level::Grid))
          continue;
        const int64_t Distance =
            Places[B->first->Buffer].Address - Places[A->first->Buffer].Address;
        for (const ThreadId &Id :
             suggestOverlap(A->second, B->second, Distance, Among))
          if (Id.Block != Dim3{0, 0, 0} && std::ranges::count(Threads, Id) == 0)
            Threads.push_back(Id);
      }
  std::vector<ThreadId> All;
  for (uint64_t Index = 0; Index != L.Block.volume(); ++Index)
    All.push_back({unflatten(Index, L.Block)});
  All.insert(All.end(), Threads.begin(), Threads.end());
  return All;
}

bool RaceSearch::race(const TracedAccess &A, const TracedAccess &B) const {
  const bool InOneBlock = A.By.Block == B.By.Block;
  if (InOneBlock ? !A.Epoch || A.Epoch != B.Epoch || A.By.Thread == B.By.Thread
                 : isShared(A.Id))
    return false;
  const auto WarpOf = [&](const TracedAccess &Of) {
    return warpOf(Of.By.Thread, L.Block);
  };
  return kindsConflict(Touches[A.Id], Touches[B.Id],
                       InOneBlock ? Level::Block : Level::Grid) &&
         (!InOneBlock || (A.Tick && A.Tick == B.Tick) ||
          WarpOf(A) != WarpOf(B)) &&
         (Premises.empty() || Premises[A.Id].matches(Premises[B.Id]));
}

void RaceSearch::record(const TracedAccess &Old, const TracedAccess &New) {
  Witness W = {New, Old, Witness::Certain};
  if (Touches[Old.Id] == Touch::Write && Touches[New.Id] == Touch::Write)
    W.Effect = !Old.Value || !New.Value ? Witness::MayDiffer
               : Old.Value == New.Value ? Witness::SameValue
                                        : Witness::Certain;
  if (Old.Id > New.Id)
    std::swap(W.Own, W.Other);
  const auto [Best, IsNew] = Found.try_emplace({W.Own.Id, W.Other.Id}, W);
  if (IsNew || W.Effect > Best->second.Effect) {
    Best->second = W;
    Partners[W.Own.Id] += IsNew;
  }
}

void RaceSearch::meet(Cell &Earlier, const TracedAccess &New) {
  unsigned Alike = 0;
  for (const TracedAccess &Old : llvm::make_pointee_range(Earlier)) {
    if (Old.Id == New.Id && Old.By.Block == New.By.Block)
      Alike += Old.By == New.By ? 2 : 1;
    if (Partners[std::max(Old.Id, New.Id)] < MaxPartners && race(Old, New))
      record(Old, New);
  }
  if (Alike < 2 && Earlier.size() < MaxAtOneCell)
    Earlier.push_back(&New);
}

void RaceSearch::add(const TracedAccess &New) {
  const uint64_t Address =
      Places[S.Accesses[New.Id].Buffer].Address + New.Offset;
  for (int64_t I = 0; I < std::min(New.Bytes >> Shift, MaxCellsOfOneAccess);
       ++I) {
    if (New.Epoch)
      meet(Cells[{(Address >> Shift) + I, *New.Epoch}], New);
    if (HasOtherBlocks && !isShared(New.Id))
      meet(Cells[{(Address >> Shift) + I, NoId}], New);
  }
}

Witnesses RaceSearch::run(std::span<const AccessId> Open,
                          std::span<const ThreadId> Threads) {
  for (AccessId Id : Open)
    Shift = std::min(Shift, cellShift(S, S.Accesses[Id]));
  HasOtherBlocks = Threads.front().Block != Threads.back().Block;
  ThreadTracer Tracer(S, L, Open, Threads.size(), Premises);
  for (const ThreadId &Id : Threads)
    for (const TracedAccess &Made : Tracer.trace(Id))
      add(Traced.emplace_back(Made));

  // A thread that has stored a value itself reads it, whoever else stores it
  // too.
  std::set<AccessId> Harmless, Harmful;
  for (const auto &[Ids, W] : Found)
    if (S.Accesses[Ids.first].Kind == Operation::Store &&
        S.Accesses[Ids.second].Kind == Operation::Store)
      for (AccessId Id : {Ids.first, Ids.second})
        (W.Effect == Witness::Certain ? Harmful : Harmless).insert(Id);
  std::erase_if(Found, [&](const auto &Entry) {
    const auto [Later, Earlier] = Entry.first;
    return S.Accesses[Later].Kind == Operation::Load &&
           Harmless.contains(Earlier) && !Harmful.contains(Earlier) &&
           implies(guardOf(S, S.Accesses[Later]),
                   guardOf(S, S.Accesses[Earlier]));
  });
  return std::move(Found);
}

/// The inputs of the host that \p W needs to have their values.
static std::vector<uint32_t> reliedOn(const SampledLaunch &In,
                                      const Witness &W) {
  const Summary &S = In.S;
  const LaunchSite &Site = In.Site;
  std::vector<ExprId> Fed;
  const auto Feed = [&](std::initializer_list<ExprId> Roots, LoopId Around) {
    std::ranges::copy(Site.feeding(In.Reads.of(Roots, Around)),
                      std::back_inserter(Fed));
  };
  const Access &A = S.Accesses[W.Own.Id], &B = S.Accesses[W.Other.Id];
  for (const Access *Made : {&A, &B}) {
    Feed({Made->Offset, Made->Bytes, Made->Guard}, Made->Loop);
    if (A.Buffer != B.Buffer && Made->Buffer < Site.Buffers.size())
      Fed.insert(Fed.end(), {Site.Buffers[Made->Buffer].Allocation,
                             Site.Buffers[Made->Buffer].Offset});
  }
  for (const Sync &Op : S.Syncs)
    if (W.Own.By.Block == W.Other.By.Block)
      Feed({Op.Guard}, Op.Loop);
  // The first block exists in any grid, but an index may depend on its size.
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    const bool InFirst =
        W.Own.By.Block[Axis] == 0 && W.Other.By.Block[Axis] == 0;
    const Dependence Reads =
        In.Reads.of({A.Offset, A.Guard, B.Offset, B.Guard});
    if (InFirst && !Reads.reads(SpecialRegister::GridDimX, Axis))
      std::erase(Fed, Site.Grid[Axis]);
    else
      Fed.push_back(Site.Grid[Axis]);
    if (W.Own.By.Thread[Axis] != 0 || W.Other.By.Thread[Axis] != 0)
      Fed.push_back(Site.Block[Axis]);
  }
  return Site.inputsOf(std::move(Fed));
}

static void report(const SampledLaunch &In, const Witness &W,
                   Premise::Sort Under, Report &R) {
  const auto &[S, Facts, Reads, Site, Sample] = In;
  // A kernel with no launch in sight may be meant for one thread.
  const auto Moves = [&](const TracedAccess &Made) {
    return Reads.of(S.Accesses[Made.Id]).readsThread();
  };
  const std::vector<uint32_t> Relied = reliedOn(In, W);
  if (Site.worstOf(Relied) == InputKind::Opaque ||
      (!Site.InSight &&
       (W.Effect != Witness::Certain || !(Moves(W.Own) || Moves(W.Other)))))
    return;
  Finding F = describeRace(S, W.Own, W.Other, Sample.Values.Block,
                           W.Effect == Witness::SameValue);
  if (W.Effect != Witness::Certain || Under != Premise::None ||
      Site.worstOf(Relied) != InputKind::Counter)
    F.Level = Severity::Warning;
  if (Under == Premise::Ticket)
    F.Message += ", as the atomic counter can give both the same place";
  else if (Under != Premise::None)
    F.Message += ", if the data of both passes the test before it";
  if (Site.InSight)
    F.Message += describeNeed(Site, Sample, Relied);
  addLaunchNotes(F, S, Site, Sample.Values, W.Own.Id);
  R.add(std::move(F));
}

/// Whether the first thread of the last block makes one of \p Open that the
/// first of all does not.
static bool hasWorkForLastBlock(const SampledLaunch &In,
                                std::span<const AccessId> Open) {
  const Launch &L = In.Sample.Values;
  ThreadTracer Tracer(In.S, L, Open, L.Block.volume());
  std::set<AccessId> InFirst;
  for (const TracedAccess &Made : Tracer.trace({}))
    InFirst.insert(Made.Id);
  return std::ranges::any_of(
      Tracer.trace({.Block = unflatten(L.Grid.volume() - 1, L.Grid)}),
      [&](const TracedAccess &Made) { return !InFirst.contains(Made.Id); });
}

bool kernproof::canCheckRaces(const Summary &S) {
  return !S.Releases && !hasSync(S, SyncKind::Other);
}

void kernproof::checkRaces(const SampledLaunch &In,
                           std::span<const AccessId> Accesses,
                           std::span<const ThreadId> Threads, Report &R) {
  for (const auto &[Ids, W] :
       RaceSearch(In.S, In.Sample.Values).run(Accesses, Threads))
    report(In, W, Premise::None, R);
}

void kernproof::checkRaces(const SampledLaunch &In, Report &R) {
  const Summary &S = In.S;
  const RaceSearch Planner(S, In.Sample.Values);
  std::vector<AccessId> Open = Planner.findOpen();
  if (Open.empty())
    return;
  const std::vector<ThreadId> Threads =
      Planner.suggestThreads(In.Site.InSight ? Open : std::vector<AccessId>());
  checkRaces(In, Open, Threads, R);
  if (In.Site.InSight && hasWorkForLastBlock(In, Open)) {
    const Launch &L = In.Sample.Values;
    std::vector<ThreadId> Last(Threads.begin(),
                               Threads.begin() + L.Block.volume());
    for (ThreadId &Id : Last)
      Id.Block = unflatten(L.Grid.volume() - 1, L.Grid);
    checkRaces(In, Open, Last, R);
  }

  const std::vector<Premise> Premises = findPremises(In, Open);
  std::erase_if(
      Open, [&](AccessId Id) { return Premises[Id].Kind == Premise::None; });
  if (Open.empty())
    return;
  for (const auto &[Ids, W] :
       RaceSearch(S, In.Sample.Values, Premises).run(Open, Threads)) {
    // The one thread that finds a key may store it, but need not count it.
    const Access &Later = S.Accesses[Ids.first],
                 &Earlier = S.Accesses[Ids.second];
    const bool IsUpdate = Earlier.Kind == Operation::Load &&
                          Earlier.Offset == Later.Offset &&
                          Ids.second + 1 == Ids.first;
    const Premise::Sort Under = Premises[Ids.first].Kind;
    if (W.Effect == Witness::Certain &&
        (Under != Premise::RareTest || IsUpdate))
      report(In, W, Under, R);
  }
}
