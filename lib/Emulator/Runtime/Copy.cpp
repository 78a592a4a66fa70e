//===- Copy.cpp - Copying and filling memory ------------------------------===//

#include "Copy.h"
#include "Memory.h"
#include "Module.h"

#include <cstring>

using namespace kernproof::cpu;

namespace {

/// Rows of bytes in slices.
struct Region {
  Region(const cudaPitchedPtr &P, const cudaPos &At)
      : Pitch(P.pitch), SlicePitch(P.pitch * P.ysize),
        Start(static_cast<char *>(P.ptr) + At.z * SlicePitch + At.y * Pitch +
              At.x) {}

  char *row(size_t Y, size_t Z) const {
    return Start + Z * SlicePitch + Y * Pitch;
  }

  /// Pageable memory cannot be sized, so it passes unless \p OnDevice.
  bool isValid(const cudaExtent &E, bool OnDevice) const {
    std::optional<Allocation> A = findAllocation(Start);
    if (!A)
      return Start && !OnDevice;
    return E.width <= A->Size &&
           A->holds(Start, row(E.height - 1, E.depth - 1) - Start + E.width);
  }

  size_t Pitch, SlicePitch;
  char *Start;
};

} // namespace

cudaError_t kernproof::cpu::prepareCopy(Operation &Op,
                                        const cudaMemcpy3DParms &Copy) {
  Op.Type = cudaGraphNodeTypeMemcpy;
  if (Copy.kind > cudaMemcpyDefault)
    return record(cudaErrorInvalidMemcpyDirection);
  cudaExtent E = Copy.extent;
  if (E.width == 0 || E.height == 0 || E.depth == 0)
    return cudaSuccess;
  Region To(Copy.dstPtr, Copy.dstPos), From(Copy.srcPtr, Copy.srcPos);
  if (E.height > 1 && (To.Pitch < E.width || From.Pitch < E.width))
    return record(cudaErrorInvalidPitchValue);
  bool Within = Copy.kind == cudaMemcpyDeviceToDevice;
  if (!To.isValid(E, Within || Copy.kind == cudaMemcpyHostToDevice) ||
      !From.isValid(E, Within || Copy.kind == cudaMemcpyDeviceToHost))
    return record(cudaErrorInvalidValue);
  Op.To = To.Start;
  Op.From = From.Start;
  Op.Run = [=] {
    for (size_t Z = 0; Z != E.depth; ++Z)
      for (size_t Y = 0; Y != E.height; ++Y)
        std::memmove(To.row(Y, Z), From.row(Y, Z), E.width);
    return cudaSuccess;
  };
  return cudaSuccess;
}

cudaError_t kernproof::cpu::prepareFill(Operation &Op,
                                        const cudaMemsetParams &Fill) {
  Op.Type = cudaGraphNodeTypeMemset;
  size_t Bytes = Fill.width * Fill.elementSize;
  if (Bytes == 0 || Fill.height == 0)
    return cudaSuccess;
  Region To({Fill.dst, Fill.pitch}, {});
  if (Fill.elementSize > sizeof Fill.value ||
      !To.isValid({Bytes, Fill.height, 1}, /*OnDevice=*/true))
    return record(cudaErrorInvalidValue);
  Op.To = To.Start;
  Op.Run = [=] {
    for (size_t Y = 0; Y != Fill.height; ++Y) {
      if (Fill.elementSize == 1)
        std::memset(To.row(Y, 0), Fill.value, Bytes);
      else
        for (size_t X = 0; X != Bytes; X += Fill.elementSize)
          std::memcpy(To.row(Y, 0) + X, &Fill.value, Fill.elementSize);
    }
    return cudaSuccess;
  };
  return cudaSuccess;
}

/// Makes a blocking call of an asynchronous one on the default stream.
static cudaError_t finish(cudaError_t Error) {
  return Error ? Error : synchronize();
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *Copy,
                              cudaStream_t Stream) {
  Operation Op;
  cudaError_t Error = Copy ? prepareCopy(Op, *Copy) : cudaErrorInvalidValue;
  return Error ? record(Error) : enqueue(Stream, std::move(Op));
}

cudaError_t cudaMemcpy2DAsync(void *To, size_t ToPitch, const void *From,
                              size_t FromPitch, size_t Width, size_t Height,
                              cudaMemcpyKind Kind, cudaStream_t Stream) {
  cudaMemcpy3DParms Copy = {.srcPtr = {const_cast<void *>(From), FromPitch},
                            .dstPtr = {To, ToPitch},
                            .extent = {Width, Height, 1},
                            .kind = Kind};
  return cudaMemcpy3DAsync(&Copy, Stream);
}

cudaError_t cudaMemcpyAsync(void *To, const void *From, size_t Bytes,
                            cudaMemcpyKind Kind, cudaStream_t Stream) {
  return cudaMemcpy2DAsync(To, 0, From, 0, Bytes, 1, Kind, Stream);
}

cudaError_t cudaMemcpyPeerAsync(void *To, int, const void *From, int,
                                size_t Bytes, cudaStream_t Stream) {
  return cudaMemcpyAsync(To, From, Bytes, cudaMemcpyDeviceToDevice, Stream);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *Peer,
                                  cudaStream_t Stream) {
  if (!Peer)
    return record(cudaErrorInvalidValue);
  cudaMemcpy3DParms Copy = {.srcPos = Peer->srcPos,
                            .srcPtr = Peer->srcPtr,
                            .dstPos = Peer->dstPos,
                            .dstPtr = Peer->dstPtr,
                            .extent = Peer->extent,
                            .kind = cudaMemcpyDeviceToDevice};
  return cudaMemcpy3DAsync(&Copy, Stream);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemcpyBatchAsync(void *const *To, const void *const *From,
                                 const size_t *Bytes, size_t Count,
                                 cudaMemcpyAttributes *, size_t *, size_t,
                                 cudaStream_t Stream) {
  if (!To || !From || !Bytes)
    return record(cudaErrorInvalidValue);
  for (size_t I = 0; I != Count; ++I)
    if (cudaError_t Error = cudaMemcpyAsync(To[I], From[I], Bytes[I],
                                            cudaMemcpyDefault, Stream))
      return Error;
  return cudaSuccess;
}
#endif

/// Finds \p Bytes at \p Offset in a variable.
static cudaError_t locate(char *&Address, const void *Symbol, size_t Offset,
                          size_t Bytes) {
  const VariableInfo *Variable = findVariable(Symbol);
  if (!Variable)
    return record(cudaErrorInvalidSymbol);
  if (Offset > Variable->Size || Bytes > Variable->Size - Offset)
    return record(cudaErrorInvalidValue);
  Address = static_cast<char *>(Variable->Address) + Offset;
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbolAsync(const void *Symbol, const void *From,
                                    size_t Bytes, size_t Offset,
                                    cudaMemcpyKind Kind, cudaStream_t Stream) {
  char *To = nullptr;
  cudaError_t Error = locate(To, Symbol, Offset, Bytes);
  return Error ? Error : cudaMemcpyAsync(To, From, Bytes, Kind, Stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *To, const void *Symbol,
                                      size_t Bytes, size_t Offset,
                                      cudaMemcpyKind Kind,
                                      cudaStream_t Stream) {
  char *From = nullptr;
  cudaError_t Error = locate(From, Symbol, Offset, Bytes);
  return Error ? Error : cudaMemcpyAsync(To, From, Bytes, Kind, Stream);
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *Node,
                                           cudaGraph_t Graph,
                                           const cudaGraphNode_t *After,
                                           size_t Count, const void *Symbol,
                                           const void *From, size_t Bytes,
                                           size_t Offset, cudaMemcpyKind Kind) {
  char *To = nullptr;
  cudaError_t Error = locate(To, Symbol, Offset, Bytes);
  return Error ? Error
               : cudaGraphAddMemcpyNode1D(Node, Graph, After, Count, To, From,
                                          Bytes, Kind);
}

cudaError_t
cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *Node, cudaGraph_t Graph,
                                 const cudaGraphNode_t *After, size_t Count,
                                 void *To, const void *Symbol, size_t Bytes,
                                 size_t Offset, cudaMemcpyKind Kind) {
  char *From = nullptr;
  cudaError_t Error = locate(From, Symbol, Offset, Bytes);
  return Error ? Error
               : cudaGraphAddMemcpyNode1D(Node, Graph, After, Count, To, From,
                                          Bytes, Kind);
}

cudaError_t cudaMemset2DAsync(void *To, size_t Pitch, int Value, size_t Width,
                              size_t Height, cudaStream_t Stream) {
  Operation Op;
  cudaError_t Error = prepareFill(
      Op, {To, Pitch, static_cast<uint8_t>(Value), 1, Width, Height});
  return Error ? Error : enqueue(Stream, std::move(Op));
}

cudaError_t cudaMemsetAsync(void *To, int Value, size_t Bytes,
                            cudaStream_t Stream) {
  return cudaMemset2DAsync(To, 0, Value, Bytes, 1, Stream);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr To, int Value, cudaExtent Extent,
                              cudaStream_t Stream) {
  Region Slices(To, {});
  for (size_t Z = 0; Z != Extent.depth; ++Z)
    if (cudaError_t Error =
            cudaMemset2DAsync(Slices.row(0, Z), To.pitch, Value, Extent.width,
                              Extent.height, Stream))
      return Error;
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *To, const void *From, size_t Bytes,
                       cudaMemcpyKind Kind) {
  return finish(cudaMemcpyAsync(To, From, Bytes, Kind));
}

cudaError_t cudaMemcpy2D(void *To, size_t ToPitch, const void *From,
                         size_t FromPitch, size_t Width, size_t Height,
                         cudaMemcpyKind Kind) {
  return finish(
      cudaMemcpy2DAsync(To, ToPitch, From, FromPitch, Width, Height, Kind));
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *Copy) {
  return finish(cudaMemcpy3DAsync(Copy));
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *Copy) {
  return finish(cudaMemcpy3DPeerAsync(Copy));
}

cudaError_t cudaMemcpyPeer(void *To, int, const void *From, int, size_t Bytes) {
  return cudaMemcpy(To, From, Bytes, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemcpyToSymbol(const void *Symbol, const void *From,
                               size_t Bytes, size_t Offset,
                               cudaMemcpyKind Kind) {
  return finish(cudaMemcpyToSymbolAsync(Symbol, From, Bytes, Offset, Kind));
}

cudaError_t cudaMemcpyFromSymbol(void *To, const void *Symbol, size_t Bytes,
                                 size_t Offset, cudaMemcpyKind Kind) {
  return finish(cudaMemcpyFromSymbolAsync(To, Symbol, Bytes, Offset, Kind));
}

cudaError_t cudaMemset(void *To, int Value, size_t Bytes) {
  return cudaMemsetAsync(To, Value, Bytes);
}

cudaError_t cudaMemset2D(void *To, size_t Pitch, int Value, size_t Width,
                         size_t Height) {
  return cudaMemset2DAsync(To, Pitch, Value, Width, Height);
}

cudaError_t cudaMemset3D(cudaPitchedPtr To, int Value, cudaExtent Extent) {
  return cudaMemset3DAsync(To, Value, Extent);
}
