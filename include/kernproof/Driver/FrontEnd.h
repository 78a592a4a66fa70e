//===- FrontEnd.h - From a source file to its first IR ----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_FRONTEND_H
#define KERNPROOF_DRIVER_FRONTEND_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Toolchain.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace kernproof {

enum class Side : uint8_t { Host, Device };

/// Writes one side of \p Source to \p Output, as clang makes it before any LLVM
/// pass: as text if \p Output ends in .ll, else as bitcode. Device code is for
/// the last of Options.Architectures, with libdevice or libclc linked in.
/// OpenCL has only a device side, and C and C++ only a host side.
llvm::Error writeIR(const Toolchain &Tools, const CompileOptions &Options,
                    const Input &Source, Side Which, llvm::StringRef Output,
                    StepRunner &Steps, std::string *Messages = nullptr);

/// The same, read back. If \p Messages is given, clang's diagnostics are added
/// to it and not printed. A source that does not compile gives a StepFailure.
/// Threads may call this at once, each with its own context.
llvm::Expected<std::unique_ptr<llvm::Module>>
compileToIR(const Toolchain &Tools, const CompileOptions &Options,
            const Input &Source, Side Which, llvm::LLVMContext &Context,
            std::string *Messages = nullptr);

/// Reads and verifies a .ll or .bc file. An error names the file.
llvm::Expected<std::unique_ptr<llvm::Module>>
readIR(llvm::StringRef Path, llvm::LLVMContext &Context);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_FRONTEND_H
