//===- FaultState.cpp - A thread's first fault ----------------------------===//

#include "FaultState.h"

#include "kernproof/Analysis/Callees.h"
#include "kernproof/Model/DeviceABI.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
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
  Low = B.CreateAlloca(B.getInt32Ty(), nullptr, "fault.low");
  High = B.CreateAlloca(B.getInt32Ty(), nullptr, "fault.high");
  Object = B.CreateAlloca(B.getInt64Ty(), nullptr, "fault.object");
  Unknown = B.CreateAlloca(B.getInt32Ty(), nullptr, "fault.unknown");
  for (AllocaInst *Part : {Unknown, Site, Low, High, Object})
    B.CreateStore(Constant::getNullValue(Part->getAllocatedType()), Part);

  Report = BasicBlock::Create(F.getContext(), "fault.report", &F);
  B.SetInsertPoint(Report);
  Value *Index = B.CreateSub(
      B.CreateAnd(B.CreateLoad(B.getInt32Ty(), Site), OneIteration - 1),
      B.getInt32(1));
  auto Half = [&](AllocaInst *Part) {
    return B.CreateZExt(B.CreateLoad(B.getInt32Ty(), Part), B.getInt64Ty());
  };
  Value *Upper = B.CreateShl(Half(High), 32);
  Value *At = B.CreateOr(Upper, Half(Low));
  callDeviceLibrary(B, "__kernproof_report", B.getVoidTy(),
                    {Variant.log(), Variant.launchId(), Index, At,
                     B.CreateLoad(B.getInt64Ty(), Object)});
  if (isKernel(F)) {
    B.CreateRetVoid();
    return;
  }
  B.CreateIntrinsic(Intrinsic::nvvm_exit, {});
  B.CreateUnreachable();
}

Value *FaultState::hasFault(IRBuilderBase &B) {
  return B.CreateIsNotNull(B.CreateLoad(B.getInt32Ty(), Site));
}

Value *kernproof::pin(IRBuilderBase &B, Value *V) {
  Type *Ty = V->getType();
  CallInst *Pinned =
      B.CreateCall(InlineAsm::get(FunctionType::get(Ty, {Ty}, false), "",
                                  Ty->isIntegerTy(32) ? "=r,0" : "=l,0",
                                  /*hasSideEffects=*/true),
                   {V});
  Pinned->setOnlyAccessesInaccessibleMemory();
  Pinned->setDoesNotThrow();
  Pinned->addFnAttr(Attribute::WillReturn);
  return Pinned;
}

void FaultState::note(Instruction &Access, const CheckCondition &Test,
                      uint32_t Index) {
  IRBuilder<> B(&Access);
  Value *IsLater = nullptr;
  auto When = [&](Value *Condition) {
    B.SetInsertPoint(SplitBlockAndInsertIfThen(Condition, &Access, false,
                                               unlikely(B.getContext())));
    IsLater = hasFault(B);
  };
  // Sunk to the report, a note would keep what it looks at in registers.
  auto Update = [&](AllocaInst *Part, Value *New) {
    Value *Old = B.CreateLoad(New->getType(), Part);
    B.CreateStore(pin(B, B.CreateSelect(IsLater, Old, New)), Part);
  };

  Value *Failed = B.CreateNot(Test.Passed);
  if (Test.IsUnbounded) {
    MayMeetUnknown = true;
    When(Test.IsUnbounded);
    Update(Unknown, B.getInt32(Test.Loaded + 1));
    Update(Object, B.CreateAdd(Test.Object, B.getInt64(Unbounded.Offset)));
  }
  When(Failed);
  Update(Site, B.getInt32(Index + 1));
  Update(Low, B.CreateTrunc(Test.Offset, B.getInt32Ty()));
  if (Test.Offset->getType()->isIntegerTy(64))
    Update(High, B.CreateTrunc(B.CreateLShr(Test.Offset, 32), B.getInt32Ty()));
  if (Test.Object)
    Update(Object, Test.Object);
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
    if ((isa<ReturnInst>(I) || stopsThread(I) || getCheckableCallee(I)) &&
        I.getParent() != Report)
      Ends.push_back(&I);
  // A trap or an assertion after a fault may only follow from it, and a callee
  // would not know of it.
  for (Instruction *End : Ends) {
    BasicBlock *Before = End->getParent();
    BasicBlock *Clean = Before->splitBasicBlock(End);
    Before->getTerminator()->eraseFromParent();
    IRBuilder<> B(Before);
    B.CreateCondBr(hasFault(B), Report, Clean, unlikely(F.getContext()));
    if (!MayMeetUnknown)
      continue;
    B.SetInsertPoint(End);
    Value *Met = B.CreateLoad(B.getInt32Ty(), Unknown);
    B.SetInsertPoint(SplitBlockAndInsertIfThen(
        B.CreateIsNotNull(Met), End, false, unlikely(F.getContext())));
    Value *Buffer = B.CreateSub(Met, B.getInt32(1));
    callDeviceLibrary(B, "__kernproof_note_unknown", B.getVoidTy(),
                      {Variant.log(), Variant.launchId(), Buffer,
                       B.CreateLoad(B.getInt64Ty(), Object)});
  }
  DominatorTree DT(F);
  PromoteMemToReg({Unknown, Site, Low, High, Object}, DT);
}
