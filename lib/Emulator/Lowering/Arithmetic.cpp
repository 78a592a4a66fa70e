//===- Arithmetic.cpp - What a GPU does where the IR is silent ------------===//

#include "Arithmetic.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

static Value *defineDivision(IRBuilderBase &B, BinaryOperator &I) {
  Type *Ty = I.getType();
  Value *X = I.getOperand(0), *Y = I.getOperand(1);
  Value *AllOnes = Constant::getAllOnesValue(Ty);
  Value *ByZero = B.CreateIsNull(Y), *Traps = ByZero;
  if (I.getOpcode() == Instruction::SDiv ||
      I.getOpcode() == Instruction::SRem) {
    Value *Min = ConstantInt::get(
        Ty, APInt::getSignedMinValue(Ty->getScalarSizeInBits()));
    Traps = B.CreateOr(
        Traps, B.CreateAnd(B.CreateICmpEQ(X, Min), B.CreateICmpEQ(Y, AllOnes)));
  }
  Value *Safe = B.CreateSelect(Traps, ConstantInt::get(Ty, 1), Y);
  return B.CreateSelect(ByZero, AllOnes, B.CreateBinOp(I.getOpcode(), X, Safe));
}

static Value *defineShift(IRBuilderBase &B, BinaryOperator &I) {
  Type *Ty = I.getType();
  Value *X = I.getOperand(0), *Amount = I.getOperand(1);
  Value *Last = ConstantInt::get(Ty, Ty->getScalarSizeInBits() - 1);
  Value *Emptied = I.getOpcode() == Instruction::AShr
                       ? B.CreateAShr(X, Last)
                       : Constant::getNullValue(Ty);
  return B.CreateSelect(B.CreateICmpUGT(Amount, Last), Emptied,
                        B.CreateBinOp(I.getOpcode(), X, Amount));
}

static Value *define(Instruction &I) {
  IRBuilder<> B(&I);
  if (isa<FPToSIInst, FPToUIInst>(I)) {
    // A GPU has no conversion to fewer than 16 bits.
    Type *Ty = I.getType();
    Type *Wide =
        Ty->getScalarSizeInBits() < 16 ? Ty->getWithNewBitWidth(16) : Ty;
    auto Convert =
        isa<FPToSIInst>(I) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
    return B.CreateTrunc(B.CreateIntrinsic(Wide, Convert, I.getOperand(0)), Ty);
  }
  auto *Binary = dyn_cast<BinaryOperator>(&I);
  if (!Binary || isa<Constant>(Binary->getOperand(1)))
    return nullptr;
  if (I.isIntDivRem())
    return defineDivision(B, *Binary);
  return I.isShift() ? defineShift(B, *Binary) : nullptr;
}

void kernproof::cpu::defineArithmetic(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (Value *Defined = define(I)) {
      I.replaceAllUsesWith(Defined);
      I.eraseFromParent();
    }
  }
}
