//===- TextWriter.h - Reports for a terminal --------------------*- C++ -*-===//

#ifndef KERNPROOF_REPORT_TEXTWRITER_H
#define KERNPROOF_REPORT_TEXTWRITER_H

#include "kernproof/Report/Report.h"
#include "kernproof/Report/SourceFiles.h"

namespace kernproof {

/// Whether to colour what goes to \p Descriptor: it is a terminal, and neither
/// NO_COLOR nor TERM forbids it.
bool wantsColor(int Descriptor);

/// Each method returns whole lines, to be written in one piece.
class TextWriter {
public:
  explicit TextWriter(bool Color = false) : Color(Color) {}

  /// As clang would print it, with the source line if the file can be read.
  std::string finding(const Finding &F);
  std::string findings(const Report &R);

  /// For each kernel, its accesses with their verdicts and costs.
  std::string kernelTables(const Report &R);

  /// The measured accesses, most wasteful first, each with its remedy. Empty
  /// if nothing was measured.
  std::string profileTable(const Report &R) const;

  /// What differs from the baseline. Empty if there is none.
  std::string changeTable(const Report &R) const;

  /// The notices, then one line: the findings, the checks that were on, and
  /// how much was proved, checked and unchecked.
  std::string closing(const Report &R) const;

private:
  std::string excerpt(const SourceLocation &Loc);

  bool Color;
  SourceFiles Sources;
};

} // namespace kernproof

#endif // KERNPROOF_REPORT_TEXTWRITER_H
