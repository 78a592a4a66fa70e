//===- HostInstructions.cpp - Arithmetic and memory of host code ----------===//

#include "HostInterpreter.h"
#include "ValueTranslator.h"

#include "kernproof/Analysis/SourceInfo.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace kernproof;

static bool isFollowed(Type *Ty) {
  return Ty->isIntegerTy() && Ty->getIntegerBitWidth() <= 64;
}

/// The name of the field at \p Address, if it is in what CUDA tells of a GPU, a
/// kernel or a pointer.
static StringRef propertyAt(const Value *Address) {
  const auto *Field = dyn_cast<GetElementPtrInst>(Address);
  if (Field && Field->getSourceElementType()->isArrayTy())
    Field = dyn_cast<GetElementPtrInst>(Field->getPointerOperand());
  const auto *Struct =
      Field ? dyn_cast<StructType>(Field->getSourceElementType()) : nullptr;
  if (!Struct || !Struct->hasName())
    return {};
  const StringRef Name = Field->getName().rtrim("0123456789");
  if (Struct->getName() == "struct.cudaFuncAttributes")
    return Name.starts_with("max") ? "maxOfKernel" : "";
  if (Struct->getName() == "struct.cudaPointerAttributes")
    return "kindOfPointer";
  return Struct->getName() == "struct.cudaDeviceProp" ? Name : "";
}

HostValue HostInterpreter::valueOf(Value *V) {
  if (auto *C = dyn_cast<Constant>(V))
    return Memory.valueOf(C);
  auto [It, New] = Top->Registers.try_emplace(V);
  if (New)
    It->second = Values.any(V->getType());
  return It->second;
}

ExprId HostInterpreter::integerOf(Value *V) {
  const HostValue Held = valueOf(V);
  Memory.escape(Held);
  return Values.integer(
      Held, isFollowed(V->getType()) ? V->getType()->getIntegerBitWidth() : 64);
}

std::optional<HostValue> HostInterpreter::foldReal(Instruction &I) {
  SmallVector<Constant *> Operands;
  for (Value *Operand : I.operands()) {
    const HostValue V = valueOf(Operand);
    if (auto *C = dyn_cast<Constant>(Operand))
      Operands.push_back(C);
    else if (V.Real && V.Real->getType() == Operand->getType())
      Operands.push_back(V.Real);
    else if (V.isInteger() && isFollowed(Operand->getType()) &&
             Values.asConstant(V.Bits))
      Operands.push_back(ConstantInt::getSigned(Operand->getType(),
                                                *Values.asConstant(V.Bits)));
    else
      return std::nullopt;
  }
  Constant *Folded = ConstantFoldInstOperands(&I, Operands, DL, &Library);
  if (!isa_and_nonnull<ConstantInt, ConstantFP>(Folded))
    return std::nullopt;
  return Memory.valueOf(Folded);
}

/// Rounds a symbolic quotient up, towards zero or down, by the sign of
/// \p Direction. Grids are often sized as `ceil(n / 256.0)`.
HostValue HostInterpreter::rounded(const HostValue &Real, int Direction) {
  if (Real.Denominator <= 1)
    return Real.Denominator ? Real : HostValue();
  const auto Number = [&](int64_t N) { return Values.constant(N, 64); };
  const ExprId Away = Direction > 0
                          ? Values.binary(Op::SLT, Number(0), Real.Bits)
                          : Values.binary(Op::SLT, Real.Bits, Number(0));
  const ExprId Bias = Values.select(
      Away, Number(Direction * (Real.Denominator - 1)), Number(0));
  return {.Bits =
              Values.binary(Op::SDiv, Values.binary(Op::Add, Real.Bits, Bias),
                            Number(Real.Denominator)),
          .Denominator = 1};
}

/// A test of the low bits of a pointer to device memory, or their removal.
std::optional<HostValue> HostInterpreter::alignment(unsigned Opcode,
                                                    const HostValue &Pointer,
                                                    const HostValue &By) {
  if (!Pointer.isPointer() || !By.isInteger() || !Values.asConstant(By.Bits) ||
      any_of(Values.objectsOf(Pointer), [&](ObjectId Id) {
        return Id != NullObject && !Memory[Id].IsAligned;
      }))
    return std::nullopt;
  uint64_t Mask = *Values.asConstant(By.Bits);
  if (Opcode == Instruction::URem && isPowerOf2_64(Mask))
    --Mask;
  else if (Opcode != Instruction::And)
    return std::nullopt;
  if (std::min(Mask, ~Mask) >= AllocationAlign)
    return std::nullopt;
  return HostValue{
      Values.binary(Op::And, Pointer.Bits, Values.constant(Mask, 64)),
      Mask < AllocationAlign ? NoId : Pointer.Object};
}

HostValue HostInterpreter::arithmetic(BinaryOperator &I) {
  const HostValue A = valueOf(I.getOperand(0)), B = valueOf(I.getOperand(1));
  if (I.getOpcode() == Instruction::FDiv && A.Denominator == 1 && B.Real) {
    APSInt Divisor(32, /*isUnsigned=*/false);
    bool IsExact = false;
    cast<ConstantFP>(B.Real)->getValueAPF().convertToInteger(
        Divisor, APFloat::rmTowardZero, &IsExact);
    if (IsExact && Divisor > 0)
      return {.Bits = A.Bits, .Denominator = Divisor.getExtValue()};
  }
  if (!isFollowed(I.getType()))
    return {};

  if (I.getOpcode() == Instruction::Add && A.isPointer() && B.isInteger())
    return Values.displaceBy(A, B.Bits);
  if (I.getOpcode() == Instruction::Sub && A.isPointer() && B.isInteger())
    return {Values.binary(Op::Sub, A.Bits, B.Bits), A.Object};
  if (std::optional<HostValue> Result = alignment(I.getOpcode(), A, B))
    return *Result;
  if (I.getOpcode() == Instruction::Sub && A.isPointer() && B.isPointer() &&
      A.Object == B.Object && !is_contained(Values.objectsOf(A), Anywhere))
    return {Values.binary(Op::Sub, A.Bits, B.Bits)};

  Expr E = {.Kind = *getBinaryOp(I.getOpcode()),
            .A = integerOf(I.getOperand(0)),
            .B = integerOf(I.getOperand(1))};
  E.NoSignedWrap = isa<OverflowingBinaryOperator>(I) && I.hasNoSignedWrap() &&
                   !(Values.asConstant(E.A) && Values.asConstant(E.B));
  // A hash overflows by design, which other arithmetic is taken not to.
  constexpr uint64_t MinHashFactor = 1 << 16;
  if (E.Kind == Op::Mul && !I.hasNoSignedWrap() &&
      Values.asConstant(E.A).has_value() != Values.asConstant(E.B).has_value())
    if (const int64_t Factor =
            *Values.asConstant(Values.asConstant(E.A) ? E.A : E.B);
        Factor % 2 != 0 && AbsoluteValue(Factor) > MinHashFactor)
      return Values.any(I.getType());
  return {Values.binary(E)};
}

HostValue HostInterpreter::compare(ICmpInst &I) {
  HostValue A = valueOf(I.getOperand(0)), B = valueOf(I.getOperand(1));
  const auto Compare = [&](ExprId Left, ExprId Right) -> HostValue {
    return {buildComparison(Values, I.getPredicate(), Left, Right)};
  };
  if (!A.isPointer() && !B.isPointer())
    return isFollowed(I.getOperand(0)->getType())
               ? Compare(integerOf(I.getOperand(0)), integerOf(I.getOperand(1)))
               : Values.any(I.getType());

  A = Values.asPointer(A);
  B = Values.asPointer(B);
  return Values.mapObjects(A.Object, [&](ObjectId Left) {
    return Values.mapObjects(B.Object, [&](ObjectId Right) {
      // Offsets may be negative, so they are compared as signed.
      if (Left == Right && Left != Anywhere)
        return HostValue{
            buildComparison(Values, I.getSignedPredicate(), A.Bits, B.Bits)};
      const auto IsDistinct = [&](ObjectId Id) {
        return Memory[Id].Kind != Target::Unknown || Memory[Id].Global;
      };
      if (I.isEquality() && IsDistinct(Left) && IsDistinct(Right))
        return HostValue{Values.boolean(I.getPredicate() == CmpInst::ICMP_NE)};
      return Values.any(I.getType());
    });
  });
}

HostValue HostInterpreter::convert(CastInst &I) {
  HostValue V = valueOf(I.getOperand(0));
  Type *From = I.getSrcTy(), *To = I.getDestTy();
  const auto Number = [&](int64_t N) { return Values.constant(N, 64); };
  switch (I.getOpcode()) {
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
    if (!isFollowed(From) || !isFollowed(To))
      break;
    return {Values.resize(isa<SExtInst>(I) ? Op::SExt : Op::ZExt,
                          integerOf(I.getOperand(0)),
                          To->getIntegerBitWidth())};
  case Instruction::PtrToInt:
  case Instruction::PtrToAddr:
    if (!To->isIntegerTy(64))
      break;
    return V;
  case Instruction::IntToPtr:
  case Instruction::AddrSpaceCast:
    return Values.asPointer(V);
  case Instruction::SIToFP:
  case Instruction::UIToFP: {
    if (!isFollowed(From) || !(To->isFloatTy() || To->isDoubleTy()))
      break;
    const bool IsWide = From->getIntegerBitWidth() > 32;
    const ExprId N = Values.resize(isa<SIToFPInst>(I) ? Op::SExt : Op::ZExt,
                                   integerOf(I.getOperand(0)), 64);
    if (To->isDoubleTy() && !IsWide)
      return {.Bits = N, .Denominator = 1};
    // A float holds small integers exactly, and is near to larger ones.
    const ExprId Error = Values.resize(
        Op::SExt,
        Values.input(IsWide && To->isFloatTy() ? 48 : 16, InputKind::Free), 64);
    const ExprId IsExact = Values.binary(
        Op::SLE, N, Number(int64_t{1} << (To->isFloatTy() ? 23 : 52)));
    return {.Bits = Values.select(IsExact, N, Values.binary(Op::Add, N, Error)),
            .Denominator = 1};
  }
  case Instruction::FPExt:
    return V.Denominator ? V : HostValue();
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    if (!V.Denominator || !isFollowed(To))
      break;
    return {
        Values.resize(Op::SExt, rounded(V, 0).Bits, To->getIntegerBitWidth())};
  default:
    break;
  }
  Memory.escape(V);
  return Values.any(To);
}

HostValue HostInterpreter::address(GetElementPtrInst &I) {
  SmallMapVector<Value *, APInt, 4> Scaled;
  APInt Fixed(64, 0);
  if (!I.getType()->isPointerTy() ||
      DL.getIndexTypeSizeInBits(I.getType()) != 64 ||
      !I.collectOffset(DL, 64, Scaled, Fixed)) {
    Memory.escape(valueOf(I.getPointerOperand()));
    return Values.any(I.getType());
  }
  HostValue Result =
      Values.displace(valueOf(I.getPointerOperand()), Fixed.getSExtValue());
  for (const auto &[Index, Scale] : Scaled)
    Result = Values.displaceBy(
        Result,
        Values.binary(Op::Mul, Values.resize(Op::SExt, integerOf(Index), 64),
                      Values.constant(Scale.getSExtValue(), 64)));
  return Result;
}

HostValue HostInterpreter::execute(Instruction &I, HostState &S) {
  const auto NameAfter = [&](Value *Address, const HostValue &V) {
    if (V.isInteger() && V.Bits != ArgumentCount)
      Values.name(V.Bits, [&] {
        const std::string Name = describeAddress(Address);
        return Name == "argc" || Name == "retval" || Name.starts_with("__")
                   ? std::string()
                   : Name;
      });
    return V;
  };

  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    Value *Address = Load->getPointerOperand();
    const HostValue V =
        NameAfter(Address, Memory.load(S, valueOf(Address), I.getType()));
    const StringRef Property = propertyAt(Address);
    return V.isInteger() && !Property.empty()
               ? HostValue{limitProperty(Property, V.Bits)}
               : V;
  }
  if (auto *Store = dyn_cast<StoreInst>(&I)) {
    Value *Address = Store->getPointerOperand(), *V = Store->getValueOperand();
    const HostValue To = Values.asPointer(valueOf(Address));
    if (!Values.asConstant(To.Bits) && forgetField(Address, S))
      Memory.escape(valueOf(V));
    else
      Memory.store(S, To, NameAfter(Address, valueOf(V)), V->getType());
    return {};
  }
  // The count of a std::shared_ptr, for one.
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I);
      Update && isFollowed(I.getType()) &&
      is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub},
                   Update->getOperation())) {
    const HostValue Address = valueOf(Update->getPointerOperand());
    const ExprId Old = Values.integer(Memory.load(S, Address, I.getType()),
                                      I.getType()->getIntegerBitWidth());
    const Op Kind =
        Update->getOperation() == AtomicRMWInst::Add ? Op::Add : Op::Sub;
    Memory.store(S, Address,
                 {Values.binary(Kind, Old, integerOf(Update->getValOperand()))},
                 I.getType());
    return {Old};
  }
  if (isa<AllocaInst>(I)) {
    Top->Locals.push_back(Memory.allocate(
        S, {.Kind = Target::Host, .Size = Values.constant(0, 64)}));
    if (any_of(I.users(), IsaPred<LifetimeIntrinsic>))
      S.Objects.erase(Top->Locals.back());
    return Values.pointer(Top->Locals.back());
  }
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return Memory.load(S,
                       Values.pointer(Top->Phis, Top->Shape.PhiOffsets.at(Phi)),
                       I.getType());
  if (auto *GEP = dyn_cast<GetElementPtrInst>(&I))
    return address(*GEP);
  if (auto *Comparison = dyn_cast<ICmpInst>(&I))
    return compare(*Comparison);
  if (isa<SelectInst>(I) && I.getOperand(0)->getType()->isIntegerTy())
    return Values.choose(integerOf(I.getOperand(0)), valueOf(I.getOperand(1)),
                         valueOf(I.getOperand(2)));
  if (isa<FreezeInst>(I))
    return valueOf(I.getOperand(0));
  if (auto *Extract = dyn_cast<ExtractValueInst>(&I)) {
    const HostValue Whole = valueOf(Extract->getAggregateOperand());
    if (const unsigned Index = Extract->getIndices().front();
        Extract->getNumIndices() == 1 && Whole.Fields &&
        Index < Whole.Fields->size())
      return (*Whole.Fields)[Index];
  }

  if (I.getType()->isFloatingPointTy() ||
      (I.getNumOperands() && I.getOperand(0)->getType()->isFloatingPointTy()))
    if (std::optional<HostValue> Folded = foldReal(I))
      return *Folded;
  if (auto *Binary = dyn_cast<BinaryOperator>(&I))
    return arithmetic(*Binary);
  if (auto *Cast = dyn_cast<CastInst>(&I))
    return convert(*Cast);

  for (Value *Operand : I.operands())
    Memory.escape(valueOf(Operand));
  if (I.mayWriteToMemory() && I.getNumOperands())
    Memory.forget(S, valueOf(I.getOperand(0)));
  return Values.any(I.getType());
}
