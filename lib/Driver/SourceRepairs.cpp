//===- SourceRepairs.cpp - Spellings that only nvcc reads -----------------===//

#include "kernproof/Driver/SourceRepairs.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;
using namespace kernproof;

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

static Arguments valuesOf(StringRef Option, const Arguments &Flags) {
  Arguments Values;
  for (auto [Index, Flag] : enumerate(Flags)) {
    StringRef Value = Flag;
    if (Value.consume_front(Option))
      Values.push_back(Value.empty() && Index + 1 < Flags.size()
                           ? Flags[Index + 1]
                           : Value.str());
  }
  return Values;
}

/// The files that \p Text includes in quotes, as far as \p Folders hold them.
static Arguments quotedIncludes(StringRef Text, const Arguments &Folders) {
  Arguments Paths;
  for (StringRef Line : split(Text, '\n')) {
    for (StringRef Part : {"#", "include", "\""}) {
      Line = Line.ltrim(Blanks);
      if (!Line.consume_front(Part))
        Line = "";
    }
    for (const std::string &Folder : Line.empty() ? Arguments() : Folders) {
      SmallString<128> Path(Line.split('"').first);
      sys::path::make_absolute(Folder, Path);
      if (sys::fs::is_regular_file(Path)) {
        Paths.emplace_back(Path);
        break;
      }
    }
  }
  return Paths;
}

Error kernproof::addSourceRepairs(Arguments &Command,
                                  const CompileOptions &Options,
                                  const Input &Source, StepRunner &Steps) {
  if (Source.Kind != Language::Cuda || !Options.PoseAsNvcc)
    return Error::success();
  Arguments Folders = Arguments{""} + valuesOf("-I", Options.Flags);
  Arguments Pending = {Source.Text};
  std::set<sys::fs::UniqueID> Seen;
  while (!Pending.empty()) {
    std::string Path = std::move(Pending.back());
    Pending.pop_back();
    sys::fs::UniqueID Id;
    if (!sys::fs::is_regular_file(Path) || sys::fs::getUniqueID(Path, Id) ||
        !Seen.insert(Id).second)
      continue;
    std::string Text = readFile(Path);
    Folders.front() = sys::path::parent_path(Path);
    Pending += quotedIncludes(Text, Folders);
    if (!joinLaunchBrackets(Text))
      continue;
    Expected<std::string> Copy = Steps.temporary("cu", Text);
    if (!Copy)
      return Copy.takeError();
    Command += {"-Xclang", "-remap-file", "-Xclang", Path + ";" + *Copy};
  }
  return Error::success();
}
