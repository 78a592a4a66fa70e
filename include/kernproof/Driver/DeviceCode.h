//===- DeviceCode.h - Device code inside object files -----------*- C++ -*-===//
//
// Relocatable device code stays in its object as bitcode that no pass has seen,
// in LLVM's offloading section. Linkers drop that section, and archives keep
// it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_DEVICECODE_H
#define KERNPROOF_DRIVER_DEVICECODE_H

#include "kernproof/Driver/Build.h"

namespace kernproof {

/// The device side of one source file, for one architecture.
struct DeviceModule {
  std::string Id; ///< Shared by the architectures of a source file.
  std::string Architecture;
  std::string Bitcode;
  /// Those of its options that the device link carries out: the checks, the
  /// device, and the flags of the back end and of ptxas.
  CompileOptions Options;
};

/// Packs \p Module for clang's -fembed-offload-object.
std::string packDeviceModule(const DeviceModule &Module);

/// Packs the note by which a device link's object says what it has linked.
std::string packLinkedIds(const Arguments &Ids);

/// The functions through which host code launches. Each has a twin for
/// per-thread streams, whose name ends in _ptsz.
inline constexpr llvm::StringLiteral LaunchFunctions[] = {
    "__cudaLaunchKernel", "cudaLaunchKernel", "cudaLaunchKernelExC",
    "cudaLaunchCooperativeKernel"};

/// The relocatable device code that a link has still to take care of.
struct DeviceCode {
  std::vector<DeviceModule> Modules;
  Arguments NvccFiles; ///< Objects and archives with nvcc's relocatable code.
  /// Objects, outside archives, whose kernels another compiler has built.
  Arguments UncheckedObjects;
  /// An object that the host pass has not seen calls one of LaunchFunctions.
  bool HasForeignLaunches = false;
  bool NeedsCPURunner = false; ///< Some object does, relocatable or not.

  /// Reads the objects and static libraries that \p Inputs name, by path or by
  /// -l. What it cannot find or read is left for the linker to complain of.
  static llvm::Expected<DeviceCode> find(llvm::ArrayRef<Input> Inputs);

  bool empty() const { return Modules.empty() && NvccFiles.empty(); }
};

} // namespace kernproof

#endif // KERNPROOF_DRIVER_DEVICECODE_H
