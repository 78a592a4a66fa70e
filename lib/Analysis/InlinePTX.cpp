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

/// Drops white space and comments.
static void skipBlanks(StringRef &Text) {
  for (Text = Text.ltrim(); Text.starts_with("//") || Text.starts_with("/*");)
    Text = Text.split(Text[1] == '/' ? "\n" : "*/").second.ltrim();
}

static StringRef takeWord(StringRef &Text) {
  StringRef Word = Text.take_while(
      [](char C) { return isAlnum(C) || StringRef("._:!%").contains(C); });
  Text = Text.drop_front(Word.size());
  skipBlanks(Text);
  return Word;
}

/// LLVM writes "%=" as "${:uid}".
static bool skipLabel(StringRef &Text) {
  StringRef Rest = Text;
  auto IsInName = [](char C) { return isAlnum(C) || C == '_' || C == '$'; };
  Rest = Rest.drop_while(IsInName);
  if (Rest.consume_front("{:uid}"))
    Rest = Rest.drop_while(IsInName);
  skipBlanks(Rest);
  if (!Rest.consume_front(":"))
    return false;
  Text = Rest;
  return true;
}

/// Drops what may stand between statements. LLVM writes a brace as "$(" or "$)"
/// in asm with operands.
static void skipToStatement(StringRef &Text) {
  auto Skip = [&](StringRef Token) { return Text.consume_front(Token); };
  do
    skipBlanks(Text);
  while (any_of(ArrayRef<StringRef>{"{", "}", ";", "$(", "$)"}, Skip) ||
         skipLabel(Text));
}

/// Takes the text up to the next comma between operands, or the semicolon.
static StringRef takeOperand(StringRef &Text) {
  skipBlanks(Text);
  const char *Begin = Text.begin(), *End = Begin;
  for (int Depth = 0;
       !Text.empty() && Text[0] != ';' && (Text[0] != ',' || Depth != 0);
       skipBlanks(Text)) {
    Depth +=
        StringRef("{[(").contains(Text[0]) - StringRef("}])").contains(Text[0]);
    Text = Text.drop_front();
    End = Text.begin();
  }
  return {Begin, size_t(End - Begin)};
}

SmallVector<PTXStatement, 2> kernproof::parseInlinePTX(StringRef Text) {
  SmallVector<PTXStatement, 2> Statements;
  for (skipToStatement(Text); !Text.empty(); skipToStatement(Text)) {
    PTXStatement &S = Statements.emplace_back();
    if (Text.consume_front("@")) {
      S.Predicate = Text.take_until(isSpace);
      Text = Text.drop_front(S.Predicate.size());
      skipBlanks(Text);
    }
    StringRef Word = takeWord(Text);
    S.Opcode = Word.take_front(Word.find('.', 1));
    Word.drop_front(S.Opcode.size()).split(S.Modifiers, '.', -1, false);
    while (Text.starts_with("."))
      takeWord(Text).split(S.Modifiers, '.', -1, false);
    do {
      if (StringRef Operand = takeOperand(Text); !Operand.empty())
        S.Operands.push_back(Operand);
    } while (Text.consume_front(","));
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
