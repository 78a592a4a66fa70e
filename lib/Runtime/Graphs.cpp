//===- Graphs.cpp - The launches inside an executable graph ---------------===//

#include "kernproof/Runtime/Graphs.h"
#include "kernproof/Model/CheckedCallee.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/Findings.h"

#include <algorithm>

using namespace kernproof;

namespace {

struct Registry {
  std::mutex Lock;
  std::unordered_map<CUgraphExec, ExecutableGraph> Graphs;
};

Registry &registry() {
  static auto &All = *new Registry;
  return All;
}

std::vector<CUgraphNode> nodesOf(CUgraph Graph) {
  size_t Count = 0;
  driver().cuGraphGetNodes(Graph, nullptr, &Count);
  std::vector<CUgraphNode> Nodes(Count);
  if (Count != 0)
    driver().cuGraphGetNodes(Graph, Nodes.data(), &Count);
  return Nodes;
}

uint64_t sideOf(CUmemorytype Type, const void *OnHost, CUdeviceptr OnDevice) {
  if (Type == CU_MEMORYTYPE_ARRAY)
    return 0;
  return Type == CU_MEMORYTYPE_HOST ? addressOf(OnHost) : OnDevice;
}

/// \p A as it is now, if it has been freed.
std::optional<Allocation> freedSince(Allocation A) {
  // Graphs and kernels may hand out the same memory for each replay.
  if (A.Kind == AllocationKind::Graph || A.Kind == AllocationKind::Heap)
    return std::nullopt;
  // So may a pool, as long as it has its block, which is older than its parts.
  bool IsPart = A.Kind == AllocationKind::Pooled;
  std::optional<Allocation> Now = allocations().findBlock(A.Start);
  if (Now &&
      (IsPart ? Now->Serial < A.Serial || Now->Kind == AllocationKind::Mapped
              : Now->Serial == A.Serial || A.Kind == AllocationKind::Mapped))
    return Now->Freed ? Now : std::nullopt;
  A.Freed = true;
  return A;
}

} // namespace

ExecutableGraph &ExecutableGraph::get(CUgraphExec Handle) {
  std::lock_guard Guard(registry().Lock);
  return registry().Graphs[Handle];
}

void ExecutableGraph::forget(CUgraphExec Handle) {
  std::lock_guard Guard(registry().Lock);
  registry().Graphs.erase(Handle);
}

void ExecutableGraph::read(const HostCall &Call,
                           const CUDA_KERNEL_NODE_PARAMS &Parameters,
                           TopNode &Into) {
  const CUDA_KERNEL_NODE_PARAMS &P = Parameters;
  Kernel *K = Kernel::ofFunction(P.func);
  Device *Where = Device::current(Call);
  if (!K || !Where)
    return;
  NodeLaunch L{K, {}, &LaunchCounts::Unchecked};
  const Summary *S = K->summary();
  if (S && (P.kernelParams || S->Parameters.empty())) {
    bool IsOriginal = P.func == K->loadedIn(*Where).Original;
    std::optional<LaunchRecord> Known;
    if (!IsOriginal)
      Known = K->recall(
          static_cast<LaunchContext *>(P.kernelParams[S->Parameters.size()])
              ->LaunchId);
    if (Known) {
      L.Record = std::move(*Known);
    } else {
      L.Record.Values = {{P.gridDimX, P.gridDimY, P.gridDimZ},
                         {P.blockDimX, P.blockDimY, P.blockDimZ},
                         P.sharedMemBytes};
      // A pool may have taken its parts back since the capture.
      bindArguments(*K, P.kernelParams, Call, *Where, L.Record,
                    /*WholeBlocks=*/true);
    }
    if (!IsOriginal ||
        (L.Record.Verdict == VariantKind::Original && !K->IsUpdatedOnDevice))
      L.How = K->tallyOf(L.Record);
  }
  Into.Launches.push_back(std::move(L));
}

void ExecutableGraph::read(const HostCall &Call, CUgraphNode Node,
                           TopNode &Into) {
  CUgraphNodeType Type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUDA_KERNEL_NODE_PARAMS Parameters{};
  CUDA_MEMCPY3D Copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                     .dstMemoryType = CU_MEMORYTYPE_HOST};
  CUDA_MEMSET_NODE_PARAMS Set{};
  CUgraph Child = nullptr;
  driver().cuGraphNodeGetType(Node, &Type);
  if (Type == CU_GRAPH_NODE_TYPE_KERNEL &&
      driver().cuGraphKernelNodeGetParams(Node, &Parameters) == CUDA_SUCCESS)
    read(Call, Parameters, Into);
  if (Type == CU_GRAPH_NODE_TYPE_MEMCPY &&
      driver().cuGraphMemcpyNodeGetParams(Node, &Copy) == CUDA_SUCCESS) {
    readCopied(sideOf(Copy.srcMemoryType, Copy.srcHost, Copy.srcDevice), Into);
    readCopied(sideOf(Copy.dstMemoryType, Copy.dstHost, Copy.dstDevice), Into);
  }
  if (Type == CU_GRAPH_NODE_TYPE_MEMSET &&
      driver().cuGraphMemsetNodeGetParams(Node, &Set) == CUDA_SUCCESS)
    readCopied(Set.dst, Into);
  if (Type == CU_GRAPH_NODE_TYPE_GRAPH &&
      driver().cuGraphChildGraphNodeGetGraph(Node, &Child) == CUDA_SUCCESS)
    for (CUgraphNode Inner : nodesOf(Child))
      read(Call, Inner, Into);
}

void ExecutableGraph::readCopied(uint64_t Address, TopNode &Into) {
  // A freed address may have gone to the host since.
  if (std::optional<Allocation> A = allocations().findBlock(Address);
      A && (!A->Freed || AllocationMap::driverHas(*A)))
    Into.Copied.push_back(*A);
}

ExecutableGraph::TopNode &ExecutableGraph::changing(CUgraphNode Node) {
  CheckedAt.reset();
  auto [It, IsNew] = Index.try_emplace(Node, Nodes.size());
  return IsNew ? Nodes.emplace_back(TopNode{Node}) : Nodes[It->second];
}

ExecutableGraph::TopNode &ExecutableGraph::emptied(CUgraphNode Node) {
  TopNode &Found = changing(Node);
  Found.Launches.clear();
  Found.Copied.clear();
  return Found;
}

void ExecutableGraph::assign(const HostCall &Call, CUgraph Graph) {
  // After an update, nodes keep the handles of the first graph.
  std::vector<CUgraphNode> Handles = nodesOf(Graph);
  for (size_t I = 0; I < Handles.size(); ++I)
    read(Call, Handles[I],
         emptied(I < Nodes.size() ? Nodes[I].Handle : Handles[I]));
}

void ExecutableGraph::assignChild(const HostCall &Call, CUgraphNode Node,
                                  CUgraph Child) {
  TopNode &Parent = emptied(Node);
  for (CUgraphNode Inner : nodesOf(Child))
    read(Call, Inner, Parent);
}

void ExecutableGraph::assignKernel(const HostCall &Call, CUgraphNode Node,
                                   const CUDA_KERNEL_NODE_PARAMS &Parameters) {
  read(Call, Parameters, emptied(Node));
}

void ExecutableGraph::assignCopy(CUgraphNode Node,
                                 std::initializer_list<const void *> Sides) {
  TopNode &Copy = emptied(Node);
  for (const void *Side : Sides)
    readCopied(addressOf(Side), Copy);
}

void ExecutableGraph::enable(CUgraphNode Node, bool Enabled) {
  changing(Node).Enabled = Enabled;
}

bool ExecutableGraph::checkBuffers(const HostCall &Call, const NodeLaunch &L) {
  bool AllLive = true;
  for (BufferId Id = 0; Id < L.Record.Buffers.size(); ++Id) {
    const Pointee &P = L.Record.Buffers[Id];
    std::optional<Allocation> Freed;
    if (P.Is == Pointee::State::Allocated)
      Freed = freedSince(P.Memory);
    if (!Freed)
      continue;
    // The launch may provably leave the buffer alone.
    const Summary &S = *L.K->summary();
    Launch Without = L.Record.Values;
    Without.Buffers[Id] = {Without.Buffers[Id].Address};
    if (L.K->provesBuffer(Id, Without))
      continue;
    auto Use = std::ranges::find(S.Accesses, Id, &Access::Buffer);
    if (Use == S.Accesses.end()) // Only a callee uses it.
      Use = std::ranges::find(S.Accesses, CalleeReason, &Access::Reason);
    std::string Name = quotedBufferName(S, Id);
    Finding F = makeFinding(
        S, Use->Loc, FindingKind::UseAfterFree,
        Name + " has been freed, but a graph that uses it here is launched");
    F.Notes.push_back({*Call.place(), "the graph is launched here"});
    noteHistory(F, Name, *Freed);
    L.K->setVerdict(Use - S.Accesses.begin(), Verdict::Violated, F.Message);
    report(std::move(F));
    AllLive = false;
  }
  return AllLive;
}

bool ExecutableGraph::checkCopied(const HostCall &Call, const Allocation &A) {
  std::optional<Allocation> Freed = freedSince(A);
  if (!Freed)
    return true;
  Finding F{.Kind = FindingKind::UseAfterFree,
            .Message = "this graph copies or sets a buffer that has been freed",
            .Loc = *Call.place()};
  noteHistory(F, "the buffer", *Freed);
  report(std::move(F));
  return false;
}

bool ExecutableGraph::prepareReplay(const HostCall &Call, Device &Where) {
  if (uint64_t Frees = allocations().frees(); CheckedAt != Frees) {
    bool AllLive = true;
    LoadsPointers = false;
    for (const TopNode &Node : Nodes) {
      for (const NodeLaunch &L : Node.Launches) {
        LoadsPointers |= L.K->loadsPointers();
        AllLive &= !Node.Enabled || checkBuffers(Call, L);
      }
      for (const Allocation &A : Node.Copied)
        AllLive &= !Node.Enabled || checkCopied(Call, A);
    }
    if (!AllLive)
      return false;
    CheckedAt = Frees;
  }
  if (LoadsPointers)
    allocations().table(Where);
  return true;
}

void ExecutableGraph::countReplay() const {
  for (const TopNode &Node : Nodes)
    if (Node.Enabled)
      for (const NodeLaunch &L : Node.Launches)
        L.K->count(L.How, /*InGraph=*/false);
}
