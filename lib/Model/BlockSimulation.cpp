//===- BlockSimulation.cpp - One block's use of a shared array ------------===//

#include "kernproof/Model/BlockSimulation.h"
#include "BlockValues.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/Dependence.h"
#include "kernproof/Model/Outline.h"
#include "kernproof/Model/WarpCost.h"

#include <bit>
#include <optional>
#include <utility>

using namespace kernproof;

unsigned kernproof::cellShift(const Summary &S, const Access &A) {
  const Expr &Bytes = S.Exprs[A.Bytes];
  return Bytes.Kind == Op::Constant
             ? std::countr_zero(static_cast<uint64_t>(Bytes.Value) | A.Align)
             : 0;
}

namespace {

constexpr CellFormat OneBlock = {.BlockShift = 10};
constexpr size_t MaxBypassed = 16, MaxForks = 4;

/// A condition and its opposite.
using Fork = std::pair<ExprId, ExprId>;

/// The threads that may be in an iteration, and those that are if it is run.
struct Presence {
  std::vector<bool> May, Must;
  /// A token for each loop around it that may have ended by now.
  Conjuncts Doubts;
};

/// What a guard comes to in the current iteration.
struct Outcome {
  std::vector<bool> May, Must; ///< Must, if all of Open hold.
  Conjuncts Open;              ///< Unknown, and the same for all threads.
  Conjuncts All;
};

/// The cells as they were before a barrier that may not have been passed.
struct Bypassed {
  std::vector<ShadowCell> Cells;
  uint32_t Epoch;
  Conjuncts Unless;
};

class Simulation {
public:
  Simulation(const Summary &S, const Launch &L, std::span<const AccessId> Ids,
             uint64_t Bytes, std::vector<ExprId> Indices);
  /// Supposes the first of each pair of \p Forks if its bit of \p Case is set.
  SimulatedArray run(std::span<const Fork> Forks, unsigned Case,
                     int64_t &Spent);

private:
  bool isSpent() const { return Values.Steps > MaxSimulationSteps; }
  ExprId token(LoopId Id) const { return S.Exprs.size() + Id; }
  Outcome decide(Conjuncts Guard, const Presence &Here, bool PerThreadOpen);
  void runBody(LoopId Id, const Presence &Here);
  void runLoop(LoopId Id, Presence Here);
  void expire(LoopId Id, bool Entering);
  void runBarrier(const Sync &Barrier, const Presence &Here);
  void runAccess(const Access &A, const Presence &Here);
  void visit(size_t Cell, Visit New, const Conjuncts &Guard);

  const Summary &S;
  const uint32_t Threads;
  BlockValues Values;
  std::vector<Level> Uniform;
  Outline Steps;
  SimulatedArray Result = {false, false};

  unsigned Shift = 4;
  std::vector<ShadowCell> Cells;
  uint32_t Epoch = 0;
  std::vector<uint32_t> Ticks; ///< For each warp.
  /// What all accesses since the last barrier need, if there are any.
  std::optional<Conjuncts> Pending;
  std::vector<Bypassed> Before;
  /// For each cell, the entry of Conditions under which it is written, or NoId.
  std::vector<uint32_t> WrittenIf;
  std::vector<Conjuncts> Conditions = {{}};
};

} // namespace

static bool ordersMemory(const Summary &S, const Sync &Op) {
  return Op.Kind == SyncKind::BlockBarrier ||
         (Op.Kind == SyncKind::WarpBarrier && namesAllLanes(S, Op));
}

Simulation::Simulation(const Summary &S, const Launch &L,
                       std::span<const AccessId> Ids, uint64_t Bytes,
                       std::vector<ExprId> Indices)
    : S(S), Threads(L.Block.volume()), Values(S, L, std::move(Indices)),
      Uniform(findUniformity(S)), Steps(S, Ids, ordersMemory),
      Ticks(Threads / WarpLanes + 2) {
  for (AccessId Id : Ids)
    Shift = std::min(Shift, cellShift(S, S.Accesses[Id]));
  Cells.resize(Bytes >> Shift);
  WrittenIf.resize(Cells.size(), NoId);
}

/// With \p PerThreadOpen, conditions that differ between threads are Open too.
Outcome Simulation::decide(Conjuncts Guard, const Presence &Here,
                           bool PerThreadOpen) {
  Outcome O = {Here.May, Here.Must, {}, std::move(Guard)};
  for (ExprId Condition : O.All) {
    const PerThread &Holds = Values.get(Condition);
    const bool IsOpen =
        (PerThreadOpen || Uniform[Condition] >= Level::Block) &&
        std::ranges::count(Holds.Values, PerThread::Unknown) != 0;
    if (IsOpen)
      O.Open.push_back(Condition);
    if (Holds.Values.size() == 1 && (IsOpen || Holds[0] == -1))
      continue;
    Values.Steps += Threads;
    for (uint32_t T = 0; T != Threads; ++T) {
      O.May[T] = O.May[T] && Holds[T] != 0;
      O.Must[T] = O.Must[T] && Holds[T] != 0 &&
                  (IsOpen || Holds[T] != PerThread::Unknown);
    }
  }
  for (Conjuncts *Set : {&O.Open, &O.All})
    Set->insert(Set->end(), Here.Doubts.begin(), Here.Doubts.end());
  return O;
}

void Simulation::runBarrier(const Sync &Barrier, const Presence &Here) {
  const Outcome O = decide(guardOf(S, Barrier), Here, true);
  const bool Follows = !Pending || implies(*Pending, O.Open);
  if (Barrier.Kind == SyncKind::WarpBarrier) {
    for (uint32_t First = 0; Follows && First < Threads; First += WarpLanes)
      Ticks[First / WarpLanes] +=
          std::all_of(O.Must.begin() + First,
                      O.Must.begin() + std::min(First + WarpLanes, Threads),
                      std::identity());
    return;
  }

  const size_t Arriving = std::ranges::count(O.Must, true);
  if (Arriving == 0 || (!O.Open.empty() && Arriving != Threads))
    return;
  if (O.Open.empty())
    Before.clear();
  if (!Follows) {
    Result.MayRace |= Before.size() == MaxBypassed;
    if (!Result.MayRace)
      Before.push_back({Cells, Epoch, O.Open});
    Values.Steps += std::ssize(Cells);
  }
  ++Epoch;
  Pending.reset();
}

void Simulation::visit(size_t Cell, Visit New, const Conjuncts &Guard) {
  New.Epoch = Epoch;
  New.Tick = Ticks[New.Thread / WarpLanes];
  // No two stores are taken to write the same value.
  const auto Step = [&](const ShadowCell &Old) {
    New.Hash = Old.Last.Hash + 1;
    const Transition Done = transition(OneBlock, Old, New);
    Result.MayRace |= Done.Result == Transition::Race;
    return Done.Result == Transition::Covered ? Old : Done.Next;
  };
  Cells[Cell] = Step(Cells[Cell]);
  for (const Bypassed &Earlier : Before) {
    New.Epoch = Earlier.Epoch;
    New.Tick = 0;
    if (!implies(Guard, Earlier.Unless))
      Step(Earlier.Cells[Cell]);
  }
}

void Simulation::runAccess(const Access &A, const Presence &Here) {
  const Outcome O = decide(guardOf(S, A), Here, false);
  if (std::ranges::count(O.May, true) == 0)
    return;
  if (!Pending)
    Pending = O.All;
  std::erase_if(*Pending, [&](ExprId Id) { return !implies(O.All, {Id}); });

  const Touch Kind = touchOf(S, A);
  const bool Writes = A.Kind == Operation::Store;
  const uint32_t Condition =
      std::ranges::find(Conditions, O.Open) - Conditions.begin();
  if (Writes && Condition == Conditions.size())
    Conditions.push_back(O.Open);
  Values.Steps += std::ssize(Conditions) + Threads;
  std::vector<bool> Holding;
  for (const Conjuncts &Needed : Conditions)
    Holding.push_back(implies(O.All, Needed));
  const auto Reach = [&](size_t Cell, uint32_t Thread, bool Certain) {
    ++Values.Steps;
    if (Kind != Touch::None && !Result.MayRace)
      visit(Cell, {.Kind = Kind, .Thread = Thread}, O.All);
    const bool IsWritten = WrittenIf[Cell] != NoId && Holding[WrittenIf[Cell]];
    Result.MayReadUnwritten |= !Writes && !IsWritten;
    if (Writes && Certain && !IsWritten)
      WrittenIf[Cell] = Condition;
  };

  const PerThread &Offset = Values.get(A.Offset), &Bytes = Values.get(A.Bytes);
  bool Anywhere = false;
  for (uint32_t T = 0; T != Threads; ++T) {
    if (!O.May[T])
      continue;
    if (Offset[T] == PerThread::Unknown || Bytes[T] == PerThread::Unknown) {
      Anywhere = true;
      continue;
    }
    // What leaves the array is refused.
    const uint64_t First = Offset[T], Size = Bytes[T];
    const uint64_t Limit = Cells.size() << Shift;
    if (First < Limit && Size <= Limit - First)
      for (uint64_t At = First; At < First + Size; At += uint64_t{1} << Shift)
        Reach(At >> Shift, T, O.Must[T] && !isSpread(A));
  }
  for (size_t Cell = 0; Anywhere && Cell != Cells.size(); ++Cell)
    for (uint32_t Thread : {0U, WarpLanes})
      Reach(Cell, Thread, false);
}

/// Forgets what the conditions of an earlier iteration of a loop stood for.
void Simulation::expire(LoopId Id, bool Entering) {
  const auto Changes = [&](ExprId Condition) {
    if (Condition >= S.Exprs.size())
      return Condition != NoId && isInside(S, Condition - token(0), Id);
    return Values.variesWith(Condition, Id);
  };
  if (Pending)
    std::erase_if(*Pending, Changes);

  // Getting to a later iteration shows that an earlier one continued.
  const Conjuncts Continued = continuationOf(S, Id);
  const auto Expire = [&](Conjuncts &Needed) {
    if (std::ranges::any_of(Needed, [&](ExprId Condition) {
          return Changes(Condition) &&
                 (Entering ||
                  (Condition != token(Id) && !implies(Continued, {Condition})));
        }))
      Needed = {NoId};
  };
  for (Bypassed &Earlier : Before)
    Expire(Earlier.Unless);
  std::ranges::for_each(Conditions, Expire);
}

void Simulation::runLoop(LoopId Id, Presence Here) {
  Here.May =
      decide(conjunctsOf(S, S.Loops[Id].Guard, S.Loops[Id].Parent), Here, false)
          .May;
  Values.enter(Id);
  expire(Id, true);
  const Conjuncts Continue = continuationOf(S, Id);

  // Once its variables are unknown, all iterations of a loop are alike.
  bool Blind = !Values.isFollowed(Id), Doubtful = false;
  unsigned BlindRuns = Steps.hasMeeting(Id) ? 2 : 1;
  while (std::ranges::count(Here.May, true) && !isSpent()) {
    runBody(Id, Here);
    if (Blind && --BlindRuns == 0)
      break;
    bool IsLimited = false;
    Values.Steps += Threads;
    for (ExprId Condition : Continue) {
      const PerThread &Holds = Values.get(Condition);
      bool IsKnown = true;
      for (uint32_t T = 0; T != Threads; ++T) {
        Here.May[T] = Here.May[T] && Holds[T] != 0;
        Here.Must[T] = Here.Must[T] && Holds[T] != 0;
        IsKnown &= !Here.May[T] || Holds[T] != PerThread::Unknown;
      }
      IsLimited |= IsKnown && Values.variesWith(Condition, Id);
      if (!IsKnown && !std::exchange(Doubtful, true))
        Here.Doubts.push_back(token(Id));
      if (!IsKnown && Uniform[Condition] < Level::Block)
        Here.Must.assign(Threads, false);
    }
    Blind |= !IsLimited;
    if (Blind)
      Values.forget(Id);
    else
      Values.advance(Id, Here.May);
    expire(Id, false);
  }
  if (Doubtful || Blind)
    Values.forget(Id);
  // Threads that left early have missed the inner loops' last runs.
  for (const Outline::Step &Inner : Steps.body(Id))
    if (Inner.Loop != NoId)
      Values.forget(Inner.Loop);
}

void Simulation::runBody(LoopId Id, const Presence &Here) {
  for (const Outline::Step &Next : Steps.body(Id)) {
    if (isSpent())
      return;
    if (Next.Loop != NoId)
      runLoop(Next.Loop, Here);
    else if (Next.Meeting)
      runBarrier(*Next.Meeting, Here);
    else
      runAccess(S.Accesses[Next.Access], Here);
  }
}

SimulatedArray Simulation::run(std::span<const Fork> Forks, unsigned Case,
                               int64_t &Spent) {
  for (const auto &[Condition, Opposite] : Forks) {
    Values.suppose(Condition, Case % 2 != 0);
    Values.suppose(Opposite, Case % 2 == 0);
    Case /= 2;
  }
  Values.Steps = Spent;
  const std::vector<bool> All(Threads, true);
  runBody(NoId, {All, All, {}});
  Spent = Values.Steps;
  if (isSpent())
    Result = {};
  Result.Scalars.assign(Values.ScalarsRead.begin(), Values.ScalarsRead.end());
  return Result;
}

/// The unknown conditions that send a whole block one way or the other, for
/// good.
static std::vector<Fork> findForks(const Summary &S,
                                   std::span<const AccessId> Accesses) {
  std::set<ExprId> Conditions;
  for (AccessId Id : Accesses)
    for (ExprId Condition : guardOf(S, S.Accesses[Id]))
      Conditions.insert(Condition);
  const std::vector<Level> Uniform = findUniformity(S);
  std::erase_if(Conditions, [&](ExprId Id) {
    const Dependence Of(S, {Id});
    return Uniform[Id] != Level::Block || !Of.Loops.empty() ||
           std::ranges::any_of(Of.Unknowns, [&](uint32_t Index) {
             return S.Unknowns[Index].Loop != NoId;
           });
  });
  std::vector<Fork> Forks;
  for (ExprId A : Conditions)
    for (ExprId B : Conditions)
      if (A < B && Forks.size() != MaxForks && areOpposite(S, A, B))
        Forks.emplace_back(A, B);
  return Forks;
}

SimulatedArray kernproof::simulateBlock(const Summary &S, const Launch &L,
                                        std::span<const AccessId> Accesses,
                                        uint64_t Bytes) {
  // No GPU has more, and such a launch fails anyway.
  constexpr uint64_t MaxBytes = 1 << 20;
  if (Bytes > MaxBytes || L.Block.volume() > 1U << OneBlock.BlockShift)
    return {};
  std::vector<ExprId> Indices;
  for (AccessId Id : Accesses)
    Indices.insert(Indices.end(),
                   {S.Accesses[Id].Offset, S.Accesses[Id].Bytes});
  const std::vector<Fork> Forks = findForks(S, Accesses);
  SimulatedArray Worst = {false, false};
  int64_t Spent = 0;
  for (unsigned Case = 0; Case != 1U << Forks.size(); ++Case) {
    const SimulatedArray Run =
        Simulation(S, L, Accesses, Bytes, Indices).run(Forks, Case, Spent);
    Worst.MayRace |= Run.MayRace;
    Worst.MayReadUnwritten |= Run.MayReadUnwritten;
    Worst.Scalars.insert(Worst.Scalars.end(), Run.Scalars.begin(),
                         Run.Scalars.end());
  }
  return Worst;
}
