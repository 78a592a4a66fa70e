//===- Graph.h - Work that is kept to be run again --------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_GRAPH_H
#define KERNPROOF_EMULATOR_RUNTIME_GRAPH_H

#include "Stream.h"

#include <deque>
#include <span>
#include <vector>

struct CUgraphNode_st {
  kernproof::cpu::Operation Op;
  size_t Index;              ///< In its graph.
  std::vector<size_t> After; ///< The nodes that it depends on.
};

struct CUgraph_st {
  cudaGraphNode_t add(kernproof::cpu::Operation Op,
                      std::span<const cudaGraphNode_t> After);

  std::deque<CUgraphNode_st> Nodes;
};

#endif // KERNPROOF_EMULATOR_RUNTIME_GRAPH_H
