//===- Stream.h - Streams, and the work put into them -----------*- C++ -*-===//
//
// Work runs at once, on the thread that submits it. That is one of the orders
// that CUDA allows, and it leaves streams and events nothing to wait for. Only
// a stream under capture holds work back, as nodes of a graph.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_STREAM_H
#define KERNPROOF_EMULATOR_RUNTIME_STREAM_H

#include "API.h"

#include <functional>
#include <memory>

namespace kernproof::cpu {

class KernelLaunch;

/// A piece of work, which a graph may run many times.
struct Operation {
  cudaGraphNodeType Type = cudaGraphNodeTypeEmpty;
  std::function<cudaError_t()> Run;     ///< Empty if there is nothing to do.
  std::shared_ptr<KernelLaunch> Launch; ///< Of a kernel node.
  std::shared_ptr<CUgraph_st> Child;    ///< Of a graph node.
  /// Where a copy or a fill starts.
  const void *To = nullptr, *From = nullptr;
};

/// Runs \p Op, or captures it. What goes wrong while it runs is the device's
/// fault, which the next call returns.
cudaError_t enqueue(cudaStream_t Stream, Operation Op);

Operation hostCall(cudaHostFn_t Function, void *Data);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_STREAM_H
