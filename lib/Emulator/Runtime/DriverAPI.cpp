//===- DriverAPI.cpp - The driver calls that Kernproof uses ---------------===//
//
// Programs reach these through cudaGetDriverEntryPoint. Each is the runtime
// call of the same meaning, without its effect on the thread's last error. The
// two APIs number their errors, attributes and node types alike.
//
//===----------------------------------------------------------------------===//

#include "Copy.h"
#include "Graph.h"
#include "Launch.h"
#include "Memory.h"
#include "Module.h"

#include <bit>
#include <cstdio>

using namespace kernproof::cpu;

namespace {

/// Keeps the thread's last error as it was when the call began.
class Quietly {
public:
  ~Quietly() {
    cudaGetLastError();
    record(Saved);
  }
  CUresult operator<<(cudaError_t Error) const {
    return static_cast<CUresult>(Error);
  }

private:
  cudaError_t Saved = cudaPeekAtLastError();
};

struct DeviceStack : std::vector<int> {};

} // namespace

static void *pointer(CUdeviceptr Address) {
  return std::bit_cast<void *>(Address);
}

static CUfunction asFunction(CUkernel Kernel) {
  return reinterpret_cast<CUfunction>(Kernel);
}

/// Stores an attribute of a pointer, which lies in \p A.
static bool describePointer(CUpointer_attribute Attribute, void *Out,
                            CUdeviceptr Address, const Allocation &A) {
  auto Store = [Out]<typename T>(T Value) {
    *static_cast<T *>(Out) = Value;
    return true;
  };
  bool OnHost = A.type() == cudaMemoryTypeHost;
  switch (Attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return Store(A.Owner);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return Store(!A.Start ? 0
                 : OnHost ? CU_MEMORYTYPE_HOST
                          : CU_MEMORYTYPE_DEVICE);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    return Store(A.Start ? Address : 0);
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    return Store(A.Id);
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    return Store(A.From == Origin::Heap ? A.Owner : nullptr);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return Store(unsigned{A.From == Origin::Managed});
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return Store(A.Owner ? A.Owner->Ordinal : CU_DEVICE_INVALID);
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return Store(A.Start);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return Store(A.Size);
  default:
    return false;
  }
}

CUresult cuPointerGetAttributes(unsigned Count, CUpointer_attribute *Attributes,
                                void **Out, CUdeviceptr Address) {
  Allocation A = findAllocation(pointer(Address)).value_or(Allocation{});
  for (unsigned I = 0; I != Count; ++I)
    if (!describePointer(Attributes[I], Out[I], Address, A))
      return CUDA_ERROR_NOT_SUPPORTED;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *Context) {
  return Quietly() << answer(Context, &currentDevice());
}

CUresult cuCtxGetId(CUcontext Context, unsigned long long *Id) {
  Device &D = Context ? *Context : currentDevice();
  return Quietly() << answer(Id, D.ContextId.load());
}

CUresult cuCtxPushCurrent(CUcontext Context) {
  perThread<DeviceStack>().push_back(currentDevice().Ordinal);
  return Quietly() << cudaSetDevice(Context->Ordinal);
}

CUresult cuCtxPopCurrent(CUcontext *Context) {
  auto &PushedDevices = perThread<DeviceStack>();
  if (PushedDevices.empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (Context)
    *Context = &currentDevice();
  cudaSetDevice(PushedDevices.back());
  PushedDevices.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() { return Quietly() << cudaDeviceSynchronize(); }

CUresult cuCtxGetDevice(CUdevice *Ordinal) {
  return Quietly() << cudaGetDevice(Ordinal);
}

CUresult cuDeviceGetAttribute(int *Value, CUdevice_attribute Attribute,
                              CUdevice Ordinal) {
  return Quietly() << cudaDeviceGetAttribute(
             Value, static_cast<cudaDeviceAttr>(Attribute), Ordinal);
}

CUresult cuDeviceGetName(char *Name, int Length, CUdevice Ordinal) {
  cudaDeviceProp Properties = {};
  CUresult Error = Quietly() << cudaGetDeviceProperties(&Properties, Ordinal);
  std::snprintf(Name, Length, "%s", Properties.name);
  return Error;
}

CUresult cuKernelGetName(const char **Name, CUkernel Kernel) {
  return Quietly() << cudaFuncGetName(Name, Kernel);
}

CUresult cuKernelGetLibrary(CUlibrary *Library, CUkernel Kernel) {
  return Quietly() << answer(Library, Kernel->Library);
}

CUresult cuKernelGetFunction(CUfunction *Function, CUkernel Kernel) {
  return Quietly() << answer(Function, asFunction(Kernel));
}

CUresult cuLibraryGetKernel(CUkernel *Kernel, CUlibrary Library,
                            const char *Symbol) {
  *Kernel = Library->kernel(Symbol);
  return *Kernel ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *Address, size_t *Size,
                            CUlibrary Library, const char *Symbol) {
  const VariableInfo *Variable = Library->variable(Symbol);
  if (!Variable)
    return CUDA_ERROR_NOT_FOUND;
  if (Address)
    *Address = std::bit_cast<CUdeviceptr>(Variable->Address);
  if (Size)
    *Size = Variable->Size;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *Value, CUfunction_attribute Attribute,
                            CUfunction Function) {
  cudaFuncAttributes A;
  if (CUresult Error = Quietly() << cudaFuncGetAttributes(&A, Function))
    return Error;
  const int Values[] = {A.maxThreadsPerBlock,
                        static_cast<int>(A.sharedSizeBytes),
                        static_cast<int>(A.constSizeBytes),
                        static_cast<int>(A.localSizeBytes),
                        A.numRegs,
                        A.ptxVersion,
                        A.binaryVersion,
                        A.cacheModeCA,
                        A.maxDynamicSharedSizeBytes,
                        A.preferredShmemCarveout};
  *Value = Attribute < std::size(Values) ? Values[Attribute] : 0;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction Function, CUfunction_attribute Attribute,
                            int Value) {
  return Quietly() << cudaFuncSetAttribute(
             Function, static_cast<cudaFuncAttribute>(Attribute), Value);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *Blocks, CUfunction Function, int Threads, size_t Shared, unsigned) {
  return Quietly() << cudaOccupancyMaxActiveBlocksPerMultiprocessor(
             Blocks, Function, Threads, Shared);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *Launch, CUfunction Function,
                          void **Arguments, void **) {
  cudaLaunchConfig_t Config = {
      {Launch->gridDimX, Launch->gridDimY, Launch->gridDimZ},
      {Launch->blockDimX, Launch->blockDimY, Launch->blockDimZ},
      Launch->sharedMemBytes,
      Launch->hStream,
      reinterpret_cast<cudaLaunchAttribute *>(Launch->attrs),
      Launch->numAttrs};
  CUresult Error = Quietly()
                   << cudaLaunchKernelExC(&Config, Function, Arguments);
  // The driver has no code of its own for a bad configuration.
  return int{Error} == cudaErrorInvalidConfiguration ? CUDA_ERROR_INVALID_VALUE
                                                     : Error;
}

CUresult cuMemAlloc(CUdeviceptr *Address, size_t Size) {
  return Quietly() << cudaMalloc(reinterpret_cast<void **>(Address), Size);
}

CUresult cuMemFree(CUdeviceptr Address) {
  return Quietly() << cudaFree(pointer(Address));
}

CUresult cuMemFreeHost(void *Pointer) {
  return Quietly() << cudaFreeHost(Pointer);
}

CUresult cuMemPoolCreate(CUmemoryPool *Pool, const CUmemPoolProps *) {
  return Quietly() << cudaDeviceGetDefaultMemPool(Pool, 0);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *Address, size_t Size,
                                 CUmemoryPool, CUstream Stream) {
  return Quietly() << cudaMallocAsync(reinterpret_cast<void **>(Address), Size,
                                      Stream);
}

CUresult cuMemFreeAsync(CUdeviceptr Address, CUstream Stream) {
  return Quietly() << cudaFreeAsync(pointer(Address), Stream);
}

CUresult cuMemHostRegister(void *Pointer, size_t Size, unsigned Flags) {
  return Quietly() << cudaHostRegister(Pointer, Size, Flags);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *Address, void *Pointer,
                                   unsigned Flags) {
  return Quietly() << cudaHostGetDevicePointer(
             reinterpret_cast<void **>(Address), Pointer, Flags);
}

CUresult cuMemcpyAsync(CUdeviceptr To, CUdeviceptr From, size_t Bytes,
                       CUstream Stream) {
  return Quietly() << cudaMemcpyAsync(pointer(To), pointer(From), Bytes,
                                      cudaMemcpyDefault, Stream);
}

CUresult cuMemsetD8Async(CUdeviceptr To, unsigned char Value, size_t Bytes,
                         CUstream Stream) {
  return Quietly() << cudaMemsetAsync(pointer(To), Value, Bytes, Stream);
}

CUresult cuMemsetD32Async(CUdeviceptr To, unsigned Value, size_t Count,
                          CUstream Stream) {
  Quietly Call;
  Operation Op;
  cudaError_t Error = prepareFill(Op, {pointer(To), 0, Value, 4, Count, 1});
  return Call << (Error ? Error : enqueue(Stream, std::move(Op)));
}

CUresult cuMemGetInfo(size_t *Free, size_t *Total) {
  return Quietly() << cudaMemGetInfo(Free, Total);
}

CUresult cuStreamCreate(CUstream *Stream, unsigned Flags) {
  return Quietly() << cudaStreamCreateWithFlags(Stream, Flags);
}

CUresult cuStreamSynchronize(CUstream Stream) {
  return Quietly() << cudaStreamSynchronize(Stream);
}

CUresult cuStreamQuery(CUstream Stream) {
  return Quietly() << cudaStreamQuery(Stream);
}

CUresult cuStreamGetFlags(CUstream Stream, unsigned *Flags) {
  return Quietly() << cudaStreamGetFlags(Stream, Flags);
}

CUresult cuStreamGetId(CUstream Stream, unsigned long long *Id) {
  return Quietly() << cudaStreamGetId(Stream, Id);
}

CUresult cuStreamIsCapturing(CUstream Stream, CUstreamCaptureStatus *Status) {
  return Quietly() << cudaStreamIsCapturing(
             Stream, reinterpret_cast<cudaStreamCaptureStatus *>(Status));
}

CUresult cuStreamWaitEvent(CUstream Stream, CUevent Event, unsigned Flags) {
  return Quietly() << cudaStreamWaitEvent(Stream, Event, Flags);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *Mode) {
  return Quietly() << cudaThreadExchangeStreamCaptureMode(
             reinterpret_cast<cudaStreamCaptureMode *>(Mode));
}

CUresult cuEventCreate(CUevent *Event, unsigned Flags) {
  return Quietly() << cudaEventCreateWithFlags(Event, Flags);
}

CUresult cuEventRecord(CUevent Event, CUstream Stream) {
  return Quietly() << cudaEventRecord(Event, Stream);
}

CUresult cuEventQuery(CUevent Event) {
  return Quietly() << cudaEventQuery(Event);
}

CUresult cuEventDestroy(CUevent Event) {
  return Quietly() << cudaEventDestroy(Event);
}

CUresult cuGraphGetNodes(CUgraph Graph, CUgraphNode *Nodes, size_t *Count) {
  return Quietly() << cudaGraphGetNodes(Graph, Nodes, Count);
}

CUresult cuGraphNodeGetType(CUgraphNode Node, CUgraphNodeType *Type) {
  return Quietly() << cudaGraphNodeGetType(
             Node, reinterpret_cast<cudaGraphNodeType *>(Type));
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode Node, CUgraph *Child) {
  return Quietly() << cudaGraphChildGraphNodeGetGraph(Node, Child);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode Node,
                                    CUDA_KERNEL_NODE_PARAMS *Out) {
  cudaKernelNodeParams P;
  if (CUresult Error = Quietly() << cudaGraphKernelNodeGetParams(Node, &P))
    return Error;
  CUkernel Kernel = findKernel(P.func);
  *Out = {asFunction(Kernel), P.gridDim.x,  P.gridDim.y,  P.gridDim.z,
          P.blockDim.x,       P.blockDim.y, P.blockDim.z, P.sharedMemBytes,
          P.kernelParams,     nullptr,      Kernel};
  return CUDA_SUCCESS;
}

// These two tell only where the node's work starts.
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode Node, CUDA_MEMCPY3D *Out) {
  *Out = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
          .srcDevice = std::bit_cast<CUdeviceptr>(Node->Op.From),
          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
          .dstDevice = std::bit_cast<CUdeviceptr>(Node->Op.To)};
  return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode Node,
                                    CUDA_MEMSET_NODE_PARAMS *Out) {
  *Out = {.dst = std::bit_cast<CUdeviceptr>(Node->Op.To)};
  return CUDA_SUCCESS;
}

static void *findEntryPoint(std::string_view Name) {
// The header's macros add each name's version, after it has been quoted.
#define ENTRY(NAME)                                                            \
  {                                                                            \
    #NAME, reinterpret_cast<void *>(&NAME)                                     \
  }
  const std::pair<std::string_view, void *> Entries[] = {
      ENTRY(cuCtxGetCurrent),
      ENTRY(cuCtxGetDevice),
      ENTRY(cuCtxGetId),
      ENTRY(cuCtxPopCurrent),
      ENTRY(cuCtxPushCurrent),
      ENTRY(cuCtxSynchronize),
      ENTRY(cuDeviceGetAttribute),
      ENTRY(cuDeviceGetName),
      ENTRY(cuEventCreate),
      ENTRY(cuEventDestroy),
      ENTRY(cuEventQuery),
      ENTRY(cuEventRecord),
      ENTRY(cuFuncGetAttribute),
      ENTRY(cuFuncSetAttribute),
      ENTRY(cuGraphChildGraphNodeGetGraph),
      ENTRY(cuGraphGetNodes),
      ENTRY(cuGraphKernelNodeGetParams),
      ENTRY(cuGraphMemcpyNodeGetParams),
      ENTRY(cuGraphMemsetNodeGetParams),
      ENTRY(cuGraphNodeGetType),
      ENTRY(cuKernelGetFunction),
      ENTRY(cuKernelGetLibrary),
      ENTRY(cuKernelGetName),
      ENTRY(cuLaunchKernelEx),
      ENTRY(cuLibraryGetGlobal),
      ENTRY(cuLibraryGetKernel),
      ENTRY(cuMemAlloc),
      ENTRY(cuMemAllocFromPoolAsync),
      ENTRY(cuMemFree),
      ENTRY(cuMemFreeAsync),
      ENTRY(cuMemFreeHost),
      ENTRY(cuMemGetInfo),
      ENTRY(cuMemHostGetDevicePointer),
      ENTRY(cuMemHostRegister),
      ENTRY(cuMemPoolCreate),
      ENTRY(cuMemcpyAsync),
      ENTRY(cuMemsetD32Async),
      ENTRY(cuMemsetD8Async),
      ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
      ENTRY(cuPointerGetAttributes),
      ENTRY(cuStreamCreate),
      ENTRY(cuStreamGetFlags),
      ENTRY(cuStreamGetId),
      ENTRY(cuStreamIsCapturing),
      ENTRY(cuStreamQuery),
      ENTRY(cuStreamSynchronize),
      ENTRY(cuStreamWaitEvent),
      ENTRY(cuThreadExchangeStreamCaptureMode),
  };
#undef ENTRY
  for (auto [Known, Function] : Entries)
    if (Known == Name)
      return Function;
  return nullptr;
}

cudaError_t
cudaGetDriverEntryPointByVersion(const char *Name, void **Function, unsigned,
                                 unsigned long long,
                                 cudaDriverEntryPointQueryResult *Status) {
  void *Found = Name ? findEntryPoint(Name) : nullptr;
  if (Status)
    *Status = Found ? cudaDriverEntryPointSuccess
                    : cudaDriverEntryPointSymbolNotFound;
  return answer(Function, Found);
}
