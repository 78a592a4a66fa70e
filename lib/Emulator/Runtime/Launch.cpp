//===- Launch.cpp - Launching kernels -------------------------------------===//

#include "Launch.h"
#include "Console.h"
#include "Failure.h"
#include "Grid.h"
#include "Memory.h"
#include "Module.h"

#include <algorithm>
#include <cstring>
#include <span>

using namespace kernproof::cpu;

namespace {

/// Where cooperative groups keep the barrier of a grid.
class GridWorkspace {
public:
  ~GridWorkspace() { untrack(this); }

  void *clear() {
    Barrier = 0;
    if (!findAllocation(this))
      track({reinterpret_cast<char *>(this), Size, Origin::Variable,
             &currentDevice()});
    return this;
  }

private:
  uint32_t Size = GridWorkspaceSize;
  uint32_t Barrier = 0;
};

} // namespace

KernelLaunch::KernelLaunch(const cudaKernelNodeParams &Launch,
                           const KernelInfo &Kernel, bool Cooperative)
    : Description(Launch), Kernel(Kernel), Cooperative(Cooperative) {
  std::span Layout(Kernel.Parameters, Kernel.ParameterCount);
  size_t Size = Layout.empty() ? 0 : Layout.back().Offset + Layout.back().Size;
  Parameters.resize(Size / sizeof(Chunk) + 1);
  Arguments.reserve(Layout.size());
  for (const ParameterInfo &P : Layout) {
    char *Slot = reinterpret_cast<char *>(Parameters.data()) + P.Offset;
    std::memcpy(Slot, Launch.kernelParams[Arguments.size()], P.Size);
    Arguments.push_back(Slot);
  }
  Description.kernelParams = Arguments.data();
}

cudaError_t KernelLaunch::run() const {
  flushConsole();
  Grid G = {.Owner = &currentDevice(),
            .Kernel = &Kernel,
            .Parameters = Parameters.data(),
            .GridDim = Description.gridDim,
            .BlockDim = Description.blockDim,
            .DynamicShared = Description.sharedMemBytes,
            .Workspace =
                Cooperative ? perThread<GridWorkspace>().clear() : nullptr};
  return runGrid(G);
}

/// Calls \p Use with the handle and the code of a kernel.
template <typename Fn>
static cudaError_t withKernel(const void *Function, Fn Use) {
  CUkern_st *Handle = findKernel(Function);
  const KernelInfo *Kernel = Handle ? Handle->info() : nullptr;
  return record(Kernel ? Use(*Handle, *Kernel)
                       : cudaErrorInvalidDeviceFunction);
}

static size_t dynamicSharedLimit(CUkern_st &Handle, const KernelInfo &Kernel) {
  if (size_t Chosen = Handle.DynamicSharedLimit[currentDevice().Ordinal])
    return Chosen;
  return DefaultSharedPerBlock -
         std::min<size_t>(Kernel.StaticShared, DefaultSharedPerBlock);
}

static uint64_t volume(dim3 D) { return uint64_t{D.x} * D.y * D.z; }

static bool isWithin(dim3 D, dim3 Max) {
  return D.x - 1 < Max.x && D.y - 1 < Max.y && D.z - 1 < Max.z;
}

static size_t blocksPerMultiprocessor(const KernelInfo &Kernel, size_t Threads,
                                      size_t DynamicShared) {
  if (Threads == 0 || Threads > Kernel.MaxThreads)
    return 0;
  size_t Warps = (Threads + WarpSize - 1) / WarpSize;
  size_t Shared = std::max<size_t>(Kernel.StaticShared + DynamicShared, 1);
  return std::min({size_t{MaxBlocksPerMultiprocessor},
                   MaxThreadsPerMultiprocessor / WarpSize / Warps,
                   MaxSharedPerBlock / Shared});
}

cudaError_t kernproof::cpu::prepareLaunch(Operation &Op,
                                          const cudaKernelNodeParams &Launch,
                                          bool Cooperative) {
  return withKernel(Launch.func, [&](CUkern_st &Handle,
                                     const KernelInfo &Kernel) {
    uint64_t Threads = volume(Launch.blockDim);
    if (!isWithin(Launch.gridDim, MaxGridDim) ||
        !isWithin(Launch.blockDim, MaxBlockDim) || Threads > MaxBlockThreads)
      return cudaErrorInvalidConfiguration;
    if (Threads > Kernel.MaxThreads ||
        Launch.sharedMemBytes > dynamicSharedLimit(Handle, Kernel) ||
        (Kernel.ParameterCount && !Launch.kernelParams))
      return cudaErrorInvalidValue;
    if (Cooperative &&
        volume(Launch.gridDim) >
            Multiprocessors *
                blocksPerMultiprocessor(Kernel, Threads, Launch.sharedMemBytes))
      return cudaErrorCooperativeLaunchTooLarge;
    auto Copy = std::make_shared<KernelLaunch>(Launch, Kernel, Cooperative);
    Op = {.Type = cudaGraphNodeTypeKernel,
          .Run = [Work = Copy.get()] { return Work->run(); },
          .Launch = Copy};
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *Config,
                                const void *Function, void **Arguments) {
  if (!Config || Config->dynamicSmemBytes > MaxSharedPerBlock)
    return record(cudaErrorInvalidValue);
  bool Cooperative = false;
  for (const cudaLaunchAttribute &A :
       std::span(Config->attrs, Config->numAttrs)) {
    if (A.id == cudaLaunchAttributeCooperative)
      Cooperative = A.val.cooperative;
    auto [X, Y, Z] = A.val.clusterDim;
    if (A.id == cudaLaunchAttributeClusterDimension && volume({X, Y, Z}) > 1)
      refuse("thread block clusters");
  }
  Operation Op;
  cudaError_t Error = prepareLaunch(
      Op,
      {const_cast<void *>(Function), Config->gridDim, Config->blockDim,
       static_cast<unsigned>(Config->dynamicSmemBytes), Arguments},
      Cooperative);
  return Error ? Error : enqueue(Config->stream, std::move(Op));
}

cudaError_t cudaLaunchKernel(const void *Function, dim3 GridDim, dim3 BlockDim,
                             void **Arguments, size_t Shared,
                             cudaStream_t Stream) {
  cudaLaunchConfig_t Config = {GridDim, BlockDim, Shared, Stream};
  return cudaLaunchKernelExC(&Config, Function, Arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *Function, dim3 GridDim,
                                        dim3 BlockDim, void **Arguments,
                                        size_t Shared, cudaStream_t Stream) {
  cudaLaunchAttribute Cooperative = {.id = cudaLaunchAttributeCooperative,
                                     .val = {.cooperative = 1}};
  cudaLaunchConfig_t Config = {GridDim, BlockDim,     Shared,
                               Stream,  &Cooperative, 1};
  return cudaLaunchKernelExC(&Config, Function, Arguments);
}

/// A stack, because the arguments of one launch may make another.
using ConfigurationStack = std::vector<cudaLaunchConfig_t>;

KERNPROOF_CPU_EXPORT unsigned __cudaPushCallConfiguration(dim3 GridDim,
                                                          dim3 BlockDim,
                                                          size_t Shared,
                                                          cudaStream_t Stream) {
  perThread<ConfigurationStack>().push_back(
      {GridDim, BlockDim, Shared, Stream});
  return 0;
}

KERNPROOF_CPU_EXPORT cudaError_t __cudaPopCallConfiguration(
    dim3 *GridDim, dim3 *BlockDim, size_t *Shared, cudaStream_t *Stream) {
  auto &Configurations = perThread<ConfigurationStack>();
  if (Configurations.empty())
    return record(cudaErrorMissingConfiguration);
  *GridDim = Configurations.back().gridDim;
  *BlockDim = Configurations.back().blockDim;
  *Shared = Configurations.back().dynamicSmemBytes;
  *Stream = Configurations.back().stream;
  Configurations.pop_back();
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *Attributes,
                                  const void *Function) {
  return withKernel(Function, [&](CUkern_st &Handle, const KernelInfo &Kernel) {
    cudaFuncAttributes A = {};
    A.sharedSizeBytes = Kernel.StaticShared;
    A.maxThreadsPerBlock = Kernel.MaxThreads;
    A.numRegs = 32;
    A.ptxVersion = A.binaryVersion = Handle.Library->architecture();
    A.maxDynamicSharedSizeBytes = dynamicSharedLimit(Handle, Kernel);
    A.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return answer(Attributes, A);
  });
}

cudaError_t cudaFuncSetAttribute(const void *Function,
                                 cudaFuncAttribute Attribute, int Value) {
  return withKernel(Function, [&](CUkern_st &Handle, const KernelInfo &Kernel) {
    if (Attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
      return cudaSuccess;
    if (Value < 0 || size_t{Kernel.StaticShared} + Value > MaxSharedPerBlock)
      return cudaErrorInvalidValue;
    Handle.DynamicSharedLimit[currentDevice().Ordinal] = Value;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetName(const char **Name, const void *Function) {
  return withKernel(Function, [&](CUkern_st &Handle, const KernelInfo &) {
    return answer(Name, Handle.Symbol.c_str());
  });
}

cudaError_t cudaFuncSetCacheConfig(const void *, cudaFuncCache) {
  return cudaSuccess;
}

cudaError_t cudaFuncSetSharedMemConfig(const void *, cudaSharedMemConfig) {
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *Blocks, const void *Function, int Threads, size_t Shared, unsigned) {
  return withKernel(Function, [&](CUkern_st &, const KernelInfo &Kernel) {
    return answer(Blocks, blocksPerMultiprocessor(Kernel, Threads, Shared));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *Blocks,
                                                          const void *Function,
                                                          int Threads,
                                                          size_t Shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
      Blocks, Function, Threads, Shared, 0);
}
