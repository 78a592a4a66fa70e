//===- Graph.cpp - Work that is kept to be run again ----------------------===//

#include "Graph.h"
#include "Copy.h"
#include "Launch.h"

#include <algorithm>
#include <queue>

using namespace kernproof::cpu;

struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> Graph;
  std::vector<size_t> Order;
};

cudaGraphNode_t CUgraph_st::add(Operation Op,
                                std::span<const cudaGraphNode_t> After) {
  CUgraphNode_st &Node = Nodes.emplace_back(std::move(Op), Nodes.size());
  for (cudaGraphNode_t Earlier : After)
    Node.After.push_back(Earlier->Index);
  return &Node;
}

/// Orders the nodes as they were added, as far as their edges allow. Those in
/// or behind a cycle are left out.
static std::vector<size_t> sortNodes(const CUgraph_st &Graph) {
  std::vector<std::vector<size_t>> Later(Graph.Nodes.size());
  std::vector<size_t> Missing, Order;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> Ready;
  for (const CUgraphNode_st &Node : Graph.Nodes) {
    Missing.push_back(Node.After.size());
    if (Node.After.empty())
      Ready.push(Node.Index);
    for (size_t Earlier : Node.After)
      Later[Earlier].push_back(Node.Index);
  }
  while (!Ready.empty()) {
    Order.push_back(Ready.top());
    Ready.pop();
    for (size_t Next : Later[Order.back()])
      if (--Missing[Next] == 0)
        Ready.push(Next);
  }
  return Order;
}

static CUgraphExec_st instantiate(const CUgraph_st &Graph) {
  return {std::make_shared<CUgraph_st>(Graph), sortNodes(Graph)};
}

static Operation runGraph(const CUgraphExec_st &Exec) {
  auto Run = [Exec] {
    for (size_t Index : Exec.Order) {
      const Operation &Op = Exec.Graph->Nodes[Index].Op;
      if (cudaError_t Error = Op.Run ? Op.Run() : cudaSuccess)
        return Error;
    }
    return cudaSuccess;
  };
  return {.Type = cudaGraphNodeTypeGraph, .Run = Run, .Child = Exec.Graph};
}

cudaError_t cudaGraphCreate(cudaGraph_t *Graph, unsigned) {
  return answer(Graph, new CUgraph_st);
}

cudaError_t cudaGraphClone(cudaGraph_t *Clone, cudaGraph_t Graph) {
  if (!Graph)
    return record(cudaErrorInvalidValue);
  return answer(Clone, new CUgraph_st(*Graph));
}

cudaError_t cudaGraphDestroy(cudaGraph_t Graph) {
  delete Graph;
  return cudaSuccess;
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                  const cudaGraphNode_t *After, size_t Count) {
  if (!Node || !Graph || (Count && !After))
    return record(cudaErrorInvalidValue);
  return answer(Node, Graph->add({}, {After, Count}));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                   const cudaGraphNode_t *After, size_t Count,
                                   const cudaKernelNodeParams *Kernel) {
  cudaError_t Error = cudaGraphAddEmptyNode(Node, Graph, After, Count);
  return Error ? Error : cudaGraphKernelNodeSetParams(*Node, Kernel);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                   const cudaGraphNode_t *After, size_t Count,
                                   const cudaMemcpy3DParms *Copy) {
  cudaError_t Error = cudaGraphAddEmptyNode(Node, Graph, After, Count);
  return Error ? Error : prepareCopy((*Node)->Op, *Copy);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                     const cudaGraphNode_t *After, size_t Count,
                                     void *To, const void *From, size_t Bytes,
                                     cudaMemcpyKind Kind) {
  cudaMemcpy3DParms Copy = {.srcPtr = {const_cast<void *>(From)},
                            .dstPtr = {To},
                            .extent = {Bytes, 1, 1},
                            .kind = Kind};
  return cudaGraphAddMemcpyNode(Node, Graph, After, Count, &Copy);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                   const cudaGraphNode_t *After, size_t Count,
                                   const cudaMemsetParams *Fill) {
  cudaError_t Error = cudaGraphAddEmptyNode(Node, Graph, After, Count);
  return Error ? Error : prepareFill((*Node)->Op, *Fill);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                 const cudaGraphNode_t *After, size_t Count,
                                 const cudaHostNodeParams *Call) {
  cudaError_t Error = cudaGraphAddEmptyNode(Node, Graph, After, Count);
  if (!Error)
    (*Node)->Op = hostCall(Call->fn, Call->userData);
  return Error;
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                       const cudaGraphNode_t *After,
                                       size_t Count, cudaGraph_t Child) {
  cudaError_t Error = cudaGraphAddEmptyNode(Node, Graph, After, Count);
  if (!Error)
    (*Node)->Op = runGraph(instantiate(*Child));
  return Error;
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t, const cudaGraphNode_t *From,
                                     const cudaGraphNode_t *To,
                                     const cudaGraphEdgeData *, size_t Count) {
  for (size_t I = 0; I != Count; ++I)
    To[I]->After.push_back(From[I]->Index);
  return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t Graph, cudaGraphNode_t *Nodes,
                              size_t *Count) {
  if (!Graph || !Count)
    return record(cudaErrorInvalidValue);
  size_t Size = Graph->Nodes.size();
  for (size_t I = 0; Nodes && I != *Count; ++I)
    Nodes[I] = I < Size ? &Graph->Nodes[I] : nullptr;
  return answer(Count, Nodes ? std::min(*Count, Size) : Size);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t Node,
                                 cudaGraphNodeType *Type) {
  return Node ? answer(Type, Node->Op.Type) : record(cudaErrorInvalidValue);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t Node,
                                            cudaGraph_t *Child) {
  if (!Node || !Node->Op.Child)
    return record(cudaErrorInvalidValue);
  return answer(Child, Node->Op.Child.get());
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t Node,
                                         cudaKernelNodeParams *Kernel) {
  if (!Node || !Node->Op.Launch)
    return record(cudaErrorInvalidValue);
  return answer(Kernel, Node->Op.Launch->description());
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t Node,
                                         const cudaKernelNodeParams *Kernel) {
  if (!Node || !Kernel)
    return record(cudaErrorInvalidValue);
  return prepareLaunch(Node->Op, *Kernel, /*Cooperative=*/false);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *Exec, cudaGraph_t Graph,
                                 unsigned long long) {
  if (!Exec || !Graph)
    return record(cudaErrorInvalidValue);
  CUgraphExec_st Instance = instantiate(*Graph);
  if (Instance.Order.size() != Graph->Nodes.size())
    return record(cudaErrorInvalidValue);
  return answer(Exec, new CUgraphExec_st(std::move(Instance)));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *Exec,
                                          cudaGraph_t Graph,
                                          unsigned long long Flags) {
  return cudaGraphInstantiate(Exec, Graph, Flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t Exec, cudaGraph_t Graph,
                                cudaGraphExecUpdateResultInfo *Info) {
  if (!Exec || !Graph || !Info)
    return record(cudaErrorInvalidValue);
  auto Alike = [](const CUgraphNode_st &A, const CUgraphNode_st &B) {
    return A.Op.Type == B.Op.Type && A.After == B.After;
  };
  if (!std::ranges::equal(Exec->Graph->Nodes, Graph->Nodes, Alike)) {
    *Info = {cudaGraphExecUpdateErrorTopologyChanged};
    return record(cudaErrorGraphExecUpdateFailure);
  }
  *Info = {cudaGraphExecUpdateSuccess};
  *Exec = instantiate(*Graph);
  return cudaSuccess;
}

cudaError_t
cudaGraphExecKernelNodeSetParams(cudaGraphExec_t Exec, cudaGraphNode_t Node,
                                 const cudaKernelNodeParams *Kernel) {
  if (!Exec || !Node || Node->Index >= Exec->Graph->Nodes.size())
    return record(cudaErrorInvalidValue);
  return cudaGraphKernelNodeSetParams(&Exec->Graph->Nodes[Node->Index], Kernel);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) {
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t Exec, cudaStream_t Stream) {
  return Exec ? enqueue(Stream, runGraph(*Exec))
              : record(cudaErrorInvalidValue);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t Exec) {
  delete Exec;
  return cudaSuccess;
}
