//===- Arguments.cpp - From a launch's arguments to bounds ----------------===//

#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Heap.h"
#include "kernproof/Runtime/HostCall.h"

#include <algorithm>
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

/// Trying the next allocation takes proofs, so a kernel that never needs it
/// stops.
constexpr unsigned MaxFruitlessShifts = 256;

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

/// Unlike a GPU's driver, the CPU's knows each block of the device heap, and
/// takes one in quarantine to be live.
bool mayBeOnHeap(const Allocation &A, const Device &Where) {
  return A.Kind == AllocationKind::Foreign && !Where.isGPU();
}

/// The first allocation that starts at or after \p Address, as far as is known.
std::optional<Allocation> nextAfter(uint64_t Address) {
  std::array Places{Address, alignUp(Address, AllocationTable::Granule),
                    alignUp(Address, SmallAlignment),
                    alignUp(Address, LargeAlignment),
                    allocations().startAfter(Address)};
  std::ranges::sort(Places);
  for (uint64_t Start : Places)
    if (std::optional<Allocation> A = liveAt(Start); A && A->Start == Start)
      return A;
  return std::nullopt;
}

/// The allocation that starts a little after \p Address.
std::optional<Allocation> justAfter(uint64_t Address) {
  std::optional<Allocation> Next = liveAt(Address + AllocationTable::SeamBytes);
  return Next && Next->Start > Address ? Next : std::nullopt;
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

/// Gives a pointer that may have been shifted far down to the next allocation,
/// if that provably holds all that the kernel does with it.
bool tryNextAllocation(Kernel &K, BufferId Id, LaunchRecord &Record) {
  BufferExtent &Extent = Record.Values.Buffers[Id];
  Pointee &P = Record.Buffers[Id];
  std::optional<Allocation> Next =
      nextAfter(P.Is == State::Allocated ? P.Memory.Start + P.Memory.Reserved
                                         : Extent.Address);
  if (!Next)
    return false;
  BufferExtent Own = std::exchange(Extent, extentOf(Extent.Address, *Next));
  if (!K.provesBuffer(Id, Record.Values)) {
    Extent = Own;
    return false;
  }
  P = {State::Allocated, *Next};
  return true;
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

/// What \p Address may reach, given that it was computed from \p Base.
Pointee resolveDerived(uint64_t Address, uint64_t Base, const Device &Where) {
  Pointee Own = resolvePointer(Address, Where);
  if (Base == Address)
    return Own;
  Pointee From = resolvePointer(Base, Where);
  if (From.Is != State::Allocated)
    return Own;
  // Pools carve one part from another by the same arithmetic, so there a base
  // only explains a pointer at its part's edge.
  const Allocation &Part = From.Memory;
  if (Part.Kind == AllocationKind::Pooled)
    return Part.Start - Address <= AllocationTable::SeamBytes ||
                   (Address == Part.end() &&
                    Own.Memory.Kind != AllocationKind::Pooled)
               ? From
               : Own;
  return Own.Memory.Kind == AllocationKind::Pooled ? Own : From;
}

/// Returns whether some bounds were taken on trust.
bool bindPointers(Kernel &K, void *const *Arguments, const HostCall &Call,
                  const Device &Where, LaunchRecord &Record, bool MayTrust) {
  std::vector<BufferExtent> &Extents = Record.Values.Buffers;
  Extents.resize(K.argumentBuffers());
  Record.Buffers.resize(Extents.size());
  Record.HasUnsized = false;
  for (BufferId Id = 0; Id < Extents.size(); ++Id) {
    const Buffer &B = K.summary()->Buffers[Id];
    Extents[Id] = {readParameter(Arguments, B.Param, B.Offset, 8)};
  }
  bool UsedTrust = allocations().findAll(Extents, Record.Buffers, MayTrust);

  for (BufferId Id = 0; Id < Extents.size(); ++Id) {
    Pointee &P = Record.Buffers[Id];
    uint64_t Address = Extents[Id].Address, Base = Call.baseOf(Address);
    // An unused member of a union holds anything.
    if (P.Is == State::Wild && Address >= AllocationTable::NullPage &&
        K.provesBuffer(Id, Record.Values)) {
      P = {State::Wild};
      continue;
    }
    // Nearly always, the pointer and its base lie well within one allocation.
    if (!P.isLive() || Address > P.Memory.end() ||
        Base - P.Memory.Start >= P.Memory.Size || mayBeOnHeap(P.Memory, Where))
      P = resolveDerived(Address, Base, Where);
    Extents[Id] = extentOf(Address, P);
    bool IsLost = P.Is != State::Allocated && P.Is != State::Null;
    if (IsLost && !tryNextAllocation(K, Id, Record) && P.Is == State::Unsized) {
      Record.HasUnsized = true;
      K.setUnchecked(Id, "the pointer is not from a CUDA allocation, so its "
                         "bounds are not known");
    }
  }
  return UsedTrust;
}

void widenToBlocks(LaunchRecord &Record) {
  for (BufferId Id = 0; Id < Record.Buffers.size(); ++Id) {
    Pointee &P = Record.Buffers[Id];
    if (P.Is != State::Allocated || P.Memory.Kind != AllocationKind::Pooled)
      continue;
    P.Memory = allocations().findBlock(P.Memory.Start).value_or(P.Memory);
    BufferExtent &Extent = Record.Values.Buffers[Id];
    Extent = extentOf(Extent.Address, P);
  }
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
  if (A && mayBeOnHeap(*A, Where))
    if (std::optional<Allocation> Block = Where.heap().find(Address))
      return {State::Allocated, *Block};
  if (A && !A->Freed && Address <= A->end())
    return {State::Allocated, *A};
  // Between allocations: an end pointer, or one that is shifted down a little.
  if (!A || Address > A->end()) {
    if (std::optional<Allocation> Before = liveAt(Address - 1);
        Before && Before->end() == Address)
      return {State::Allocated, *Before};
    if (std::optional<Allocation> After = justAfter(Address))
      return {State::Allocated, *After};
  }
  // A freed address may have gone to the host since.
  if (A && !(A->Freed && Where.readsPageableMemory() &&
             !AllocationMap::driverHas(*A) && isHostReadable(Address)))
    return {State::Allocated, *A};
  if (isHostReadable(Address))
    return {Where.readsPageableMemory() ? State::Unsized : State::Host};
  if (std::optional<Allocation> Block = Where.heap().find(Address))
    return {State::Allocated, *Block};
  // The driver reserves addresses that it does not admit to, such as those of
  // a graph's memory.
  return {isMapped(Address) ? State::Unsized : State::Wild};
}

void kernproof::bindArguments(Kernel &K, void *const *Arguments,
                              const HostCall &Call, const Device &Where,
                              LaunchRecord &Record, bool WholeBlocks) {
  const Summary &S = *K.summary();
  Launch &L = Record.Values;
  L.Scalars.resize(S.Scalars.size());
  for (size_t I = 0; I < S.Scalars.size(); ++I) {
    const Scalar &V = S.Scalars[I];
    L.Scalars[I] = signExtend(
        readParameter(Arguments, V.Param, V.Offset, V.Size), 8 * V.Size);
  }
  bool UsedTrust =
      bindPointers(K, Arguments, Call, Where, Record, /*MayTrust=*/true);
  if (!K.MayUsePool.load(std::memory_order_relaxed))
    for (BufferId Id = 0; Id < L.Buffers.size(); ++Id)
      if (Record.Buffers[Id].isLive() && sharesBlock(Record, Id))
        K.MayUsePool = true;
  if (WholeBlocks)
    widenToBlocks(Record);

  Record.Verdict = K.decide(L);
  // A check against stale bounds could refuse a good access.
  if (UsedTrust &&
      (Record.Verdict != VariantKind::Original || S.Checks != CheckMemory)) {
    bindPointers(K, Arguments, Call, Where, Record, /*MayTrust=*/false);
    Record.Verdict = K.decide(L);
  } else if (UsedTrust && !K.UsedTrust) {
    K.UsedTrust = true;
  }
  if (Record.Verdict == VariantKind::Original)
    return;
  for (BufferId Id = 0; Id < L.Buffers.size(); ++Id) {
    uint64_t Address = L.Buffers[Id].Address, Base = Call.baseOf(Address);
    const Pointee &P = Record.Buffers[Id];
    if (Record.Verdict == VariantKind::Checked && Base == Address &&
        P.Is == State::Allocated && Address != P.Memory.Start &&
        K.FruitlessShifts < MaxFruitlessShifts) {
      if (!K.provesBuffer(Id, L) && tryNextAllocation(K, Id, Record))
        K.FruitlessShifts = 0;
      else
        ++K.FruitlessShifts;
    }
    if (P.isLive())
      widenAtSeam(K, Id, P.Memory.holds(Base) ? Base : Address, Record);
  }
}
