//===- Races.cpp - Races with two threads to show for them ----------------===//
//
// The launch proofs say which accesses may race. For those, all threads of the
// first block are replayed, and so is each pair of threads at which the overlap
// search has failed. Only what these replays show is reported.
//
//===----------------------------------------------------------------------===//

#include "ThreadTrace.h"

#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Dependence.h"
#include "kernproof/Model/Overlap.h"
#include "kernproof/Model/TrackingPlanner.h"

#include <set>

using namespace kernproof;

namespace {

constexpr size_t MaxSuggestedThreads = 64, MaxPairsAsked = 256;
constexpr size_t MaxAtOneCell = 128;
constexpr int64_t MaxCellsOfOneAccess = 16;

struct Witness {
  TracedAccess Own, Other;
  /// Two stores race to no effect if their values are the same.
  enum Harm : uint8_t { SameValue, MayDiffer, Certain } Effect;
};

class RaceSearch {
public:
  RaceSearch(const Summary &S, const Launch &L);

  /// The best witness for each pair of accesses.
  std::map<std::pair<AccessId, AccessId>, Witness> run(bool OneBlock);

private:
  bool isShared(AccessId Id) const {
    return S.Buffers[S.Accesses[Id].Buffer].Memory == Space::Shared;
  }
  std::vector<ThreadId> suggestThreads() const;
  bool race(const TracedAccess &A, const TracedAccess &B) const;
  void add(const TracedAccess &New);

  const Summary &S;
  const Launch &L;
  std::vector<BufferExtent> Places;
  std::vector<AccessId> Open;
  unsigned Shift = 4;
  /// A few accesses of each sort, by address.
  std::map<uint64_t, std::vector<TracedAccess>> Cells;
  std::map<std::pair<AccessId, AccessId>, Witness> Found;
};

} // namespace

RaceSearch::RaceSearch(const Summary &S, const Launch &L)
    : S(S), L(L), Places(L.Buffers) {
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
  const auto Plan = TrackingPlanner(S, CheckRace).plan(L, Places);
  for (const AccessReach &A : Plan->MayRace) {
    if (S.Buffers[S.Accesses[A.Id].Buffer].Kind == BufferKind::Loaded)
      continue;
    Open.push_back(A.Id);
    Shift = std::min(Shift, cellShift(S, S.Accesses[A.Id]));
  }
}

std::vector<ThreadId> RaceSearch::suggestThreads() const {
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
          if (std::ranges::count(Threads, Id) == 0)
            Threads.push_back(Id);
      }
  return Threads;
}

bool RaceSearch::race(const TracedAccess &A, const TracedAccess &B) const {
  const Touch KindA = touchOf(S, S.Accesses[A.Id]);
  const Touch KindB = touchOf(S, S.Accesses[B.Id]);
  if (A.By.Block != B.By.Block)
    return !isShared(A.Id) && kindsConflict(KindA, KindB, Level::Grid);
  const auto WarpOf = [&](const TracedAccess &Of) {
    return warpOf(Of.By.Thread, L.Block);
  };
  return A.By.Thread != B.By.Thread && A.Epoch && A.Epoch == B.Epoch &&
         (WarpOf(A) != WarpOf(B) || (A.Tick && A.Tick == B.Tick)) &&
         kindsConflict(KindA, KindB, Level::Block);
}

void RaceSearch::add(const TracedAccess &New) {
  const uint64_t Address =
      Places[S.Accesses[New.Id].Buffer].Address + New.Offset;
  for (int64_t I = 0; I < std::min(New.Bytes >> Shift, MaxCellsOfOneAccess);
       ++I) {
    std::vector<TracedAccess> &Cell = Cells[(Address >> Shift) + I];
    unsigned Alike = 0;
    for (const TracedAccess &Old : Cell) {
      if (Old.Id == New.Id && Old.Epoch == New.Epoch &&
          Old.By.Block == New.By.Block)
        Alike += Old.By == New.By ? 2 : 1;
      if (!race(Old, New))
        continue;
      Witness W = {New, Old, Witness::Certain};
      if (touchOf(S, S.Accesses[Old.Id]) == Touch::Write &&
          touchOf(S, S.Accesses[New.Id]) == Touch::Write)
        W.Effect = !Old.Value || !New.Value ? Witness::MayDiffer
                   : Old.Value == New.Value ? Witness::SameValue
                                            : Witness::Certain;
      if (Old.Id > New.Id)
        std::swap(W.Own, W.Other);
      Witness &Best =
          Found.try_emplace({W.Own.Id, W.Other.Id}, W).first->second;
      if (W.Effect > Best.Effect)
        Best = W;
    }
    if (Alike < 2 && Cell.size() < MaxAtOneCell)
      Cell.push_back(New);
  }
}

std::map<std::pair<AccessId, AccessId>, Witness>
RaceSearch::run(bool OneBlock) {
  if (Open.empty())
    return {};
  std::vector<ThreadId> Threads;
  for (uint64_t Index = 0; Index != L.Block.volume(); ++Index)
    Threads.push_back({unflatten(Index, L.Block)});
  if (!OneBlock)
    for (const ThreadId &Id : suggestThreads())
      if (Id.Block != Dim3{0, 0, 0})
        Threads.push_back(Id);
  ThreadTracer Tracer(S, L, Open);
  for (const ThreadId &Id : Threads)
    for (const TracedAccess &Made : Tracer.trace(Id))
      add(Made);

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
static std::vector<uint32_t> reliedOn(const Summary &S, const LaunchSite &Site,
                                      const Witness &W) {
  std::vector<ExprId> Fed;
  const auto Feed = [&](std::vector<ExprId> Roots, LoopId In) {
    std::ranges::copy(Site.feeding(S, std::move(Roots), In),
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
    const Dependence Reads(S, {A.Offset, A.Guard, B.Offset, B.Guard});
    if (InFirst && !Reads.reads(SpecialRegister::GridDimX, Axis))
      std::erase(Fed, Site.Grid[Axis]);
    else
      Fed.push_back(Site.Grid[Axis]);
    if (W.Own.By.Thread[Axis] != 0 || W.Other.By.Thread[Axis] != 0)
      Fed.push_back(Site.Block[Axis]);
  }
  return Site.inputsOf(std::move(Fed));
}

void kernproof::checkRaces(const Summary &S, const LaunchSite &Site,
                           const Instance &Sample, Report &R) {
  const Launch &L = Sample.Values;
  if (S.Releases || hasSync(S, SyncKind::Other))
    return;
  for (const auto &[Ids, W] : RaceSearch(S, L).run(!Site.InSight)) {
    // A kernel with no launch in sight may be meant for one thread.
    const auto Moves = [&](AccessId Id) {
      return Dependence(S, S.Accesses[Id]).readsThread();
    };
    const std::vector<uint32_t> Relied = reliedOn(S, Site, W);
    if (Site.worstOf(Relied) == InputKind::Opaque ||
        (!Site.InSight && (W.Effect != Witness::Certain ||
                           !(Moves(Ids.first) || Moves(Ids.second)))))
      continue;
    Finding F = describeRace(S, W.Own, W.Other, L.Block,
                             W.Effect == Witness::SameValue);
    if (W.Effect != Witness::Certain ||
        Site.worstOf(Relied) != InputKind::Counter)
      F.Level = Severity::Warning;
    if (Site.InSight)
      F.Message += describeNeed(Site, Sample, Relied);
    addLaunchNotes(F, S, Site, L, W.Own.Id);
    R.add(std::move(F));
  }
}
