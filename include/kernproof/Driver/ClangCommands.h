//===- ClangCommands.h - Writing clang's command lines ----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_CLANGCOMMANDS_H
#define KERNPROOF_DRIVER_CLANGCOMMANDS_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Makes Options.Architectures a list of one or more that the toolkit has.
llvm::Error settleArchitectures(const Toolchain &Tools,
                                CompileOptions &Options);

/// Clang with all that compiling \p Kind takes, except the plugins, the goal,
/// the input and the output. The user's flags follow Kernproof's defaults, so
/// that they win.
Arguments clangCommand(const Toolchain &Tools, const CompileOptions &Options,
                       Language Kind);

/// The same for Options.HostCompiler.
Arguments hostCompilerCommand(const Toolchain &Tools,
                              const CompileOptions &Options, Language Kind);

/// Those of the user's flags that clang is given for a source of this \p Kind.
Arguments flagsForClang(const CompileOptions &Options,
                        Language Kind = Language::CXX);

/// Tells clang where the toolkit is.
Arguments toolkitFlags(const CudaToolkit &Cuda);

/// Links the built-in functions of OpenCL C.
Arguments openCLLibraries(const Toolchain &Tools);

/// Options.BackendFlags, for a command that compiles only device code.
Arguments backEndFlags(const CompileOptions &Options);

/// Loads the dialect's plugin, and Kernproof's own if there are \p Checks.
Arguments pluginFlags(const Toolchain &Tools, uint8_t Checks);

/// Passes \p Option to the plugins, and not to an assembler or a linker.
Arguments pluginOption(const llvm::Twine &Option);

/// Names each of \p Inputs as an input of its own language.
Arguments inputWords(llvm::ArrayRef<Input> Inputs);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_CLANGCOMMANDS_H
