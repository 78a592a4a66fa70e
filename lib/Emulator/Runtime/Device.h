//===- Device.h - The emulated devices --------------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_DEVICE_H
#define KERNPROOF_EMULATOR_RUNTIME_DEVICE_H

#include "API.h"

#include <atomic>

/// A device and its primary context are one thing.
struct CUctx_st {
  int Ordinal = 0;
  std::atomic<uint64_t> ContextId = 0; ///< Changes at each reset.
  /// The error of a kernel, which every later operation returns.
  std::atomic<cudaError_t> Fault = cudaSuccess;
  std::atomic<unsigned> Flags = 0;
  std::atomic<uint32_t> Peers = 0; ///< One bit for each that it may access.
  std::atomic<size_t> Limits[cudaLimitPersistingL2CacheSize + 1];
};

namespace kernproof::cpu {

using Device = CUctx_st;

inline constexpr int MaxDevices = 16;
inline constexpr size_t DefaultSharedPerBlock = 48 << 10;
inline constexpr size_t MaxSharedPerBlock = 227 << 10;
inline constexpr unsigned MaxThreadsPerMultiprocessor = 2048;
inline constexpr dim3 MaxBlockDim = {1024, 1024, 64};
inline constexpr dim3 MaxGridDim = {INT32_MAX, 65535, 65535};

/// Null if there is no such device.
Device *findDevice(int Ordinal);
Device &currentDevice();

/// What each device claims to have: the machine's memory.
size_t totalMemory();

/// Waits for the current device, whose work is always done already.
cudaError_t synchronize();

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_DEVICE_H
