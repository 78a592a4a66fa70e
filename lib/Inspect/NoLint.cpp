//===- NoLint.cpp - Comments that silence a finding -----------------------===//

#include "NoLint.h"

#include "kernproof/Report/SourceFiles.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace kernproof;

static bool silences(const std::string *Line, StringRef Marker,
                     FindingKind Kind) {
  const std::string Check = "kernproof-" + std::string(nameOf(Kind));
  for (StringRef Rest = Line ? StringRef(*Line) : ""; !Rest.empty();) {
    Rest = Rest.split(Marker).second;
    for (StringRef Pattern : split(Rest.split(')').first, ',')) {
      Pattern = Pattern.trim();
      if (Pattern.consume_back("*") ? StringRef(Check).starts_with(Pattern)
                                    : Check == Pattern)
        return true;
    }
  }
  return false;
}

void kernproof::applyNoLint(Report &R) {
  SourceFiles Sources;
  R.Suppressed += std::erase_if(R.Findings, [&](const Finding &F) {
    return silences(Sources.line(F.Loc), "NOLINT(", F.Kind) ||
           silences(Sources.line({F.Loc.File, F.Loc.Line - 1}),
                    "NOLINTNEXTLINE(", F.Kind);
  });
}
