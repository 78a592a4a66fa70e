//===- Memory.cpp - The memory that devices know --------------------------===//

#include "Memory.h"
#include "Stream.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

using namespace kernproof::cpu;

namespace {

struct AllocationTable {
  using Map = std::map<const void *, Allocation>;

  Map::iterator erase(Map::iterator It) {
    if (It->second.Block)
      Used -= It->second.Size;
    std::free(It->second.Block);
    return ByStart.erase(It);
  }

  std::shared_mutex Lock;
  Map ByStart;
  uint64_t LastId = 0;
  std::atomic<size_t> Used = 0;
};

} // namespace

static constexpr size_t Alignment = 512;
/// Keeps an unchecked access just outside a buffer from the C library's
/// records.
static constexpr size_t Margin = 512;
static constexpr size_t HugePage = 2 << 20;

cudaMemoryType Allocation::type() const {
  if (From == Origin::Pinned || From == Origin::Registered)
    return cudaMemoryTypeHost;
  return From == Origin::Managed ? cudaMemoryTypeManaged : cudaMemoryTypeDevice;
}

std::optional<Allocation> kernproof::cpu::findAllocation(const void *Pointer) {
  auto &Table = immortal<AllocationTable>();
  std::shared_lock Guard(Table.Lock);
  auto It = Table.ByStart.upper_bound(Pointer);
  if (It == Table.ByStart.begin())
    return std::nullopt;
  const Allocation &A = std::prev(It)->second;
  return Pointer < A.Start + A.Size ? std::optional(A) : std::nullopt;
}

void kernproof::cpu::track(Allocation A) {
  auto &Table = immortal<AllocationTable>();
  std::scoped_lock Guard(Table.Lock);
  A.Id = ++Table.LastId;
  if (A.Block)
    Table.Used += A.Size;
  Table.ByStart[A.Start] = A;
}

void kernproof::cpu::untrack(const void *Start) {
  auto &Table = immortal<AllocationTable>();
  std::scoped_lock Guard(Table.Lock);
  if (auto It = Table.ByStart.find(Start); It != Table.ByStart.end())
    Table.erase(It);
}

void kernproof::cpu::releaseMemory(Device &D) {
  auto &Table = immortal<AllocationTable>();
  std::scoped_lock Guard(Table.Lock);
  for (auto It = Table.ByStart.begin(); It != Table.ByStart.end();)
    It = It->second.Owner == &D ? Table.erase(It) : std::next(It);
}

static size_t freeMemory() {
  return totalMemory() -
         std::min(totalMemory(), immortal<AllocationTable>().Used.load());
}

static cudaError_t allocate(void **Out, size_t Size, Origin From) {
  if (!Out)
    return record(cudaErrorInvalidValue);
  *Out = nullptr;
  if (Size == 0)
    return cudaSuccess;
  // Zeroed memory makes runs repeat, and costs nothing when it is large.
  size_t Room = Size + Alignment;
  void *Block =
      Size <= freeMemory() ? std::calloc(1, Room + 2 * Margin) : nullptr;
  if (!Block)
    return record(cudaErrorMemoryAllocation);
  *Out = static_cast<char *>(Block) + Margin;
  // Kernels stride across many pages at once.
  size_t Huge = Room;
  if (void *First = Block; std::align(HugePage, HugePage, First, Huge))
    madvise(First, Huge / HugePage * HugePage, MADV_HUGEPAGE);
  std::align(Alignment, Size, *Out, Room);
  track({static_cast<char *>(*Out), Size, From, &currentDevice(), 0, Block});
  return cudaSuccess;
}

static bool isStartOf(const void *Pointer, std::initializer_list<Origin> From) {
  std::optional<Allocation> A = findAllocation(Pointer);
  return A && A->Start == Pointer && std::ranges::count(From, A->From);
}

static cudaError_t release(void *Pointer, std::initializer_list<Origin> From) {
  if (Pointer && !isStartOf(Pointer, From))
    return record(cudaErrorInvalidValue);
  untrack(Pointer);
  return synchronize();
}

cudaError_t cudaMalloc(void **Out, size_t Size) {
  return allocate(Out, Size, Origin::Device);
}

cudaError_t cudaMallocManaged(void **Out, size_t Size, unsigned) {
  return allocate(Out, Size, Origin::Managed);
}

cudaError_t cudaMallocHost(void **Out, size_t Size) {
  return allocate(Out, Size, Origin::Pinned);
}

cudaError_t cudaHostAlloc(void **Out, size_t Size, unsigned) {
  return allocate(Out, Size, Origin::Pinned);
}

cudaError_t cudaMallocPitch(void **Out, size_t *Pitch, size_t Width,
                            size_t Height) {
  if (!Pitch)
    return record(cudaErrorInvalidValue);
  *Pitch = (Width + Alignment - 1) / Alignment * Alignment;
  size_t Size;
  if (*Pitch < Width || __builtin_mul_overflow(*Pitch, Height, &Size))
    return record(cudaErrorMemoryAllocation);
  return cudaMalloc(Out, Size);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *Out, cudaExtent Extent) {
  size_t Rows;
  if (!Out || __builtin_mul_overflow(Extent.height, Extent.depth, &Rows))
    return record(cudaErrorInvalidValue);
  *Out = {.xsize = Extent.width, .ysize = Extent.height};
  return cudaMallocPitch(&Out->ptr, &Out->pitch, Extent.width, Rows);
}

cudaError_t cudaFree(void *Pointer) {
  return release(Pointer, {Origin::Device, Origin::Managed});
}

cudaError_t cudaFreeHost(void *Pointer) {
  return release(Pointer, {Origin::Pinned});
}

cudaError_t cudaMallocAsync(void **Out, size_t Size, cudaStream_t) {
  return cudaMalloc(Out, Size);
}

cudaError_t cudaFreeAsync(void *Pointer, cudaStream_t Stream) {
  if (!Pointer)
    return cudaSuccess;
  if (!isStartOf(Pointer, {Origin::Device, Origin::Managed}))
    return record(cudaErrorInvalidValue);
  // A graph may run many times, so its memory goes when the graph does.
  std::shared_ptr<void> Owner(Pointer, untrack);
  return enqueue(Stream, {.Type = cudaGraphNodeTypeMemFree,
                          .Run = [Owner] { return cudaSuccess; }});
}

cudaError_t cudaHostRegister(void *Pointer, size_t Size, unsigned) {
  if (!Pointer || Size == 0)
    return record(cudaErrorInvalidValue);
  auto *Start = static_cast<char *>(Pointer);
  if (findAllocation(Start) || findAllocation(Start + Size - 1))
    return record(cudaErrorHostMemoryAlreadyRegistered);
  track({Start, Size, Origin::Registered, &currentDevice()});
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *Pointer) {
  if (!findAllocation(Pointer))
    return record(cudaErrorHostMemoryNotRegistered);
  return release(Pointer, {Origin::Registered});
}

cudaError_t cudaHostGetDevicePointer(void **Out, void *Pointer, unsigned) {
  std::optional<Allocation> A = findAllocation(Pointer);
  if (!A || A->type() == cudaMemoryTypeDevice)
    return record(cudaErrorInvalidValue);
  return answer(Out, Pointer);
}

cudaError_t cudaMemGetInfo(size_t *Free, size_t *Total) {
  if (Free)
    *Free = freeMemory();
  if (Total)
    *Total = totalMemory();
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *Attributes,
                                     const void *Pointer) {
  std::optional<Allocation> A = findAllocation(Pointer);
  cudaMemoryType Type = A ? A->type() : cudaMemoryTypeUnregistered;
  void *Address = const_cast<void *>(Pointer);
  return answer(
      Attributes,
      cudaPointerAttributes{
          .type = Type,
          .device = A ? A->Owner->Ordinal : cudaInvalidDeviceId,
          .devicePointer = A ? Address : nullptr,
          .hostPointer = Type == cudaMemoryTypeDevice ? nullptr : Address});
}

// Programs call this before a texture call, which is what should be refused.
cudaChannelFormatDesc cudaCreateChannelDesc(int X, int Y, int Z, int W,
                                            cudaChannelFormatKind Kind) {
  return {X, Y, Z, W, Kind};
}

// Pools keep nothing back, so one serves for all.

struct CUmemPoolHandle_st {};

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *Pool, int) {
  return answer(Pool, &immortal<CUmemPoolHandle_st>());
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *Pool, int Ordinal) {
  return cudaDeviceGetDefaultMemPool(Pool, Ordinal);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *Pool, const cudaMemPoolProps *) {
  return cudaDeviceGetDefaultMemPool(Pool, 0);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }

cudaError_t cudaDeviceSetMemPool(int, cudaMemPool_t) { return cudaSuccess; }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *) {
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **Out, size_t Size, cudaMemPool_t,
                                    cudaStream_t) {
  return cudaMalloc(Out, Size);
}

// Hints that have no meaning on a CPU.

cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation,
                                 unsigned, cudaStream_t) {
  return cudaSuccess;
}

cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise,
                          cudaMemLocation) {
  return cudaSuccess;
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void *, size_t, unsigned) {
  return cudaSuccess;
}
