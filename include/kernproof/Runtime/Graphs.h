//===- Graphs.h - The launches inside an executable graph -------*- C++ -*-===//
//
// A launch is decided when it goes into a graph, and its bounds become part of
// the node. What can change later is that a buffer is freed. So the buffers of
// each node are noted when a graph is instantiated or updated, and looked at
// again before a replay if anything has been freed since the last.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_GRAPHS_H
#define KERNPROOF_RUNTIME_GRAPHS_H

#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Runtime/Kernel.h"

#include <unordered_map>

namespace kernproof {

/// One thread may use it at a time, as CUDA asks of an executable graph.
class ExecutableGraph {
public:
  /// Made if it is new. Safe in any thread.
  static ExecutableGraph &get(CUgraphExec Handle);
  static void forget(CUgraphExec Handle);

  /// Takes the launches of \p Graph, at instantiation or in an update.
  void assign(const HostCall &Call, CUgraph Graph);
  /// Replaces those of one node by the launches of \p Child.
  void assignChild(const HostCall &Call, CUgraphNode Node, CUgraph Child);
  /// Replaces that of one node. The function is an original or a variant.
  void assignKernel(const HostCall &Call, CUgraphNode Node,
                    const CUDA_KERNEL_NODE_PARAMS &Parameters);
  /// Replaces the memory that one node copies or sets.
  void assignCopy(CUgraphNode Node, std::initializer_list<const void *> Sides);
  void enable(CUgraphNode Node, bool Enabled);

  /// Returns false if the graph would use freed memory, which it reports.
  bool prepareReplay(const HostCall &Call, Device &Where);
  void countReplay() const;

private:
  struct NodeLaunch {
    Kernel *K;
    LaunchRecord Record;
    Kernel::Tally How;
  };
  struct TopNode {
    CUgraphNode Handle;
    std::vector<NodeLaunch> Launches;
    std::vector<Allocation> Copied;
    bool Enabled = true;
  };

  static void read(const HostCall &Call, CUgraphNode Node, TopNode &Into);
  static void readCopied(uint64_t Address, TopNode &Into);
  static void read(const HostCall &Call,
                   const CUDA_KERNEL_NODE_PARAMS &Parameters, TopNode &Into);
  static bool checkBuffers(const HostCall &Call, const NodeLaunch &L);
  static bool checkCopied(const HostCall &Call, const Allocation &A);
  TopNode &changing(CUgraphNode Node);
  TopNode &emptied(CUgraphNode Node);

  std::vector<TopNode> Nodes;
  std::unordered_map<CUgraphNode, size_t> Index;
  /// AllocationMap::frees() when the buffers were last found live.
  std::optional<uint64_t> CheckedAt;
  bool LoadsPointers = false;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_GRAPHS_H
