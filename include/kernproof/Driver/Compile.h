//===- Compile.h - From a source file to a checked object -------*- C++ -*-===//
//
// For the GPU, one call of clang compiles a CUDA file. For the CPU the device
// side is compiled first and lowered to an image, which the host side embeds
// where the fatbin would go.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_COMPILE_H
#define KERNPROOF_DRIVER_COMPILE_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// clangCommand() with the plugins: it lacks only the goal and the files.
Arguments checkedCommand(const Toolchain &Tools, const CompileOptions &Options,
                         Language Kind);

/// Whether checkedCommand() alone makes the object of \p Source.
bool compilesInOneStep(const CompileOptions &Options, const Input &Source);

llvm::Error compileObject(const Toolchain &Tools, const CompileOptions &Options,
                          const Input &Source, llvm::StringRef Object,
                          StepRunner &Steps);

/// Does what -c asks: one object for each source of \p Job. Those that have no
/// name of the user's are put in \p Folder.
llvm::Error compileObjects(const Toolchain &Tools, const Build &Job,
                           StepRunner &Steps, llvm::StringRef Folder = "");

/// \p Folder, the stem of \p Source, and \p Extension.
std::string defaultOutput(const Input &Source, llvm::StringRef Extension,
                          llvm::StringRef Folder = "");

} // namespace kernproof

#endif // KERNPROOF_DRIVER_COMPILE_H
