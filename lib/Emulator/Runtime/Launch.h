//===- Launch.h - Launching kernels -----------------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_LAUNCH_H
#define KERNPROOF_EMULATOR_RUNTIME_LAUNCH_H

#include "Stream.h"

#include "kernproof/Emulator/ImageABI.h"

#include <vector>

namespace kernproof::cpu {

/// A launch with its own copy of the arguments.
class KernelLaunch {
public:
  KernelLaunch(const cudaKernelNodeParams &Launch, const KernelInfo &Kernel,
               bool Cooperative);

  cudaError_t run() const;
  const cudaKernelNodeParams &description() const { return Description; }

private:
  struct alignas(ParameterAlign) Chunk {
    char Bytes[ParameterAlign];
  };

  cudaKernelNodeParams Description;
  const KernelInfo &Kernel;
  bool Cooperative;
  std::vector<Chunk> Parameters;
  std::vector<void *> Arguments;
};

/// Checks a launch as CUDA does, and describes the work in \p Op.
cudaError_t prepareLaunch(Operation &Op, const cudaKernelNodeParams &Launch,
                          bool Cooperative);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_LAUNCH_H
