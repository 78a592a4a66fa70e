//===- SourceFiles.cpp - The user's source, by line -----------------------===//

#include "kernproof/Report/SourceFiles.h"

#include <filesystem>
#include <fstream>

using namespace kernproof;

constexpr uintmax_t LargestFile = uintmax_t{256} << 20;

const std::vector<std::string> &SourceFiles::lines(const std::string &Path) {
  auto [It, IsNew] = Files.try_emplace(Path);
  std::vector<std::string> &Lines = It->second;
  std::error_code Ignored;
  if (!IsNew || !std::filesystem::is_regular_file(Path, Ignored) ||
      std::filesystem::file_size(Path, Ignored) > LargestFile)
    return Lines;

  // As in clang, LF, CRLF and a lone CR each end a line.
  std::ifstream In(Path, std::ios::binary);
  for (std::string Text; std::getline(In, Text);) {
    if (Lines.empty() && Text.starts_with(ByteOrderMark))
      Text.erase(0, ByteOrderMark.size());
    size_t Begin = 0;
    do {
      size_t End = std::min(Text.find('\r', Begin), Text.size());
      Lines.push_back(Text.substr(Begin, End - Begin));
      Begin = End + 1;
    } while (Begin < Text.size());
  }
  return Lines;
}

const std::string *SourceFiles::line(const SourceLocation &Loc) {
  const std::vector<std::string> &Lines = lines(Loc.File);
  return Loc.Line && Loc.Line <= Lines.size() ? &Lines[Loc.Line - 1] : nullptr;
}

std::string kernproof::shortPath(const std::string &Path) {
  std::error_code Ignored;
  std::string Here = std::filesystem::current_path(Ignored).string() + '/';
  std::string Short = Path;
  if (Here.size() > 2 && Short.starts_with(Here))
    Short.erase(0, Here.size());
  return Short.starts_with("./") ? Short.substr(2) : Short;
}
