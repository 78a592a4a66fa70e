//===- Mentions.cpp - Which files can name a function ---------------------===//

#include "Mentions.h"

#include "kernproof/Report/Describe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;
using namespace kernproof;

/// Whether \p Test holds for a word of the file at \p Path, and the text after
/// that word.
static bool anyWord(StringRef Path,
                    function_ref<bool(StringRef, StringRef)> Test) {
  const auto Buffer = MemoryBuffer::getFile(Path);
  const auto IsInWord = [](char C) { return isAlnum(C) || C == '_'; };
  for (StringRef Rest = Buffer ? (*Buffer)->getBuffer() : ""; !Rest.empty();) {
    const StringRef Word = Rest.take_while(IsInWord);
    Rest = Rest.drop_front(Word.size());
    if (Test(Word, Rest))
      return true;
    Rest = Rest.drop_until(IsInWord);
  }
  return false;
}

bool kernproof::mentionsAny(StringRef Path, const StringSet<> &Words) {
  return anyWord(
      Path, [&](StringRef Word, StringRef) { return Words.contains(Word); });
}

/// The values that \p Flags give to \p Option, joined to it or after it.
static SmallVector<StringRef> valuesOf(ArrayRef<std::string> Flags,
                                       StringRef Option) {
  SmallVector<StringRef> Values;
  for (size_t I = 0; I != Flags.size(); ++I)
    if (StringRef Value = Flags[I]; Value.consume_front(Option))
      Values.push_back(Value.empty() && I + 1 != Flags.size() ? Flags[++I]
                                                              : Value);
  return Values;
}

bool kernproof::seesAny(const Unit &From, const StringSet<> &Words) {
  const Arguments &Flags = From.Options.Flags;
  const SmallVector<StringRef> Working = valuesOf(Flags, "-working-directory=");
  SmallVector<StringRef> Folders = valuesOf(Flags, "-I");
  Folders.append(valuesOf(Flags, "-iquote"));

  std::vector<std::string> Unread = {From.Source.Text};
  std::set<sys::fs::UniqueID> Seen;
  const auto Include = [&](StringRef Name, StringRef Beside) {
    for (StringRef Folder :
         concat<const StringRef>(ArrayRef(Beside), ArrayRef(Folders))) {
      SmallString<128> Path(Name);
      sys::path::make_absolute(Folder, Path);
      if (!Working.empty())
        sys::path::make_absolute(Working.back(), Path);
      if (sys::fs::UniqueID Id; !sys::fs::getUniqueID(Path, Id) &&
                                !isSystemHeader(Path.str()) &&
                                Seen.insert(Id).second)
        Unread.emplace_back(Path);
    }
  };
  for (StringRef Name : valuesOf(Flags, "-include"))
    Include(Name, ".");

  while (!Unread.empty()) {
    const std::string Path = std::move(Unread.back());
    Unread.pop_back();
    if (anyWord(Path, [&](StringRef Word, StringRef Rest) {
          Rest = Rest.ltrim(" \t");
          if (Word == "include" &&
              (Rest.consume_front("\"") || Rest.consume_front("<")))
            Include(Rest.take_front(Rest.find_first_of("\">\n")),
                    sys::path::parent_path(Path));
          return Words.contains(Word);
        }))
      return true;
  }
  return false;
}
