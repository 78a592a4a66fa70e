//===- FaultState.cpp - A thread's first fault ----------------------------===//

#include "FaultState.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace kernproof;

/// The Site variable is zero, or one more than a site's index. Its bits from
/// here on count the iterations since the fault, and the sign ends them.
static constexpr uint32_t OneIteration = 1 << 22;

static MDNode *unlikely(LLVMContext &Context) {
  return MDBuilder(Context).createUnlikelyBranchWeights();
}

FaultState::FaultState(KernelVariant &Variant) : Variant(Variant) {
  Function &F = Variant.function();
  IRBuilder<> B(&F.getEntryBlock(), F.getEntryBlock().begin());
  Site = B.CreateAlloca(B.getInt32Ty(), nullptr, "fault.site");
  Offset = B.CreateAlloca(B.getInt64Ty(), nullptr, "fault.offset");
  Object = B.CreateAlloca(B.getInt64Ty(), nullptr, "fault.object");
  for (AllocaInst *Part : {Site, Offset, Object})
    B.CreateStore(Constant::getNullValue(Part->getAllocatedType()), Part);

  Report = BasicBlock::Create(F.getContext(), "fault.report", &F);
  B.SetInsertPoint(Report);
  Value *Index = B.CreateSub(
      B.CreateAnd(B.CreateLoad(B.getInt32Ty(), Site), OneIteration - 1),
      B.getInt32(1));
  Value *At = B.CreateLoad(B.getInt64Ty(), Offset);
  Variant.callLibrary(B, "__kernproof_report", B.getVoidTy(),
                      {Variant.log(), Variant.launchId(), Index, At,
                       B.CreateLoad(B.getInt64Ty(), Object)});
  B.CreateRetVoid();
}

Value *FaultState::hasFault(IRBuilderBase &B) {
  return B.CreateIsNotNull(B.CreateLoad(B.getInt32Ty(), Site));
}

void FaultState::note(IRBuilderBase &B, Value *Passed, uint32_t Index,
                      Value *At, Value *Of) {
  Value *Keep = B.CreateOr(Passed, hasFault(B));
  auto Update = [&](AllocaInst *Part, Value *New) {
    B.CreateStore(B.CreateSelect(Keep, B.CreateLoad(New->getType(), Part), New),
                  Part);
  };
  Update(Site, B.getInt32(Index + 1));
  Update(Offset, At);
  if (Of)
    Update(Object, Of);
}

void FaultState::limitIterations(BasicBlock &Latch, BasicBlock &Header) {
  Instruction *Old = Latch.getTerminator();
  MDNode *Hints = Old->getMetadata(LLVMContext::MD_loop);
  Old->setMetadata(LLVMContext::MD_loop, nullptr);
  BasicBlock *Edge = SplitBlockPredecessors(&Header, {&Latch}, ".again");
  Instruction *Back = Edge->getTerminator();
  Back->setMetadata(LLVMContext::MD_loop, Hints);

  IRBuilder<> B(Back);
  Instruction *Cold = SplitBlockAndInsertIfThen(hasFault(B), Back, false,
                                                unlikely(B.getContext()));
  B.SetInsertPoint(Cold);
  Value *Counted =
      B.CreateAdd(B.CreateLoad(B.getInt32Ty(), Site), B.getInt32(OneIteration));
  B.CreateStore(Counted, Site);
  B.CreateCondBr(B.CreateIsNeg(Counted), Report, Back->getParent());
  Cold->eraseFromParent();
}

void FaultState::finish() {
  Function &F = Variant.function();
  SmallVector<Instruction *> Ends;
  for (Instruction &I : instructions(F))
    if ((isa<ReturnInst>(I) || stopsThread(I)) && I.getParent() != Report)
      Ends.push_back(&I);
  // A trap or an assertion after a fault may only follow from it.
  for (Instruction *End : Ends) {
    BasicBlock *Before = End->getParent();
    BasicBlock *Clean = Before->splitBasicBlock(End);
    Before->getTerminator()->eraseFromParent();
    IRBuilder<> B(Before);
    B.CreateCondBr(hasFault(B), Report, Clean, unlikely(F.getContext()));
  }
  DominatorTree DT(F);
  PromoteMemToReg({Site, Offset, Object}, DT);
}
