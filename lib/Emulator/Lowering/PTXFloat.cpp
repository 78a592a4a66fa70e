//===- PTXFloat.cpp - PTX's floating point and conversions ----------------===//
//
// Approximate instructions are computed to full precision, and subnormal
// numbers are kept even where ".ftz" allows a GPU to flush them.
//
//===----------------------------------------------------------------------===//

#include "PTXTranslator.h"
#include "Rounding.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace kernproof::cpu;

Rounding PTXTranslator::rounding() const {
  if (has("rz") || has("rzi"))
    return Rounding::Zero;
  if (has("rm") || has("rmi"))
    return Rounding::Down;
  return has("rp") || has("rpi") ? Rounding::Up : Rounding::Nearest;
}

Value *PTXTranslator::clampFloat(Value *X) {
  Value *Zero = ConstantFP::getZero(X->getType());
  Value *One = ConstantFP::get(X->getType(), 1);
  if (has("relu"))
    return B.CreateSelect(B.CreateFCmpOLT(X, Zero), Zero, X);
  if (!has("sat"))
    return X;
  X = B.CreateSelect(B.CreateFCmpOGT(X, Zero), X, Zero);
  return B.CreateSelect(B.CreateFCmpOLT(X, One), X, One);
}

Value *PTXTranslator::computeFloat(ArrayRef<Value *> In) {
  Type *Ty = In.front()->getType();
  Rounding Mode = rounding();
  if ((is("fma") || is("mad")) && In.size() == 3)
    return roundedFMA(B, In[0], In[1], In[2], Mode);
  if (is("neg"))
    return B.CreateFNeg(In[0]);
  if (is("abs"))
    return B.CreateUnaryIntrinsic(Intrinsic::fabs, In[0]);

  // Rounding twice does no harm here: a float has over twice the digits.
  if (Ty->is16bitFPTy()) {
    Value *Wide = computeFloat(map_to_vector(
        In, [&](Value *X) { return B.CreateFPExt(X, B.getFloatTy()); }));
    return Wide ? roundTo(B, Wide, Ty, Mode) : nullptr;
  }

  Value *X = In.front(), *One = ConstantFP::get(Ty, 1);
  if (In.size() == 1) {
    if (is("rcp"))
      return roundedQuotient(B, One, X, Mode);
    if (is("sqrt"))
      return roundedQuotient(B, X, nullptr, Mode);
    if (is("rsqrt"))
      return B.CreateFDiv(One, roundedQuotient(B, X, nullptr, Mode));
    auto Function = StringSwitch<Intrinsic::ID>(S->Opcode)
                        .Case("ex2", Intrinsic::exp2)
                        .Case("lg2", Intrinsic::log2)
                        .Case("sin", Intrinsic::sin)
                        .Case("cos", Intrinsic::cos)
                        .Case("tanh", Intrinsic::tanh)
                        .Default(Intrinsic::not_intrinsic);
    return Function ? B.CreateUnaryIntrinsic(Function, X) : nullptr;
  }

  if (In.size() != 2)
    return nullptr;
  Value *Y = is("sub") ? B.CreateFNeg(In[1]) : In[1];
  bool Nearest = Mode == Rounding::Nearest;
  if (is("add") || is("sub"))
    return Nearest ? B.CreateFAdd(X, Y) : roundedFMA(B, X, One, Y, Mode);
  if (is("mul"))
    return Nearest ? B.CreateFMul(X, Y)
                   : roundedFMA(B, X, Y,
                                ConstantFP::getZero(Ty, Mode != Rounding::Down),
                                Mode);
  if (is("div"))
    return roundedQuotient(B, X, Y, Mode);
  if (is("min"))
    return B.CreateBinaryIntrinsic(
        has("NaN") ? Intrinsic::minimum : Intrinsic::minimumnum, X, Y);
  if (is("max"))
    return B.CreateBinaryIntrinsic(
        has("NaN") ? Intrinsic::maximum : Intrinsic::maximumnum, X, Y);
  return is("copysign") ? B.CreateCopySign(Y, X) : nullptr;
}

Value *PTXTranslator::translateFloat() {
  if (Types.size() != 1 || S->Operands.size() < 2 ||
      !hasOnly({"rn", "rz", "rm", "rp", "ftz", "sat", "relu", "approx", "full",
                "NaN"}))
    return nullptr;
  Type *Ty = Types.back().Ty;
  Value *Result = PoisonValue::get(Ty);
  for (unsigned Lane = 0; Lane != (Ty->isVectorTy() ? 2 : 1); ++Lane) {
    SmallVector<Value *, 3> In;
    for (unsigned I = 1; I != S->Operands.size(); ++I)
      In.push_back(Ty->isVectorTy() ? B.CreateExtractElement(in(I), Lane)
                                    : in(I));
    Value *X = computeFloat(In);
    if (!X)
      return nullptr;
    X = clampFloat(X);
    Result = Ty->isVectorTy() ? B.CreateInsertElement(Result, X, Lane) : X;
  }
  return Result;
}

Value *PTXTranslator::convert(Value *X, PTXType From, PTXType To) {
  if (From.Ty->isIntegerTy() && To.Ty->isIntegerTy()) {
    if (!has("sat"))
      return B.CreateIntCast(X, To.Ty, From.Signed);
    auto Limit = [&](const APInt &N) {
      return B.getInt(To.Signed ? N.sext(128) : N.zext(128));
    };
    unsigned Bits = To.bits();
    X = B.CreateIntCast(X, B.getInt128Ty(), From.Signed);
    X = B.CreateBinaryIntrinsic(Intrinsic::smax, X,
                                Limit(To.Signed ? APInt::getSignedMinValue(Bits)
                                                : APInt::getZero(Bits)));
    X = B.CreateBinaryIntrinsic(Intrinsic::smin, X,
                                Limit(To.Signed ? APInt::getSignedMaxValue(Bits)
                                                : APInt::getMaxValue(Bits)));
    return B.CreateTrunc(X, To.Ty);
  }
  if (From.Ty->isIntegerTy())
    return clampFloat(integerToFloat(B, X, From.Signed, To.Ty, rounding()));

  if (From.Ty->is16bitFPTy())
    X = B.CreateFPExt(X, B.getFloatTy());
  if (has("rni") || has("rzi") || has("rmi") || has("rpi")) {
    constexpr Intrinsic::ID ByMode[] = {Intrinsic::roundeven, Intrinsic::trunc,
                                        Intrinsic::floor, Intrinsic::ceil};
    X = B.CreateUnaryIntrinsic(ByMode[static_cast<int>(rounding())], X);
  }
  if (To.Ty->isIntegerTy())
    return B.CreateIntrinsic(
        To.Ty, To.Signed ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, X);
  bool Narrows = To.bits() <= From.bits() && To.Ty != From.Ty;
  return clampFloat(
      roundTo(B, X, To.Ty, Narrows ? rounding() : Rounding::Nearest));
}

Value *PTXTranslator::translateConversion() {
  if (Types.size() != 2 || Types.back().Ty->isVectorTy() ||
      !hasOnly({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi", "ftz",
                "sat", "relu"}))
    return nullptr;
  PTXType To = Types.front(), From = Types.back();
  if (!To.Ty->isVectorTy())
    return convert(in(1), From, To);
  // The first operand goes into the upper half.
  Value *Result = PoisonValue::get(To.Ty);
  for (unsigned Lane : {0, 1})
    Result = B.CreateInsertElement(
        Result, convert(in(2 - Lane), From, {To.Ty->getScalarType()}), Lane);
  return Result;
}
