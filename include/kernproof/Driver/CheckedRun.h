//===- CheckedRun.h - Running a checked program -----------------*- C++ -*-===//
//
// The runtime in each process prints its own findings, and leaves a report in a
// folder that KERNPROOF_OPTIONS names. So the program may as well be a script,
// an interpreter or an MPI launcher.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_CHECKEDRUN_H
#define KERNPROOF_DRIVER_CHECKEDRUN_H

#include "kernproof/Driver/StepRunner.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

struct RunOutcome {
  Report Result;  ///< Of all the program's processes.
  int Status = 0; ///< The program's own, as a shell gives it.
};

/// Runs \p Command with the \p Checks bits, or with all that is built in if
/// there are none. \p RuntimeOptions are further items for KERNPROOF_OPTIONS.
/// A program that has no checks in it is an error.
llvm::Expected<RunOutcome> runChecked(const Arguments &Command, uint8_t Checks,
                                      const Arguments &RuntimeOptions = {});

llvm::Expected<Report> mergeReportFiles(const Arguments &Paths);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_CHECKEDRUN_H
