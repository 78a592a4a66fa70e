//===- PTXRegisters.cpp - The integers of an asm, as IR -------------------===//

#include "PTXRegisters.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace kernproof;

Type *PTXRegisters::typeOf(StringRef Modifier) const {
  unsigned Bits = StringSwitch<unsigned>(Modifier)
                      .Case("pred", 1)
                      .Cases({"b16", "s16", "u16"}, 16)
                      .Cases({"b32", "s32", "u32"}, 32)
                      .Cases({"b64", "s64", "u64"}, 64)
                      .Default(0);
  return Bits ? B.getIntNTy(Bits) : nullptr;
}

Value *PTXRegisters::read(StringRef Operand, Type *Ty) {
  if (Operand.consume_front("!")) {
    Value *Predicate = read(Operand, B.getInt1Ty());
    return Predicate ? B.CreateNot(Predicate) : nullptr;
  }
  Value *V = Values.lookup(Operand);
  if (Use *Input = wasWritten(Operand) ? nullptr : getPTXInput(Call, Operand))
    V = Input->get();
  int64_t Number = 0;
  if (auto *Fixed = dyn_cast_or_null<ConstantInt>(V))
    Number = Fixed->getSExtValue();
  if (Ty && (V ? isa<ConstantInt>(V) : !Operand.getAsInteger(0, Number)))
    return B.CreateTrunc(B.getInt64(Number), Ty);
  if (V && V->getType()->isPointerTy())
    V = B.CreatePtrToInt(V, Call.getDataLayout().getIntPtrType(V->getType()));
  return V && V->getType()->isIntegerTy() && (!Ty || V->getType() == Ty)
             ? V
             : nullptr;
}

Value *PTXRegisters::convertAddress(const PTXStatement &S, Value *Address) {
  unsigned Space =
      StringSwitch<unsigned>(S.Modifiers[S.has("to")])
          .Case("global", NVPTXAS::ADDRESS_SPACE_GLOBAL)
          .Cases({"shared", "shared::cta"}, NVPTXAS::ADDRESS_SPACE_SHARED)
          .Default(NVPTXAS::ADDRESS_SPACE_GENERIC);
  if (Space == NVPTXAS::ADDRESS_SPACE_GENERIC)
    return nullptr;
  Type *From = B.getPtrTy(Space), *To = B.getPtrTy();
  if (S.has("to"))
    std::swap(From, To);
  auto *Converted = dyn_cast<PtrToIntOperator>(Address);
  Value *Pointer = Converted && Converted->getPointerOperandType() == From
                       ? Converted->getPointerOperand()
                       : B.CreateIntToPtr(Address, From);
  return B.CreatePtrToInt(B.CreateAddrSpaceCast(Pointer, To),
                          Address->getType());
}

static std::optional<CmpInst::Predicate> getComparison(StringRef Name,
                                                       bool Signed) {
  auto Test = StringSwitch<std::optional<CmpInst::Predicate>>(Name)
                  .Case("eq", CmpInst::ICMP_EQ)
                  .Case("ne", CmpInst::ICMP_NE)
                  .Cases({"lt", "lo"}, CmpInst::ICMP_ULT)
                  .Cases({"le", "ls"}, CmpInst::ICMP_ULE)
                  .Cases({"gt", "hi"}, CmpInst::ICMP_UGT)
                  .Cases({"ge", "hs"}, CmpInst::ICMP_UGE)
                  .Default(std::nullopt);
  return Test && Signed ? ICmpInst::getSignedPredicate(*Test) : Test;
}

/// The result of \p S, whose first operand is its destination.
Value *PTXRegisters::compute(const PTXStatement &S) {
  Type *Ty = S.Modifiers.empty() ? nullptr : typeOf(S.Modifiers.back());
  Value *X = Ty && S.Operands.size() > 1 ? read(S.Operands[1], Ty) : nullptr;
  if (!X)
    return nullptr;
  bool Signed = S.Modifiers.back().starts_with("s");
  ArrayRef<StringRef> Options = ArrayRef(S.Modifiers).drop_back();
  StringRef Option = Options.empty() ? "" : Options.front();
  if (S.Opcode == "cvta")
    return convertAddress(S, X);
  if (Options.size() > 1)
    return nullptr;
  if (S.Opcode == "cvt")
    return typeOf(Option) ? B.CreateIntCast(X, typeOf(Option), Signed)
                          : nullptr;
  if (S.Opcode == "mov" || S.Opcode == "not")
    return S.Opcode == "not" ? B.CreateNot(X) : X;

  Value *Y = S.Operands.size() > 2 ? read(S.Operands[2], Ty) : nullptr;
  auto Third = [&](Type *Wanted) {
    return S.Operands.size() > 3 ? read(S.Operands[3], Wanted) : nullptr;
  };
  if (!Y)
    return nullptr;
  if (S.Opcode == "setp") {
    std::optional<CmpInst::Predicate> Test = getComparison(Option, Signed);
    return Test ? B.CreateICmp(*Test, X, Y) : nullptr;
  }
  if (S.Opcode == "selp") {
    Value *Condition = Third(B.getInt1Ty());
    return Condition ? B.CreateSelect(Condition, X, Y) : nullptr;
  }
  if ((S.Opcode == "mul" || S.Opcode == "mad") &&
      (Option == "lo" || Option == "wide")) {
    Type *Wide = Option == "wide" ? Ty->getExtendedType() : Ty;
    X = B.CreateIntCast(X, Wide, Signed);
    Value *Product = B.CreateMul(X, B.CreateIntCast(Y, Wide, Signed));
    if (S.Opcode == "mul")
      return Product;
    Value *Addend = Third(Wide);
    return Addend ? B.CreateAdd(Addend, Product) : nullptr;
  }

  auto Opcode = StringSwitch<std::optional<Instruction::BinaryOps>>(S.Opcode)
                    .Case("add", Instruction::Add)
                    .Case("sub", Instruction::Sub)
                    .Case("and", Instruction::And)
                    .Case("or", Instruction::Or)
                    .Case("xor", Instruction::Xor)
                    .Case("shl", Instruction::Shl)
                    .Case("shr", Signed ? Instruction::AShr : Instruction::LShr)
                    .Default(std::nullopt);
  if (!Opcode || !Option.empty())
    return nullptr;
  // PTX clamps the amount of a shift, and LLVM does not.
  if (auto *Amount = dyn_cast<ConstantInt>(Y);
      Instruction::isShift(*Opcode) &&
      (!Amount || Amount->uge(Ty->getIntegerBitWidth())))
    return nullptr;
  return B.CreateBinOp(*Opcode, X, Y);
}

void PTXRegisters::forget(const PTXStatement &S) {
  if (S.Operands.empty() || S.Operands[0].starts_with("["))
    return;
  SmallVector<StringRef> Names;
  SplitString(S.Operands[0], Names, "{}|, \t\n");
  for (StringRef Name : Names)
    Values[Name] = nullptr;
}

bool PTXRegisters::execute(const PTXStatement &S) {
  if (S.Opcode == ".reg")
    return true;
  Value *Result = compute(S);
  if (Result && !S.Predicate.empty()) {
    Value *Runs = read(S.Predicate, B.getInt1Ty());
    Value *Old = read(S.Operands[0], Result->getType());
    Result = Runs && Old ? B.CreateSelect(Runs, Result, Old) : nullptr;
  }
  forget(S);
  if (!Result || !wasWritten(S.Operands[0]))
    return false;
  Values[S.Operands[0]] = Result;
  return true;
}
