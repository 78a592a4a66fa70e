//===- UnrollForPromotion.cpp - Frees structs from their arrays -----------===//

#include "UnrollForPromotion.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

static constexpr unsigned MaxTrips = 65;
/// The instructions that unrolling may add to one kernel in one call.
static constexpr size_t GrowthBudget = 20'000;

using LoopSet = SmallSetVector<Loop *, 8>;

/// Whether a variable of this type holds more than one array of data.
static bool holdsMoreThanData(Type *Ty) {
  if (Ty->isArrayTy())
    return holdsMoreThanData(Ty->getArrayElementType());
  return Ty->isPointerTy() ||
         (Ty->isStructTy() && any_of(Ty->subtypes(), [&](Type *Field) {
            return holdsMoreThanData(Field) ||
                   (Field->isArrayTy() && Ty->getStructNumElements() > 1);
          }));
}

/// The loops that addresses into \p Variable depend on, or none if they depend
/// on anything else.
static LoopSet findIndexingLoops(Value &Variable, ScalarEvolution &SE) {
  LoopSet Loops;
  SmallSetVector<Value *, 16> Pointers;
  Pointers.insert(&Variable);
  for (size_t I = 0; I < Pointers.size(); ++I) {
    for (User *U : Pointers[I]->users()) {
      if (!isa<GetElementPtrInst, PHINode>(U) || !Pointers.insert(U))
        continue;
      if (SCEVExprContains(SE.getSCEV(U), [&](const SCEV *Part) {
            if (const auto *Step = dyn_cast<SCEVAddRecExpr>(Part)) {
              auto *L = const_cast<Loop *>(Step->getLoop());
              Loops.insert(L);
              return SE.getSmallConstantTripCount(L) - 1 >= MaxTrips;
            }
            const auto *Opaque = dyn_cast<SCEVUnknown>(Part);
            return Opaque && Opaque->getValue() != &Variable;
          }))
        return {};
    }
  }
  return Loops;
}

bool kernproof::unrollForPromotion(Function &Kernel,
                                   FunctionAnalysisManager &FAM) {
  SmallVector<Value *> Variables;
  for (Argument &Param : Kernel.args())
    if (Param.hasByValAttr())
      Variables.push_back(&Param);
  for (Instruction &I : Kernel.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && holdsMoreThanData(Local->getAllocatedType()))
      Variables.push_back(Local);
  if (Variables.empty())
    return false;

  FAM.invalidate(Kernel, PreservedAnalyses::none());
  auto &LI = FAM.getResult<LoopAnalysis>(Kernel);
  auto &DT = FAM.getResult<DominatorTreeAnalysis>(Kernel);
  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(Kernel);
  auto &AC = FAM.getResult<AssumptionAnalysis>(Kernel);
  LoopSet Wanted;
  for (Value *Variable : Variables)
    Wanted.insert_range(findIndexingLoops(*Variable, SE));

  // Inner loops first, so that none of the others is copied or deleted.
  size_t Budget = GrowthBudget;
  SmallVector<Loop *, 4> Loops = LI.getLoopsInPreorder();
  for (Loop *L : reverse(Loops)) {
    if (!Wanted.contains(L))
      continue;
    Loop *Nest = L->getOutermostLoop();
    simplifyLoop(L, &DT, &LI, &SE, &AC, nullptr, false);
    formLCSSARecursively(*Nest, DT, &LI, &SE);
    UnrollLoopOptions Options{};
    Options.Count = SE.getSmallConstantTripCount(L);
    size_t Growth = 0;
    for (BasicBlock *BB : L->blocks())
      Growth += BB->size() * Options.Count;
    if (Options.Count == 0 || Growth > Budget)
      continue;
    if (UnrollLoop(L, Options, &LI, &SE, &DT, &AC,
                   &FAM.getResult<TargetIRAnalysis>(Kernel), nullptr,
                   true) != LoopUnrollResult::Unmodified)
      Budget -= Growth;
  }
  FAM.invalidate(Kernel, PreservedAnalyses::none());
  return Budget != GrowthBudget;
}
