//===- Suppressions.h - Findings that the user has silenced -----*- C++ -*-===//
//
// Each line of a file is KIND:PATTERN, as with the sanitizers. KIND is a kind
// of finding or `*`. The pattern must occur in the kernel's name, or in
// FILE:LINE of the finding or of one of its notes. In it `*` is any text, `^`
// the start and `$` the end. A pattern that ends in a line number means just
// that line.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_SUPPRESSIONS_H
#define KERNPROOF_RUNTIME_SUPPRESSIONS_H

#include "kernproof/Report/Report.h"

#include <span>

namespace kernproof {

class Suppressions {
public:
  /// Returns a message, which starts with \p Path, if a line is wrong.
  [[nodiscard]] std::optional<std::string>
  add(std::span<const std::string> Lines, const std::string &Path);

  bool silences(const Finding &F) const;

private:
  struct Rule {
    std::optional<FindingKind> Kind;
    std::string Glob; ///< For fnmatch.
  };
  std::vector<Rule> Rules;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_SUPPRESSIONS_H
