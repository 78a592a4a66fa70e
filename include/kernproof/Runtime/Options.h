//===- Options.h - KERNPROOF_OPTIONS ----------------------------*- C++ -*-===//
//
// Items are NAME=VALUE, separated by colons, commas or white space. A value may
// be quoted with ' or ". A later item overrides an earlier one, except that
// reports and suppression files add up.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_OPTIONS_H
#define KERNPROOF_RUNTIME_OPTIONS_H

#include "kernproof/Report/ExitPolicy.h"

namespace kernproof {

struct Options {
  std::vector<std::string> Reports; ///< Patterns, for expandPath.
  std::vector<std::string> Suppressions;
  /// The Check bits that each kernel must have been built with, and the only
  /// ones to run. If 0, whatever is built in runs.
  uint8_t Checks = 0;
  ExitPolicy Exit;
  bool HaltOnError = true;
  bool Leak = false;
  bool Sample = true;
  bool Reuse = true;
  /// Whether to print the closing line. By default, if there is news.
  std::optional<bool> Closing;
  uint64_t QuarantineBytes = uint64_t{128} << 20;

  bool allows(uint8_t Check) const { return Checks == 0 || (Checks & Check); }

  /// Returns a message if \p Text is wrong.
  [[nodiscard]] std::optional<std::string> parse(std::string_view Text);
};

/// Replaces %p by the process id, %q{NAME} by that variable and %% by %.
std::optional<std::string> expandPath(std::string_view Pattern,
                                      std::string &Error);

/// Of this process. Ends it with a message if they are wrong.
const Options &options();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_OPTIONS_H
