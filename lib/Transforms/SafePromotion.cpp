//===- SafePromotion.cpp - SROA that keeps faulty accesses ----------------===//

#include "SafePromotion.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace kernproof;

static SmallVector<AllocaInst *> getVariables(Function &F) {
  return to_vector(make_filter_range(
      map_range(F.getEntryBlock(),
                [](Instruction &I) { return dyn_cast<AllocaInst>(&I); }),
      [](AllocaInst *Variable) { return Variable != nullptr; }));
}

void kernproof::promoteScalars(Function &F) {
  DominatorTree DT(F);
  for (;;) {
    SmallVector<AllocaInst *> Variables = getVariables(F);
    erase_if(Variables, [](AllocaInst *V) { return !isAllocaPromotable(V); });
    if (Variables.empty())
      return;
    PromoteMemToReg(Variables, DT);
  }
}

/// Whether the constant subscripts in \p GEP stay inside their struct's array.
static bool staysInMember(GetElementPtrInst &GEP) {
  return all_of(findMembers(&GEP), [&](const MemberPath &Member) {
    APInt Offset(64, 0);
    return all_of(Member.Steps,
                  [&](GetElementPtrInst *Step) {
                    return Step->accumulateConstantOffset(GEP.getDataLayout(),
                                                          Offset);
                  }) &&
           Offset.ult(Member.size());
  });
}

/// Whether every use of \p Variable is an access at a known offset inside it.
static bool isUsedInBounds(AllocaInst &Variable) {
  constexpr size_t MaxPointers = 1 << 14;
  const DataLayout &DL = Variable.getDataLayout();
  std::optional<TypeSize> Size = Variable.getAllocationSize(DL);
  if (!Size)
    return false;

  SmallSetVector<std::pair<Value *, uint64_t>, 16> Pointers;
  Pointers.insert({&Variable, 0});
  for (size_t Index = 0; Index < Pointers.size(); ++Index) {
    auto [Pointer, Offset] = Pointers[Index];
    if (Offset > *Size || Index == MaxPointers)
      return false;
    for (Use &U : Pointer->uses()) {
      auto *I = cast<Instruction>(U.getUser());
      if (I->isLifetimeStartOrEnd() || I->isDroppable())
        continue;
      if (isa<PHINode, SelectInst>(I)) {
        Pointers.insert({I, Offset});
        continue;
      }
      if (auto *GEP = dyn_cast<GetElementPtrInst>(I)) {
        APInt Added(DL.getIndexTypeSizeInBits(GEP->getType()), 0);
        if (!GEP->accumulateConstantOffset(DL, Added) || !staysInMember(*GEP))
          return false;
        Pointers.insert({GEP, Offset + Added.getSExtValue()});
        continue;
      }
      if (!isa<LoadInst, StoreInst, MemIntrinsic>(I) ||
          none_of(getMemoryEffect(*I).Operands, [&](const MemoryOperand &M) {
            return M.Address == &U && !M.Count && M.Bytes <= *Size - Offset;
          }))
        return false;
    }
  }
  return true;
}

void kernproof::promoteAggregates(Function &F, FunctionAnalysisManager &FAM) {
  // Each round sees through one more level of pointers kept in structs.
  constexpr unsigned MaxRounds = 12;
  Module &M = *F.getParent();
  IRBuilder<> B(F.getContext());
  Function *Pin =
      Function::Create(FunctionType::get(B.getVoidTy(), /*isVarArg=*/true),
                       GlobalValue::ExternalLinkage, "kernproof.pin", M);

  size_t LastPinned = SIZE_MAX;
  for (unsigned Round = 0; Round < MaxRounds; ++Round) {
    SmallVector<AllocaInst *> Variables = getVariables(F);
    SmallVector<Value *> Pinned;
    copy_if(Variables, std::back_inserter(Pinned),
            [](AllocaInst *V) { return !isUsedInBounds(*V); });
    if (Pinned.size() == Variables.size() || Pinned.size() == LastPinned)
      break;
    LastPinned = Pinned.size();

    B.SetInsertPoint(F.getEntryBlock().getTerminator());
    CallInst *Call = B.CreateCall(Pin, Pinned);
    FAM.invalidate(F, PreservedAnalyses::none());
    SROAPass(SROAOptions::PreserveCFG).run(F, FAM);
    Call->eraseFromParent();
  }
  Pin->eraseFromParent();
  FAM.invalidate(F, PreservedAnalyses::none());
}
