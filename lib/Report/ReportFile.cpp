//===- ReportFile.cpp - Reports as JSON, SARIF and HTML files -------------===//

#include "kernproof/Report/ReportFile.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <unistd.h>

using namespace kernproof;
namespace fs = std::filesystem;

static FileError cannot(std::string_view Verb, const std::string &Path,
                        int Code) {
  return {"cannot " + std::string(Verb) + " '" + Path +
          "': " + std::generic_category().message(Code)};
}

std::variant<Report, FileError> kernproof::readReport(const std::string &Path) {
  std::error_code Ignored;
  if (fs::is_directory(Path, Ignored))
    return cannot("read", Path, EISDIR);
  std::ifstream In(Path, std::ios::binary);
  if (!In)
    return cannot("read", Path, errno);
  std::ostringstream Text;
  Text << In.rdbuf();
  return fromJSON(Text.view(), Path);
}

using Renderer = std::string (*)(const Report &);

static Renderer rendererFor(const std::string &Path) {
  if (Path.ends_with(".json"))
    return toJSON;
  if (Path.ends_with(".sarif"))
    return toSARIF;
  if (Path.ends_with(".html"))
    return toHTML;
  return nullptr;
}

std::optional<FileError> kernproof::checkReportPath(const std::string &Path) {
  if (!rendererFor(Path))
    return FileError{"cannot tell the format of report '" + Path +
                     "'; end its name with .json, .sarif or .html"};
  std::error_code Ignored;
  if (fs::is_directory(Path, Ignored))
    return cannot("write", Path, EISDIR);
  if (access((fs::path(Path).parent_path() / ".").c_str(), W_OK) != 0)
    return cannot("write", Path, errno);
  return std::nullopt;
}

std::optional<FileError> kernproof::writeReport(const Report &R,
                                                const std::string &Path) {
  if (std::optional<FileError> Error = checkReportPath(Path))
    return Error;
  return writeWhole(Path, rendererFor(Path)(R));
}

/// Returns an errno value, or 0.
static int writeTo(const fs::path &Path, const char *Mode,
                   std::string_view Contents) {
  std::FILE *File = std::fopen(Path.c_str(), Mode);
  if (!File)
    return errno;
  size_t Written = std::fwrite(Contents.data(), 1, Contents.size(), File);
  int Code = Written == Contents.size() ? 0 : errno;
  return std::fclose(File) == 0 ? Code : errno;
}

std::optional<FileError> kernproof::writeWhole(const std::string &Path,
                                               std::string_view Contents) {
  std::error_code Ignored;
  fs::file_status Old = fs::status(Path, Ignored);
  int Code = 0;
  if (fs::exists(Old) && !fs::is_regular_file(Old)) {
    // A pipe or a device must not be replaced.
    Code = writeTo(Path, "we", Contents);
  } else {
    fs::path Target =
        fs::exists(Old) ? fs::canonical(Path, Ignored) : fs::path(Path);
    fs::path Draft = Target.parent_path() /
                     (".kernproof-" + std::to_string(std::random_device()()));
    Code = writeTo(Draft, "wxe", Contents);
    if (Code == 0 && fs::exists(Old))
      fs::permissions(Draft, Old.permissions(), Ignored);
    if (Code == 0 && std::rename(Draft.c_str(), Target.c_str()) != 0)
      Code = errno;
    if (Code != 0)
      fs::remove(Draft, Ignored);
  }
  return Code ? std::optional(cannot("write", Path, Code)) : std::nullopt;
}
