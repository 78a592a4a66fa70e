//===- LoopNotes.cpp - Faults that a loop notes when it ends --------------===//

#include "LoopNotes.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;
using namespace kernproof;

void LoopNotes::add(Instruction &Access, const CheckCondition &Test) {
  IRBuilder<> B(Entry);
  Pending Check{Test, Faults.addVariable(B.getInt32Ty(), "distance"),
                Faults.addVariable(B.getInt1Ty(), "ran")};
  B.CreateStore(B.getInt32(UINT32_MAX), Check.Distance);
  B.CreateStore(B.getInt1(!Test.Window->mayBeEmpty() && !Test.IsUnbounded),
                Check.Ran);
  Value *Bias = B.CreateNot(Test.Window->Last);

  B.SetInsertPoint(&Access);
  Value *Distance = B.CreateAdd(Test.Window->Index, Bias);
  B.CreateStore(B.CreateBinaryIntrinsic(
                    Intrinsic::umin,
                    B.CreateLoad(B.getInt32Ty(), Check.Distance), Distance),
                Check.Distance);
  B.CreateStore(B.getTrue(), Check.Ran);
  Checks.push_back(Check);
}

CheckCondition LoopNotes::retest(IRBuilderBase &B, const Pending &Check) {
  CheckCondition Test = Check.Test;
  IndexTest &Window = *Test.Window;
  Value *Distance = B.CreateLoad(B.getInt32Ty(), Check.Distance);
  Window.Index = B.CreateSub(Distance, B.CreateNot(Window.Last));
  Value *Ran = B.CreateLoad(B.getInt1Ty(), Check.Ran);
  Test.Passed = B.CreateOr(Window.emitPassed(B), B.CreateNot(Ran));
  Test.Offset = Window.emitOffset(B);
  if (Test.IsUnbounded)
    Test.IsUnbounded = B.CreateAnd(Test.IsUnbounded, Ran);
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
