//===- Convergence.cpp - Which threads run together -----------------------===//

#include "kernproof/Model/Convergence.h"

#include "kernproof/Model/Prover.h"
#include "kernproof/Model/Replay.h"
#include "kernproof/Model/WarpCost.h"

using namespace kernproof;

namespace {

class UniformityFinder {
public:
  UniformityFinder(const Summary &S, const Launch *L)
      : S(S), L(L), Levels(S.Exprs.size(), Level::Grid), Eval(S) {
    if (L)
      Launches.assign(*L);
  }

  std::vector<Level> run() &&;

private:
  Level of(ExprId Id) const { return Id == NoId ? Level::Grid : Levels[Id]; }
  Level ofLoop(LoopId Id) const {
    return Id == NoId ? Level::Grid : of(S.Loops[Id].Continue);
  }
  Level ofSpecial(SpecialRegister Register) const;
  Level ofUnknown(const Unknown &U) const;
  Level compute(const Expr &E);
  bool dropsLane(const Expr &E);

  const Summary &S;
  const Launch *L;
  std::vector<Level> Levels;
  LaunchRange Launches;
  Evaluator Eval;
};

} // namespace

Level UniformityFinder::ofSpecial(SpecialRegister Register) const {
  const auto Axis = static_cast<unsigned>(Register);
  if (Register == SpecialRegister::Lane)
    return Level::Thread;
  if (Register > SpecialRegister::ThreadZ)
    return Register <= SpecialRegister::BlockZ ? Level::Block : Level::Grid;
  if (L && L->Block[Axis] == 1)
    return Level::Grid;
  const bool WholeWarps =
      L && Axis && L->Block.X * (Axis == 2 ? L->Block.Y : 1) % WarpLanes == 0;
  return WholeWarps ? Level::Warp : Level::Thread;
}

Level UniformityFinder::ofUnknown(const Unknown &U) const {
  if (U.Reason == WarpVote || U.Reason == BlockVote)
    return std::min(U.Reason == WarpVote ? Level::Warp : Level::Block,
                    ofLoop(U.Loop));
  if (U.From == NoId)
    return Level::Thread;
  const Access &Load = S.Accesses[U.From];
  const bool HasTwin = U.From + 1 < S.Accesses.size() &&
                       S.Accesses[U.From + 1].Order == Load.Order;
  if (Load.Kind != Operation::Load || Load.Volatile || HasTwin ||
      Load.Role != Sharing::Plain || Load.Buffer == NoId ||
      S.Buffers[Load.Buffer].Memory == Space::Local ||
      S.Buffers[Load.Buffer].Kind == BufferKind::Loaded)
    return Level::Thread;
  return std::min({Level::Block, of(Load.Offset), ofLoop(U.Loop)});
}

/// Whether \p E is like threadIdx.x / 32 or threadIdx.x < 64.
bool UniformityFinder::dropsLane(const Expr &E) {
  const bool IsOrder = E.Kind >= Op::SLT && E.Kind <= Op::ULE;
  const bool IsShift = E.Kind == Op::LShr || E.Kind == Op::AShr;
  if (!L || (L->Block.X % WarpLanes && L->Block.volume() != L->Block.X) ||
      !(IsOrder || IsShift || E.Kind == Op::UDiv || E.Kind == Op::SDiv))
    return false;
  Eval.start(Launches);
  Eval.Known.Steps = Prover::QuickSteps;
  const bool Signed = E.Kind == Op::SLT || E.Kind == Op::SLE;
  std::optional<LinearForm> A = Eval.exact(E.A, Signed);
  const std::optional<LinearForm> B = Eval.exact(E.B, Signed);
  if (!A || !B)
    return false;
  if (IsOrder) {
    const LinearForm Slack =
        *B - *A + -(E.Kind == Op::SLT || E.Kind == Op::ULT);
    A = Slack.factorOf(0) > 0 ? Slack : -Slack + -1;
  } else if (const std::optional<int64_t> By = B->asConstant();
             !By || Eval.Known.interval(*A).Hi > INT32_MAX ||
             (IsShift ? *By < 5 : *By % WarpLanes != 0)) {
    return false;
  }
  const LinearForm Rest = *A - LinearForm::of(0);
  return !Rest.isLost() && Rest.factorOf(0) == 0 &&
         Rest.alignment() % WarpLanes == 0 &&
         (!Rest.size() || Rest.atom(Rest.size() - 1) < Evaluator::IdAtoms);
}

Level UniformityFinder::compute(const Expr &E) {
  switch (E.Kind) {
  case Op::Special:
    return ofSpecial(static_cast<SpecialRegister>(E.Value));
  case Op::Unknown:
    return ofUnknown(S.Unknowns[E.Value]);
  case Op::Address:
    return S.Buffers[E.Value].Kind == BufferKind::Argument ? Level::Grid
                                                           : Level::Thread;
  case Op::Recurrence: {
    const Recurrence &R = S.Recurrences[E.Value];
    return std::min({of(R.Init), of(R.Next), ofLoop(R.Loop)});
  }
  default:
    const Level Operands = std::min({of(E.A), of(E.B), of(E.C)});
    return Operands == Level::Thread && dropsLane(E) ? Level::Warp : Operands;
  }
}

std::vector<Level> UniformityFinder::run() && {
  for (bool Changed = true; Changed;) {
    Changed = false;
    for (ExprId Id = 0; Id != S.Exprs.size(); ++Id) {
      if (Levels[Id] == Level::Thread)
        continue;
      const Level Now = std::min(Levels[Id], compute(S.Exprs[Id]));
      Changed |= Now != Levels[Id];
      Levels[Id] = Now;
    }
  }
  return std::move(Levels);
}

std::vector<Level> kernproof::findUniformity(const Summary &S,
                                             const Launch *L) {
  return UniformityFinder(S, L).run();
}

namespace {
/// Something by which a thread shows that it has not returned.
struct Effect {
  uint32_t Order;
  LoopId Loop;
  Conjuncts Guard;
};
} // namespace

static std::vector<Effect> effectsOf(const Summary &S) {
  std::vector<Effect> Effects;
  for (const Access &A : S.Accesses)
    if ((A.Kind == Operation::Store || A.Kind == Operation::Atomic) &&
        !isInCallee(S, A))
      Effects.push_back({A.Order, A.Loop, guardOf(S, A)});
  for (const Sync &Op : S.Syncs)
    if (Op.Kind != SyncKind::Fence)
      Effects.push_back({Op.Order, Op.Loop, guardOf(S, Op)});
  return Effects;
}

std::vector<uint32_t> kernproof::findDivergentSyncs(const Summary &S,
                                                    const Launch *L) {
  std::vector<uint32_t> Divergent;
  if (S.Syncs.empty() || isToolkitKernel(S))
    return Divergent;
  const std::vector<Level> Levels = findUniformity(S, L);
  const std::vector<Effect> Effects = effectsOf(S);
  for (uint32_t Index = 0; Index != S.Syncs.size(); ++Index) {
    const Sync &Op = S.Syncs[Index];
    if (Op.Kind == SyncKind::Fence || Op.Kind == SyncKind::Other)
      continue;
    const std::vector<LoopId> Nest = loopNest(S, Op.Loop);
    Conjuncts Conditions = guardOf(S, Op);
    for (LoopId Id : Nest)
      for (ExprId Condition : continuationOf(S, Id))
        Conditions.push_back(Condition);
    const Conjuncts Outermost =
        Nest.empty() ? Conjuncts() : continuationOf(S, Nest.front());

    const auto Splits = [&](ExprId Condition) {
      if (Levels[Condition] >=
          (Op.Kind == SyncKind::BlockBarrier ? Level::Block : Level::Warp))
        return false;
      const bool EndsLoop = std::ranges::binary_search(Outermost, Condition);
      return std::ranges::any_of(Effects, [&](const Effect &Later) {
        const bool InLoop =
            !Nest.empty() && isInside(S, Later.Loop, Nest.front());
        return (InLoop ? !EndsLoop : Later.Order > Op.Order) &&
               !std::ranges::binary_search(Later.Guard, Condition);
      });
    };
    // Lanes that a fixed mask leaves out may come all the same.
    const bool NamesSome = Op.Mask != NoId && !namesAllLanes(S, Op) &&
                           S.Exprs[Op.Mask].Kind == Op::Constant;
    if (NamesSome || std::ranges::any_of(Conditions, Splits))
      Divergent.push_back(Index);
  }
  return Divergent;
}

bool kernproof::warpsMeetWhole(const Summary &S) {
  return std::ranges::all_of(S.Syncs, [&](const Sync &Op) {
    return Op.Mask == NoId || namesAllLanes(S, Op);
  });
}
