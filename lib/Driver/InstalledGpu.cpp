//===- InstalledGpu.cpp - What the NVIDIA driver offers -------------------===//

#include "kernproof/Driver/InstalledGpu.h"

#include "llvm/Support/FormatVariadic.h"

#include <cuda.h>
#include <dlfcn.h>

using namespace llvm;
using namespace kernproof;

static void *driverLibrary() {
  static void *Library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return Library;
}

#define DRIVER_CALL(NAME, ...)                                                 \
  reinterpret_cast<decltype(&NAME)>(dlsym(driverLibrary(), #NAME))(__VA_ARGS__)

bool kernproof::hasNvidiaDriver() {
  // The toolkit's stub is only there to be linked against.
  return driverLibrary() && DRIVER_CALL(cuInit, 0) != CUDA_ERROR_STUB_LIBRARY;
}

Expected<std::string> kernproof::installedArchitecture() {
  if (!hasNvidiaDriver())
    return createStringError("no NVIDIA driver is installed");
  CUdevice Device = 0;
  int Major = 0, Minor = 0;
  CUresult Result = DRIVER_CALL(cuInit, 0);
  if (!Result)
    Result = DRIVER_CALL(cuDeviceGet, &Device, 0);
  if (!Result)
    Result = DRIVER_CALL(cuDeviceGetAttribute, &Major,
                         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, Device);
  if (!Result)
    Result = DRIVER_CALL(cuDeviceGetAttribute, &Minor,
                         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, Device);
  if (!Result)
    return formatv("sm_{0}{1}", Major, Minor).str();

  const char *Why = nullptr;
  if (dlsym(driverLibrary(), "cuGetErrorString"))
    DRIVER_CALL(cuGetErrorString, Result, &Why);
  return createStringError(
      "the NVIDIA driver cannot use a GPU: %s (CUDA error %d)",
      Why ? Why : "unknown cause", static_cast<int>(Result));
}

std::string kernproof::defaultArchitecture() {
  return expectedToOptional(installedArchitecture()).value_or("sm_80");
}
