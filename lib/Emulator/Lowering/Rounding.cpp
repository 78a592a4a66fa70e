//===- Rounding.cpp - Floating point in every rounding mode ---------------===//

#include "Rounding.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace kernproof::cpu;

static Value *bitsOf(IRBuilderBase &B, Value *X) {
  return B.CreateBitCast(X, B.getIntNTy(X->getType()->getScalarSizeInBits()));
}

/// How far the exact value X + Residual lies beyond \p Rounded, seen from zero.
static Value *excess(IRBuilderBase &B, Value *Rounded, Value *X,
                     Value *Residual) {
  Value *Error = B.CreateFSub(X, B.CreateFPCast(Rounded, X->getType()));
  if (Residual)
    Error = B.CreateFAdd(Error, Residual);
  return B.CreateSelect(B.CreateIsNeg(bitsOf(B, Rounded)), B.CreateFNeg(Error),
                        Error);
}

static Value *toBFloat(IRBuilderBase &B, Value *X) {
  Value *Bits = bitsOf(B, X);
  Value *Bias =
      B.CreateAdd(B.CreateAnd(B.CreateLShr(Bits, 16), 1), B.getInt32(0x7fff));
  Value *High =
      B.CreateTrunc(B.CreateLShr(B.CreateAdd(Bits, Bias), 16), B.getInt16Ty());
  return B.CreateBitCast(
      B.CreateSelect(B.CreateFCmpUNO(X, X), B.getInt16(0x7fff), High),
      B.getBFloatTy());
}

static Value *roundToNearest(IRBuilderBase &B, Value *X, Type *To,
                             Value *Residual) {
  if (To->getScalarSizeInBits() > 16 || X->getType() == To)
    return B.CreateFPCast(X, To);
  Value *Single = B.CreateFPCast(X, B.getFloatTy());
  if (X->getType()->isDoubleTy()) {
    // Rounding to odd first makes the second rounding harmless.
    Single = roundTo(B, X, B.getFloatTy(), Rounding::Zero, Residual);
    Value *Inexact = B.CreateFCmpONE(excess(B, Single, X, Residual),
                                     ConstantFP::getZero(X->getType()));
    Single = B.CreateBitCast(
        B.CreateOr(bitsOf(B, Single), B.CreateZExt(Inexact, B.getInt32Ty())),
        B.getFloatTy());
  }
  return To->isBFloatTy() ? toBFloat(B, Single) : B.CreateFPTrunc(Single, To);
}

Value *kernproof::cpu::roundTo(IRBuilderBase &B, Value *X, Type *To,
                               Rounding Mode, Value *Residual) {
  if (X->getType()->getScalarSizeInBits() == 16)
    X = B.CreateFPExt(X, B.getFloatTy());
  Value *Nearest = roundToNearest(B, X, To, Residual);
  if (Mode == Rounding::Nearest)
    return Nearest;
  Value *Bits = bitsOf(B, Nearest);
  Value *Outwards = Mode == Rounding::Zero   ? B.getFalse()
                    : Mode == Rounding::Down ? B.CreateIsNeg(Bits)
                                             : B.CreateIsNotNeg(Bits);
  Value *Excess = excess(B, Nearest, X, Residual);
  Value *Zero = ConstantFP::getZero(X->getType());
  Value *Step = B.CreateSelect(
      Outwards, B.CreateZExt(B.CreateFCmpOGT(Excess, Zero), Bits->getType()),
      B.CreateSExt(B.CreateFCmpOLT(Excess, Zero), Bits->getType()));
  return B.CreateBitCast(B.CreateAdd(Bits, Step), To);
}

/// Knuth's two-sum: the rounded sum, and what it left out.
static std::pair<Value *, Value *> exactSum(IRBuilderBase &B, Value *X,
                                            Value *Y) {
  Value *Sum = B.CreateFAdd(X, Y);
  Value *PartOfY = B.CreateFSub(Sum, X);
  Value *LostOfX = B.CreateFSub(X, B.CreateFSub(Sum, PartOfY));
  return {Sum, B.CreateFAdd(LostOfX, B.CreateFSub(Y, PartOfY))};
}

Value *kernproof::cpu::integerToFloat(IRBuilderBase &B, Value *X, bool Signed,
                                      Type *To, Rounding Mode) {
  auto Convert = [&](Value *V, Type *Ty) {
    return Signed ? B.CreateSIToFP(V, Ty) : B.CreateUIToFP(V, Ty);
  };
  if (Mode == Rounding::Nearest && To->getScalarSizeInBits() > 16)
    return Convert(X, To);
  X = B.CreateIntCast(X, B.getInt64Ty(), Signed);
  Value *Low = B.CreateAnd(X, UINT32_MAX);
  auto [Sum, Residual] =
      exactSum(B, Convert(B.CreateXor(X, Low), B.getDoubleTy()),
               Convert(Low, B.getDoubleTy()));
  return roundTo(B, Sum, To, Mode, Residual);
}

static Value *requestRounded(ThreadBuilder &B, StringRef Operation,
                             ArrayRef<Value *> Operands, Rounding Mode) {
  return B.reinterpret(B.request(Service::Round, Operands, Operation,
                                 static_cast<uint32_t>(Mode)),
                       B.getDoubleTy());
}

Value *kernproof::cpu::roundedFMA(ThreadBuilder &B, Value *X, Value *Y,
                                  Value *Z, Rounding Mode) {
  Type *Ty = X->getType(), *Double = B.getDoubleTy();
  if (Mode == Rounding::Nearest && Ty->getScalarSizeInBits() > 16)
    return B.CreateIntrinsic(Ty, Intrinsic::fma, {X, Y, Z});
  if (Ty == Double)
    return requestRounded(B, "fma", {X, Y, Z}, Mode);
  // This gives an exact zero the sign that rounding down asks for.
  if (Mode == Rounding::Down)
    return B.CreateFNeg(
        roundedFMA(B, B.CreateFNeg(X), Y, B.CreateFNeg(Z), Rounding::Up));
  Value *Product =
      B.CreateFMul(B.CreateFPExt(X, Double), B.CreateFPExt(Y, Double));
  auto [Sum, Residual] = exactSum(B, Product, B.CreateFPExt(Z, Double));
  return roundTo(B, Sum, Ty, Mode, Residual);
}

Value *kernproof::cpu::roundedQuotient(ThreadBuilder &B, Value *X, Value *Y,
                                       Rounding Mode) {
  Type *Ty = X->getType();
  if (Mode != Rounding::Nearest && Ty->isDoubleTy())
    return requestRounded(B, Y ? "div" : "sqrt", {X, Y ? Y : X}, Mode);
  // A double has enough digits to tell which side of a float the result is on.
  Type *Wide = Mode == Rounding::Nearest ? Ty : B.getDoubleTy();
  X = B.CreateFPCast(X, Wide);
  return roundTo(B,
                 Y ? B.CreateFDiv(X, B.CreateFPCast(Y, Wide))
                   : B.CreateUnaryIntrinsic(Intrinsic::sqrt, X),
                 Ty, Mode);
}

void kernproof::cpu::defineBFloatConversion(Module &M) {
  IRBuilder<> B(M.getContext());
  Function *F = Function::Create(
      FunctionType::get(B.getBFloatTy(), B.getFloatTy(), false),
      GlobalValue::InternalLinkage, "__truncsfbf2", M);
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
  B.CreateRet(toBFloat(B, F->getArg(0)));
  appendToCompilerUsed(M, F);
}
