//===- CopyCalls.cpp - Copies and memsets ---------------------------------===//
//
// Each side of a copy that lies in an allocation must end within it. CUDA tests
// this too, but only against the padded size, and not for freed memory that is
// in quarantine. What CUDA refuses and that test had to let pass is explained
// afterwards.
//
//===----------------------------------------------------------------------===//

#include "CopyNodes.h"

#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Streams.h"

#include <deque>

using namespace kernproof;

namespace {

/// The bytes from the first of \p Rows to the end of the last, saturated.
uint64_t spanOf(uint64_t Bytes, uint64_t Rows, uint64_t Pitch) {
  uint64_t Span = 0;
  if (Bytes == 0 || Rows == 0)
    return 0;
  if (__builtin_mul_overflow(Rows - 1, Pitch, &Span) ||
      __builtin_add_overflow(Span, Bytes, &Span))
    return UINT64_MAX;
  return Span;
}

/// The most that a pool is taken to round a part's size up to.
constexpr uint64_t MaxPoolAlignment = 512;

/// Whether the first \p Span bytes of \p Block end with it, or with a part and
/// its padding, as when a pool copies or clears all that it has handed out.
bool endsWithPart(const Allocation &Block, uint64_t Span) {
  const uint64_t End = Block.Start + Span;
  bool Ends = Span >= Block.Size;
  for (uint64_t Align = 1;
       !Ends && Align <= MaxPoolAlignment && Span % Align == 0;
       Align = std::max<uint64_t>(2 * Align, 8)) {
    std::optional<Allocation> Last = allocations().find(End - Align);
    Ends = Last && Last->Kind == AllocationKind::Pooled && Last->end() <= End;
  }
  return Ends;
}

/// The bytes of one side: Span of them, Offset after the program's Pointer.
struct Stretch {
  uint64_t Pointer = 0, Offset = 0, Span = 0;
};

/// Where a box starts in \p Memory, and how many rows it stretches over.
std::pair<uint64_t, uint64_t> boxIn(const cudaPitchedPtr &Memory, cudaPos At,
                                    cudaExtent Box) {
  if (!Memory.ptr || Box.depth == 0 || Box.height == 0)
    return {0, 0};
  return {addressOf(Memory.ptr) + (At.z * Memory.ysize + At.y) * Memory.pitch +
              At.x,
          (Box.depth - 1) * Memory.ysize + Box.height};
}

/// Rows between the slices count as written. With an array on one side, the
/// width is in elements, and taking it as bytes errs on the safe side.
HostWrite box(const cudaMemcpy3DParms *Copy, cudaStream_t Stream = nullptr) {
  if (!Copy)
    return {};
  auto [To, Rows] = boxIn(Copy->dstPtr, Copy->dstPos, Copy->extent);
  auto [From, FromRows] = boxIn(Copy->srcPtr, Copy->srcPos, Copy->extent);
  // One count of rows must serve both sides.
  if (To && FromRows != Rows)
    From = 0;
  return {To,
          From,
          Copy->extent.width,
          To ? Rows : FromRows,
          Copy->dstPtr.pitch,
          Copy->srcPtr.pitch,
          Stream};
}

HostWrite box(const cudaPitchedPtr &Memory, cudaExtent Box,
              cudaStream_t Stream = nullptr) {
  auto [To, Rows] = boxIn(Memory, {}, Box);
  return {To, 0, Box.width, Rows, Memory.pitch, 0, Stream};
}

Stretch stretchOf(const cudaPitchedPtr &Memory, cudaPos At, cudaExtent Box) {
  auto [Start, Rows] = boxIn(Memory, At, Box);
  return {addressOf(Memory.ptr), Start - addressOf(Memory.ptr),
          spanOf(Box.width, Rows, Memory.pitch)};
}

cudaMemcpy3DParms withoutDevices(const cudaMemcpy3DPeerParms *Copy) {
  if (!Copy)
    return {};
  return {Copy->srcArray, Copy->srcPos, Copy->srcPtr, Copy->dstArray,
          Copy->dstPos,   Copy->dstPtr, Copy->extent, cudaMemcpyDeviceToDevice};
}

/// One copy or memset. A side that is not plain memory has the address 0.
class Transfer {
public:
  Transfer(HostSite *Site, const char *Name, HostWrite Shape)
      : Call(Site), Name(Name), Shape(Shape),
        Written{Shape.To, 0, spanOf(Shape.Bytes, Shape.Rows, Shape.Pitch)},
        Read{Shape.From, 0, spanOf(Shape.Bytes, Shape.Rows, Shape.FromPitch)} {
    this->Shape.Stream = Call.stream(Shape.Stream);
  }

  /// A copy of a box, which may be null.
  Transfer(HostSite *Site, const char *Name, const cudaMemcpy3DParms *Copy,
           cudaStream_t Stream = nullptr)
      : Transfer(Site, Name, box(Copy, Stream)) {
    if (!Copy)
      return;
    Written = stretchOf(Copy->dstPtr, Copy->dstPos, Copy->extent);
    Read = stretchOf(Copy->srcPtr, Copy->srcPos, Copy->extent);
    direction(Copy->kind);
  }

  /// Which sides the program says are on the device.
  Transfer &direction(cudaMemcpyKind Kind) {
    ToDevice =
        Kind == cudaMemcpyHostToDevice || Kind == cudaMemcpyDeviceToDevice;
    FromDevice =
        Kind == cudaMemcpyDeviceToHost || Kind == cudaMemcpyDeviceToDevice;
    return *this;
  }

  Transfer &toSymbol(const void *Symbol, size_t Offset) {
    Written.Pointer = Shape.To = locate("writes", Symbol, Offset);
    return *this;
  }
  Transfer &fromSymbol(const void *Symbol, size_t Offset) {
    Read.Pointer = Shape.From = locate("reads", Symbol, Offset);
    return *this;
  }

  /// Reports each side that does not fit, given whether CUDA has \p Refused it.
  bool fits(bool Refused = false) {
    bool MayWrite = check(Sides[0], "writes", Written, ToDevice, Refused);
    bool MayRead = check(Sides[1], "reads", Read, FromDevice, Refused);
    return MayWrite && MayRead;
  }

  /// For a call that returns when the transfer is done.
  template <typename... Ts> cudaError_t blocking(Ts... Arguments) {
    if (!prepare())
      return Call.refuseArguments();
    return noteWait(Call, Shape.Stream, issued(forward(Arguments...), true));
  }

  template <typename... Ts> cudaError_t async(Ts... Arguments) {
    return prepare() ? queued(forward(Arguments...)) : Call.refuseArguments();
  }

  /// Returns whether the transfer may be issued.
  bool prepare() {
    Device *Where = Device::current(Call);
    if (!fits())
      return false;
    if (Where && Shape.To)
      for (Tool *T : tools())
        T->writing(*Where, Shape);
    return true;
  }

  /// The call that puts the transfer into its stream has returned \p Status.
  cudaError_t queued(cudaError_t Status) {
    if (isCapturing(Shape.Stream))
      return Status;
    // A copy to pageable memory returns only when it is done.
    if (Shape.To && Sides[0].Is != Pointee::State::Allocated)
      return noteWait(Call, Shape.Stream, issued(Status, true));
    noteWork(Call, Shape.Stream, Sides);
    return issued(Status, false);
  }

private:
  template <typename... Ts> cudaError_t forward(Ts... Arguments) {
    cudaError_t Status = Call.forward(Arguments...);
    if (Status == cudaErrorInvalidValue)
      fits(/*Refused=*/true);
    return Status;
  }

  cudaError_t issued(cudaError_t Status, bool IsDone) const {
    bool IsToHost = Sides[0].isLive()
                        ? Sides[0].Memory.Kind == AllocationKind::Pinned
                        : Shape.To && !ToDevice;
    if (Status == cudaSuccess && IsToHost && Sides[1].isLive())
      if (Device *Where = Device::current(Call))
        for (Tool *T : tools())
          T->copiedOut(*Where, Shape, IsDone);
    return Status;
  }

  /// Checks a side that is a variable. Its address is 0 unless a tool needs it.
  uint64_t locate(const char *Verb, const void *Symbol, size_t Offset) const {
    void *Address = nullptr;
    size_t Size = 0;
    const HostModule &M = Call.module();
    RelaxedCapture Relaxed;
    if (!Call.quietly([&] {
          return KERNPROOF_CUDART(M, cudaGetSymbolSize)(&Size, Symbol);
        }))
      return 0;
    if (Offset > Size || Shape.Bytes > Size - Offset)
      report(overrun(Verb, Shape.Bytes, Offset, Size, "a variable"));
    else if (!tools().empty() && Call.quietly([&] {
               return KERNPROOF_CUDART(M, cudaGetSymbolAddress)(&Address,
                                                                Symbol);
             }))
      return addressOf(Address) + Offset;
    return 0;
  }

  Finding overrun(const char *Verb, uint64_t Span, uint64_t Offset,
                  uint64_t Size, const std::string &Object) const {
    std::string Text =
        std::string(Name) + ' ' + Verb + ' ' + countOf(Span, "byte");
    if (Offset != 0)
      Text += " from byte " + std::to_string(Offset);
    return {.Kind = FindingKind::OutOfBounds,
            .Message = Text + ", which reaches " +
                       countOf(Span - Size + Offset, "byte") +
                       " past the end of " + Object + " of " +
                       countOf(Size, "byte"),
            .Loc = *Call.place()};
  }

  /// The address of a pool's \p First part is also that of its \p Block. Which
  /// is meant is certain only if the transfer ends in that part's padding.
  bool maySpanParts(const char *Verb, uint64_t Span, const Allocation &First,
                    const Allocation &Block) const {
    if (endsWithPart(Block, Span))
      return true;
    std::optional<Allocation> Last = allocations().find(Block.Start + Span - 1);
    if (Span - First.Size < MaxPoolAlignment / 2 && Last &&
        Last->Kind != AllocationKind::Pooled)
      return false;
    Finding F = overrun(Verb, Span, 0, First.Size, "a pool's first part");
    F.Level = Severity::Warning;
    noteHistory(F, "the part", First);
    report(std::move(F));
    return true;
  }

  /// Returns whether the transfer may go ahead.
  bool check(Pointee &Side, const char *Verb, Stretch Bytes, bool OnDevice,
             bool Refused) const {
    const uint64_t Address = Bytes.Pointer, Span = Bytes.Span;
    if (!Address || !Span)
      return true;
    std::optional<Allocation> A = allocations().find(Address);
    if (!A && OnDevice && Refused) {
      report({.Kind = FindingKind::OutOfBounds,
              .Message = std::string(Name) + ' ' + Verb + ' ' +
                         countOf(Span, "byte") + " at " + hex(Address) +
                         ", which is in no CUDA allocation",
              .Loc = *Call.place()});
      return false;
    }
    // Freed addresses may since have gone to the host.
    if (!A || (A->Freed && !OnDevice && A->Kind != AllocationKind::Pooled &&
               !AllocationMap::driverHas(*A) && isHostReadable(Address)))
      return true;
    // A pool may copy or clear many of its parts at once.
    if (A->Kind == AllocationKind::Pooled &&
        (A->Freed || Bytes.Offset + Span > A->end() - Address))
      if (std::optional<Allocation> Block = allocations().findBlock(Address);
          Block &&
          (A->Freed || (Block->Start == Address &&
                        maySpanParts(Verb, Bytes.Offset + Span, *A, *Block))))
        A = Block;
    Side = {Pointee::State::Allocated, *A};
    uint64_t Offset = Address + Bytes.Offset - A->Start;
    if (!A->Freed && Offset <= A->Size && Span <= A->Size - Offset)
      return true;
    // The driver checks its own allocations, and may allow several in a row.
    if (!A->Freed && A->Kind == AllocationKind::Foreign && !Refused &&
        isHostReadable(Address))
      return true;

    Finding F = A->Freed ? Finding{.Kind = FindingKind::UseAfterFree,
                                   .Message = std::string(Name) + ' ' + Verb +
                                              " a buffer that has been freed",
                                   .Loc = *Call.place()}
                         : overrun(Verb, Span, Offset, A->Size, "a buffer");
    noteHistory(F, "the buffer", *A);
    report(std::move(F));
    return false;
  }

  HostCall Call;
  const char *Name;
  HostWrite Shape;
  Stretch Written, Read;
  bool ToDevice = true, FromDevice = true;
  std::array<Pointee, 2> Sides;
};

HostWrite flat(void *To, const void *From, size_t Bytes,
               cudaStream_t Stream = nullptr) {
  return {.To = addressOf(To),
          .From = addressOf(From),
          .Bytes = Bytes,
          .Stream = Stream};
}

HostWrite rows(void *To, size_t Pitch, const void *From, size_t FromPitch,
               size_t Bytes, size_t Rows, cudaStream_t Stream = nullptr) {
  return {addressOf(To), addressOf(From), Bytes, Rows,
          Pitch,         FromPitch,       Stream};
}

} // namespace

bool kernproof::checkNode(HostSite *Site, const cudaMemcpy3DParms *Copy) {
  return Transfer(Site, "a copy node", Copy).fits();
}

bool kernproof::checkNode(HostSite *Site, const cudaMemsetParams *Set) {
  return !Set || Transfer(Site, "a memset node",
                          rows(Set->dst, Set->pitch, nullptr, 0,
                               Set->width * Set->elementSize, Set->height))
                     .fits();
}

bool kernproof::checkNode(HostSite *Site, void *To, const void *From,
                          size_t Bytes, cudaMemcpyKind Kind) {
  return Transfer(Site, "a copy node", flat(To, From, Bytes))
      .direction(Kind)
      .fits();
}

bool kernproof::checkNodeToSymbol(HostSite *Site, const void *Symbol,
                                  const void *From, size_t Bytes, size_t Offset,
                                  cudaMemcpyKind Kind) {
  return Transfer(Site, "a copy node", flat(nullptr, From, Bytes))
      .direction(Kind)
      .toSymbol(Symbol, Offset)
      .fits();
}

bool kernproof::checkNodeFromSymbol(HostSite *Site, void *To,
                                    const void *Symbol, size_t Bytes,
                                    size_t Offset, cudaMemcpyKind Kind) {
  return Transfer(Site, "a copy node", flat(To, nullptr, Bytes))
      .direction(Kind)
      .fromSymbol(Symbol, Offset)
      .fits();
}

KERNPROOF_ENTRY(cudaMemcpy, void *To, const void *From, size_t Bytes,
                cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpy", flat(To, From, Bytes))
      .direction(Kind)
      .blocking(To, From, Bytes, Kind);
}

KERNPROOF_ENTRY(cudaMemcpyAsync, void *To, const void *From, size_t Bytes,
                cudaMemcpyKind Kind, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpyAsync", flat(To, From, Bytes, Stream))
      .direction(Kind)
      .async(To, From, Bytes, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemcpyPeer, void *To, int ToDevice, const void *From,
                int FromDevice, size_t Bytes) {
  return Transfer(Site, "cudaMemcpyPeer", flat(To, From, Bytes))
      .blocking(To, ToDevice, From, FromDevice, Bytes);
}

KERNPROOF_ENTRY(cudaMemcpyPeerAsync, void *To, int ToDevice, const void *From,
                int FromDevice, size_t Bytes, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpyPeerAsync", flat(To, From, Bytes, Stream))
      .async(To, ToDevice, From, FromDevice, Bytes, Stream);
}

KERNPROOF_ENTRY(cudaMemcpy2D, void *To, size_t Pitch, const void *From,
                size_t FromPitch, size_t Bytes, size_t Rows,
                cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpy2D",
                  rows(To, Pitch, From, FromPitch, Bytes, Rows))
      .direction(Kind)
      .blocking(To, Pitch, From, FromPitch, Bytes, Rows, Kind);
}

KERNPROOF_ENTRY(cudaMemcpy2DAsync, void *To, size_t Pitch, const void *From,
                size_t FromPitch, size_t Bytes, size_t Rows,
                cudaMemcpyKind Kind, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpy2DAsync",
                  rows(To, Pitch, From, FromPitch, Bytes, Rows, Stream))
      .direction(Kind)
      .async(To, Pitch, From, FromPitch, Bytes, Rows, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemcpy2DToArray, cudaArray_t To, size_t X, size_t Y,
                const void *From, size_t Pitch, size_t Bytes, size_t Rows,
                cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpy2DToArray",
                  rows(nullptr, 0, From, Pitch, Bytes, Rows))
      .direction(Kind)
      .blocking(To, X, Y, From, Pitch, Bytes, Rows, Kind);
}

KERNPROOF_ENTRY(cudaMemcpy2DToArrayAsync, cudaArray_t To, size_t X, size_t Y,
                const void *From, size_t Pitch, size_t Bytes, size_t Rows,
                cudaMemcpyKind Kind, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpy2DToArrayAsync",
                  rows(nullptr, 0, From, Pitch, Bytes, Rows, Stream))
      .direction(Kind)
      .async(To, X, Y, From, Pitch, Bytes, Rows, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemcpy2DFromArray, void *To, size_t Pitch,
                cudaArray_const_t From, size_t X, size_t Y, size_t Bytes,
                size_t Rows, cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpy2DFromArray",
                  rows(To, Pitch, nullptr, 0, Bytes, Rows))
      .direction(Kind)
      .blocking(To, Pitch, From, X, Y, Bytes, Rows, Kind);
}

KERNPROOF_ENTRY(cudaMemcpy2DFromArrayAsync, void *To, size_t Pitch,
                cudaArray_const_t From, size_t X, size_t Y, size_t Bytes,
                size_t Rows, cudaMemcpyKind Kind, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpy2DFromArrayAsync",
                  rows(To, Pitch, nullptr, 0, Bytes, Rows, Stream))
      .direction(Kind)
      .async(To, Pitch, From, X, Y, Bytes, Rows, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemcpy3D, const cudaMemcpy3DParms *Copy) {
  return Transfer(Site, "cudaMemcpy3D", Copy).blocking(Copy);
}

KERNPROOF_ENTRY(cudaMemcpy3DAsync, const cudaMemcpy3DParms *Copy,
                cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpy3DAsync", Copy, Stream).async(Copy, Stream);
}

KERNPROOF_ENTRY(cudaMemcpy3DPeer, const cudaMemcpy3DPeerParms *Copy) {
  cudaMemcpy3DParms Box = withoutDevices(Copy);
  return Transfer(Site, "cudaMemcpy3DPeer", &Box).blocking(Copy);
}

KERNPROOF_ENTRY(cudaMemcpy3DPeerAsync, const cudaMemcpy3DPeerParms *Copy,
                cudaStream_t Stream) {
  cudaMemcpy3DParms Box = withoutDevices(Copy);
  return Transfer(Site, "cudaMemcpy3DPeerAsync", &Box, Stream)
      .async(Copy, Stream);
}

// Its parameters in the toolkit's header depend on the version.
KERNPROOF_EXPORT cudaError_t __kernproof_cudaMemcpyBatchAsync(
    void *const *To, const void *const *From, const size_t *Bytes, size_t Count,
    cudaMemcpyAttributes *Attributes, size_t *Indices, size_t AttributeCount,
    cudaStream_t Stream, HostSite *Site) {
  HostCall Call(Site);
  std::deque<Transfer> Batch;
  bool AllFit = true;
  for (size_t I = 0; To && From && Bytes && I < Count; ++I)
    AllFit &= Batch
                  .emplace_back(Site, "cudaMemcpyBatchAsync",
                                flat(To[I], From[I], Bytes[I], Stream))
                  .direction(cudaMemcpyDefault)
                  .prepare();
  if (!AllFit)
    return Call.refuseArguments();
  cudaError_t Status = Call.forward(To, From, Bytes, Count, Attributes, Indices,
                                    AttributeCount, Stream);
  for (Transfer &Copy : Batch)
    Copy.queued(Status);
  return Status;
}

KERNPROOF_ENTRY(cudaMemcpyToSymbol, const void *Symbol, const void *From,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpyToSymbol", flat(nullptr, From, Bytes))
      .direction(Kind)
      .toSymbol(Symbol, Offset)
      .blocking(Symbol, From, Bytes, Offset, Kind);
}

KERNPROOF_ENTRY(cudaMemcpyToSymbolAsync, const void *Symbol, const void *From,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind,
                cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpyToSymbolAsync",
                  flat(nullptr, From, Bytes, Stream))
      .direction(Kind)
      .toSymbol(Symbol, Offset)
      .async(Symbol, From, Bytes, Offset, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemcpyFromSymbol, void *To, const void *Symbol,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind) {
  return Transfer(Site, "cudaMemcpyFromSymbol", flat(To, nullptr, Bytes))
      .direction(Kind)
      .fromSymbol(Symbol, Offset)
      .blocking(To, Symbol, Bytes, Offset, Kind);
}

KERNPROOF_ENTRY(cudaMemcpyFromSymbolAsync, void *To, const void *Symbol,
                size_t Bytes, size_t Offset, cudaMemcpyKind Kind,
                cudaStream_t Stream) {
  return Transfer(Site, "cudaMemcpyFromSymbolAsync",
                  flat(To, nullptr, Bytes, Stream))
      .direction(Kind)
      .fromSymbol(Symbol, Offset)
      .async(To, Symbol, Bytes, Offset, Kind, Stream);
}

KERNPROOF_ENTRY(cudaMemset, void *To, int Byte, size_t Bytes) {
  return Transfer(Site, "cudaMemset", flat(To, nullptr, Bytes))
      .async(To, Byte, Bytes);
}

KERNPROOF_ENTRY(cudaMemsetAsync, void *To, int Byte, size_t Bytes,
                cudaStream_t Stream) {
  return Transfer(Site, "cudaMemsetAsync", flat(To, nullptr, Bytes, Stream))
      .async(To, Byte, Bytes, Stream);
}

KERNPROOF_ENTRY(cudaMemset2D, void *To, size_t Pitch, int Byte, size_t Bytes,
                size_t Rows) {
  return Transfer(Site, "cudaMemset2D",
                  rows(To, Pitch, nullptr, 0, Bytes, Rows))
      .async(To, Pitch, Byte, Bytes, Rows);
}

KERNPROOF_ENTRY(cudaMemset2DAsync, void *To, size_t Pitch, int Byte,
                size_t Bytes, size_t Rows, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemset2DAsync",
                  rows(To, Pitch, nullptr, 0, Bytes, Rows, Stream))
      .async(To, Pitch, Byte, Bytes, Rows, Stream);
}

KERNPROOF_ENTRY(cudaMemset3D, cudaPitchedPtr Memory, int Byte, cudaExtent Box) {
  return Transfer(Site, "cudaMemset3D", box(Memory, Box))
      .async(Memory, Byte, Box);
}

KERNPROOF_ENTRY(cudaMemset3DAsync, cudaPitchedPtr Memory, int Byte,
                cudaExtent Box, cudaStream_t Stream) {
  return Transfer(Site, "cudaMemset3DAsync", box(Memory, Box, Stream))
      .async(Memory, Byte, Box, Stream);
}
