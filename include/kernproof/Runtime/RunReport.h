//===- RunReport.h - The report of this process -----------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_RUNREPORT_H
#define KERNPROOF_RUNTIME_RUNREPORT_H

#include <optional>
#include <string>

namespace kernproof {

class Device;

/// Writes the report files while they are still empty. Ends the process with a
/// message if that, or reading the options, fails.
void startReport();

/// Brings the report files up to date.
void saveReport();

/// The same for the last time, with the closing line. Returns the exit status,
/// unless the program may keep its own.
std::optional<int> finishReport(bool Complete = true);

void addUncheckedFile(const std::string &Path);

/// If the options ask for it: on one device, or with null on all.
void reportLeaks(const Device *Where = nullptr);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_RUNREPORT_H
