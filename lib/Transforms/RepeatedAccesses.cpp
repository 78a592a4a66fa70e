//===- RepeatedAccesses.cpp - One check for each address ------------------===//

#include "RepeatedAccesses.h"
#include "Remap.h"

#include "llvm/Analysis/MemorySSA.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;
using namespace kernproof;

/// How many earlier accesses to its address each one is compared with.
static constexpr size_t MaxCandidates = 8;

/// Whether the entry \p Id is all that there is to check of a plain load or
/// store.
static bool isPlain(const KernelVariant &Variant, AccessId Id) {
  const Summary &S = Variant.summary();
  const Access &A = S.Accesses[Id];
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  auto SharesOperand = [&](size_t Other) {
    return Other < S.Accesses.size() && S.Accesses[Other].Order == A.Order;
  };
  return Operand.Pointer && isa<LoadInst, StoreInst>(Operand.Inst) &&
         !A.Volatile && Variant.checks(A) && !SharesOperand(Id - 1) &&
         !SharesOperand(Id + 1);
}

static bool givesSameValue(Instruction &First, Instruction &Second,
                           MemorySSA &Memory) {
  if (!isa<LoadInst>(First) || !isa<LoadInst>(Second) ||
      First.getType() != Second.getType() ||
      getLoadStoreAlignment(&First) < getLoadStoreAlignment(&Second))
    return false;
  return Memory.dominates(
      Memory.getWalker()->getClobberingMemoryAccess(&Second),
      Memory.getMemoryAccess(&First));
}

/// Puts the second of each pair in place of the first.
static void
replaceLoads(IRTies &Ties,
             ArrayRef<std::pair<Instruction *, Instruction *>> Loads) {
  ValueToValueMapTy Map;
  Map.insert(Loads.begin(), Loads.end());
  for (AccessOperand &Operand : Ties.Operands)
    remapOperand(Map, Operand);
  for (Value *&Unknown : Ties.Unknowns)
    Unknown = getMapped(Map, Unknown);
  for (auto [Load, Earlier] : Loads) {
    Load->replaceAllUsesWith(Earlier);
    Load->eraseFromParent();
  }
}

void kernproof::mergeRepeatedAccesses(KernelVariant &Variant,
                                      FunctionAnalysisManager &FAM) {
  const Summary &S = Variant.summary();
  // The kernel may free what it has checked.
  if (S.UsesHeap)
    return;
  Function &F = Variant.function();
  auto &DT = FAM.getResult<DominatorTreeAnalysis>(F);
  DenseMap<std::pair<BufferId, ExprId>, SmallVector<AccessOperand *, 2>> Seen;
  SmallVector<std::pair<Instruction *, Instruction *>> Needless;
  for (auto [Id, Operand] : enumerate(Variant.Ties.Operands)) {
    if (!isPlain(Variant, Id))
      continue;
    auto &Earlier = Seen[{S.Accesses[Id].Buffer, S.Accesses[Id].Offset}];
    auto Recent = reverse(ArrayRef(Earlier).take_back(MaxCandidates));
    auto Same = find_if(Recent, [&](AccessOperand *First) {
      // A pointer that is loaded has bounds of its own.
      return !Variant.Ties.Roots.contains(Operand.Inst) &&
             DT.dominates(First->Inst, Operand.Inst) &&
             givesSameValue(*First->Inst, *Operand.Inst,
                            FAM.getResult<MemorySSAAnalysis>(F).getMSSA());
    });
    if (Same != Recent.end()) {
      Needless.emplace_back(Operand.Inst, (*Same)->Inst);
      Operand = {};
      continue;
    }
    if (!Earlier.empty() &&
        Earlier.back()->Inst->getParent() == Operand.Inst->getParent() &&
        Earlier.back()->Pointer->get()->getType() ==
            Operand.Pointer->get()->getType())
      Operand.Pointer->set(*Earlier.back()->Pointer);
    Earlier.push_back(&Operand);
  }
  replaceLoads(Variant.Ties, Needless);
  FAM.invalidate(F, PreservedAnalyses::none());
}
