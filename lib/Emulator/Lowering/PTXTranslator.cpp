//===- PTXTranslator.cpp - From PTX statements to IR ----------------------===//

#include "PTXTranslator.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kernproof;
using namespace kernproof::cpu;

static std::optional<PTXType> parseType(StringRef Name, LLVMContext &Context) {
  bool Packed = Name.consume_back("x2");
  Type *Ty = StringSwitch<Type *>(Name)
                 .Case("pred", Type::getInt1Ty(Context))
                 .Cases({"b8", "s8", "u8"}, Type::getInt8Ty(Context))
                 .Cases({"b16", "s16", "u16"}, Type::getInt16Ty(Context))
                 .Cases({"b32", "s32", "u32"}, Type::getInt32Ty(Context))
                 .Cases({"b64", "s64", "u64"}, Type::getInt64Ty(Context))
                 .Case("f16", Type::getHalfTy(Context))
                 .Case("bf16", Type::getBFloatTy(Context))
                 .Case("f32", Type::getFloatTy(Context))
                 .Case("f64", Type::getDoubleTy(Context))
                 .Default(nullptr);
  if (!Ty || (Packed && !Ty->is16bitFPTy()))
    return std::nullopt;
  return PTXType{Packed ? FixedVectorType::get(Ty, 2) : Ty,
                 Name.starts_with("s")};
}

/// LLVM writes an operand as "$1" or "${1}", and a dollar sign as "$$".
static std::string registerName(StringRef Operand) {
  Operand = Operand.trim();
  if (Operand.consume_front("${"))
    return ("$" + Operand.take_while(isDigit)).str();
  return Operand.str();
}

static Constant *parseLiteral(StringRef Text, Type *Ty) {
  LLVMContext &Context = Ty->getContext();
  bool Negative = Text.consume_front("-");
  if (Text.empty() || !isDigit(Text.front()))
    return nullptr;
  uint64_t Bits = 0;
  double Real = 0;
  if (Text.consume_front_insensitive("0f")) {
    if (Text.getAsInteger(16, Bits))
      return nullptr;
    if (!Ty->isDoubleTy())
      return ConstantInt::get(Context,
                              APInt(64, Bits ^ uint64_t{Negative} << 31));
    Real = bit_cast<float>(static_cast<uint32_t>(Bits));
  } else if (Text.consume_front_insensitive("0d")) {
    if (Text.getAsInteger(16, Bits))
      return nullptr;
    Real = bit_cast<double>(Bits);
  } else if (!Text.rtrim('U').getAsInteger(0, Bits)) {
    return ConstantInt::get(Context, APInt(64, Negative ? -Bits : Bits));
  } else if (Text.getAsDouble(Real)) {
    return nullptr;
  }
  if (!Ty->isFloatingPointTy())
    Ty = Ty->isIntegerTy(32) ? Type::getFloatTy(Context)
                             : Type::getDoubleTy(Context);
  return ConstantFP::get(Ty, Negative ? -Real : Real);
}

void PTXTranslator::set(StringRef Register, Value *V, bool Signed) {
  Type *Ty = V->getType();
  if (!Ty->isPointerTy() &&
      (Ty->isAggregateType() || Ty->getPrimitiveSizeInBits() > 64))
    return; // Reading it fails.
  Registers[registerName(Register)] = B.reinterpret(V, B.getInt64Ty(), Signed);
}

Value *PTXTranslator::get(StringRef Register, Type *Ty) {
  Value *V = Registers.lookup(Register);
  return V && Understood ? B.reinterpret(V, Ty) : Constant::getNullValue(Ty);
}

Value *PTXTranslator::specialRegister(StringRef Name) {
  if (Name == "WARP_SZ")
    return B.getInt32(WarpSize);
  if (!Name.consume_front("%"))
    return nullptr;
  auto [Vector, Letter] = Name.split('.');
  if (size_t Axis = StringRef("xyz").find(Letter);
      Letter.size() == 1 && Axis < 3) {
    if (Vector == "tid")
      return B.threadIdx(Axis);
    if (Vector == "ntid")
      return B.axis(offsetof(BlockState, BlockDim), Axis);
    if (Vector == "ctaid")
      return B.axis(offsetof(BlockState, BlockIdx), Axis);
    if (Vector == "nctaid")
      return B.axis(offsetof(BlockState, GridDim), Axis);
  }
  if (Name == "laneid")
    return B.lane();
  if (Name == "warpid")
    return B.CreateUDiv(B.linearThread(), B.getInt32(WarpSize));
  if (Name == "nwarpid")
    return B.getInt32(MaxBlockThreads / WarpSize);
  if (Name == "smid")
    return B.axis(offsetof(BlockState, Multiprocessor), 0);
  if (Name == "nsmid")
    return B.getInt32(Multiprocessors);
  if (Name == "dynamic_smem_size")
    return B.axis(offsetof(BlockState, DynamicSharedSize), 0);
  if (Name == "reserved_smem_offset_1")
    return B.getInt32(64);
  if (is_contained({"clock", "clock64", "globaltimer", "globaltimer_lo"}, Name))
    return B.request(Service::Nanoseconds);
  // Cooperative groups find the grid's workspace in these two.
  if (Name == "envreg1" || Name == "envreg2")
    return B.axis(offsetof(BlockState, GridWorkspace), Name == "envreg1");
  if (Name.consume_front("lanemask_")) {
    uint32_t AtLaneZero = Name == "eq"                   ? 1
                          : Name == "ge" || Name == "lt" ? ~0U
                                                         : ~1U;
    Value *Mask = B.CreateShl(B.getInt32(AtLaneZero), B.lane());
    return Name.starts_with("l") ? B.CreateNot(Mask) : Mask;
  }
  return nullptr;
}

Value *PTXTranslator::read(StringRef Operand, Type *Ty) {
  Operand = Operand.trim();
  if (Operand.consume_front("!"))
    return B.CreateNot(read(Operand, B.getInt1Ty()));
  Value *V = Registers.lookup(registerName(Operand));
  if (!V)
    V = parseLiteral(Operand, Ty);
  if (!V)
    V = specialRegister(Operand);
  if (!V && std::exchange(Understood, false))
    Unreadable = (" ... " + Operand).str();
  return V ? B.reinterpret(V, Ty) : Constant::getNullValue(Ty);
}

StringRef PTXTranslator::operand(unsigned Index) {
  Understood &= Index < S->Operands.size();
  return Understood ? S->Operands[Index] : "";
}

SmallVector<StringRef, 4> PTXTranslator::elements(unsigned Index) {
  StringRef Text = operand(Index);
  if (Text.consume_front("{") || Text.consume_front("$("))
    Understood &= Text.consume_back("}") || Text.consume_back("$)");
  return to_vector<4>(split(Text, ','));
}

Value *PTXTranslator::in(unsigned Index, Type *Ty) {
  return read(operand(Index), Ty ? Ty : Types.back().Ty);
}

void PTXTranslator::out(Value *V, Value *Second) {
  auto [First, Rest] = operand(0).split('|');
  set(First, V, !Types.empty() && Types.front().Signed);
  if (Second && !Rest.empty())
    set(Rest, Second);
}

bool PTXTranslator::hasOnly(ArrayRef<StringRef> Known) const {
  return all_of(S->Modifiers, [&](StringRef M) {
    return is_contained(Known, M) || parseType(M, B.getContext());
  });
}

/// mov packs and unpacks vectors, and selp and slct choose.
bool PTXTranslator::translateMove() {
  Type *Ty = Types.front().Ty;
  if (is("selp")) {
    out(B.CreateSelect(in(3, B.getInt1Ty()), in(1), in(2)));
    return true;
  }
  if (is("slct")) {
    Value *Zero = Constant::getNullValue(Types.back().Ty);
    Value *First = Zero->getType()->isFloatTy() ? B.CreateFCmpOGE(in(3), Zero)
                                                : B.CreateICmpSGE(in(3), Zero);
    out(B.CreateSelect(First, in(1, Ty), in(2, Ty)));
    return true;
  }
  if (!is("mov") || !hasOnly({}))
    return false;
  auto To = elements(0), From = elements(1);
  if (To.size() == 1 && From.size() == 1) {
    out(in(1));
    return true;
  }
  unsigned Bits = Types.front().bits();
  if (Bits < To.size() * From.size() * 8)
    return false;
  Value *Whole = B.getInt64(0);
  for (auto [I, Part] : enumerate(From)) {
    Value *V = B.CreateZExt(read(Part, B.getIntNTy(Bits / From.size())),
                            B.getInt64Ty());
    Whole = B.CreateOr(Whole, B.CreateShl(V, I * Bits / From.size()));
  }
  for (auto [I, Part] : enumerate(To))
    set(Part, B.CreateTrunc(B.CreateLShr(Whole, I * Bits / To.size()),
                            B.getIntNTy(Bits / To.size())));
  return true;
}

Value *PTXTranslator::compare(Value *X, Value *Y, bool Signed) {
  using P = CmpInst::Predicate;
  struct Relation {
    StringRef Name;
    P OfIntegers, OfFloats;
  };
  constexpr P None = P::BAD_ICMP_PREDICATE;
  static constexpr Relation Relations[] = {
      {"eq", P::ICMP_EQ, P::FCMP_OEQ},  {"ne", P::ICMP_NE, P::FCMP_ONE},
      {"lt", P::ICMP_ULT, P::FCMP_OLT}, {"le", P::ICMP_ULE, P::FCMP_OLE},
      {"gt", P::ICMP_UGT, P::FCMP_OGT}, {"ge", P::ICMP_UGE, P::FCMP_OGE},
      {"lo", P::ICMP_ULT, None},        {"ls", P::ICMP_ULE, None},
      {"hi", P::ICMP_UGT, None},        {"hs", P::ICMP_UGE, None},
      {"equ", None, P::FCMP_UEQ},       {"neu", None, P::FCMP_UNE},
      {"ltu", None, P::FCMP_ULT},       {"leu", None, P::FCMP_ULE},
      {"gtu", None, P::FCMP_UGT},       {"geu", None, P::FCMP_UGE},
      {"num", None, P::FCMP_ORD},       {"nan", None, P::FCMP_UNO}};
  for (const Relation &R : Relations) {
    P Test = X->getType()->isFPOrFPVectorTy() ? R.OfFloats : R.OfIntegers;
    if (has(R.Name) && Test != None)
      return B.CreateCmp(Signed ? ICmpInst::getSignedPredicate(Test) : Test, X,
                         Y);
  }
  return nullptr;
}

bool PTXTranslator::translateComparison() {
  if (!is("set") && !is("setp"))
    return false;
  Value *Holds = compare(in(1), in(2), Types.back().Signed);
  if (!Holds)
    return false;
  auto Combine = [&](Value *V) {
    if (S->Operands.size() < 4)
      return V;
    Value *Other = in(3, B.getInt1Ty());
    if (V->getType()->isVectorTy())
      Other = B.CreateVectorSplat(2, Other);
    return B.CreateBinOp(has("and")  ? Instruction::And
                         : has("or") ? Instruction::Or
                                     : Instruction::Xor,
                         V, Other);
  };
  bool Packed = Holds->getType()->isVectorTy();
  Type *To = Types.front().Ty;
  if (is("setp") && Packed)
    out(Combine(B.CreateExtractElement(Holds, uint64_t{0})),
        Combine(B.CreateExtractElement(Holds, 1)));
  else if (is("setp"))
    out(Combine(Holds), Combine(B.CreateNot(Holds)));
  else if (To->isFPOrFPVectorTy() && To->isVectorTy() == Packed)
    out(B.CreateSelect(Combine(Holds), ConstantFP::get(To, 1),
                       ConstantFP::getZero(To)));
  else if (To->isIntegerTy())
    out(B.CreateSExt(Combine(Holds),
                     Packed ? FixedVectorType::get(B.getInt16Ty(), 2) : To));
  else
    return false;
  return true;
}

bool PTXTranslator::translateStatement() {
  Types.clear();
  for (StringRef Modifier : S->Modifiers)
    if (std::optional<PTXType> T = parseType(Modifier, B.getContext()))
      Types.push_back(*T);

  if (is(".reg") || is(".pragma") || translateBarrier() || translateMemory())
    return true;
  if (Types.empty())
    return false;
  if (translateMove() || translateComparison() || translateWarp())
    return true;
  Value *Result = is("cvt")                             ? translateConversion()
                  : Types.back().Ty->isFPOrFPVectorTy() ? translateFloat()
                                                        : translateInteger();
  if (Result)
    out(Result);
  return Result != nullptr;
}

bool PTXTranslator::translatePredicated() {
  Instruction *Rest = &*B.GetInsertPoint();
  Value *Condition = read(S->Predicate, B.getInt1Ty());
  BasicBlock *Skipped = Rest->getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(Condition, Rest, false);
  StringMap<Value *> Before = Registers;
  B.SetInsertPoint(Then);
  bool Translated = translateStatement();

  B.SetInsertPoint(Rest);
  for (auto &[Name, After] : Registers) {
    Value *Old = Before.lookup(Name);
    if (Old == After)
      continue;
    PHINode *Merged = B.CreatePHI(B.getInt64Ty(), 2);
    Merged->addIncoming(Old ? Old : B.getInt64(0), Skipped);
    Merged->addIncoming(After, Then->getParent());
    After = Merged;
  }
  return Translated;
}

std::string PTXTranslator::translate(StringRef Text) {
  for (const PTXStatement &Statement : parseInlinePTX(Text)) {
    S = &Statement;
    if (!(S->Predicate.empty() ? translateStatement() : translatePredicated()))
      Understood = false;
    if (!Understood)
      return (S->Opcode + (S->Modifiers.empty() ? "" : ".") +
              join(S->Modifiers, ".") + Unreadable)
          .str();
  }
  return "";
}
