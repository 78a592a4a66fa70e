//===- Suppressions.cpp - Findings that the user has silenced -------------===//

#include "kernproof/Runtime/Suppressions.h"

#include <algorithm>
#include <fnmatch.h>

using namespace kernproof;

static std::string_view trim(std::string_view Text) {
  constexpr std::string_view Blanks = " \t\r";
  Text.remove_prefix(std::min(Text.find_first_not_of(Blanks), Text.size()));
  return Text.substr(0, Text.find_last_not_of(Blanks) + 1);
}

static std::string toGlob(std::string_view Pattern) {
  size_t Last = Pattern.find_last_not_of("0123456789");
  bool EndsInLine = Last < Pattern.size() - 1 && Pattern[Last] == ':';
  bool AtStart = Pattern.starts_with('^'), AtEnd = Pattern.ends_with('$');
  Pattern.remove_prefix(AtStart);
  Pattern.remove_suffix(AtEnd);
  std::string Glob = AtStart ? "" : "*";
  for (char C : Pattern) {
    if (C == '?' || C == '[' || C == '\\')
      Glob += '\\';
    Glob += C;
  }
  return AtEnd || EndsInLine ? Glob : Glob + '*';
}

std::optional<std::string> Suppressions::add(std::span<const std::string> Lines,
                                             const std::string &Path) {
  for (size_t Number = 0; Number < Lines.size(); ++Number) {
    std::string_view Line = trim(Lines[Number]);
    if (Line.empty() || Line.starts_with('#'))
      continue;
    std::string Place = Path + ':' + std::to_string(Number + 1) + ": ";
    size_t Colon = Line.find(':');
    if (Colon == std::string_view::npos || Colon + 1 == Line.size())
      return Place + "expected KIND:PATTERN";
    std::string_view Name = trim(Line.substr(0, Colon));
    std::optional<FindingKind> Kind = parseFindingKind(Name);
    if (!Kind && Name != "*")
      return Place + "'" + std::string(Name) + "' is not a kind of finding";
    Rules.push_back({Kind, toGlob(trim(Line.substr(Colon + 1)))});
  }
  return std::nullopt;
}

bool Suppressions::silences(const Finding &F) const {
  return std::ranges::any_of(Rules, [&](const Rule &R) {
    auto Matches = [&](const std::string &Text) {
      return fnmatch(R.Glob.c_str(), Text.c_str(), 0) == 0;
    };
    auto IsAt = [&](const SourceLocation &Loc) {
      return !Loc.File.empty() &&
             (Matches(Loc.File) ||
              Matches(Loc.File + ':' + std::to_string(Loc.Line)));
    };
    return R.Kind.value_or(F.Kind) == F.Kind &&
           (Matches(F.Kernel) || IsAt(F.Loc) ||
            std::ranges::any_of(F.Notes, IsAt, &Note::Loc));
  });
}
