//===- GraphCalls.cpp - Building, updating and launching graphs -----------===//

#include "CopyNodes.h"

#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Graphs.h"
#include "kernproof/Runtime/Launcher.h"
#include "kernproof/Runtime/Streams.h"

using namespace kernproof;

namespace {

/// \p Forward passes a kernel node's parameters on to CUDA.
template <typename Parameters, typename Forwarder>
class NodeLaunch final : public LaunchRequest {
public:
  NodeLaunch(const HostCall &Call, const Parameters &Asked, Forwarder Forward)
      : LaunchRequest(Call, Asked.func, Asked.gridDim, Asked.blockDim,
                      Asked.sharedMemBytes, Asked.kernelParams, nullptr),
        Asked(Asked), Forward(Forward) {}

  /// The same, for a node of an executable graph.
  cudaError_t submitTo(cudaGraphExec_t Graph, cudaGraphNode_t Node) {
    cudaError_t Status = submit();
    Device *Where = Device::current(Call);
    if (Status != cudaSuccess || !Where)
      return Status;
    if (!Chosen)
      Chosen = Kernel::get(Call, Function, *Where).loadedIn(*Where).Original;
    ExecutableGraph::get(Graph).assignKernel(Call, Node,
                                             {Chosen, Grid.X, Grid.Y, Grid.Z,
                                              Block.X, Block.Y, Block.Z,
                                              Asked.sharedMemBytes, Arguments});
    return Status;
  }

private:
  bool submitVariant(const LoadedVariant &V, void **Extended) override {
    Parameters Changed = Asked;
    Changed.func = V.Handle;
    Changed.kernelParams = Extended;
    if (!Call.quietly([&] { return Forward(Changed); }))
      return false;
    Chosen = V.Function;
    Arguments = Extended;
    return true;
  }

  cudaError_t submitOriginal() override { return Forward(Asked); }

  const Parameters &Asked;
  Forwarder Forward;
  CUfunction Chosen = nullptr;
};

/// For the calls whose last argument is a cudaKernelNodeParams.
template <typename... Ts>
auto kernelNode(const HostCall &Call, const cudaKernelNodeParams &Asked,
                Ts... First) {
  return NodeLaunch(Call, Asked, [&Call, First...](const auto &Parameters) {
    return Call.forward(First..., &Parameters);
  });
}

/// For those whose last is a cudaGraphNodeParams, of a kernel.
template <typename... Ts>
auto kernelNode(const HostCall &Call, const cudaGraphNodeParams &Asked,
                Ts... First) {
  return NodeLaunch(Call, Asked.kernel,
                    [&Call, &Asked, First...](const auto &Parameters) {
                      cudaGraphNodeParams Whole = Asked;
                      Whole.kernel = Parameters;
                      return Call.forward(First..., &Whole);
                    });
}

bool isOfType(const cudaGraphNodeParams *Node, cudaGraphNodeType Type) {
  return Node && Node->type == Type;
}

void recordGraphMemory(const HostCall &Call, void *Pointer, size_t Size) {
  Allocation A{.Start = addressOf(Pointer),
               .Size = Size,
               .Reserved = Size,
               .Owner = Device::current(Call),
               .AllocatedAt = Call.place(),
               .Kind = AllocationKind::Graph};
  if (Size != 0)
    allocations().add(A);
}

/// True for a node that neither copies nor sets memory.
bool fits(HostSite *Site, const cudaGraphNodeParams *Node) {
  if (isOfType(Node, cudaGraphNodeTypeMemcpy))
    return checkNode(Site, &Node->memcpy.copyParams);
  if (!isOfType(Node, cudaGraphNodeTypeMemset))
    return true;
  const cudaMemsetParamsV2 &Set = Node->memset;
  cudaMemsetParams Plain{Set.dst,         Set.pitch, Set.value,
                         Set.elementSize, Set.width, Set.height};
  return checkNode(Site, &Plain);
}

template <typename... Ts>
cudaError_t forwardIf(bool Fits, HostSite *Site, Ts... Arguments) {
  HostCall Call(Site);
  return Fits ? Call.forward(Arguments...) : Call.refuseArguments();
}

/// For the calls that give a copy or a memset node new \p Sides.
template <typename... Ts>
cudaError_t
updateCopy(bool Fits, HostSite *Site, std::initializer_list<const void *> Sides,
           cudaGraphExec_t Graph, cudaGraphNode_t Node, Ts... Rest) {
  cudaError_t Status = forwardIf(Fits, Site, Graph, Node, Rest...);
  if (Status == cudaSuccess)
    ExecutableGraph::get(Graph).assignCopy(Node, Sides);
  return Status;
}

template <typename Last>
cudaError_t instantiate(HostSite *Site, cudaGraphExec_t *Made,
                        cudaGraph_t Graph, Last Settings) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Made, Graph, Settings);
  if (Status == cudaSuccess) {
    ExecutableGraph::forget(*Made);
    ExecutableGraph::get(*Made).assign(Call, Graph);
  }
  return Status;
}

} // namespace

KERNPROOF_ENTRY(cudaGraphAddKernelNode, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, const cudaKernelNodeParams *Node) {
  HostCall Call(Site);
  if (!Node)
    return Call.forward(Made, Graph, Dependencies, Count, Node);
  return kernelNode(Call, *Node, Made, Graph, Dependencies, Count).submit();
}

KERNPROOF_ENTRY(cudaGraphAddMemAllocNode, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, cudaMemAllocNodeParams *Node) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Made, Graph, Dependencies, Count, Node);
  if (Status == cudaSuccess)
    recordGraphMemory(Call, Node->dptr, Node->bytesize);
  return Status;
}

KERNPROOF_ENTRY(cudaGraphAddMemcpyNode, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, const cudaMemcpy3DParms *Copy) {
  return forwardIf(checkNode(Site, Copy), Site, Made, Graph, Dependencies,
                   Count, Copy);
}

KERNPROOF_ENTRY(cudaGraphAddMemcpyNode1D, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, void *To, const void *From, size_t Bytes,
                cudaMemcpyKind Kind) {
  return forwardIf(checkNode(Site, To, From, Bytes, Kind), Site, Made, Graph,
                   Dependencies, Count, To, From, Bytes, Kind);
}

KERNPROOF_ENTRY(cudaGraphAddMemcpyNodeToSymbol, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, const void *Symbol, const void *From,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind) {
  return forwardIf(checkNodeToSymbol(Site, Symbol, From, Bytes, Offset, Kind),
                   Site, Made, Graph, Dependencies, Count, Symbol, From, Bytes,
                   Offset, Kind);
}

KERNPROOF_ENTRY(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, void *To, const void *Symbol, size_t Bytes,
                size_t Offset, cudaMemcpyKind Kind) {
  return forwardIf(checkNodeFromSymbol(Site, To, Symbol, Bytes, Offset, Kind),
                   Site, Made, Graph, Dependencies, Count, To, Symbol, Bytes,
                   Offset, Kind);
}

KERNPROOF_ENTRY(cudaGraphAddMemsetNode, cudaGraphNode_t *Made,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                size_t Count, const cudaMemsetParams *Set) {
  return forwardIf(checkNode(Site, Set), Site, Made, Graph, Dependencies, Count,
                   Set);
}

KERNPROOF_ENTRY(cudaGraphMemcpyNodeSetParams, cudaGraphNode_t Handle,
                const cudaMemcpy3DParms *Copy) {
  return forwardIf(checkNode(Site, Copy), Site, Handle, Copy);
}

KERNPROOF_ENTRY(cudaGraphMemcpyNodeSetParams1D, cudaGraphNode_t Handle,
                void *To, const void *From, size_t Bytes, cudaMemcpyKind Kind) {
  return forwardIf(checkNode(Site, To, From, Bytes, Kind), Site, Handle, To,
                   From, Bytes, Kind);
}

KERNPROOF_ENTRY(cudaGraphMemcpyNodeSetParamsToSymbol, cudaGraphNode_t Handle,
                const void *Symbol, const void *From, size_t Bytes,
                size_t Offset, cudaMemcpyKind Kind) {
  return forwardIf(checkNodeToSymbol(Site, Symbol, From, Bytes, Offset, Kind),
                   Site, Handle, Symbol, From, Bytes, Offset, Kind);
}

KERNPROOF_ENTRY(cudaGraphMemcpyNodeSetParamsFromSymbol, cudaGraphNode_t Handle,
                void *To, const void *Symbol, size_t Bytes, size_t Offset,
                cudaMemcpyKind Kind) {
  return forwardIf(checkNodeFromSymbol(Site, To, Symbol, Bytes, Offset, Kind),
                   Site, Handle, To, Symbol, Bytes, Offset, Kind);
}

KERNPROOF_ENTRY(cudaGraphMemsetNodeSetParams, cudaGraphNode_t Handle,
                const cudaMemsetParams *Set) {
  return forwardIf(checkNode(Site, Set), Site, Handle, Set);
}

// Its name in the toolkit's header depends on the version.
KERNPROOF_EXPORT cudaError_t __kernproof_cudaGraphAddNode(
    cudaGraphNode_t *Made, cudaGraph_t Graph,
    const cudaGraphNode_t *Dependencies, const cudaGraphEdgeData *Edges,
    size_t Count, cudaGraphNodeParams *Node, HostSite *Site) {
  HostCall Call(Site);
  if (isOfType(Node, cudaGraphNodeTypeKernel))
    return kernelNode(Call, *Node, Made, Graph, Dependencies, Edges, Count)
        .submit();
  cudaError_t Status = forwardIf(fits(Site, Node), Site, Made, Graph,
                                 Dependencies, Edges, Count, Node);
  if (Status == cudaSuccess && isOfType(Node, cudaGraphNodeTypeMemAlloc))
    recordGraphMemory(Call, Node->alloc.dptr, Node->alloc.bytesize);
  return Status;
}

/// The program sees its own kernel, and so may hand the result back.
KERNPROOF_ENTRY(cudaGraphKernelNodeGetParams, cudaGraphNode_t Handle,
                cudaKernelNodeParams *Node) {
  HostCall Call(Site);
  CUDA_KERNEL_NODE_PARAMS P{};
  Kernel *K = nullptr;
  if (Node && driver().cuGraphKernelNodeGetParams(Handle, &P) == CUDA_SUCCESS)
    K = Kernel::ofFunction(P.func);
  if (!K || !K->summary())
    return Call.forward(Handle, Node);
  *Node = {const_cast<void *>(K->stub()),
           dim3(P.gridDimX, P.gridDimY, P.gridDimZ),
           dim3(P.blockDimX, P.blockDimY, P.blockDimZ),
           P.sharedMemBytes,
           P.kernelParams,
           P.extra};
  return cudaSuccess;
}

KERNPROOF_ENTRY(cudaGraphKernelNodeSetParams, cudaGraphNode_t Handle,
                const cudaKernelNodeParams *Node) {
  HostCall Call(Site);
  return Node ? kernelNode(Call, *Node, Handle).submit()
              : Call.forward(Handle, Node);
}

KERNPROOF_ENTRY(cudaGraphNodeSetParams, cudaGraphNode_t Handle,
                cudaGraphNodeParams *Node) {
  HostCall Call(Site);
  return isOfType(Node, cudaGraphNodeTypeKernel)
             ? kernelNode(Call, *Node, Handle).submit()
             : forwardIf(fits(Site, Node), Site, Handle, Node);
}

KERNPROOF_ENTRY(cudaGraphInstantiate, cudaGraphExec_t *Made, cudaGraph_t Graph,
                unsigned long long Flags) {
  return instantiate(Site, Made, Graph, Flags);
}

KERNPROOF_ENTRY(cudaGraphInstantiateWithFlags, cudaGraphExec_t *Made,
                cudaGraph_t Graph, unsigned long long Flags) {
  return instantiate(Site, Made, Graph, Flags);
}

KERNPROOF_ENTRY(cudaGraphInstantiateWithParams, cudaGraphExec_t *Made,
                cudaGraph_t Graph, cudaGraphInstantiateParams *Settings) {
  return instantiate(Site, Made, Graph, Settings);
}

KERNPROOF_ENTRY(cudaGraphExecKernelNodeSetParams, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, const cudaKernelNodeParams *Node) {
  HostCall Call(Site);
  return Node ? kernelNode(Call, *Node, Graph, Handle).submitTo(Graph, Handle)
              : Call.forward(Graph, Handle, Node);
}

KERNPROOF_ENTRY(cudaGraphExecNodeSetParams, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, cudaGraphNodeParams *Node) {
  HostCall Call(Site);
  if (isOfType(Node, cudaGraphNodeTypeKernel))
    return kernelNode(Call, *Node, Graph, Handle).submitTo(Graph, Handle);
  if (isOfType(Node, cudaGraphNodeTypeMemcpy))
    return updateCopy(fits(Site, Node), Site,
                      {Node->memcpy.copyParams.dstPtr.ptr,
                       Node->memcpy.copyParams.srcPtr.ptr},
                      Graph, Handle, Node);
  if (isOfType(Node, cudaGraphNodeTypeMemset))
    return updateCopy(fits(Site, Node), Site, {Node->memset.dst}, Graph, Handle,
                      Node);
  cudaError_t Status = Call.forward(Graph, Handle, Node);
  if (Status == cudaSuccess && isOfType(Node, cudaGraphNodeTypeGraph))
    ExecutableGraph::get(Graph).assignChild(Call, Handle, Node->graph.graph);
  return Status;
}

KERNPROOF_ENTRY(cudaGraphExecChildGraphNodeSetParams, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, cudaGraph_t Child) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Graph, Handle, Child);
  if (Status == cudaSuccess)
    ExecutableGraph::get(Graph).assignChild(Call, Handle, Child);
  return Status;
}

KERNPROOF_ENTRY(cudaGraphExecMemcpyNodeSetParams, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, const cudaMemcpy3DParms *Copy) {
  cudaMemcpy3DParms Asked = Copy ? *Copy : cudaMemcpy3DParms();
  return updateCopy(checkNode(Site, Copy), Site,
                    {Asked.dstPtr.ptr, Asked.srcPtr.ptr}, Graph, Handle, Copy);
}

KERNPROOF_ENTRY(cudaGraphExecMemcpyNodeSetParams1D, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, void *To, const void *From,
                size_t Bytes, cudaMemcpyKind Kind) {
  return updateCopy(checkNode(Site, To, From, Bytes, Kind), Site, {To, From},
                    Graph, Handle, To, From, Bytes, Kind);
}

KERNPROOF_ENTRY(cudaGraphExecMemcpyNodeSetParamsToSymbol, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, const void *Symbol, const void *From,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind) {
  return updateCopy(checkNodeToSymbol(Site, Symbol, From, Bytes, Offset, Kind),
                    Site, {From}, Graph, Handle, Symbol, From, Bytes, Offset,
                    Kind);
}

KERNPROOF_ENTRY(cudaGraphExecMemcpyNodeSetParamsFromSymbol,
                cudaGraphExec_t Graph, cudaGraphNode_t Handle, void *To,
                const void *Symbol, size_t Bytes, size_t Offset,
                cudaMemcpyKind Kind) {
  return updateCopy(checkNodeFromSymbol(Site, To, Symbol, Bytes, Offset, Kind),
                    Site, {To}, Graph, Handle, To, Symbol, Bytes, Offset, Kind);
}

KERNPROOF_ENTRY(cudaGraphExecMemsetNodeSetParams, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, const cudaMemsetParams *Set) {
  return updateCopy(checkNode(Site, Set), Site, {Set ? Set->dst : nullptr},
                    Graph, Handle, Set);
}

KERNPROOF_ENTRY(cudaGraphNodeSetEnabled, cudaGraphExec_t Graph,
                cudaGraphNode_t Handle, unsigned Enabled) {
  cudaError_t Status = HostCall(Site).forward(Graph, Handle, Enabled);
  if (Status == cudaSuccess)
    ExecutableGraph::get(Graph).enable(Handle, Enabled != 0);
  return Status;
}

KERNPROOF_ENTRY(cudaGraphExecUpdate, cudaGraphExec_t Graph, cudaGraph_t Source,
                cudaGraphExecUpdateResultInfo *Result) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Graph, Source, Result);
  if (Status == cudaSuccess)
    ExecutableGraph::get(Graph).assign(Call, Source);
  return Status;
}

KERNPROOF_ENTRY(cudaGraphExecDestroy, cudaGraphExec_t Graph) {
  ExecutableGraph::forget(Graph);
  return HostCall(Site).forward(Graph);
}

KERNPROOF_ENTRY(cudaGraphLaunch, cudaGraphExec_t Graph, cudaStream_t Stream) {
  HostCall Call(Site);
  Device *Where = Device::current(Call);
  if (!Where)
    return Call.forward(Graph, Stream);
  ExecutableGraph &Known = ExecutableGraph::get(Graph);
  if (!Known.prepareReplay(Call, *Where))
    return Call.refuseArguments();
  for (Tool *T : tools())
    T->replaying(*Where, Call.stream(Stream));
  noteWork(Call, Call.stream(Stream));
  Where->MayBeBusy = true;
  cudaError_t Status = Call.forward(Graph, Stream);
  if (Status == cudaSuccess)
    Known.countReplay();
  return Status;
}
