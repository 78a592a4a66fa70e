//===- SourceFiles.h - The user's source, by line ---------------*- C++ -*-===//

#ifndef KERNPROOF_REPORT_SOURCEFILES_H
#define KERNPROOF_REPORT_SOURCEFILES_H

#include "kernproof/Report/Report.h"

#include <map>

namespace kernproof {

inline constexpr std::string_view ByteOrderMark = "\xEF\xBB\xBF";

/// \p Path from the working directory, if it lies below that.
std::string shortPath(const std::string &Path);

/// Reads each file once. Line ends and a byte-order mark are left out.
class SourceFiles {
public:
  /// Empty if \p Path is no regular file, is huge, or cannot be read.
  const std::vector<std::string> &lines(const std::string &Path);

  /// Null if there is no such line.
  const std::string *line(const SourceLocation &Loc);

private:
  std::map<std::string, std::vector<std::string>> Files;
};

} // namespace kernproof

#endif // KERNPROOF_REPORT_SOURCEFILES_H
