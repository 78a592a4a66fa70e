//===- Device.cpp - The emulated devices ----------------------------------===//

#include "Device.h"
#include "Console.h"
#include "Failure.h"
#include "Memory.h"
#include "Module.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

using namespace kernproof::cpu;

static void startContext(Device &D) {
  static std::atomic<uint64_t> LastId = 0;
  D.ContextId = ++LastId;
  D.Fault = cudaSuccess;
  D.Peers = 0;
  D.Limits[cudaLimitStackSize] = 1024;
  D.Limits[cudaLimitPrintfFifoSize] = 1 << 20;
  D.Limits[cudaLimitMallocHeapSize] = 8 << 20;
}

namespace {

struct DeviceList {
  DeviceList() {
    if (const char *Text = std::getenv("KERNPROOF_CPU_DEVICES")) {
      char *End = nullptr;
      long Wanted = std::strtol(Text, &End, 10);
      if (*End || Wanted < 1 || Wanted > MaxDevices)
        refuse(std::string("with KERNPROOF_CPU_DEVICES=") + Text +
               ": give a number from 1 to " + std::to_string(MaxDevices));
      Count = Wanted;
    }
    for (int I = 0; I != Count; ++I) {
      Devices[I].Ordinal = I;
      startContext(Devices[I]);
    }
  }

  int Count = 2;
  Device Devices[MaxDevices];
};

thread_local int CurrentOrdinal = 0;

} // namespace

Device *kernproof::cpu::findDevice(int Ordinal) {
  auto &List = immortal<DeviceList>();
  return Ordinal >= 0 && Ordinal < List.Count ? &List.Devices[Ordinal]
                                              : nullptr;
}

Device &kernproof::cpu::currentDevice() { return *findDevice(CurrentOrdinal); }

size_t kernproof::cpu::totalMemory() {
  static const size_t Bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return Bytes;
}

cudaError_t kernproof::cpu::synchronize() {
  flushConsole();
  return record(currentDevice().Fault);
}

cudaError_t cudaGetDeviceCount(int *Count) {
  return answer(Count, immortal<DeviceList>().Count);
}

cudaError_t cudaGetDevice(int *Ordinal) {
  return answer(Ordinal, CurrentOrdinal);
}

cudaError_t cudaSetDevice(int Ordinal) {
  if (!findDevice(Ordinal))
    return record(cudaErrorInvalidDevice);
  CurrentOrdinal = Ordinal;
  return cudaSuccess;
}

cudaError_t cudaInitDevice(int Ordinal, unsigned, unsigned) {
  return record(findDevice(Ordinal) ? cudaSuccess : cudaErrorInvalidDevice);
}

cudaError_t cudaChooseDevice(int *Ordinal, const cudaDeviceProp *) {
  return answer(Ordinal, 0);
}

cudaError_t cudaDeviceSynchronize() { return synchronize(); }

cudaError_t cudaDeviceReset() {
  flushConsole();
  Device &D = currentDevice();
  unloadModules(D);
  releaseMemory(D);
  startContext(D);
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned Flags) {
  currentDevice().Flags = Flags;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceFlags(unsigned *Flags) {
  return answer(Flags, currentDevice().Flags | cudaDeviceMapHost);
}

cudaError_t cudaDeviceSetLimit(cudaLimit Limit, size_t Value) {
  if (Limit > cudaLimitPersistingL2CacheSize)
    return record(cudaErrorInvalidValue);
  currentDevice().Limits[Limit] = Value;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *Value, cudaLimit Limit) {
  if (Limit > cudaLimitPersistingL2CacheSize)
    return record(cudaErrorInvalidValue);
  return answer(Value, currentDevice().Limits[Limit].load());
}

cudaError_t cudaDeviceCanAccessPeer(int *Can, int Ordinal, int Peer) {
  if (!findDevice(Ordinal) || !findDevice(Peer))
    return record(cudaErrorInvalidDevice);
  return answer(Can, Ordinal != Peer);
}

cudaError_t cudaDeviceEnablePeerAccess(int Peer, unsigned) {
  if (!findDevice(Peer) || Peer == CurrentOrdinal)
    return record(cudaErrorInvalidDevice);
  bool Was = currentDevice().Peers.fetch_or(1U << Peer) >> Peer & 1;
  return record(Was ? cudaErrorPeerAccessAlreadyEnabled : cudaSuccess);
}

cudaError_t cudaDeviceDisablePeerAccess(int Peer) {
  if (!findDevice(Peer))
    return record(cudaErrorInvalidDevice);
  bool Was = currentDevice().Peers.fetch_and(~(1U << Peer)) >> Peer & 1;
  return record(Was ? cudaSuccess : cudaErrorPeerAccessNotEnabled);
}

cudaError_t cudaDriverGetVersion(int *Version) {
  return answer(Version, CUDA_VERSION);
}

cudaError_t cudaRuntimeGetVersion(int *Version) {
  return answer(Version, CUDART_VERSION);
}

// Hints that have no meaning on a CPU.

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *Config) {
  return answer(Config, cudaFuncCachePreferNone);
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) {
  return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }

KERNPROOF_CPU_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }

KERNPROOF_CPU_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
