//===- HostABI.h - What patched host code tells the runtime -----*- C++ -*-===//
//
// The runtime links no CUDA library, because each shared library of a process
// may hold a static cudart of its own. It calls CUDA through the addresses that
// the calling file hands it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_HOSTABI_H
#define KERNPROOF_MODEL_HOSTABI_H

#include "kernproof/Model/DeviceABI.h"

#include <array>
#include <string_view>

namespace kernproof {

/// What the runtime calls in a file's cudart, beside the file's own calls.
inline constexpr auto CudartImports = std::to_array<std::string_view>({
    "cudaGetDriverEntryPointByVersion",
    "cudaGetKernel",
    "cudaGetDevice",
    "cudaSetDevice",
    "cudaDeviceSynchronize",
    "cudaPeekAtLastError",
    "cudaGetLastError",
    "cudaGetSymbolSize",
    "cudaGetSymbolAddress",
});

/// One patched source file. Every version starts with these two fields.
struct HostModule {
  uint32_t Version; ///< The plugin's ABIVersion.
  const char *File;
  uint32_t Checks; ///< The Check bits that the file was built with.
  std::array<void *, CudartImports.size()> Imports;
};

/// One patched call.
struct HostSite {
  enum Flag : uint32_t {
    PerThreadStream = 1, ///< Stream 0 is the calling thread's own.
    InLibrary = 2, ///< The user would rather hear of the call that led here.
  };

  const HostModule *Module;
  void *Callee; ///< What the source calls; null for __kernproof_enter.
  const char *File;
  uint32_t Line, Column;
  uint32_t Flags;
  void *Cache; ///< For the runtime; starts null.
};

} // namespace kernproof

// Beside these, the runtime has an entry point for each line of HostCalls.def.
extern "C" {
/// Called when a patched file is loaded and unloaded.
void __kernproof_register(const kernproof::HostModule *Module);
void __kernproof_unregister(const kernproof::HostModule *Module);

/// The thread calls a kernel's stub or a system header from \p Site, or has
/// come back if that is null.
void __kernproof_enter(kernproof::HostSite *Site);

/// The coming launch has an argument \p Pointer that was computed from \p Base.
void __kernproof_derived(const void *Pointer, const void *Base);

/// Lets NVTX's memory annotations reach the runtime. \p Hook is where NVTX
/// looks for a tool.
void __kernproof_attach_nvtx(void **Hook);

/// The program is about to call _exit.
void __kernproof_before_exit();

/// The program holds a file that was built without Kernproof.
void __kernproof_unchecked_file(const char *Path);

/// The CPU runner cannot go on. \p Kind names a finding, or is null if it has
/// met code that it cannot run.
[[noreturn]] void __kernproof_device_failure(const char *Kind,
                                             const char *Message,
                                             const char *Kernel,
                                             const char *File, unsigned Line,
                                             unsigned Column);
}

#endif // KERNPROOF_MODEL_HOSTABI_H
