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

bool kernproof::isPin(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const auto *Asm =
      Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
  return Asm && Asm->getAsmString().empty() &&
         Call->onlyAccessesInaccessibleMemory();
}

Value *kernproof::getHiddenZero(IRBuilderBase &B, Type *Ty) {
  if (auto *Vector = dyn_cast<VectorType>(Ty))
    return B.CreateVectorSplat(Vector->getElementCount(),
                               getHiddenZero(B, Vector->getElementType()));
  if (Ty->isAggregateType()) {
    Value *All = Constant::getNullValue(Ty);
    for (unsigned I = 0; Type *Part = ExtractValueInst::getIndexedType(Ty, I);
         ++I)
      All = B.CreateInsertValue(All, getHiddenZero(B, Part), I);
    return All;
  }
  unsigned Bits = B.GetInsertBlock()->getDataLayout().getTypeSizeInBits(Ty);
  Value *Zero = pin(B, B.getIntN(Bits > 32 ? 64 : 32, 0));
  return B.CreateBitOrPointerCast(B.CreateZExtOrTrunc(Zero, B.getIntNTy(Bits)),
                                  Ty);
}

Instruction &kernproof::insertColdBlock(Value *When, Instruction &Before,
                                        bool Rejoins) {
  return *SplitBlockAndInsertIfThen(
      When, &Before, !Rejoins,
      MDBuilder(When->getContext()).createUnlikelyBranchWeights());
}

FaultState::FaultState(KernelVariant &Variant) : Variant(Variant) {
  Type *Word = Type::getInt32Ty(Variant.function().getContext());
  Site = addVariable(Word, "site");
  Low = addVariable(Word, "low");
  High = addVariable(Word, "high");
  Object = addVariable(Word->getExtendedType(), "object");
  Unknown = addVariable(Word, "unknown");
}

AllocaInst *FaultState::addVariable(Type *Ty, const Twine &Name) {
  BasicBlock &Entry = Variant.function().getEntryBlock();
  IRBuilder<> B(&Entry, Entry.begin());
  Variables.push_back(B.CreateAlloca(Ty, nullptr, "fault." + Name));
  B.CreateStore(Constant::getNullValue(Ty), Variables.back());
  return Variables.back();
}

Value *kernproof::read(IRBuilderBase &B, AllocaInst *Variable) {
  return B.CreateLoad(Variable->getAllocatedType(), Variable);
}

Value *FaultState::hasFault(IRBuilderBase &B) const {
  return B.CreateIsNotNull(read(B, Site));
}

void FaultState::note(Instruction &Before, const CheckCondition &Test) {
  IRBuilder<> B(&Before);
  Value *IsNews = nullptr;
  auto When = [&](Value *Condition) {
    IsNews = B.CreateAnd(B.CreateNot(hasFault(B)), Condition);
  };
  // Sunk to the report, a note would keep what it looks at in registers.
  auto Update = [&](AllocaInst *Part, Value *New) {
    B.CreateStore(pin(B, B.CreateSelect(IsNews, New, read(B, Part))), Part);
  };

  if (Test.IsUnbounded) {
    MayMeetUnknown = true;
    When(Test.IsUnbounded);
    Update(Unknown, B.getInt32(Test.Loaded + 1));
    Update(Object, B.CreateAdd(Test.Object, B.getInt64(Unbounded.Offset)));
  }
  When(B.CreateNot(Test.Passed));
  Update(Site, B.getInt32(Test.Site + 1));
  Update(Low, B.CreateTrunc(Test.Offset, B.getInt32Ty()));
  if (Test.Offset->getType()->isIntegerTy(64))
    Update(High, B.CreateTrunc(B.CreateLShr(Test.Offset, 32), B.getInt32Ty()));
  if (Test.Object)
    Update(Object, B.CreateSExt(Test.Object, B.getInt64Ty()));
}

void FaultState::noteTogether(Instruction &Before,
                              ArrayRef<CheckCondition> Tests) {
  IRBuilder<> B(&Before);
  Value *HasNews = B.getFalse();
  for (const CheckCondition &Test : Tests) {
    HasNews = B.CreateOr(B.CreateNot(Test.Passed), HasNews);
    if (Test.IsUnbounded)
      HasNews = B.CreateOr(Test.IsUnbounded, HasNews);
  }
  Instruction &Cold = insertColdBlock(HasNews, Before);
  for (const CheckCondition &Test : Tests)
    note(Cold, Test);
}

void FaultState::report(Instruction &Before) {
  IRBuilder<> B(&Before);
  Value *Index = B.CreateSub(read(B, Site), B.getInt32(1));
  Value *Upper = B.CreateShl(B.CreateZExt(read(B, High), B.getInt64Ty()), 32);
  Value *At = B.CreateOr(Upper, B.CreateZExt(read(B, Low), B.getInt64Ty()));
  callDeviceLibrary(
      B, "__kernproof_report", B.getVoidTy(),
      {Variant.log(), Variant.launchId(), Index, At, read(B, Object)});
  B.CreateIntrinsic(Intrinsic::nvvm_exit, {});
}

void FaultState::stop(Instruction &DeadEnd) {
  if (Stop)
    return ReplaceInstWithInst(&DeadEnd, BranchInst::Create(Stop));
  Stop = DeadEnd.getParent()->splitBasicBlock(&DeadEnd, "fault.stop");
  report(DeadEnd);
}

void FaultState::finish() {
  Function &F = Variant.function();
  SmallVector<Instruction *> Ends;
  for (Instruction &I : instructions(F))
    if (I.getParent() != Stop &&
        (isa<ReturnInst>(I) || stopsThread(I) || getCheckableCallee(I) ||
         (isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall())))
      Ends.push_back(&I);
  // A trap or an assertion after a fault may only follow from it, a callee
  // would not know of it, and a refused load gives no function to call.
  for (Instruction *End : Ends) {
    IRBuilder<> B(End);
    Instruction &DeadEnd =
        insertColdBlock(hasFault(B), *End, /*Rejoins=*/false);
    if (isa<ReturnInst>(End))
      report(DeadEnd);
    else
      stop(DeadEnd);
    if (!MayMeetUnknown)
      continue;
    B.SetInsertPoint(End);
    Value *Met = read(B, Unknown);
    B.SetInsertPoint(&insertColdBlock(B.CreateIsNotNull(Met), *End));
    Value *Buffer = B.CreateSub(Met, B.getInt32(1));
    callDeviceLibrary(
        B, "__kernproof_note_unknown", B.getVoidTy(),
        {Variant.log(), Variant.launchId(), Buffer, read(B, Object)});
  }
  DominatorTree DT(F);
  PromoteMemToReg(Variables, DT);
}
