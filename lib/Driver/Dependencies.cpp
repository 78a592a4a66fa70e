//===- Dependencies.cpp - Dependency files as nvcc writes them ------------===//

#include "kernproof/Driver/Dependencies.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

std::string kernproof::escapeForMake(StringRef Path) {
  std::string Word;
  for (char C : Path) {
    if (C == ' ' || C == '#' || C == '$')
      Word += C == '$' ? '$' : '\\';
    Word += C;
  }
  return Word;
}

std::string kernproof::ruleOfHeaders(StringRef List) {
  std::string Rule = "headers:";
  for (StringRef Line : split(List, '\n'))
    Rule += " " + escapeForMake(sys::path::remove_leading_dotslash(Line));
  return Rule;
}

/// Takes the next word off \p Rule. Its escapes stay as they are.
static StringRef takeWord(StringRef &Rule) {
  do
    Rule = Rule.ltrim();
  while (Rule.consume_front("\\\n"));
  size_t End = 0;
  while (End < Rule.size() && !isSpace(Rule[End]))
    End += Rule.substr(End).starts_with("\\ ") ? 2 : 1;
  StringRef Word = Rule.take_front(End);
  Rule = Rule.drop_front(End);
  return Word;
}

std::string kernproof::mergeDependencies(const Arguments &Rules,
                                         StringRef Target, bool PhonyTargets) {
  SetVector<StringRef> Files;
  for (StringRef Rule : Rules) {
    bool InTargets = true;
    for (StringRef Word = takeWord(Rule); !Word.empty();
         Word = takeWord(Rule)) {
      if (!InTargets)
        Files.insert(Word);
      InTargets &= !Word.ends_with(':');
    }
  }
  std::string Text = Target.str() + " : " + join(Files, " \\\n    ") + "\n";
  if (PhonyTargets && !Files.empty())
    for (StringRef Header : drop_begin(Files))
      Text += "\n" + Header.str() + ":\n";
  return Text;
}
