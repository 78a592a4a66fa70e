//===- Properties.cpp - What a device says about itself -------------------===//

#include "Device.h"
#include "Grid.h"
#include "Module.h"

#include <cstdio>

using namespace kernproof::cpu;

/// Anything that is not listed, such as a texture limit, is 0.
static int attribute(cudaDeviceAttr Attribute, int Ordinal) {
  switch (Attribute) {
  case cudaDevAttrComputeCapabilityMajor:
    return highestArchitecture() / 10;
  case cudaDevAttrComputeCapabilityMinor:
    return highestArchitecture() % 10;
  case cudaDevAttrMaxThreadsPerBlock:
    return MaxBlockThreads;
  case cudaDevAttrMaxBlockDimX:
    return MaxBlockDim.x;
  case cudaDevAttrMaxBlockDimY:
    return MaxBlockDim.y;
  case cudaDevAttrMaxBlockDimZ:
    return MaxBlockDim.z;
  case cudaDevAttrMaxGridDimX:
    return MaxGridDim.x;
  case cudaDevAttrMaxGridDimY:
    return MaxGridDim.y;
  case cudaDevAttrMaxGridDimZ:
    return MaxGridDim.z;
  case cudaDevAttrMaxSharedMemoryPerBlock:
    return DefaultSharedPerBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin:
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
    return MaxSharedPerBlock;
  case cudaDevAttrTotalConstantMemory:
  case cudaDevAttrMaxRegistersPerBlock:
  case cudaDevAttrMaxRegistersPerMultiprocessor:
    return 64 << 10;
  case cudaDevAttrWarpSize:
    return WarpSize;
  case cudaDevAttrMaxPitch:
    return INT32_MAX;
  case cudaDevAttrMultiProcessorCount:
    return Multiprocessors;
  case cudaDevAttrMaxThreadsPerMultiProcessor:
    return MaxThreadsPerMultiprocessor;
  case cudaDevAttrMaxBlocksPerMultiprocessor:
    return MaxBlocksPerMultiprocessor;
  case cudaDevAttrClockRate:
  case cudaDevAttrMemoryClockRate:
    return 1'000'000; // In kHz, because clock() counts nanoseconds.
  case cudaDevAttrGlobalMemoryBusWidth:
    return 128;
  case cudaDevAttrL2CacheSize:
    return 4 << 20;
  case cudaDevAttrTextureAlignment:
    return 512;
  case cudaDevAttrPciBusId:
    return Ordinal + 1;
  case cudaDevAttrAsyncEngineCount:
  case cudaDevAttrCanMapHostMemory:
  case cudaDevAttrCanUseHostPointerForRegisteredMem:
  case cudaDevAttrConcurrentManagedAccess:
  case cudaDevAttrCooperativeLaunch:
  case cudaDevAttrHostRegisterSupported:
  case cudaDevAttrManagedMemory:
  case cudaDevAttrMemoryPoolsSupported:
  case cudaDevAttrStreamPrioritiesSupported:
  case cudaDevAttrUnifiedAddressing:
    return 1;
  default:
    return 0;
  }
}

cudaError_t cudaDeviceGetAttribute(int *Value, cudaDeviceAttr Attribute,
                                   int Ordinal) {
  if (!findDevice(Ordinal))
    return record(cudaErrorInvalidDevice);
  return answer(Value, attribute(Attribute, Ordinal));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *Properties, int Ordinal) {
  if (!findDevice(Ordinal))
    return record(cudaErrorInvalidDevice);
  cudaDeviceProp P = {.name = "Kernproof CPU runner",
                      .totalGlobalMem = totalMemory()};
  P.uuid.bytes[0] = static_cast<char>(Ordinal + 1);
#define COPY(FIELD, NAME) P.FIELD = attribute(cudaDevAttr##NAME, Ordinal)
  COPY(major, ComputeCapabilityMajor);
  COPY(minor, ComputeCapabilityMinor);
  COPY(maxThreadsPerBlock, MaxThreadsPerBlock);
  COPY(maxThreadsDim[0], MaxBlockDimX);
  COPY(maxThreadsDim[1], MaxBlockDimY);
  COPY(maxThreadsDim[2], MaxBlockDimZ);
  COPY(maxGridSize[0], MaxGridDimX);
  COPY(maxGridSize[1], MaxGridDimY);
  COPY(maxGridSize[2], MaxGridDimZ);
  COPY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  COPY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  COPY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  COPY(totalConstMem, TotalConstantMemory);
  COPY(regsPerBlock, MaxRegistersPerBlock);
  COPY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  COPY(warpSize, WarpSize);
  COPY(memPitch, MaxPitch);
  COPY(multiProcessorCount, MultiProcessorCount);
  COPY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  COPY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  COPY(memoryBusWidth, GlobalMemoryBusWidth);
  COPY(l2CacheSize, L2CacheSize);
  COPY(textureAlignment, TextureAlignment);
  COPY(pciBusID, PciBusId);
  COPY(asyncEngineCount, AsyncEngineCount);
  COPY(canMapHostMemory, CanMapHostMemory);
  COPY(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem);
  COPY(concurrentManagedAccess, ConcurrentManagedAccess);
  COPY(cooperativeLaunch, CooperativeLaunch);
  COPY(hostRegisterSupported, HostRegisterSupported);
  COPY(managedMemory, ManagedMemory);
  COPY(memoryPoolsSupported, MemoryPoolsSupported);
  COPY(streamPrioritiesSupported, StreamPrioritiesSupported);
  COPY(unifiedAddressing, UnifiedAddressing);
#undef COPY
  return answer(Properties, P);
}

cudaError_t cudaDeviceGetPCIBusId(char *Text, int Length, int Ordinal) {
  if (!findDevice(Ordinal))
    return record(cudaErrorInvalidDevice);
  std::snprintf(Text, Length, "0000:%02x:00.0",
                attribute(cudaDevAttrPciBusId, Ordinal));
  return cudaSuccess;
}
