//===- SourceRepairs.h - Showing clang mended sources -----------*- C++ -*-===//
//
// The user's files are never changed: clang is told to read a copy in place of
// one. Split launch brackets are common and easy to see, so they are looked for
// first. The other mends are made where clang reports an error, and it is asked
// again.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_SOURCEREPAIRS_H
#define KERNPROOF_DRIVER_SOURCEREPAIRS_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Runs clang with the given further flags, and adds what it says to the
/// string, or lets it print if there is none.
using ClangAttempt =
    llvm::function_ref<llvm::Error(const Arguments &, std::string *)>;

/// Calls \p Attempt until \p Source compiles or nothing more can be mended.
/// What the last attempt said is added to \p Messages, or else printed.
llvm::Error withSourceRepairs(const Toolchain &Tools,
                              const CompileOptions &Options,
                              const Input &Source, StepRunner &Steps,
                              std::string *Messages, ClangAttempt Attempt);

/// The same for one \p Command, which has \p Source among its words.
llvm::Error runWithSourceRepairs(const Toolchain &Tools,
                                 const Arguments &Command,
                                 const CompileOptions &Options,
                                 const Input &Source, StepRunner &Steps,
                                 std::string *Messages = nullptr);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_SOURCEREPAIRS_H
