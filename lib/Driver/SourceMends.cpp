//===- SourceMends.cpp - Text that only nvcc reads ------------------------===//

#include "kernproof/Driver/SourceMends.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

constexpr StringLiteral Blanks = " \t";

/// The length of the three \p Bracket characters at the start of \p Text, with
/// the blanks between them; 0 if there are not three.
static size_t tripleLength(StringRef Text, char Bracket) {
  StringRef Rest = Text;
  for (int Count = 0; Count < 3; ++Count) {
    if (Count)
      Rest = Rest.ltrim(Blanks);
    if (!Rest.starts_with(Bracket))
      return 0;
    Rest = Rest.drop_front();
  }
  return Text.size() - Rest.size();
}

/// The length of the comment or the literal at the start of \p Text, or 1.
static size_t tokenLength(StringRef Text) {
  auto Through = [&](StringRef End, size_t From) {
    size_t At = Text.find(End, From);
    return At == StringRef::npos ? Text.size() : At + End.size();
  };
  if (Text.starts_with("//"))
    return Through("\n", 2);
  if (Text.starts_with("/*"))
    return Through("*/", 2);
  if (Text.starts_with("R\"")) {
    StringRef Delimiter = Text.substr(2, 16).split('(').first;
    return Through((")" + Delimiter + "\"").str(), 2);
  }
  if (Text.front() != '"' && Text.front() != '\'')
    return 1;
  size_t At = 1;
  while (At < Text.size() && Text[At] != Text.front() && Text[At] != '\n')
    At += Text[At] == '\\' ? 2 : 1;
  return std::min(At + 1, Text.size());
}

bool kernproof::joinLaunchBrackets(std::string &Text) {
  bool Changed = false, InLaunch = false;
  for (size_t At = 0; At < Text.size();) {
    StringRef Rest = StringRef(Text).drop_front(At);
    char Bracket = InLaunch ? '>' : '<';
    size_t Length = tripleLength(Rest, Bracket);
    // `operator<< <T>` names a template, and `>>>` may end a nested one.
    bool Launch =
        Length &&
        (InLaunch
             ? Rest.drop_front(Length).ltrim(" \t\r\n\\").starts_with('(')
             : !StringRef(Text).take_front(At).rtrim().ends_with("operator"));
    if (!Launch) {
      At += tokenLength(Rest);
      continue;
    }
    if (Length > 3) {
      Text.replace(At, Length, std::string(3, Bracket).append(Length - 3, ' '));
      Changed = true;
    }
    InLaunch = !InLaunch;
    At += Length;
  }
  return Changed;
}

bool kernproof::skipSharedConstructor(std::string &Text, size_t At) {
  StringRef All = Text;
  StringRef Name =
      All.substr(At).take_while([](char C) { return isAlnum(C) || C == '_'; });
  size_t Begin = All.take_front(At).rfind("__shared__"),
         End = All.find(';', At);
  if (Name.empty() || Begin == StringRef::npos || End == StringRef::npos)
    return false;
  StringRef Before = All.take_front(Begin).rtrim(Blanks);
  StringRef Declaration =
      All.slice(Begin, End).drop_front(strlen("__shared__"));
  // It must declare one variable, and give it no value.
  StringRef Bounds = All.slice(At + Name.size(), End).trim();
  if (Declaration.contains(';') || All.take_front(At).rtrim().ends_with(",") ||
      !(Bounds.empty() || (Bounds.starts_with('[') && Bounds.ends_with(']') &&
                           !Bounds.contains(','))))
    return false;
  if (Before.consume_back("static"))
    Begin = Before.size();
  // The inner variable has the name too, which is the one that reports show.
  Text.replace(
      Begin, End - Begin,
      formatv("struct __{0}_t {{{1}; }; auto &{0} = ({{ __shared__ "
              "__kernproof_storage<__{0}_t> {0}; (__{0}_t *)&{0}; })->{0}",
              Name, Declaration)
          .str());
  return true;
}

bool kernproof::separateAsmOperands(std::string &Text, size_t At) {
  StringRef Before = StringRef(Text).take_front(At).rtrim(" \t\r\n\\");
  if (!StringRef(Text).substr(At).starts_with('"') || !Before.ends_with(")") ||
      !Before.contains("asm"))
    return false;
  // In place of a blank if there is one, so that no column moves either.
  Text.replace(Before.size(), Text[Before.size()] == ' ', ",");
  return true;
}

bool kernproof::escapeAsmRegisters(std::string &Text, size_t At) {
  size_t Size = Text.size();
  bool InString = false;
  for (size_t I = StringRef(Text).take_front(At).rfind('\n') + 1;
       I + 1 < Text.size() && Text[I] != '\n'; ++I) {
    InString ^= Text[I] == '"';
    if (InString && Text[I] == '%' && isAlpha(Text[I + 1]))
      Text.insert(I, "%");
    if (InString && (Text[I] == '%' || Text[I] == '\\'))
      ++I;
  }
  return Text.size() > Size;
}

bool kernproof::dropStrayUnroll(std::string &Text, size_t At) {
  StringRef Before = StringRef(Text).take_front(At);
  size_t Word = Before.rfind("unroll");
  if (Word == StringRef::npos ||
      !Before.take_front(Word).rtrim(Blanks).ends_with("pragma"))
    return false;
  Text.replace(Word, 1, "_"); // Clang ignores a pragma that it does not know.
  return true;
}
