//===- Invocation.h - One call of a kernproof command -----------*- C++ -*-===//

#ifndef KERNPROOF_TOOLS_INVOCATION_H
#define KERNPROOF_TOOLS_INVOCATION_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Report/ExitPolicy.h"

#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"

namespace kernproof {

enum OptionId : unsigned {
  OPT_INVALID = 0,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

/// The commands, as Options.td names them.
enum CommandBit : unsigned {
  ForRun = 1 << 1,
  ForCheck = 1 << 2,
  ForProfile = 1 << 3,
  ForCfg = 1 << 4,
  ForEmit = 1 << 5,
  ForLink = 1 << 6,
  ForReport = 1 << 7,
  ForCudaHome = 1 << 8,
};

const llvm::opt::OptTable &optionTable();

/// A command line, with the options that several commands share already read.
struct Invocation {
  /// \p Words follow the command's name, and must outlive the result.
  static llvm::Expected<Invocation> parse(CommandBit Command,
                                          llvm::ArrayRef<const char *> Words);

  /// Writes the --report files and returns the status to exit with.
  int conclude(const Report &R, bool Complete = true,
               int ProgramStatus = 0) const;

  /// Kernproof's own options, for those that only one command reads.
  llvm::opt::InputArgList Args;
  /// The files, the compiler flags, --arch, -rdc and -o.
  Build Job;
  Arguments ProgramArguments; ///< What follows "--".
  uint8_t Checks = 0;         ///< The bits of --checks; 0 if it is not given.
  Arguments Reports;
  ExitPolicy Policy;
  bool Verbose = false;
};

/// Prints \p E, for a command that goes on after it.
void complain(llvm::Error E);

} // namespace kernproof

#endif // KERNPROOF_TOOLS_INVOCATION_H
