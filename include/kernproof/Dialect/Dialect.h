//===- Dialect.h - nvcc's ways, on clang's IR -------------------*- C++ -*-===//
//
// The drop-in compilers load these rewrites as a second pass plugin. None of
// them checks anything: they make clang's objects mean and link what nvcc's do.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DIALECT_DIALECT_H
#define KERNPROOF_DIALECT_DIALECT_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace llvm {
class GlobalValue;
class Module;
} // namespace llvm

namespace kernproof {

/// The symbol that nvcc gives a kernel and its stub alike, if \p Stub is the
/// name of one of clang's kernel stubs.
std::optional<std::string> kernelOfStub(llvm::StringRef Stub);

/// Lets nvcc's and gcc's objects launch the kernels that \p Host defines. With
/// \p CallAsNvcc, it also finds those of other files by nvcc's names.
void nameStubsAsNvcc(llvm::Module &Host, bool CallAsNvcc);

/// Inlines the bodies that clang keeps apart from OpenCL kernels, and turns
/// printf into the call that the driver provides.
void lowerOpenCL(llvm::Module &Device);

/// What `__managed__` stands for, besides `__device__`. Unlike an annotation, a
/// section stays on an extern declaration.
inline constexpr llvm::StringLiteral ManagedSection = "kernproof.managed";

/// Has the driver put the `__managed__` variables of \p Device in unified
/// memory.
void markManagedVariables(llvm::Module &Device);

/// Gives kernels the attributes for which nvcc_dialect.h has written
/// annotations: `__cluster_dims__` and `__maxnreg__`.
void applyKernelAttributes(llvm::Module &Device);

/// Clang copies `float *tiles[] = {a, b}` from a constant, which cannot hold
/// the addresses of shared arrays. This builds such values where they are used.
void expandSharedInitializers(llvm::Module &Device);

/// Makes \p Host register its `__managed__` variables, and reach each through
/// the address that the CUDA runtime chooses for it.
void redirectManagedVariables(llvm::Module &Host);

/// In relocatable code, clang renames a static device variable when it first
/// sees the host use it, and leaves earlier uses to name nothing. This mends
/// them, and returns whether there were any.
bool resolveEarlyStaticUses(llvm::Module &Device);

/// A kernel stub or a variable's shadow, and what it stands for on the device.
struct DeviceSymbol {
  llvm::GlobalValue *Host;
  const llvm::GlobalValue *Device; ///< Null if the device module lacks it.
};

/// Pairs each stub and shadow that \p Host defines with \p Device's, by name.
std::vector<DeviceSymbol> pairSymbols(llvm::Module &Host,
                                      const llvm::Module &Device);

/// Adds to \p Host the function that registers its kernels and variables. The
/// object that the device link makes calls it: see link_stub.c.
void addRegistration(llvm::Module &Host, const llvm::Module &Device,
                     llvm::StringRef ModuleId);

/// Makes \p Host load the runtime library by itself, from where the dynamic
/// linker finds it or else from \p Path. Any linker can then link the object.
void loadRuntimeOnStartup(llvm::Module &Host, llvm::StringRef Path);

/// The section by which an object says that it needs the CPU runner.
inline constexpr llvm::StringLiteral CPUSection = ".kernproof_cpu";

/// Makes \p Host fail to link without the CPU runner, if it has device code.
void requireCPURunner(llvm::Module &Host);

/// Stops a program for the CPU at a call of one of NVIDIA's closed libraries.
void refuseGpuLibraries(llvm::Module &Host);

} // namespace kernproof

#endif // KERNPROOF_DIALECT_DIALECT_H
