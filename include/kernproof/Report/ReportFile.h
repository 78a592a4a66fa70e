//===- ReportFile.h - Reports as JSON, SARIF and HTML files -----*- C++ -*-===//

#ifndef KERNPROOF_REPORT_REPORTFILE_H
#define KERNPROOF_REPORT_REPORTFILE_H

#include "kernproof/Report/Report.h"

#include <variant>

namespace kernproof {

/// A whole sentence for the user, which names the file.
struct FileError {
  std::string Message;
};

std::string toJSON(const Report &R);
std::string toSARIF(const Report &R);
std::string toHTML(const Report &R);

/// Reads what toJSON() wrote. \p Name stands for the text in messages.
std::variant<Report, FileError> fromJSON(std::string_view Text,
                                         const std::string &Name);
std::variant<Report, FileError> readReport(const std::string &Path);

/// Tells before a long run whether writeReport() would refuse \p Path, for its
/// extension or its folder.
[[nodiscard]] std::optional<FileError> checkReportPath(const std::string &Path);

/// Writes .json, .sarif or .html, by extension.
[[nodiscard]] std::optional<FileError> writeReport(const Report &R,
                                                   const std::string &Path);

/// Replaces \p Path with all of \p Contents, or leaves it as it was.
[[nodiscard]] std::optional<FileError> writeWhole(const std::string &Path,
                                                  std::string_view Contents);

} // namespace kernproof

#endif // KERNPROOF_REPORT_REPORTFILE_H
