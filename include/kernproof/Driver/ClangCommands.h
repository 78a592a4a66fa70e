//===- ClangCommands.h - Writing clang's command lines ----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_CLANGCOMMANDS_H
#define KERNPROOF_DRIVER_CLANGCOMMANDS_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Gives Options.Architectures its default, and refuses those that the toolkit
/// does not have.
llvm::Error settleArchitectures(const Toolchain &Tools,
                                CompileOptions &Options);

/// Clang with all that compiling \p Kind takes, except the plugins, the goal,
/// the input and the output. The user's flags follow Kernproof's defaults, so
/// that they win.
Arguments clangCommand(const Toolchain &Tools, const CompileOptions &Options,
                       Language Kind);

/// Makes clang instrument what it compiles for \p Checks, if there are any.
Arguments checkFlags(const Toolchain &Tools, uint8_t Checks);

/// Passes \p Option to the plugins, and not to an assembler or a linker.
Arguments pluginOption(const llvm::Twine &Option);

/// Names each of \p Inputs as an input of its own language.
Arguments inputWords(llvm::ArrayRef<Input> Inputs);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_CLANGCOMMANDS_H
