//===- LoopNotes.cpp - Faults that a loop notes when it ends --------------===//

#include "LoopNotes.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;
using namespace kernproof;

void LoopNotes::add(Instruction &Access, const CheckCondition &Test) {
  IRBuilder<> B(Entry);
  Type *Ty = (Test.Window ? Test.Window->Index : Test.Offset)->getType();
  Pending Check{Test, Faults.addVariable(Ty, "kept"),
                Faults.addVariable(B.getInt1Ty(), "failed"),
                Faults.addVariable(B.getInt1Ty(), "ran")};
  Checks.push_back(Check);
  bool Matters = Test.IsUnbounded || (Test.Window && Test.Window->mayBeEmpty());
  B.CreateStore(B.getInt1(!Matters), Check.Ran);
  B.CreateStore(B.getFalse(), Check.Failed);
  B.CreateStore(Constant::getAllOnesValue(Ty), Check.Kept);
  Value *Bias = Test.Window ? B.CreateNot(Test.Window->Last) : nullptr;

  B.SetInsertPoint(&Access);
  B.CreateStore(B.getTrue(), Check.Ran);
  Value *Kept = read(B, Check.Kept);
  if (Test.Window) {
    Value *Distance = B.CreateAdd(Test.Window->Index, Bias);
    B.CreateStore(B.CreateBinaryIntrinsic(Intrinsic::umin, Kept, Distance),
                  Check.Kept);
    return;
  }
  Value *Failed = read(B, Check.Failed);
  B.CreateStore(pin(B, B.CreateSelect(Failed, Kept, Test.Offset)), Check.Kept);
  B.CreateStore(B.CreateOr(Failed, B.CreateNot(Test.Passed)), Check.Failed);
}

CheckCondition LoopNotes::retest(IRBuilderBase &B, const Pending &Check) {
  CheckCondition Test = Check.Test;
  Value *Ran = read(B, Check.Ran), *Kept = read(B, Check.Kept);
  // If the check never ran, its address may be poison.
  if (Test.IsUnbounded)
    Test.IsUnbounded = B.CreateLogicalAnd(Ran, Test.IsUnbounded);
  if (!Test.Window) {
    Test.Passed = B.CreateNot(read(B, Check.Failed));
    Test.Offset = Kept;
    return Test;
  }
  Test.Window->Index = B.CreateSub(Kept, B.CreateNot(Test.Window->Last));
  Value *IsInside = Test.Window->emitPassed(B);
  Test.Passed = B.CreateLogicalOr(B.CreateNot(Ran), IsInside);
  Test.Offset = Test.Window->emitOffset(B);
  return Test;
}

Value *LoopNotes::hasFault(IRBuilderBase &B) const {
  Value *Passed = B.getTrue();
  for (const Pending &Check : Checks)
    Passed = B.CreateAnd(retest(B, Check).Passed, Passed);
  return B.CreateNot(Passed);
}

void LoopNotes::flush(Instruction &Before) const {
  IRBuilder<> B(&Before);
  SmallVector<CheckCondition, 2> Tests;
  for (const Pending &Check : Checks)
    Tests.push_back(retest(B, Check));
  Faults.noteTogether(Before, Tests);
}
