//===- Process.h - One child process ----------------------------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_PROCESS_H
#define KERNPROOF_DRIVER_PROCESS_H

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace kernproof {

struct Process {
  std::vector<std::string> Command;  ///< The program is looked for in PATH.
  std::string OutputFile, ErrorFile; ///< Empty: ours.
  /// The child is what the user thinks of as running: while it does, a signal
  /// that would end us ends it instead.
  bool Foreground = false;

  /// Waits for the child, and returns its status as a shell gives it.
  llvm::Expected<int> run() const;
};

} // namespace kernproof

#endif // KERNPROOF_DRIVER_PROCESS_H
