//===- Findings.h - What this process has found -----------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_FINDINGS_H
#define KERNPROOF_RUNTIME_FINDINGS_H

#include "kernproof/Report/Report.h"
#include "kernproof/Runtime/Allocation.h"

namespace kernproof {

/// Prints \p F unless it is suppressed or known. After an error, the program
/// halts when the CUDA call that it is in returns.
void report(Finding F);

bool isSuppressed(const Finding &F);
/// Whether \p F is an error that no suppression silences.
bool isFatal(const Finding &F);
bool hasErrors();

/// Whether a finding has been printed since the last call.
bool takeNews();

/// Says what limits the whole report. Repeats are dropped.
void addNotice(std::string Text);

/// The findings and the notices so far.
Report findingsSoFar();

/// Writes to standard error in one piece.
void print(std::string_view Text);

/// Adds where \p A was freed and allocated. \p Name is "'in'" or "the buffer".
void noteHistory(Finding &F, const std::string &Name, const Allocation &A);

/// "0x7f0a12000000"
std::string hex(uint64_t Address);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_FINDINGS_H
