//===- Arguments.cpp - From a launch's arguments to bounds ----------------===//

#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/HostCall.h"

#include <cstring>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utility>

using namespace kernproof;
using State = Pointee::State;

namespace {

/// What the driver aligns small and large allocations to.
constexpr uint64_t SmallAlignment = 512, LargeAlignment = 2 << 20;

uint64_t alignUp(uint64_t Value, uint64_t Alignment) {
  return (Value + Alignment - 1) / Alignment * Alignment;
}

bool isMapped(uint64_t Address) {
  uint64_t Page = getpagesize();
  return msync(pointerTo(Address / Page * Page), Page, MS_ASYNC) == 0;
}

std::optional<Allocation> liveAt(uint64_t Address) {
  std::optional<Allocation> A = allocations().find(Address);
  return A && !A->Freed ? A : std::nullopt;
}

/// The allocation that starts at the next aligned place after \p Address.
std::optional<Allocation> nextAfter(uint64_t Address) {
  for (uint64_t Alignment :
       {AllocationTable::Granule, SmallAlignment, LargeAlignment}) {
    uint64_t Start = alignUp(Address, Alignment);
    if (std::optional<Allocation> A = liveAt(Start); A && A->Start == Start)
      return A;
  }
  return std::nullopt;
}

/// For an address that lies between allocations.
std::optional<Allocation> nearest(uint64_t Address,
                                  std::optional<Allocation> Before) {
  if (!Before)
    Before = liveAt(Address - 1);
  std::optional<Allocation> After = nextAfter(Address);
  if (!Before || !After)
    return Before ? Before : After;
  return Address - Before->end() <= After->Start - Address ? Before : After;
}

BufferExtent extentOf(uint64_t Address, const Allocation &A) {
  return {Address, static_cast<int64_t>(A.Start - Address),
          static_cast<int64_t>(A.end() - Address)};
}

BufferExtent extentOf(uint64_t Address, const Pointee &P) {
  if (P.isLive())
    return extentOf(Address, P.Memory);
  if (P.Is == State::Unsized)
    return {Address, -Unbounded.Offset,
            static_cast<int64_t>(Unbounded.Size) - Unbounded.Offset};
  return {Address};
}

uint64_t readParameter(void *const *Arguments, uint32_t Param, uint32_t Offset,
                       uint32_t Size) {
  const char *From = static_cast<const char *>(Arguments[Param]) + Offset;
  uint64_t Bits = 0;
  // Constant sizes make the usual cases plain loads.
  if (Size == 4)
    std::memcpy(&Bits, From, 4);
  else if (Size == 8)
    std::memcpy(&Bits, From, 8);
  else
    std::memcpy(&Bits, From, Size);
  return Bits;
}

/// Lets a pointer that may have come from the other side of a seam use both.
void widenAtSeam(Kernel &K, BufferId Id, uint64_t Base, LaunchRecord &Record) {
  BufferExtent &Extent = Record.Values.Buffers[Id];
  const Allocation &A = Record.Buffers[Id].Memory;
  auto IsSibling = [&](const std::optional<Allocation> &Other) {
    return Other && Other->Serial != A.Serial &&
           (Other->Kind == AllocationKind::Pooled) ==
               (A.Kind == AllocationKind::Pooled);
  };
  if (Base == A.Start) {
    if (Extent.Address < Base ||
        (Extent.Address == Base && K.countsDown(Id, Record.Values)))
      if (std::optional<Allocation> Below = liveAt(A.Start - 1);
          IsSibling(Below) && Below->end() == A.Start)
        Extent.Begin = extentOf(Extent.Address, *Below).Begin;
  } else if (A.end() - Base <= AllocationTable::SeamBytes &&
             A.Reserved == A.Size) {
    if (std::optional<Allocation> Above = liveAt(A.end()); IsSibling(Above))
      Extent.End = extentOf(Extent.Address, *Above).End;
  }
}

/// Moves a pointer from inside one allocation to the next, if that holds all
/// that the kernel does with it.
void tryNextAllocation(Kernel &K, BufferId Id, LaunchRecord &Record) {
  BufferExtent &Extent = Record.Values.Buffers[Id];
  Allocation &A = Record.Buffers[Id].Memory;
  std::optional<Allocation> Next = nextAfter(A.Start + A.Reserved);
  if (!Next)
    return;
  BufferExtent Own = std::exchange(Extent, extentOf(Extent.Address, *Next));
  if (K.decide(Record.Values) == VariantKind::Checked)
    Extent = Own;
  else
    A = *Next;
}

/// Two arguments at different aligned places of one allocation suggest a pool.
bool sharesBlock(const LaunchRecord &Record, BufferId Id) {
  const std::vector<BufferExtent> &Extents = Record.Values.Buffers;
  if (Extents[Id].Begin >= 0 ||
      Extents[Id].Address % AllocationTable::Granule != 0)
    return false;
  for (BufferId Other = 0; Other < Extents.size(); ++Other)
    if (Extents[Other].Address != Extents[Id].Address &&
        Record.Buffers[Other].Memory.Serial == Record.Buffers[Id].Memory.Serial)
      return true;
  return false;
}

} // namespace

bool kernproof::isHostReadable(uint64_t Address) {
  char Byte = 0;
  iovec To{&Byte, 1}, From{pointerTo(Address), 1};
  return process_vm_readv(getpid(), &To, 1, &From, 1, 0) == 1;
}

Pointee kernproof::resolvePointer(uint64_t Address, const Device &Where) {
  if (Address < AllocationTable::NullPage)
    return {State::Null};
  std::optional<Allocation> A = allocations().find(Address);
  if (A && !A->Freed && Address <= A->end())
    return {State::Allocated, *A};
  if (A && A->Freed) {
    // The address may have gone to the host since, or be a neighbour's end.
    if (Where.readsPageableMemory() && !AllocationMap::driverHas(*A) &&
        isHostReadable(Address))
      return {State::Unsized};
    if (Address > A->end())
      return {State::Allocated, *nearest(Address, A)};
    return {State::Allocated, *A};
  }

  std::optional<Allocation> Near = nearest(Address, A);
  bool IsClose = Near && (A || Near->end() == Address ||
                          Near->Start - Address <= AllocationTable::SeamBytes);
  if (!IsClose && isHostReadable(Address))
    return {Where.readsPageableMemory() ? State::Unsized : State::Host};
  if (Near)
    return {State::Allocated, *Near};
  // The driver reserves addresses that it does not admit to, such as those of
  // a graph's memory.
  return {isMapped(Address) ? State::Unsized : State::Wild};
}

void kernproof::bindArguments(Kernel &K, void *const *Arguments,
                              const HostCall &Call, const Device &Where,
                              LaunchRecord &Record) {
  const Summary &S = *K.summary();
  Launch &L = Record.Values;
  L.Scalars.clear();
  for (const Scalar &V : S.Scalars)
    L.Scalars.push_back(signExtend(
        readParameter(Arguments, V.Param, V.Offset, V.Size), 8 * V.Size));

  L.Buffers.clear();
  Record.Buffers.clear();
  Record.HasUnsized = false;
  for (const Buffer &B : S.Buffers) {
    if (B.Kind != BufferKind::Argument)
      break;
    uint64_t Address = readParameter(Arguments, B.Param, B.Offset, 8);
    uint64_t Base = Call.baseOf(Address);
    Pointee &P = Record.Buffers.emplace_back(resolvePointer(Base, Where));
    // A pool's part is computed from its block, and has tighter bounds.
    if (Base != Address) {
      Pointee Own = resolvePointer(Address, Where);
      if (P.Is != State::Allocated ||
          (Own.Memory.Kind == AllocationKind::Pooled &&
           (P.Memory.Kind != AllocationKind::Pooled ||
            Address == Own.Memory.Start)))
        P = Own;
    }
    if (P.Is == State::Unsized) {
      Record.HasUnsized = true;
      K.setUnchecked(L.Buffers.size(),
                     "the pointer is not from a CUDA allocation, so its bounds "
                     "are not known");
    }
    L.Buffers.push_back(extentOf(Address, P));
  }
  if (!K.MayUsePool.load(std::memory_order_relaxed))
    for (BufferId Id = 0; Id < L.Buffers.size(); ++Id)
      if (Record.Buffers[Id].isLive() && sharesBlock(Record, Id))
        K.MayUsePool = true;

  Record.Verdict = K.decide(L);
  if (Record.Verdict == VariantKind::Original)
    return;
  for (BufferId Id = 0; Id < L.Buffers.size(); ++Id) {
    if (!Record.Buffers[Id].isLive())
      continue;
    uint64_t Address = L.Buffers[Id].Address, Base = Call.baseOf(Address);
    if (Record.Verdict == VariantKind::Checked && Base == Address &&
        L.Buffers[Id].Begin < 0)
      tryNextAllocation(K, Id, Record);
    widenAtSeam(K, Id, Base, Record);
  }
}
