//===- NoLint.h - Comments that silence a finding ---------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_INSPECT_NOLINT_H
#define KERNPROOF_LIB_INSPECT_NOLINT_H

#include "kernproof/Report/Report.h"

namespace kernproof {

/// Removes, and counts as suppressed, each finding whose line has a comment
/// `NOLINT(kernproof-KIND)`, or the line above it `NOLINTNEXTLINE(...)`. As in
/// clang-tidy, the parentheses hold a list, and `*` stands for any text.
void applyNoLint(Report &R);

} // namespace kernproof

#endif // KERNPROOF_LIB_INSPECT_NOLINT_H
