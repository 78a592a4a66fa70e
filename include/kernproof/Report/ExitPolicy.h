//===- ExitPolicy.h - From a report to an exit status -----------*- C++ -*-===//

#ifndef KERNPROOF_REPORT_EXITPOLICY_H
#define KERNPROOF_REPORT_EXITPOLICY_H

#include "kernproof/Report/Report.h"

namespace kernproof {

/// The status when Kernproof could not do its job.
inline constexpr int ExitTrouble = 2;

struct ExitPolicy {
  int ErrorCode = 1; ///< --error-exitcode
  bool FailOnWarning = false;
  bool FailOnUnchecked = false;
  bool FailOnRegression = false;

  /// Takes the list of --fail-on. Returns a message if a word is unknown.
  [[nodiscard]] std::optional<std::string> failOn(std::string_view List);

  bool fails(const Report &R) const;

  /// ErrorCode if \p R fails; else ExitTrouble if the job was not \p Complete;
  /// else the program's own status.
  int status(const Report &R, bool Complete = true,
             int ProgramStatus = 0) const;
};

} // namespace kernproof

#endif // KERNPROOF_REPORT_EXITPOLICY_H
