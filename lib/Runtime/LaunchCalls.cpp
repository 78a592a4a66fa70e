//===- LaunchCalls.cpp - Launches and function attributes -----------------===//

#include "kernproof/Runtime/Launcher.h"

#include <algorithm>

using namespace kernproof;

namespace {

/// A link may have wrapped the function that a launch is forwarded to, so that
/// it arrives a second time.
constinit thread_local bool IsForwarding = false;

/// \p Forward makes the launch as the program wrote it.
template <typename Forwarder> class StreamLaunch final : public LaunchRequest {
public:
  StreamLaunch(const HostCall &Call, const void *Function,
               const cudaLaunchConfig_t &Config, void **Arguments,
               Forwarder Forward)
      : LaunchRequest(Call, Function, Config.gridDim, Config.blockDim,
                      Config.dynamicSmemBytes, Arguments,
                      Call.stream(Config.stream)),
        Attributes(Config.attrs, Config.numAttrs), Forward(Forward) {}

  cudaError_t run() { return IsForwarding ? Forward() : submit(); }

private:
  bool submitVariant(const LoadedVariant &V, void **Extended) override {
    return submitDirectly(V.Function, Extended);
  }

  bool submitDirectly(CUfunction Code, void **Values) override {
    static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
    CUlaunchConfig Config{
        Grid.X,
        Grid.Y,
        Grid.Z,
        Block.X,
        Block.Y,
        Block.Z,
        static_cast<unsigned>(DynamicShared),
        Stream,
        reinterpret_cast<CUlaunchAttribute *>(Attributes.data()),
        static_cast<unsigned>(Attributes.size())};
    return driver().cuLaunchKernelEx(&Config, Code, Values, nullptr) ==
           CUDA_SUCCESS;
  }

  bool isUpdatedOnDevice() const override {
    return std::ranges::any_of(Attributes, [](const cudaLaunchAttribute &A) {
      return A.id == cudaLaunchAttributeDeviceUpdatableKernelNode &&
             A.val.deviceUpdatableKernelNode.deviceUpdatable;
    });
  }

  cudaError_t submitOriginal() override {
    IsForwarding = true;
    cudaError_t Status = Forward();
    IsForwarding = false;
    return Status;
  }

  std::span<cudaLaunchAttribute> Attributes;
  Forwarder Forward;
};

cudaError_t launch(const HostCall &Call, const void *Function,
                   const cudaLaunchConfig_t &Config, void **Arguments) {
  return StreamLaunch(Call, Function, Config, Arguments,
                      [&] {
                        return Call.forward(
                            Function, Config.gridDim, Config.blockDim,
                            Arguments, Config.dynamicSmemBytes, Config.stream);
                      })
      .run();
}

/// The code of \p Function, if the call about it ended with success.
const LoadedKernel *codeOf(const HostCall &Call, const void *Function,
                           cudaError_t Status) {
  Device *Where = Status == cudaSuccess ? Device::current(Call) : nullptr;
  return Where ? &Kernel::get(Call, Function, *Where).loadedIn(*Where)
               : nullptr;
}

/// Whether the kernel's blocks could wait for each other.
bool mayNeedResidency(const Summary &S) {
  return std::ranges::any_of(S.Accesses, [&](const Access &A) {
    return A.Buffer == NoId || (S.Buffers[A.Buffer].Memory == Space::Global &&
                                (A.Kind == Operation::Atomic || A.Volatile));
  });
}

/// A grid that must be resident at once is sized by this number, so it has to
/// hold for whichever variant will run. Other kernels keep theirs, because the
/// size of a grid decides how a sum is rounded.
cudaError_t limitOccupancy(const HostCall &Call, cudaError_t Status,
                           int *Blocks, const void *Function, int Threads,
                           size_t DynamicShared, unsigned Flags) {
  Device *Where = Status == cudaSuccess ? Device::current(Call) : nullptr;
  Kernel *K = Where ? &Kernel::get(Call, Function, *Where) : nullptr;
  if (!K || !K->summary() || !mayNeedResidency(*K->summary()))
    return Status;
  std::array<int, static_cast<size_t>(VariantKind::Profiled) + 1> Best{};
  for (const LoadedVariant &V : K->loadedIn(*Where).Variants) {
    int Resident = 0, &OfKind = Best[static_cast<size_t>(V.Kind)];
    if (OfKind == 0 &&
        driver().cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            &Resident, V.Function, Threads, DynamicShared, Flags) ==
            CUDA_SUCCESS)
      OfKind = Resident;
  }
  for (int Resident : Best)
    if (Resident != 0)
      *Blocks = std::min(*Blocks, Resident);
  return Status;
}

} // namespace

KERNPROOF_ENTRY(cudaLaunchKernel, const void *Function, dim3 Grid, dim3 Block,
                void **Arguments, size_t DynamicShared, cudaStream_t Stream) {
  return launch(HostCall(Site), Function, {Grid, Block, DynamicShared, Stream},
                Arguments);
}

KERNPROOF_ENTRY(cudaLaunchCooperativeKernel, const void *Function, dim3 Grid,
                dim3 Block, void **Arguments, size_t DynamicShared,
                cudaStream_t Stream) {
  cudaLaunchAttribute Cooperative{cudaLaunchAttributeCooperative};
  Cooperative.val.cooperative = 1;
  return launch(HostCall(Site), Function,
                {Grid, Block, DynamicShared, Stream, &Cooperative, 1},
                Arguments);
}

KERNPROOF_ENTRY(cudaLaunchKernelExC, const cudaLaunchConfig_t *Config,
                const void *Function, void **Arguments) {
  HostCall Call(Site);
  auto Forward = [&] { return Call.forward(Config, Function, Arguments); };
  if (!Config)
    return Forward();
  return StreamLaunch(Call, Function, *Config, Arguments, Forward).run();
}

/// The handle can be launched in place of the function.
KERNPROOF_ENTRY(cudaGetKernel, cudaKernel_t *Handle, const void *Function) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Handle, Function);
  if (Device *Where = Status == cudaSuccess ? Device::current(Call) : nullptr)
    Kernel::get(Call, Function, *Where).addAlias(*Handle);
  return Status;
}

/// Programs call this to load a kernel early, since loading may wait for others
/// that are running.
KERNPROOF_ENTRY(cudaFuncGetAttributes, cudaFuncAttributes *Attributes,
                const void *Function) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Attributes, Function);
  codeOf(Call, Function, Status);
  return Status;
}

KERNPROOF_ENTRY(cudaFuncSetAttribute, const void *Function,
                cudaFuncAttribute Which, int Value) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Function, Which, Value);
  if (const LoadedKernel *Code = codeOf(Call, Function, Status))
    Code->copyAttributes();
  return Status;
}

KERNPROOF_ENTRY(cudaFuncSetCacheConfig, const void *Function,
                cudaFuncCache Preference) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Function, Preference);
  if (const LoadedKernel *Code = codeOf(Call, Function, Status))
    for (const LoadedVariant &V : Code->Variants)
      driver().cuFuncSetCacheConfig(V.Function,
                                    static_cast<CUfunc_cache>(Preference));
  return Status;
}

KERNPROOF_ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int *Blocks,
                const void *Function, int Threads, size_t DynamicShared) {
  HostCall Call(Site);
  return limitOccupancy(Call,
                        Call.forward(Blocks, Function, Threads, DynamicShared),
                        Blocks, Function, Threads, DynamicShared, 0);
}

KERNPROOF_ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                int *Blocks, const void *Function, int Threads,
                size_t DynamicShared, unsigned Flags) {
  HostCall Call(Site);
  return limitOccupancy(
      Call, Call.forward(Blocks, Function, Threads, DynamicShared, Flags),
      Blocks, Function, Threads, DynamicShared, Flags);
}
