//===- CompileCommand.h - Entries of a compilation database -----*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_COMPILECOMMAND_H
#define KERNPROOF_DRIVER_COMPILECOMMAND_H

#include "kernproof/Driver/Build.h"

namespace kernproof {

/// Reads a command of nvcc, clang or gcc, program and all, as it would run in
/// \p Directory. The sources of the result have absolute paths, and its options
/// hold wherever they are used.
llvm::Expected<Build> readCompileCommand(Arguments CommandLine,
                                         llvm::StringRef Directory);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_COMPILECOMMAND_H
