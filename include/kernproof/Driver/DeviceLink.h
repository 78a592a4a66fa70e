//===- DeviceLink.h - From device IR to a loadable image --------*- C++ -*-===//
//
// The modules are merged before the device pass runs, so it follows calls, and
// carries bounds, from one file into another.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_DEVICELINK_H
#define KERNPROOF_DRIVER_DEVICELINK_H

#include "kernproof/Driver/DeviceCode.h"
#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// Clang, set up to merge the IR \p Files, the first of which may be text, and
/// to optimise them for \p Architecture. It lacks the goal and the output.
Arguments backEndCommand(const Toolchain &Tools, const CompileOptions &Options,
                         llvm::StringRef Architecture, const Arguments &Files);

/// What \p Ptx uses and neither it nor the CUDA driver defines, demangled.
Arguments undefinedSymbols(llvm::StringRef Ptx);

/// Assembles \p Ptx into the file whose name is added as a last word.
Arguments ptxasCommand(const Toolchain &Tools, const CompileOptions &Options,
                       llvm::StringRef Architecture, const std::string &Ptx);

/// The word by which fatbinary takes \p File, of the \p Kind "elf" or "ptx".
std::string fatbinPart(llvm::StringRef Kind, llvm::StringRef Architecture,
                       llvm::StringRef File);

/// The files of IR that make up the device code for one architecture.
struct DeviceFiles {
  std::string Architecture;
  Arguments Files;
};

/// Writes \p Object, which holds the image of \p Code and registers it for the
/// host modules \p Ids. \p NvccFiles are linked into the image as they are.
llvm::Error linkDeviceFiles(const Toolchain &Tools,
                            const CompileOptions &Options,
                            llvm::ArrayRef<DeviceFiles> Code,
                            const Arguments &Ids, const Arguments &NvccFiles,
                            llvm::StringRef Object, StepRunner &Steps,
                            const Arguments &StubFlags = {});

/// The same for what objects hold, with the options that they were compiled
/// with.
llvm::Error linkDeviceCode(const Toolchain &Tools, CompileOptions Options,
                           const DeviceCode &Code, llvm::StringRef Object,
                           StepRunner &Steps);

/// Lowers one file of optimised device IR for the CPU runner.
Arguments cpuImageCommand(const Toolchain &Tools, const std::string &File,
                          const std::string &Image);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_DEVICELINK_H
