//===- MemoryCalls.cpp - Allocating and freeing ---------------------------===//

#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Padding.h"
#include "kernproof/Runtime/Quarantine.h"
#include "kernproof/Runtime/RunReport.h"
#include "kernproof/Runtime/Streams.h"

using namespace kernproof;
using Kind = AllocationKind;

namespace {

constinit Padding Gaps;

/// Makes an allocation that should not fail for what the runtime holds back.
/// \p Allocate is told whether it is the last try.
template <typename Function>
cudaError_t withQuarantineYielding(const HostCall &Call, Function Allocate) {
  if (Call.quietly([&] { return Allocate(false); }))
    return cudaSuccess;
  // Emptying waits for the device, which a capture forbids.
  if (!captureInProgress())
    releaseQuarantines();
  return Allocate(true);
}

void record(const HostCall &Call, Device &Where, Allocation A,
            CUstream Stream = nullptr) {
  A.Owner = &Where;
  A.AllocatedAt = Call.place();
  allocations().add(A, Stream);
  if (A.Kind == Kind::Async) {
    watchStreamOrder(A);
    noteWork(Call, Stream);
  }
  for (Tool *T : tools())
    T->allocated(A, Stream);
}

/// Where an allocation is ordered, and its pool if the call names one.
struct Ordering {
  CUstream Stream = nullptr;
  CUmemoryPool Pool = nullptr;
};

/// Serves \p Wanted from the quarantine, if it can. Managed and pinned memory
/// have settings, which must not carry over.
bool recycle(Device &Where, Allocation &Wanted, Ordering In) {
  if (Wanted.Kind != Kind::Device && Wanted.Kind != Kind::Async)
    return false;
  std::optional<Allocation> Old = Where.quarantine().recycle(
      Wanted, In.Stream, In.Stream && !In.Pool ? Where.currentPool() : In.Pool);
  if (Old) {
    Wanted.Start = Old->Start;
    Wanted.DriverId = Old->DriverId;
  }
  return Old.has_value();
}

/// \p Rest are the call's arguments after the size.
template <typename... Ts>
cudaError_t allocate(const HostCall &Call, Kind How, Ordering In,
                     void **Pointer, size_t Size, Ts... Rest) {
  Device *Where = Pointer && Size != 0 ? Device::current(Call) : nullptr;
  if (!Where)
    return Call.forward(Pointer, Size, Rest...);
  if (In.Stream && isCapturing(In.Stream))
    How = Kind::Graph;

  size_t Asked = How == Kind::Graph ? Size : Gaps.reserve(Size);
  Allocation A{.Size = Size, .Reserved = Asked, .Kind = How};
  if (recycle(*Where, A, In)) {
    *Pointer = pointerTo(A.Start);
    record(Call, *Where, A, In.Stream);
    return cudaSuccess;
  }

  Where->expectAllocation(Size);
  cudaError_t Status = withQuarantineYielding(Call, [&](bool IsLastTry) {
    if (IsLastTry)
      A.Reserved = Size;
    return Call.forward(Pointer, size_t{A.Reserved}, Rest...);
  });
  if (How != Kind::Graph && (Status != cudaSuccess || A.Reserved != Asked))
    Gaps.giveBack(Size, Asked);
  if (Status == cudaSuccess) {
    A.Start = addressOf(*Pointer);
    record(Call, *Where, A, In.Stream);
  }
  return Status;
}

/// For calls that choose the size themselves, which \p Extent then tells.
template <typename Function, typename... Ts>
cudaError_t allocatePitched(const HostCall &Call, Function Extent,
                            Ts... Arguments) {
  Device *Where = Device::current(Call);
  cudaError_t Status = withQuarantineYielding(
      Call, [&](bool) { return Call.forward(Arguments...); });
  if (!Where || Status != cudaSuccess)
    return Status;
  if (auto [Pointer, Size] = Extent(); Pointer && Size != 0)
    record(Call, *Where,
           {.Start = addressOf(Pointer),
            .Size = Size,
            .Reserved = Size,
            .Kind = Kind::Device});
  return Status;
}

/// One call of cudaFree, cudaFreeHost or cudaFreeAsync.
class Free {
public:
  /// \p Stream is null unless it is cudaFreeAsync.
  Free(const HostCall &Call, const char *Name, bool ForHost, void *Pointer,
       CUstream Stream = nullptr)
      : Call(Call), Name(Name), ForHost(ForHost), Address(addressOf(Pointer)),
        Stream(Stream) {}

  cudaError_t run() {
    if (Address == 0)
      return forward(Address);
    // When a static destructor frees, CUDA may be gone but the record is not.
    Device::current(Call);
    Found = allocations().findBlock(Address);
    if (!Found || Found->Start != Address || Found->Kind == Kind::Graph ||
        (Stream && isCapturing(Stream)))
      return checked(forward(Address));
    if (Found->Freed)
      return freeAgain();
    if (Found->Kind == Kind::Async)
      checkStreamOrder(Call, *Found, Stream);
    if (mayHold() && waitAsFreeWould())
      return retire(/*Held=*/true);
    // Its kernels may be queued, and once the pool has it, another thread could
    // find it gone without knowing the stream.
    if (Stream && Found->Kind == Kind::Async) {
      cudaError_t Status = retire(/*Held=*/false);
      return Status == cudaSuccess ? checked(forward(Address)) : Status;
    }

    cudaError_t Status = checked(forward(Address));
    if (Status == cudaSuccess || Status == cudaErrorCudartUnloading)
      retire(/*Held=*/false);
    return Status;
  }

private:
  cudaError_t forward(uint64_t Freed) const {
    return Stream ? Call.forward(pointerTo(Freed), Stream)
                  : Call.forward(pointerTo(Freed));
  }

  bool mayHold() const {
    bool IsItsCall = Stream ? Found->Kind == Kind::Async
                            : Found->Kind != Kind::Async &&
                                  ForHost == (Found->Kind == Kind::Pinned);
    return IsItsCall && Quarantine::accepts(*Found) &&
           (Stream ? Found->Owner == Device::current(Call)
                   : !captureInProgress() && Found->Owner->isAlive());
  }

  /// Programs rely on cudaFree's wait for the device, so it is kept.
  bool waitAsFreeWould() const {
    if (Stream)
      return true;
    ContextScope Scope(Found->Owner->context());

    // Faults are explained while their buffers are as the kernels found them.
    Attendance Checkpoint;
    return waitFor(Call, Found->Owner, nullptr, [] {
             return static_cast<cudaError_t>(driver().cuCtxSynchronize());
           }) == cudaSuccess;
  }

  cudaError_t retire(bool Held) {
    Allocation &A = *Found;
    if (!allocations().markFreed(A, Call.place(), Stream, Held))
      return freeAgain();
    if (A.Owner)
      Gaps.giveBack(A.Size, A.Reserved);
    for (Tool *T : tools())
      T->freed(A, Stream);
    if (Held && Stream) {
      A.Owner->quarantine().hold(A, Stream);
    } else if (Held) {
      ContextScope Scope(A.Owner->context());
      A.Owner->quarantine().hold(A);
    } else if (!Stream && A.Kind != Kind::Async) {
      noteWait(Call, nullptr, cudaSuccess);
    }
    return cudaSuccess;
  }

  cudaError_t freeAgain() {
    // Destructors that run after cudaDeviceReset do this, and do no harm.
    complain("a buffer that has been freed already",
             Found->FreedByReset ? Severity::Warning : Severity::Error);
    // The program gets CUDA's own error, though the block may be in quarantine.
    return forward(Address + 1);
  }

  /// Explains why CUDA refused the pointer, if it did.
  cudaError_t checked(cudaError_t Status) const {
    if (Status != cudaErrorInvalidValue &&
        Status != cudaErrorInvalidDevicePointer)
      return Status == cudaSuccess ? Status : noteWait(Call, nullptr, Status);
    if (Found && Found->Start != Address)
      complain("a pointer " + countOf(Address - Found->Start, "byte") +
               " into a buffer");
    else if (Found && Found->Kind == Kind::Pinned)
      complain("pinned host memory, which cudaFreeHost must free");
    else if (Found && ForHost && Found->Owner)
      complain("device memory, which cudaFree must free");
    else if (Found)
      complain("memory that it cannot free");
    else
      complain(hex(Address) + (isHostReadable(Address)
                                   ? ", host memory that CUDA did not allocate"
                                   : ", which points to no allocation"));
    return Status;
  }

  void complain(const std::string &What,
                Severity Level = Severity::Error) const {
    Finding F{.Kind = FindingKind::InvalidFree,
              .Level = Level,
              .Message = Name + (" of " + What),
              .Loc = *Call.place()};
    if (Found)
      noteHistory(F, "the buffer", *Found);
    report(std::move(F));
  }

  const HostCall &Call;
  const char *Name;
  bool ForHost;
  uint64_t Address;
  CUstream Stream;
  std::optional<Allocation> Found;
};

/// For calls that should see a pool without what the quarantine holds.
template <typename... Ts> cudaError_t askPool(HostSite *Site, Ts... Arguments) {
  HostCall Call(Site);
  if (Device *Where = Device::current(Call))
    Where->quarantine().releaseIdle(Where->ownStream());
  return Call.forward(Arguments...);
}

} // namespace

KERNPROOF_ENTRY(cudaMalloc, void **Pointer, size_t Size) {
  return allocate(HostCall(Site), Kind::Device, {}, Pointer, Size);
}

KERNPROOF_ENTRY(cudaMallocManaged, void **Pointer, size_t Size,
                unsigned Flags) {
  return allocate(HostCall(Site), Kind::Managed, {}, Pointer, Size, Flags);
}

KERNPROOF_ENTRY(cudaMallocHost, void **Pointer, size_t Size) {
  return allocate(HostCall(Site), Kind::Pinned, {}, Pointer, Size);
}

KERNPROOF_ENTRY(cudaHostAlloc, void **Pointer, size_t Size, unsigned Flags) {
  return allocate(HostCall(Site), Kind::Pinned, {}, Pointer, Size, Flags);
}

KERNPROOF_ENTRY(cudaMallocAsync, void **Pointer, size_t Size,
                cudaStream_t Stream) {
  HostCall Call(Site);
  return allocate(Call, Kind::Async, {Call.stream(Stream)}, Pointer, Size,
                  Stream);
}

KERNPROOF_ENTRY(cudaMallocFromPoolAsync, void **Pointer, size_t Size,
                cudaMemPool_t Pool, cudaStream_t Stream) {
  HostCall Call(Site);
  return allocate(Call, Kind::Async, {Call.stream(Stream), Pool}, Pointer, Size,
                  Pool, Stream);
}

KERNPROOF_ENTRY(cudaMallocPitch, void **Pointer, size_t *Pitch, size_t Width,
                size_t Height) {
  return allocatePitched(
      HostCall(Site), [&] { return std::pair(*Pointer, *Pitch * Height); },
      Pointer, Pitch, Width, Height);
}

KERNPROOF_ENTRY(cudaMalloc3D, cudaPitchedPtr *Made, cudaExtent Extent) {
  return allocatePitched(
      HostCall(Site),
      [&] {
        return std::pair(Made->ptr, Made->pitch * Extent.height * Extent.depth);
      },
      Made, Extent);
}

KERNPROOF_ENTRY(cudaMallocArray, cudaArray_t *Array,
                const cudaChannelFormatDesc *Format, size_t Width,
                size_t Height, unsigned Flags) {
  HostCall Call(Site);
  return withQuarantineYielding(Call, [&](bool) {
    return Call.forward(Array, Format, Width, Height, Flags);
  });
}

KERNPROOF_ENTRY(cudaMalloc3DArray, cudaArray_t *Array,
                const cudaChannelFormatDesc *Format, cudaExtent Extent,
                unsigned Flags) {
  HostCall Call(Site);
  return withQuarantineYielding(
      Call, [&](bool) { return Call.forward(Array, Format, Extent, Flags); });
}

KERNPROOF_ENTRY(cudaFree, void *Pointer) {
  return Free(HostCall(Site), "cudaFree", /*ForHost=*/false, Pointer).run();
}

KERNPROOF_ENTRY(cudaFreeHost, void *Pointer) {
  return Free(HostCall(Site), "cudaFreeHost", /*ForHost=*/true, Pointer).run();
}

KERNPROOF_ENTRY(cudaFreeAsync, void *Pointer, cudaStream_t Stream) {
  HostCall Call(Site);
  return Free(Call, "cudaFreeAsync", /*ForHost=*/false, Pointer,
              Call.stream(Stream))
      .run();
}

/// CUDA wants the whole allocation's size, which 0 stands for.
KERNPROOF_ENTRY(cudaStreamAttachMemAsync, cudaStream_t Stream, void *Pointer,
                size_t Size, unsigned Flags) {
  std::optional<Allocation> A = allocations().findBlock(addressOf(Pointer));
  if (A && A->Kind == Kind::Managed && A->Size == Size)
    Size = 0;
  return HostCall(Site).forward(Stream, Pointer, Size, Flags);
}

/// A program that asks may be about to take all that is free. If emptying the
/// quarantine could wait for a kernel, what it holds is counted as free.
KERNPROOF_ENTRY(cudaMemGetInfo, size_t *FreeBytes, size_t *TotalBytes) {
  HostCall Call(Site);
  Device *Where = Device::current(Call);
  if (Where && !Where->MayBeBusy && !captureInProgress())
    Where->quarantine().releaseAll(Where->ownStream());
  cudaError_t Status = Call.forward(FreeBytes, TotalBytes);
  if (Where && Status == cudaSuccess && FreeBytes)
    *FreeBytes += Where->quarantine().heldBytes();
  return Status;
}

KERNPROOF_ENTRY(cudaMemPoolGetAttribute, cudaMemPool_t Pool,
                cudaMemPoolAttr Which, void *Value) {
  return askPool(Site, Pool, Which, Value);
}

KERNPROOF_ENTRY(cudaMemPoolTrimTo, cudaMemPool_t Pool, size_t Bytes) {
  return askPool(Site, Pool, Bytes);
}

KERNPROOF_ENTRY(cudaMemPoolDestroy, cudaMemPool_t Pool) {
  return askPool(Site, Pool);
}

KERNPROOF_ENTRY(cudaDeviceReset) {
  HostCall Call(Site);
  Device *Where = Device::newest() ? Device::current(Call) : nullptr;
  if (!Where)
    return Call.forward();
  collectFrom(*Where);
  reportLeaks(Where);
  Where->quarantine().releaseAll(Where->ownStream());
  Where->retire();
  cudaError_t Status = Call.forward();
  allocations().markReset(*Where, Call.place());
  return Status;
}
