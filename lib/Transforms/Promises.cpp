//===- Promises.cpp - What clang promises too readily ---------------------===//

#include "Promises.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

template <typename T> static void dropNoUndef(T &Holder) {
  Holder.removeRetAttr(Attribute::NoUndef);
  for (unsigned I = 0; I < Holder.arg_size(); ++I)
    Holder.removeParamAttr(I, Attribute::NoUndef);
}

void kernproof::allowUnsetValues(Module &M) {
  for (Function &F : M) {
    if (!isKernel(F) && !F.isIntrinsic())
      dropNoUndef(F);
    for (Instruction &I : instructions(F)) {
      if (isa<CallBase>(I) && !isa<IntrinsicInst>(I))
        dropNoUndef(cast<CallBase>(I));
      I.setMetadata(LLVMContext::MD_noundef, nullptr);
    }
  }
}

void kernproof::allowBackwardSubscripts(Module &M) {
  const auto IsForwards = [&](const Use &Index) {
    return isKnownNonNegative(Index, M.getDataLayout());
  };
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Step = dyn_cast<GetElementPtrInst>(&I);
          Step && Step->hasNoUnsignedWrap() &&
          !all_of(Step->indices(), IsForwards))
        Step->setNoWrapFlags(Step->getNoWrapFlags().withoutNoUnsignedWrap());
}
