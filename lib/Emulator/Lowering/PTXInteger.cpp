//===- PTXInteger.cpp - PTX's integer instructions ------------------------===//

#include "PTXTranslator.h"

using namespace llvm;
using namespace kernproof::cpu;

/// The register that stands for the carry flag.
static constexpr char Carry[] = "CC.CF";

static Value *clampTo(IRBuilderBase &B, Value *X, uint32_t Max) {
  return B.CreateBinaryIntrinsic(Intrinsic::umin, X, B.getInt32(Max));
}

/// The low \p Count bits, where Count is at most 64.
static Value *lowMask(IRBuilderBase &B, Value *Count, Type *Ty) {
  Value *Ones =
      B.CreateShl(B.getIntN(128, 1), B.CreateZExt(Count, B.getInt128Ty()));
  return B.CreateTrunc(B.CreateSub(Ones, B.getIntN(128, 1)), Ty);
}

/// PTX clamps the amount, where LLVM leaves the result open.
static Value *shift(IRBuilderBase &B, Instruction::BinaryOps Op, Value *X,
                    Value *Amount) {
  unsigned Bits = X->getType()->getIntegerBitWidth();
  Type *Wide = B.getIntNTy(2 * Bits);
  return B.CreateTrunc(
      B.CreateBinOp(Op, B.CreateIntCast(X, Wide, Op == Instruction::AShr),
                    B.CreateZExtOrTrunc(clampTo(B, Amount, Bits), Wide)),
      X->getType());
}

Value *PTXTranslator::translateBitField() {
  auto [Ty, Signed] = Types.back();
  unsigned Bits = Types.back().bits();
  Type *Int = B.getInt32Ty();
  auto Right = Signed ? Instruction::AShr : Instruction::LShr;
  auto Byte = [&](unsigned Index) {
    return clampTo(B, B.CreateAnd(in(Index, Int), 255), Bits);
  };
  auto Amount = [&](unsigned Index) {
    return has("clamp") ? clampTo(B, in(Index), 32)
                        : B.CreateAnd(in(Index), 31);
  };
  auto Pair = [&] {
    return B.CreateOr(B.CreateZExt(in(1), B.getInt64Ty()),
                      B.CreateShl(B.CreateZExt(in(2), B.getInt64Ty()), 32));
  };
  auto Extend = [&](Value *X, Value *Length) {
    Value *Spare = B.CreateSub(B.getInt32(Bits), Length);
    return shift(B, Right, shift(B, Instruction::Shl, X, Spare), Spare);
  };

  if (is("shl") || is("shr"))
    return shift(B, is("shl") ? Instruction::Shl : Right, in(1), in(2, Int));
  if (is("popc"))
    return B.CreateUnaryIntrinsic(Intrinsic::ctpop, in(1));
  if (is("brev"))
    return B.CreateUnaryIntrinsic(Intrinsic::bitreverse, in(1));
  if (is("clz"))
    return B.CreateBinaryIntrinsic(Intrinsic::ctlz, in(1), B.getFalse());
  if (is("bfind")) {
    Value *X =
        Signed ? B.CreateXor(in(1), B.CreateAShr(in(1), Bits - 1)) : in(1);
    Value *Zeros = B.CreateZExtOrTrunc(
        B.CreateBinaryIntrinsic(Intrinsic::ctlz, X, B.getFalse()), Int);
    return B.CreateSelect(
        B.CreateIsNull(X), B.getInt32(~0U),
        has("shiftamt") ? Zeros : B.CreateSub(B.getInt32(Bits - 1), Zeros));
  }
  if (is("bfe"))
    return Extend(shift(B, Right, in(1), Byte(2)), Byte(3));
  if (is("bfi")) {
    Value *Mask = shift(B, Instruction::Shl, lowMask(B, Byte(4), Ty), Byte(3));
    return B.CreateOr(
        B.CreateAnd(shift(B, Instruction::Shl, in(1), Byte(3)), Mask),
        B.CreateAnd(in(2), B.CreateNot(Mask)));
  }
  if (Bits != 32)
    return nullptr;
  if (is("szext"))
    return Extend(in(1), Amount(2));
  if (is("bmsk"))
    return shift(B, Instruction::Shl, lowMask(B, Amount(2), Ty), Amount(1));
  if (is("shf")) {
    Value *By = B.CreateZExt(Amount(3), B.getInt64Ty());
    return B.CreateTrunc(has("l") ? B.CreateLShr(B.CreateShl(Pair(), By), 32)
                                  : B.CreateLShr(Pair(), By),
                         Ty);
  }
  Value *Result = B.getInt32(0);
  if (is("prmt") && hasOnly({})) {
    for (unsigned I = 0; I != 4; ++I) {
      Value *Selector = B.CreateLShr(in(3), 4 * I);
      Value *From = B.CreateZExt(B.CreateShl(B.CreateAnd(Selector, 7), 3),
                                 B.getInt64Ty());
      Value *Chosen = B.CreateTrunc(B.CreateLShr(Pair(), From), B.getInt8Ty());
      Chosen = B.CreateSelect(B.CreateIsNull(B.CreateAnd(Selector, 8)), Chosen,
                              B.CreateAShr(Chosen, 7));
      Result = B.CreateOr(Result, B.CreateShl(B.CreateZExt(Chosen, Ty), 8 * I));
    }
    return Result;
  }
  if (is("lop3") && hasOnly({})) {
    for (unsigned Row = 0; Row != 8; ++Row) {
      Value *Term = B.CreateNeg(B.CreateAnd(B.CreateLShr(in(4), Row), 1));
      for (unsigned I = 1; I != 4; ++I)
        Term =
            B.CreateAnd(Term, Row >> (3 - I) & 1 ? in(I) : B.CreateNot(in(I)));
      Result = B.CreateOr(Result, Term);
    }
    return Result;
  }
  return nullptr;
}

/// Sums and products, computed in twice the width.
Value *PTXTranslator::translateCarrying() {
  auto [Ty, Signed] = Types.back();
  unsigned Bits = Types.back().bits();
  Type *Wide = B.getIntNTy(2 * Bits);
  StringRef Name = S->Opcode;
  bool CarryIn = Name.consume_back("c"), Narrow = Name.consume_back("24");
  if (!is_contained({"add", "sub", "mul", "mad"}, Name) ||
      !hasOnly({"lo", "hi", "wide", "cc", "sat"}))
    return nullptr;

  Value *X = in(1), *Y = nullptr;
  if (Name.starts_with("m")) {
    auto Factor = [&](unsigned I) {
      return B.CreateIntCast(Narrow ? in(I, B.getIntNTy(24)) : in(I), Wide,
                             Types.back().Signed);
    };
    X = B.CreateMul(Factor(1), Factor(2));
    if (!has("wide"))
      X = B.CreateTrunc(has("hi") ? B.CreateLShr(X, Narrow ? 16 : Bits) : X,
                        Ty);
    if (Name == "mul")
      return X;
    Y = in(3, X->getType());
  } else {
    Y = in(2);
  }

  bool Subtract = Name == "sub";
  auto Op = Subtract ? Instruction::Sub : Instruction::Add;
  if (has("sat"))
    return B.CreateBinaryIntrinsic(
        Subtract ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, X, Y);
  if (!CarryIn && !has("cc"))
    return B.CreateBinOp(Op, X, Y);
  Value *Total =
      B.CreateBinOp(Op, B.CreateZExt(X, Wide), B.CreateZExt(Y, Wide));
  if (CarryIn)
    Total = B.CreateBinOp(Op, Total, read(Carry, Wide));
  if (has("cc"))
    set(Carry, B.CreateIsNotNull(B.CreateLShr(Total, Bits)));
  return B.CreateTrunc(Total, Ty);
}

Value *PTXTranslator::translateInteger() {
  auto [Ty, Signed] = Types.back();
  if (Value *Result = translateCarrying())
    return Result;
  if (Value *Result = translateBitField())
    return Result;
  if (!hasOnly({}))
    return nullptr;
  if (is("and"))
    return B.CreateAnd(in(1), in(2));
  if (is("or"))
    return B.CreateOr(in(1), in(2));
  if (is("xor"))
    return B.CreateXor(in(1), in(2));
  if (is("not"))
    return B.CreateNot(in(1));
  if (is("cnot"))
    return B.CreateIsNull(in(1));
  if (is("neg"))
    return B.CreateNeg(in(1));
  if (is("abs"))
    return B.CreateBinaryIntrinsic(Intrinsic::abs, in(1), B.getFalse());
  if (is("div"))
    return B.CreateBinOp(Signed ? Instruction::SDiv : Instruction::UDiv, in(1),
                         in(2));
  if (is("rem"))
    return B.CreateBinOp(Signed ? Instruction::SRem : Instruction::URem, in(1),
                         in(2));
  if (is("min") || is("max") || is("sad")) {
    Value *Min = B.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smin : Intrinsic::umin, in(1), in(2));
    Value *Max = B.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smax : Intrinsic::umax, in(1), in(2));
    return is("min")   ? Min
           : is("max") ? Max
                       : B.CreateAdd(B.CreateSub(Max, Min), in(3));
  }
  if (is("dp4a") && Ty->isIntegerTy(32)) {
    auto Bytes = [&](unsigned I, PTXType From) {
      return B.CreateIntCast(in(I, FixedVectorType::get(B.getInt8Ty(), 4)),
                             FixedVectorType::get(B.getInt32Ty(), 4),
                             From.Signed);
    };
    Value *Products =
        B.CreateMul(Bytes(1, Types.front()), Bytes(2, Types.back()));
    return B.CreateAdd(B.CreateAddReduce(Products), in(3));
  }
  return nullptr;
}
