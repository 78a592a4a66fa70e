//===- Barriers.cpp - Barriers that not all threads reach -----------------===//
//
// The threads of a block must pass a barrier equally often. Each thread of the
// first and the last block is replayed, and its passes are counted.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Check/QuickChecks.h"

#include "kernproof/Model/Dependence.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <set>

using namespace kernproof;

namespace {

constexpr uint64_t ThreadBudget = 20'000;
constexpr uint64_t BlockBudget = 400'000;

/// How often the current thread passes \p Guard, if that is known.
std::optional<uint64_t> countPasses(Replay &Thread, ExprId Guard, LoopId In) {
  uint64_t Count = 0;
  const bool Absent = Thread.search(In, [&]() -> uint64_t {
    const std::optional<bool> Passes = Thread.holds(Guard);
    if (!Passes || Thread.guessed())
      return Replay::Found;
    uint64_t Span = 0;
    if (In != NoId) {
      const ExprId Continue = Thread.summary().Loops[In].Continue;
      const Trend Same = Thread.trend(Guard, In);
      const Trend Stays = Thread.trend(Continue, In);
      if (Thread.holds(Continue) == true && !Same.Slope && !Stays.Slope)
        Span = std::min(Same.Span, Stays.Span);
    }
    Count += *Passes ? Span + 1 : 0;
    return Span;
  });
  if (Absent || Thread.exhausted() || Thread.guessed())
    return std::nullopt;
  return Count;
}

/// The conditions of the branches that lead to a place, outermost first.
std::vector<ExprId> branchesOf(const Summary &S, ExprId Guard) {
  std::vector<ExprId> Branches;
  for (; S.Exprs[Guard].Kind == Op::And; Guard = S.Exprs[Guard].A)
    Branches.push_back(S.Exprs[Guard].B);
  if (S.Exprs[Guard].Kind != Op::Constant)
    Branches.push_back(Guard);
  std::ranges::reverse(Branches);
  return Branches;
}

/// What \p Conditions test, whichever way round.
std::set<std::pair<ExprId, ExprId>> testsIn(const Summary &S,
                                            std::vector<ExprId> Conditions) {
  std::set<std::pair<ExprId, ExprId>> Tests;
  std::set<ExprId> Seen;
  while (!Conditions.empty()) {
    const ExprId Id = Conditions.back();
    Conditions.pop_back();
    const Expr &E = S.Exprs[Id];
    if (E.Kind == Op::Constant || !Seen.insert(Id).second)
      continue;
    if (E.isComparison())
      Tests.insert(std::minmax(E.A, E.B));
    else if (E.Kind >= Op::And && E.Kind <= Op::Xor)
      Conditions.insert(Conditions.end(), {E.A, E.B});
    else
      Tests.insert({Id, Id});
  }
  return Tests;
}

struct Divergence {
  ThreadId Passing, Missing;
  uint64_t Passes = 0, Fewer = 0;
  bool GoesOn = false; ///< The missing thread has not simply finished.
};

class BarrierCheck {
public:
  BarrierCheck(const Summary &S, const Launch &L, const Sync &Barrier)
      : S(S), L(L), Barrier(Barrier), Nest(loopNest(S, Barrier.Loop)),
        Thread(S, L, ThreadBudget), Other(S, L, ThreadBudget) {}

  std::optional<Divergence> find(Dim3 Block);

private:
  bool worksLater(const ThreadId &Id, ExprId Guard, LoopId In, uint32_t Order);
  bool missesHere();
  bool rejoins(const ThreadId &Id, ExprId Guard);
  bool loopsOn(const ThreadId &Id);
  bool goesOn(const ThreadId &Id);
  bool mustMeet(uint64_t Passing, uint64_t Missing, Dim3 Block);

  const Summary &S;
  const Launch &L;
  const Sync &Barrier;
  const std::vector<LoopId> Nest;
  Replay Thread, Other;
  ThreadId Busiest; ///< The one that passes most often.
};

/// Whether the thread leaves the barrier out in iterations in which the busiest
/// one passes it.
bool BarrierCheck::missesHere() {
  if (Thread.holds(Barrier.Guard) != false)
    return false;
  ThreadExample Same = {Busiest};
  for (LoopId Around : Nest)
    Same.Iterations.push_back(Thread.iteration(Around));
  return Same.replay(Other, Barrier.Loop) && Other.holds(Barrier.Guard) == true;
}

/// Whether the thread gets as far as testing a later \p Guard: the branches
/// that it shares with the barrier are taken, and the barrier's others have
/// closed.
bool BarrierCheck::rejoins(const ThreadId &Id, ExprId Guard) {
  const std::vector<ExprId> Ours = branchesOf(S, Barrier.Guard);
  const std::vector<ExprId> Later = branchesOf(S, Guard);
  const auto [OursRest, LaterRest] = std::ranges::mismatch(Ours, Later);
  const auto Skipping = testsIn(S, {OursRest, Ours.end()});
  Thread.setThread(Id);
  return std::all_of(Ours.begin(), OursRest,
                     [&](ExprId Both) { return Thread.holds(Both) == true; }) &&
         std::ranges::none_of(
             testsIn(S, {LaterRest, Later.end()}),
             [&](auto Test) { return Skipping.contains(Test); });
}

/// Whether the thread leaves the barrier out, and starts another iteration.
bool BarrierCheck::loopsOn(const ThreadId &Id) {
  Thread.setThread(Id);
  return !Nest.empty() && Thread.search(Barrier.Loop, [&]() -> uint64_t {
    if (Thread.holds(Barrier.Guard) != false)
      return Thread.trend(Barrier.Guard, Barrier.Loop).Span;
    return Thread.holds(S.Loops[Barrier.Loop].Continue) == true && missesHere()
               ? Replay::Found
               : 0;
  }) && !Thread.guessed();
}

/// Whether the thread certainly gets to a place after it has left out the
/// barrier.
bool BarrierCheck::worksLater(const ThreadId &Id, ExprId Guard, LoopId In,
                              uint32_t Order) {
  const std::vector<LoopId> Own = loopNest(S, In);
  const bool IsAfter = Nest.empty() || Own.empty() || Own[0] != Nest[0];
  const bool IsBeside = std::ranges::find(Own, Barrier.Loop) != Own.end();
  if (Order <= Barrier.Order || (!IsAfter && !IsBeside))
    return false;
  if (IsAfter && rejoins(Id, Guard))
    return true;
  Thread.setThread(Id);
  return Thread.search(In, [&]() -> uint64_t {
    if (Thread.holds(Guard) == true && (IsAfter || missesHere()))
      return Replay::Found;
    return IsAfter ? Thread.trend(Guard, In).Span : 0;
  }) && !Thread.guessed();
}

bool BarrierCheck::goesOn(const ThreadId &Id) {
  return loopsOn(Id) ||
         std::ranges::any_of(S.Syncs,
                             [&](const Sync &Later) {
                               return worksLater(Id, Later.Guard, Later.Loop,
                                                 Later.Order);
                             }) ||
         std::ranges::any_of(S.Accesses, [&](const Access &Later) {
           return Later.Kind != Operation::Reference &&
                  worksLater(Id, Later.Guard, Later.Loop, Later.Order);
         });
}

/// A warp operation concerns only the lanes of its mask.
bool BarrierCheck::mustMeet(uint64_t Passing, uint64_t Missing, Dim3 Block) {
  if (Barrier.Kind == SyncKind::BlockBarrier)
    return true;
  Thread.setThread({unflatten(Passing, L.Block), Block});
  for (LoopId Around : Nest)
    Thread.enter(Around);
  return (Thread.value(Barrier.Mask).value_or(0) >> Missing % WarpLanes & 1) !=
         0;
}

std::optional<Divergence> BarrierCheck::find(Dim3 Block) {
  const uint64_t Threads = L.Block.volume();
  const auto IdOf = [&](uint64_t Index) {
    return ThreadId{unflatten(Index, L.Block), Block};
  };
  std::vector<std::optional<uint64_t>> Counts(Threads);
  uint64_t Spent = 0;
  for (uint64_t Index = 0; Index != Threads; ++Index) {
    if (Spent > BlockBudget && Index + 1 != Threads)
      continue;
    Thread.setThread(IdOf(Index));
    Counts[Index] = countPasses(Thread, Barrier.Guard, Barrier.Loop);
    Spent += Thread.spent();
  }

  const uint64_t Group =
      Barrier.Kind == SyncKind::BlockBarrier ? Threads : WarpLanes;
  std::optional<Divergence> Found;
  unsigned Tries = 4;
  for (uint64_t First = 0; First < Threads && Tries; First += Group) {
    const uint64_t End = std::min(First + Group, Threads);
    const uint64_t Most =
        std::max_element(&Counts[First], Counts.data() + End) - Counts.data();
    for (uint64_t Index = First; Index != End && Tries; ++Index) {
      // Neighbours that pass equally often are likely alike in all else.
      if (!Counts[Index] || Counts[Index] == Counts[Most] ||
          (Index != First && Counts[Index] == Counts[Index - 1]) ||
          !mustMeet(Most, Index, Block))
        continue;
      --Tries;
      Busiest = IdOf(Most);
      const Divergence Here = {IdOf(Most), IdOf(Index), *Counts[Most],
                               *Counts[Index], goesOn(IdOf(Index))};
      if (Here.GoesOn)
        return Here;
      if (!Found)
        Found = Here;
    }
  }
  return Found;
}

Finding describe(const Summary &S, const Sync &Barrier, const Divergence &D) {
  const std::string Missing = describeThread(D.Missing.Thread, D.Missing.Block);
  const std::string Other = Missing.substr(0, Missing.find(" of "));
  std::string Text = Barrier.Kind == SyncKind::BlockBarrier
                         ? "only some threads of a block reach this barrier: "
                         : "only some lanes of the mask reach this operation: ";
  if (!D.GoesOn)
    Text += Other + " has returned by then";
  else if (D.Fewer == 0)
    Text += Other + " goes past it";
  else
    Text += Other + " passes it " + countOf(D.Fewer, "time") + ", not " +
            std::to_string(D.Passes);
  Finding F = makeFinding(S, Barrier.Loc, FindingKind::BarrierDivergence, Text);
  F.Thread = describeThread(D.Passing.Thread, D.Passing.Block);
  return F;
}

/// A value that each thread loads for itself, and that decides \p Barrier.
const Unknown *findDivergentData(const Summary &S, const Sync &Barrier) {
  for (uint32_t Index : Dependence(S, {Barrier.Guard}, Barrier.Loop).Unknowns) {
    const Unknown &Data = S.Unknowns[Index];
    if (Data.From != NoId && S.Accesses[Data.From].Kind == Operation::Load &&
        Dependence(S, {S.Accesses[Data.From].Offset}).readsThread(0))
      return &Data;
  }
  return nullptr;
}

} // namespace

void kernproof::checkBarriers(const Summary &S, const LaunchSite &Site,
                              const Instance &Sample, Report &R,
                              bool Doubtful) {
  const Launch &L = Sample.Values;
  for (const Sync &Barrier : S.Syncs) {
    const bool IsBlockWide = Barrier.Kind == SyncKind::BlockBarrier;
    if (!IsBlockWide && (Barrier.Mask == NoId || !Doubtful))
      continue;
    if (const Unknown *Data = Doubtful && IsBlockWide && L.Block.X > 1
                                  ? findDivergentData(S, Barrier)
                                  : nullptr) {
      Finding F = makeFinding(S, Barrier.Loc, FindingKind::BarrierDivergence,
                              "whether a thread reaches this barrier depends "
                              "on data that may differ within a block");
      F.Level = Severity::Warning;
      F.Notes.push_back({sourceLocation(S, Data->Loc), "it is loaded here"});
      R.add(std::move(F));
    }
    if (!Dependence(S, {Barrier.Guard}, Barrier.Loop).readsThread())
      continue;
    const std::vector<uint32_t> Relied =
        Site.inputsOf(Site.feeding({S, {Barrier.Guard}, Barrier.Loop}));
    if (Site.worstOf(Relied) == InputKind::Opaque)
      continue;

    BarrierCheck Check(S, L, Barrier);
    std::optional<Divergence> Found = Check.find({0, 0, 0});
    if ((!Found || !Found->GoesOn) && L.Grid.volume() > 1)
      if (auto Last = Check.find(unflatten(L.Grid.volume() - 1, L.Grid)))
        Found = Last;
    // Lanes that have exited no longer count, and the others may meet in
    // another copy of a warp operation.
    const bool HasTwin = std::ranges::any_of(S.Syncs, [&](const Sync &Other) {
      return &Other != &Barrier && Other.Kind == Barrier.Kind &&
             Other.Guard != Barrier.Guard;
    });
    if (!Found || (!Found->GoesOn && !(Doubtful && IsBlockWide)) ||
        (!IsBlockWide && HasTwin))
      continue;

    Finding F = describe(S, Barrier, *Found);
    if (!Found->GoesOn || !IsBlockWide ||
        Site.worstOf(Relied) != InputKind::Counter)
      F.Level = Severity::Warning;
    if (Site.InSight)
      F.Message += describeNeed(Site, Sample, Relied);
    addLaunchNotes(F, S, Site, L);
    R.add(std::move(F));
  }
}
