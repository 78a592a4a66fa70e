//===- CheckPlan.cpp - Which accesses share a check -----------------------===//

#include "CheckPlan.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace kernproof;

/// The accesses that \p Variant checks. If one entry of an operand is among
/// them, the check covers the operand's other buffers too.
static SmallVector<AccessId> selectAccesses(const KernelVariant &Variant) {
  const Summary &S = Variant.summary();
  auto Key = [&](AccessId Id) {
    return std::pair(S.Accesses[Id].Order,
                     Variant.Ties.Operands[Id].Member.Steps.size());
  };
  DenseSet<std::pair<uint32_t, size_t>> Wanted;
  for (auto [Id, A] : enumerate(S.Accesses))
    if (Variant.checks(A))
      Wanted.insert(Key(Id));

  SmallVector<AccessId> Selected;
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id)
    if (Variant.Ties.Operands[Id].Pointer && Wanted.contains(Key(Id)))
      Selected.push_back(Id);
  return Selected;
}

static PlannedCheck planAlone(const AccessOperand &Operand, AccessId Id,
                              const DataLayout &DL) {
  PlannedCheck Check{{Operand}, Operand.Pointer->get()};
  if (!Operand.Member.Steps.empty()) {
    Check.End = 1;
    Check.Site.Parts.push_back({Id, 0});
    return Check;
  }

  APInt Delta(64, Operand.Memory.Displacement, /*isSigned=*/true);
  while (auto *GEP = dyn_cast<GetElementPtrInst>(Check.Base)) {
    APInt Step(DL.getIndexTypeSizeInBits(GEP->getType()), 0);
    if (!GEP->accumulateConstantOffset(DL, Step) || !Step.isSignedIntN(32))
      break;
    Delta += Step.sextOrTrunc(64);
    Check.Base = GEP->getPointerOperand();
  }
  Check.Begin = Check.AlignedAt = Delta.getSExtValue();
  Check.End = static_cast<int64_t>(Check.Begin + Operand.Memory.Bytes);
  Check.Align = Operand.Memory.Align;
  Check.Site.Parts.push_back({Id, Check.Begin});
  return Check;
}

static bool canShare(const PlannedCheck &Check) {
  const MemoryOperand &Memory = Check.first().Memory;
  return Check.first().Member.Steps.empty() && !Memory.Count &&
         !Memory.Predicate && !Memory.Collective &&
         Memory.Bytes <= MaxCheckSpan;
}

static bool tryToJoin(PlannedCheck &Group, const PlannedCheck &Next) {
  int64_t Begin = std::min(Group.Begin, Next.Begin);
  int64_t End = std::max(Group.End, Next.End);
  bool SameOperand = Group.first().Pointer == Next.first().Pointer;
  if (!SameOperand &&
      (!canShare(Group) || !canShare(Next) || End - Begin > MaxCheckSpan ||
       (Next.AlignedAt - Group.AlignedAt) % std::min(Group.Align, Next.Align)))
    return false;
  Group.Begin = Begin;
  Group.End = End;
  if (Next.Align > Group.Align) {
    Group.Align = Next.Align;
    Group.AlignedAt = Next.AlignedAt;
  }
  Group.Site.Parts.push_back(Next.Site.Parts.front());
  Group.Operands.push_back(Next.first());
  return true;
}

/// The one Unknown in an offset that multiplies in 32 bits or fewer. With its
/// value the host can tell whether the index overflowed.
static ExprId findWitness(const Summary &S, ExprId Offset) {
  constexpr size_t MaxNodes = 64;
  ExprId Witness = NoId;
  bool Multiplies = false;
  SmallSetVector<ExprId, 16> Slice;
  Slice.insert(Offset);
  for (size_t I = 0; I < Slice.size(); ++I) {
    const Expr &E = S.Exprs[Slice[I]];
    if (I == MaxNodes || (E.Kind == Op::Unknown && Witness != NoId))
      return NoId;
    if (E.Kind == Op::Unknown)
      Witness = Slice[I];
    Multiplies |= E.Width <= 32 && (E.Kind == Op::Mul || E.Kind == Op::Shl) &&
                  (Witness == NoId || E.A == Witness || E.B == Witness);
    for (ExprId Operand : {E.A, E.B, E.C})
      if (Operand != NoId)
        Slice.insert(Operand);
  }
  return Multiplies ? Witness : NoId;
}

bool kernproof::namesObject(const Summary &S, const CheckSite &Site) {
  BufferId First = S.Accesses[Site.Parts.front().Access].Buffer;
  return S.Buffers[First].Kind == BufferKind::Loaded ||
         any_of(Site.Parts, [&](const CheckSite::Part &Part) {
           return S.Accesses[Part.Access].Buffer != First;
         });
}

std::vector<PlannedCheck> kernproof::planChecks(const KernelVariant &Variant) {
  const Summary &S = Variant.summary();
  std::vector<PlannedCheck> Checks;
  DenseMap<std::pair<BasicBlock *, Value *>, size_t> Latest;
  for (AccessId Id : selectAccesses(Variant)) {
    const AccessOperand &Operand = Variant.Ties.Operands[Id];
    PlannedCheck Check =
        planAlone(Operand, Id, Variant.function().getDataLayout());
    if (Operand.Member.Steps.empty()) {
      auto [It, New] =
          Latest.try_emplace({Operand.Inst->getParent(), Check.Base});
      if (!New && tryToJoin(Checks[It->second], Check))
        continue;
      It->second = Checks.size();
    }
    Checks.push_back(std::move(Check));
  }

  DominatorTree DT(Variant.function());
  for (PlannedCheck &Check : Checks) {
    ExprId Witness =
        findWitness(S, S.Accesses[Check.Site.Parts.front().Access].Offset);
    Value *V = Witness == NoId ? nullptr
                               : Variant.Ties.Unknowns[S.Exprs[Witness].Value];
    if (V && V->getType()->isIntegerTy() && !namesObject(S, Check.Site) &&
        DT.dominates(V, Check.first().Inst)) {
      Check.Site.Witness = Witness;
      Check.Witness = V;
    }
  }
  return Checks;
}
