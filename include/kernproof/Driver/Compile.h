//===- Compile.h - From a source file to a checked object -------*- C++ -*-===//
//
// For the GPU, one call of clang compiles a CUDA file. For the CPU the device
// side is compiled first and lowered to an image, which the host side embeds
// where the fatbin would go. Relocatable device code is embedded as bitcode,
// and is checked and compiled at the device link.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_COMPILE_H
#define KERNPROOF_DRIVER_COMPILE_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// The plugins and their options, for a command that makes host code.
Arguments hostPluginFlags(const Toolchain &Tools,
                          const CompileOptions &Options);

/// Has the host side register what \p DeviceFile defines, once the device link
/// of the module \p Id has made an image of it.
Arguments registrationFlags(llvm::StringRef DeviceFile, llvm::StringRef Id);

/// The compiler for a source of this \p Kind, lacking only the goal and files.
Arguments checkedCommand(const Toolchain &Tools, const CompileOptions &Options,
                         Language Kind);

/// Whether checkedCommand() alone makes the object of \p Source.
bool compilesInOneStep(const CompileOptions &Options, const Input &Source);

llvm::Error compileObject(const Toolchain &Tools, const CompileOptions &Options,
                          const Input &Source, llvm::StringRef Object,
                          StepRunner &Steps);

/// The texts that \p Goal, such as -E, gives for the host side of \p Source and
/// for each architecture of its device side.
llvm::Expected<Arguments>
runOnEachSide(const Toolchain &Tools, const CompileOptions &Options,
              const Input &Source, const Arguments &Goal, StepRunner &Steps);

/// Writes every side of every source, preprocessed. A compiler cache that saw
/// only one side would miss changes to the other.
llvm::Error preprocess(const Toolchain &Tools, const Build &Job,
                       StepRunner &Steps);

/// \p Folder, the stem of \p Source, and \p Extension.
std::string defaultOutput(const Input &Source, llvm::StringRef Extension,
                          llvm::StringRef Folder = "");

/// Calls \p Make with each source of \p Job and the name of its output.
llvm::Error forEachSource(
    const Build &Job, llvm::StringRef Extension, llvm::StringRef Folder,
    llvm::function_ref<llvm::Error(const Input &, const std::string &)> Make);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_COMPILE_H
