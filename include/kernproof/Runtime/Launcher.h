//===- Launcher.h - Runs the variant that a launch needs --------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_LAUNCHER_H
#define KERNPROOF_RUNTIME_LAUNCHER_H

#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Runtime/Kernel.h"

namespace kernproof {

/// A launch that the program asks for, in a stream or as a node of a graph.
class LaunchRequest {
public:
  LaunchRequest(const HostCall &Call, const void *Function, dim3 Grid,
                dim3 Block, size_t DynamicShared, void **Arguments,
                CUstream Stream)
      : Call(Call), Function(Function), Grid{Grid.x, Grid.y, Grid.z},
        Block{Block.x, Block.y, Block.z}, DynamicShared(DynamicShared),
        Arguments(Arguments), Stream(Stream) {}
  virtual ~LaunchRequest() = default;

  /// If the GPU refuses each suitable variant, the original runs unchecked. If
  /// it refuses that too, the launch is bad.
  cudaError_t submit();

protected:
  /// These two do not set the program's last error if they fail.
  virtual bool submitVariant(const LoadedVariant &V, void **Extended) = 0;
  /// Goes straight to the driver, which saves a good part of what a proof adds.
  virtual bool submitDirectly(CUfunction /*Code*/, void ** /*Values*/) {
    return false;
  }
  /// Whether a kernel may change the arguments of this graph node.
  virtual bool isUpdatedOnDevice() const { return false; }
  /// As the program wrote it.
  virtual cudaError_t submitOriginal() = 0;

  const HostCall &Call;
  const void *Function;
  Dim3 Grid, Block;
  size_t DynamicShared;
  void **Arguments;
  CUstream Stream; ///< Null for a node.

private:
  struct Scratch;

  bool runTool(Kernel &K, Scratch &Room);
  bool runVariant(Kernel &K, VariantKind Kind, Scratch &Room,
                  size_t ExtraShared = 0);
  cudaError_t runOriginal(Kernel &K, Kernel::Tally How);

  Device *Where = nullptr;
  bool InGraph = false;
};

/// Reports why a launch of \p K ended with \p Status, if its shape is to blame.
void reportBadLaunch(Kernel &K, const Device &Where, Dim3 Grid, Dim3 Block,
                     size_t DynamicShared, cudaError_t Status,
                     const SourceLocation &At);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_LAUNCHER_H
