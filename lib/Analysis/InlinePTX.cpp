//===- InlinePTX.cpp - The statements of an asm string --------------------===//

#include "kernproof/Analysis/InlinePTX.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;
using namespace kernproof;

bool PTXStatement::has(StringRef Modifier) const {
  return any_of(Modifiers, [&](StringRef M) {
    return M == Modifier || M.split("::").first == Modifier;
  });
}

unsigned PTXStatement::typeBytes() const {
  unsigned Lanes = 1, Bits = 0;
  for (StringRef M : Modifiers) {
    unsigned N = 0;
    if (M.consume_front("v") && !M.getAsInteger(10, N)) {
      Lanes = N;
      continue;
    }
    unsigned Packed = M.consume_back("x2") ? 2 : 1;
    if ((M.consume_front("bf") || M.consume_front("b") ||
         M.consume_front("f") || M.consume_front("s") ||
         M.consume_front("u")) &&
        !M.getAsInteger(10, N))
      Bits = N * Packed;
  }
  return Lanes * Bits / 8;
}

static StringRef takeWord(StringRef &Text) {
  StringRef Word = Text.take_while(
      [](char C) { return isAlnum(C) || StringRef("._:!%").contains(C); });
  Text = Text.drop_front(Word.size()).ltrim();
  return Word;
}

/// Drops what may stand between statements. LLVM writes a brace as "$(" or "$)"
/// in asm with operands, and "%=" as "${:uid}".
static void skipToStatement(StringRef &Text) {
  for (;;) {
    Text = Text.ltrim(" \t\r\n{};");
    if (Text.consume_front("$(") || Text.consume_front("$)"))
      continue;
    if (Text.starts_with("//")) {
      Text = Text.split('\n').second;
      continue;
    }
    if (Text.starts_with("/*")) {
      Text = Text.split("*/").second;
      continue;
    }
    StringRef Word = Text.take_until(isSpace);
    if (!Word.ends_with(":"))
      return;
    Text = Text.drop_front(Word.size());
  }
}

static void splitOperands(StringRef Text, SmallVectorImpl<StringRef> &Out) {
  int Depth = 0;
  size_t Start = 0;
  for (auto [I, C] : enumerate(Text)) {
    Depth += StringRef("{[(").contains(C) - StringRef("}])").contains(C);
    if (C == ',' && Depth == 0) {
      Out.push_back(Text.slice(Start, I).trim());
      Start = I + 1;
    }
  }
  if (StringRef Last = Text.drop_front(Start).trim(); !Last.empty())
    Out.push_back(Last);
}

SmallVector<PTXStatement, 2> kernproof::parseInlinePTX(StringRef Text) {
  SmallVector<PTXStatement, 2> Statements;
  for (skipToStatement(Text); !Text.empty(); skipToStatement(Text)) {
    StringRef Rest;
    std::tie(Rest, Text) = Text.split(';');
    PTXStatement &S = Statements.emplace_back();
    if (Rest.consume_front("@")) {
      S.Predicate = Rest.take_until(isSpace);
      Rest = Rest.drop_front(S.Predicate.size()).ltrim();
    }
    StringRef Word = takeWord(Rest);
    S.Opcode = Word.take_front(Word.find('.', 1));
    Word.drop_front(S.Opcode.size()).split(S.Modifiers, '.', -1, false);
    while (Rest.starts_with("."))
      takeWord(Rest).split(S.Modifiers, '.', -1, false);
    splitOperands(Rest, S.Operands);
  }
  return Statements;
}

SmallVector<PTXStatement, 2> kernproof::parseInlinePTX(const CallBase &Call) {
  return parseInlinePTX(
      cast<InlineAsm>(Call.getCalledOperand())->getAsmString());
}

Use *kernproof::getPTXInput(CallBase &Call, StringRef Operand) {
  unsigned Number = 0;
  if (!Operand.consume_front("$") ||
      Operand.trim("{}").getAsInteger(10, Number))
    return nullptr;
  auto Constraints =
      cast<InlineAsm>(Call.getCalledOperand())->ParseConstraints();
  if (Number >= Constraints.size())
    return nullptr;
  // A "+r" operand is an output with an input tied to it.
  if (Constraints[Number].hasMatchingInput())
    Number = Constraints[Number].MatchingInput;
  if (!Constraints[Number].hasArg())
    return nullptr;
  return &Call.getArgOperandUse(
      count_if(ArrayRef(Constraints).take_front(Number),
               [](const auto &C) { return C.hasArg(); }));
}

Value *kernproof::getPTXValue(CallBase &Call, StringRef Operand) {
  if (Use *Input = getPTXInput(Call, Operand))
    return Input->get()->getType()->isIntegerTy() ? Input->get() : nullptr;
  int64_t N = 0;
  if (Operand.rtrim("uU").getAsInteger(0, N) || N < INT32_MIN || N > UINT32_MAX)
    return nullptr;
  return ConstantInt::get(Type::getInt32Ty(Call.getContext()),
                          static_cast<uint32_t>(N));
}

std::optional<PTXAddress> kernproof::parsePTXAddress(StringRef Operand) {
  if (!Operand.consume_front("[") || !Operand.consume_back("]") ||
      Operand.contains(','))
    return std::nullopt;
  auto [Base, Displacement] = Operand.split('+');
  PTXAddress Address{Base.trim()};
  if (!Displacement.empty() &&
      Displacement.trim().getAsInteger(0, Address.Displacement))
    return std::nullopt;
  return Address;
}
