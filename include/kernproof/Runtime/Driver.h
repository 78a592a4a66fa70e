//===- Driver.h - The CUDA driver's functions -------------------*- C++ -*-===//
//
// The runtime does its own work through the driver API, which leaves the
// program's cudaGetLastError alone.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_DRIVER_H
#define KERNPROOF_RUNTIME_DRIVER_H

#include "kernproof/Model/HostABI.h"

#include <cuda.h>

// clang-format off
#define KERNPROOF_DRIVER_FUNCTIONS(X)                                          \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent)        \
  X(cuCtxPushCurrent) X(cuCtxSynchronize) X(cuCtxGetLimit) X(cuCtxSetLimit)    \
  X(cuDeviceGetAttribute) X(cuDeviceGetMemPool) X(cuDeviceGetName)             \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventQuery) X(cuEventRecord)          \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuFuncSetCacheConfig)          \
  X(cuGraphChildGraphNodeGetGraph) X(cuGraphGetNodes)                          \
  X(cuGraphKernelNodeGetParams) X(cuGraphNodeGetType)                          \
  X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams)                  \
  X(cuKernelGetFunction) X(cuKernelGetLibrary) X(cuKernelGetName)              \
  X(cuLaunchKernelEx) X(cuLibraryGetGlobal) X(cuLibraryGetKernel)              \
  X(cuMemAlloc) X(cuMemFree) X(cuMemFreeAsync) X(cuMemFreeHost)                \
  X(cuMemGetInfo) X(cuMemHostGetDevicePointer) X(cuMemHostRegister)            \
  X(cuMemAllocFromPoolAsync) X(cuMemPoolCreate) X(cuMemPoolSetAttribute)       \
  X(cuMemRelease) X(cuMemRetainAllocationHandle)                               \
  X(cuMemcpyAsync) X(cuMemsetD8Async) X(cuMemsetD32Async)                      \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)                      \
  X(cuPointerGetAttributes)                                                    \
  X(cuStreamCreate) X(cuStreamGetFlags) X(cuStreamIsCapturing)                 \
  X(cuStreamGetId) X(cuStreamSynchronize) X(cuStreamWaitEvent)                 \
  X(cuThreadExchangeStreamCaptureMode)
// clang-format on

namespace kernproof {

/// A function that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED, and so
/// does each function until loadDriver has been called.
struct Driver {
  template <typename... Ts> static CUresult unsupported(Ts... /*Arguments*/) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
// NOLINTNEXTLINE(bugprone-macro-parentheses): Name is a declarator.
#define KERNPROOF_MEMBER(Name) decltype(&::Name) Name = &unsupported;
  KERNPROOF_DRIVER_FUNCTIONS(KERNPROOF_MEMBER)
#undef KERNPROOF_MEMBER
};

const Driver &driver();

/// Finds the driver through the cudart of \p Module, the first time.
void loadDriver(const HostModule &Module);

/// For calls that come with no module: uses one that is loaded, if there is
/// one.
void loadDriverOfAnyModule();
void setModuleLoaded(const HostModule &Module, bool IsLoaded);

/// Lets the calling thread allocate and wait while a stream is being captured.
class RelaxedCapture {
public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&Mode); }
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&Mode); }
  RelaxedCapture(const RelaxedCapture &) = delete;

private:
  CUstreamCaptureMode Mode = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Makes a context current for a while.
class ContextScope {
public:
  explicit ContextScope(CUcontext Context)
      : Pushed(driver().cuCtxPushCurrent(Context) == CUDA_SUCCESS) {}
  ~ContextScope() {
    CUcontext Popped = nullptr;
    if (Pushed)
      driver().cuCtxPopCurrent(&Popped);
  }
  ContextScope(const ContextScope &) = delete;

private:
  bool Pushed;
};

bool isCapturing(CUstream Stream);

/// 0 if the driver does not say.
int attributeOf(CUfunction Function, CUfunction_attribute Which);

/// An attribute of 64 bits; 0 if the driver does not say.
uint64_t pointerAttribute(uint64_t Address, CUpointer_attribute Which);

/// A new event at the end of \p Stream, or null.
CUevent markPlace(CUstream Stream);

inline uint64_t addressOf(const void *Pointer) {
  return reinterpret_cast<uintptr_t>(Pointer);
}

template <typename T = void> T *pointerTo(uint64_t Address) {
  return reinterpret_cast<T *>(Address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_DRIVER_H
