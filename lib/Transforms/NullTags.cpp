//===- NullTags.cpp - Null references that nothing looks at ---------------===//

#include "NullTags.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;

/// The size of an empty class.
static constexpr uint64_t TagBytes = 1;

/// The pointer in the mark right before \p Call for a tag at \p Null.
static Use *findMark(CallBase &Call, Value *Null) {
  for (Instruction *I = Call.getPrevNode(); isa_and_present<AssumeInst>(I);
       I = I->getPrevNode())
    if (auto Mark = cast<AssumeInst>(I)->getOperandBundle("dereferenceable");
        Mark && Mark->Inputs[0] == Null)
      if (auto *Bytes = dyn_cast<ConstantInt>(Mark->Inputs[1]);
          Bytes && Bytes->equalsInt(TagBytes))
        return &I->getOperandUse(Mark->Inputs[0].getOperandNo());
  return nullptr;
}

void NullTags::standIn(CallBase &Call) {
  Function &Callee = *Call.getCalledFunction();
  Constant *Null =
      ConstantPointerNull::get(PointerType::getUnqual(Call.getContext()));
  for (auto [Param, Passed] : zip(Callee.args(), Call.args())) {
    if (Passed != Null || Param.getDereferenceableBytes() != TagBytes)
      continue;
    Use *Marked = findMark(Call, Null);
    if (!Marked)
      continue;
    // A weak variable may be null, so no comparison with it folds.
    if (!StandIn)
      StandIn = new GlobalVariable(
          *Call.getModule(), Type::getInt8Ty(Call.getContext()),
          /*isConstant=*/false, GlobalValue::ExternalWeakLinkage, nullptr,
          "kernproof.tag");
    Passed = *Marked = StandIn;
  }
}

void NullTags::settle() {
  if (!StandIn)
    return;
  StandIn->removeDeadConstantUsers();
  if (all_of(StandIn->users(), IsaPred<AssumeInst>))
    StandIn->dropDroppableUses();
  StandIn->replaceAllUsesWith(ConstantPointerNull::get(StandIn->getType()));
  std::exchange(StandIn, nullptr)->eraseFromParent();
}
