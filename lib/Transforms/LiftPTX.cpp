//===- LiftPTX.cpp - Inline PTX in the form that is analysed --------------===//

#include "LiftPTX.h"
#include "IntegerAddresses.h"
#include "PTXRegisters.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace kernproof;

namespace {

class AsmLifter {
public:
  explicit AsmLifter(CallInst &Call)
      : Call(Call), Asm(*cast<InlineAsm>(Call.getCalledOperand())),
        Code(parseInlinePTX(Call)),
        B(Call.getContext(), ConstantFolder(),
          IRBuilderCallbackInserter(
              [this](Instruction *I) { Added.emplace_back(I); })),
        Registers(Call, B), Rest(Asm.getAsmString()) {
    B.SetInsertPoint(&Call);
    for (const InlineAsm::ConstraintInfo &Each : Asm.ParseConstraints())
      Operands += Each.Type != InlineAsm::isClobber;
  }
  ~AsmLifter() {
    for (Instruction *I : reverse(Added))
      if (I->use_empty())
        I->eraseFromParent();
  }

  void replaceConversion();
  void passAddresses();

private:
  bool isStraight() const;
  Value *getAddress(StringRef Operand);
  void rewrite(const PTXStatement &S);
  std::string pass(Value *Input);
  /// Copies the text up to \p Part, and then \p New in its place.
  void replace(StringRef Part, const Twine &New);
  void replaceCall();

  CallInst &Call;
  const InlineAsm &Asm;
  SmallVector<PTXStatement, 2> Code;
  SmallVector<Instruction *> Added;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> B;
  PTXRegisters Registers;

  StringRef Rest;
  std::string Text;
  unsigned Operands = 0;
  SmallVector<Value *> Inputs;
};

} // namespace

/// Whether the statements run in order, and each name means one register.
bool AsmLifter::isStraight() const {
  StringSet<> Declared;
  return all_of(Code, [&](const PTXStatement &S) {
    return S.Opcode != "bra" &&
           (S.Opcode != ".reg" || all_of(S.Operands, [&](StringRef Name) {
              return Declared.insert(Name).second;
            }));
  });
}

void AsmLifter::replaceConversion() {
  if (!Call.getType()->isIntOrPtrTy() || !isStraight() ||
      none_of(Code, [](auto &S) { return S.Opcode == "cvta"; }) ||
      !all_of(Code, [&](auto &S) { return Registers.execute(S); }))
    return;
  if (Value *Result = Registers.read("$0");
      Result && CastInst::isBitOrNoopPointerCastable(
                    Result->getType(), Call.getType(), Call.getDataLayout())) {
    Call.replaceAllUsesWith(B.CreateBitOrPointerCast(Result, Call.getType()));
    Call.eraseFromParent();
  }
}

/// The value of \p Operand, which is in brackets.
Value *AsmLifter::getAddress(StringRef Operand) {
  Value *Sum = nullptr;
  for (StringRef Text : split(Operand.trim("[]"), '+')) {
    Value *Term = Registers.read(Text.trim(), Sum ? Sum->getType() : nullptr);
    if (!Term)
      return nullptr;
    Sum = Sum ? B.CreateAdd(Sum, Term) : Term;
  }
  return Sum->getType()->getIntegerBitWidth() >= 32 ? Sum : nullptr;
}

std::string AsmLifter::pass(Value *Input) {
  Inputs.push_back(Input);
  return "$" + std::to_string(Operands++);
}

void AsmLifter::replace(StringRef Part, const Twine &New) {
  Text.append(Rest.begin(), Part.begin()).append(New.str());
  Rest = Rest.drop_front(Part.end() - Rest.begin());
}

void AsmLifter::rewrite(const PTXStatement &S) {
  auto IsAddress = [](StringRef Operand) { return Operand.starts_with("["); };
  if (none_of(S.Operands, IsAddress))
    return;
  Value *Runs = S.Predicate.empty()
                    ? nullptr
                    : Registers.read(S.Predicate, B.getInt1Ty());
  if (Runs)
    replace({S.Predicate.data() - 1, S.Predicate.size() + 1},
            "{ .reg .pred kernproof_runs; setp.ne.b32 kernproof_runs, " +
                pass(B.CreateZExt(Runs, B.getInt32Ty())) +
                ", 0; @kernproof_runs");
  for (StringRef Operand : make_filter_range(S.Operands, IsAddress))
    if (Value *Address = getAddress(Operand))
      replace(Operand, "[" + pass(Address) + "]");
  if (Runs)
    replace(Rest.drop_front(S.Operands.back().end() - Rest.begin())
                .drop_until([](char C) { return C == ';'; })
                .take_front(1),
            "; }");
}

void AsmLifter::replaceCall() {
  StringRef Old = Asm.getConstraintString();
  StringRef Before = Old.split(",~").first;
  std::string Constraints = Before.str();
  for (Value *Input : Inputs)
    Constraints += Input->getType()->isIntegerTy(64) ? ",l" : ",r";
  Constraints += Old.drop_front(Before.size());

  SmallVector<Value *> Arguments(Call.args());
  Arguments.append(Inputs);
  SmallVector<Type *> Types(
      map_range(Arguments, [](Value *V) { return V->getType(); }));
  CallInst *New = CallInst::Create(
      InlineAsm::get(FunctionType::get(Call.getType(), Types, false),
                     Text + Rest.str(), Constraints, Asm.hasSideEffects()),
      Arguments, "", Call.getIterator());
  New->setAttributes(Call.getAttributes());
  New->copyMetadata(Call);
  New->takeName(&Call);
  Call.replaceAllUsesWith(New);
  Call.eraseFromParent();
}

void AsmLifter::passAddresses() {
  bool Straight = isStraight();
  if (!Straight)
    for (const PTXStatement &S : Code)
      Registers.forget(S);
  for (const PTXStatement &S : Code) {
    rewrite(S);
    if (Straight)
      Registers.execute(S);
  }
  if (!Inputs.empty() && Call.arg_size() != 0)
    replaceCall();
}

static SmallVector<CallInst *> findAsm(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->isInlineAsm())
      Calls.push_back(Call);
  return Calls;
}

void kernproof::liftInlinePTX(Function &F) {
  for (CallInst *Call : findAsm(F))
    if (cast<InlineAsm>(Call->getCalledOperand())
            ->getAsmString()
            .contains("cvta"))
      AsmLifter(*Call).replaceConversion();
  for (CallInst *Call : findAsm(F))
    if (!getMemoryEffect(*Call).Unchecked.empty())
      AsmLifter(*Call).passAddresses();

  IntegerAddresses Pointers;
  for (CallInst *Call : findAsm(F))
    for (const MemoryOperand &Operand : getMemoryEffect(*Call).Operands)
      if (Operand.Address->get()->getType()->isIntegerTy())
        Pointers.rebuild(*Operand.Address);
}
