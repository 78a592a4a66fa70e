//===- HostCall.h - One patched CUDA call -----------------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_HOSTCALL_H
#define KERNPROOF_RUNTIME_HOSTCALL_H

#include "kernproof/Runtime/Driver.h"
#include "kernproof/Runtime/Process.h"

#include <cuda_runtime_api.h>
#include <type_traits>

#define KERNPROOF_EXPORT extern "C" __attribute__((visibility("default")))

/// Starts the function that stands in for \p Name of HostCalls.def. The other
/// arguments are its parameters; `Site` follows them.
#define KERNPROOF_ENTRY(Name, ...)                                             \
  static_assert(std::is_same_v<decltype(::Name), cudaError_t(__VA_ARGS__)>);   \
  KERNPROOF_EXPORT cudaError_t __kernproof_##Name(                             \
      __VA_ARGS__ __VA_OPT__(, ) kernproof::HostSite *Site)

/// The function \p Name of CudartImports, in the cudart of \p Module.
#define KERNPROOF_CUDART(Module, Name)                                         \
  reinterpret_cast<decltype(&::Name)>(                                         \
      (Module).Imports[kernproof::importIndex(#Name)])

namespace kernproof {

struct SourceLocation;

consteval size_t importIndex(std::string_view Name) {
  size_t Index = 0;
  while (CudartImports.at(Index) != Name)
    ++Index;
  return Index;
}

/// A place that outlives the file that names it. Null if \p File is.
const SourceLocation *internPlace(const char *File, uint32_t Line,
                                  uint32_t Column = 0);

/// When it ends, faults that have arrived are reported, which may halt.
class HostCall {
public:
  explicit HostCall(HostSite *Site);

  /// Calls what the source named. The types must be the parameters' own.
  template <typename... Ts> cudaError_t forward(Ts... Arguments) const {
    return reinterpret_cast<cudaError_t (*)(Ts...)>(Site.Callee)(Arguments...);
  }

  const HostModule &module() const { return *Site.Module; }

  /// The user's line. It outlives the file that it is in.
  const SourceLocation *place() const;

  /// What \p Pointer, an argument of this launch, was computed from.
  uint64_t baseOf(uint64_t Pointer) const;

  /// Says which default stream a null \p Stream is.
  CUstream stream(cudaStream_t Stream = nullptr) const {
    if (Stream)
      return Stream;
    return Site.Flags & HostSite::PerThreadStream ? CU_STREAM_PER_THREAD
                                                  : CU_STREAM_LEGACY;
  }

  /// Whether \p Try succeeds. If not, cudaGetLastError does not tell.
  template <typename Function> bool quietly(Function Try) const {
    cudaError_t Before = KERNPROOF_CUDART(module(), cudaPeekAtLastError)();
    if (Try() == cudaSuccess)
      return true;
    if (Before == cudaSuccess)
      KERNPROOF_CUDART(module(), cudaGetLastError)();
    return false;
  }

  /// Fails as CUDA does for a bad argument, also in cudaGetLastError.
  cudaError_t refuseArguments() const {
    return KERNPROOF_CUDART(module(), cudaGetDevice)(nullptr);
  }

private:
  Attendance Attending;
  HostSite &Site;
  const struct Announcement &Caller;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_HOSTCALL_H
