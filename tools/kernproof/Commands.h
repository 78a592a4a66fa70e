//===- Commands.h - The commands of kernproof -------------------*- C++ -*-===//
//
// Each returns the status to exit with. After an error, that is ExitTrouble.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TOOLS_COMMANDS_H
#define KERNPROOF_TOOLS_COMMANDS_H

#include "Invocation.h"

#include "kernproof/Driver/CheckedRun.h"

namespace kernproof {

llvm::Expected<int> runCommand(Invocation &Call);
llvm::Expected<int> checkCommand(Invocation &Call);
llvm::Expected<int> cfgCommand(Invocation &Call);
llvm::Expected<int> profileCommand(Invocation &Call);
llvm::Expected<int> emitCommand(Invocation &Call);
llvm::Expected<int> linkCommand(Invocation &Call);
llvm::Expected<int> reportCommand(Invocation &Call);
llvm::Expected<int> cudaHomeCommand(Invocation &Call);

/// Reads --device, and says so if \p Default is "auto" and takes the CPU.
llvm::Expected<Device> chooseDevice(const Invocation &Call,
                                    llvm::StringRef Default);

/// What `run` and `profile` share: builds the sources, if \p Call has any, for
/// the device that it asks for, and runs the program. \p Checks are what
/// sources get without --checks. The program has printed its findings.
llvm::Expected<RunOutcome> buildAndRun(Invocation &Call, uint8_t Checks,
                                       const Arguments &RuntimeOptions = {});

/// Draws the kernels of \p Call's sources into \p Ran, if it asks for HTML.
void addDrawings(const Invocation &Call, Report &Ran);

} // namespace kernproof

#endif // KERNPROOF_TOOLS_COMMANDS_H
