//===- Quarantine.cpp - Freed memory that is not yet reused ---------------===//

#include "kernproof/Runtime/Quarantine.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Options.h"

#include <algorithm>

using namespace kernproof;

/// Small blocks count as this much, which bounds their number.
static constexpr uint64_t SmallestBlock = 32 << 10;

static constexpr size_t MaxCandidates = 16;

static uint64_t weightOf(const Allocation &A) {
  return std::max(A.Reserved, SmallestBlock);
}

/// Unlike its handle, a stream's id is not used again.
static unsigned long long idOf(CUstream Stream) {
  unsigned long long Id = 0;
  driver().cuStreamGetId(Stream, &Id);
  return Id;
}

static void release(const Allocation &A, CUstream Stream) {
  RelaxedCapture Relaxed;
  allocations().markReleased(A, Stream);
  // Code that was not patched may have freed it a second time.
  if (!AllocationMap::driverHas(A))
    return;
  if (Stream)
    driver().cuMemFreeAsync(A.Start, Stream);
  else if (A.Kind == AllocationKind::Pinned)
    driver().cuMemFreeHost(pointerTo(A.Start));
  else
    driver().cuMemFree(A.Start);
}

bool Quarantine::accepts(const Allocation &A) {
  return A.Kind <= AllocationKind::Async &&
         weightOf(A) <= options().QuarantineBytes;
}

void Quarantine::hold(const Allocation &A) {
  {
    std::lock_guard Guard(Lock);
    Plain.push_back({A});
    PlainWeight += weightOf(A);
  }
  shrinkPlain(options().QuarantineBytes);
}

void Quarantine::hold(const Allocation &A, CUstream Stream) {
  {
    std::lock_guard Guard(Lock);
    unsigned long long Id = idOf(Stream);
    InStream[Id].push_back({A, ++AsyncFrees, Id});
    AsyncWeight += weightOf(A);
  }
  shrinkAsync(Stream, options().QuarantineBytes);
}

std::optional<Allocation> Quarantine::recycle(const Allocation &Wanted,
                                              CUstream Stream,
                                              CUmemoryPool Pool) {
  std::unique_lock Guard(Lock);
  uint64_t &Weight = Stream ? AsyncWeight : PlainWeight;
  if (Weight + weightOf(Wanted) <= options().QuarantineBytes)
    return std::nullopt;
  unsigned long long Id = Stream ? idOf(Stream) : 0;
  auto Own = Stream && Idle.empty() ? InStream.find(Id) : InStream.end();
  Queue &From = Own != InStream.end() ? Own->second : Stream ? Idle : Plain;
  // Only a block among the oldest will do.
  auto Oldest = From.begin() + std::min(From.size() / 4 + 1,
                                        std::min(From.size(), MaxCandidates));
  auto Found = std::find_if(From.begin(), Oldest, [&](const Block &B) {
    return B.Memory.Reserved == Wanted.Reserved &&
           B.Memory.Kind == Wanted.Kind && B.StreamId == Id &&
           (!Stream || pointerAttribute(B.Memory.Start,
                                        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) ==
                           addressOf(Pool));
  });
  if (Found == Oldest || !AllocationMap::driverHas(Found->Memory))
    return std::nullopt;
  Allocation Old = Found->Memory;
  Weight -= weightOf(Old);
  From.erase(Found);
  if (From.empty() && Own != InStream.end())
    InStream.erase(Own);
  Guard.unlock();
  allocations().markReleased(Old, Stream);
  return Old;
}

void Quarantine::shrinkPlain(uint64_t Limit) {
  for (std::unique_lock Guard(Lock); PlainWeight > Limit; Guard.lock()) {
    Allocation Oldest = Plain.front().Memory;
    Plain.pop_front();
    PlainWeight -= weightOf(Oldest);
    Guard.unlock();
    release(Oldest, nullptr);
  }
}

void Quarantine::shrinkAsync(CUstream Stream, uint64_t Limit) {
  for (std::unique_lock Guard(Lock); AsyncWeight > Limit; Guard.lock()) {
    auto Own = Idle.empty() ? InStream.find(idOf(Stream)) : InStream.end();
    Queue &From = Own == InStream.end() ? Idle : Own->second;
    if (From.empty())
      return;
    Allocation Oldest = From.front().Memory;
    From.pop_front();
    if (From.empty() && Own != InStream.end())
      InStream.erase(Own);
    AsyncWeight -= weightOf(Oldest);
    Guard.unlock();
    release(Oldest, Stream);
  }
}

void Quarantine::waitedFor(CUstream Stream, uint64_t Since) {
  if (Since == 0)
    return;
  std::lock_guard Guard(Lock);
  auto [It, End] = Stream ? InStream.equal_range(idOf(Stream))
                          : std::pair(InStream.begin(), InStream.end());
  while (It != End) {
    Queue &Blocks = It->second;
    for (; !Blocks.empty() && Blocks.front().Time <= Since; Blocks.pop_front())
      Idle.push_back(Blocks.front());
    It = Blocks.empty() ? InStream.erase(It) : std::next(It);
  }
}

void Quarantine::releaseIdle(CUstream Spare) {
  RelaxedCapture Relaxed;
  shrinkAsync(Spare, 0);
  driver().cuStreamSynchronize(Spare);
}

void Quarantine::releaseAll(CUstream Spare) {
  uint64_t Since = now();
  std::unique_lock Guard(Lock);
  bool MayBeInUse = !InStream.empty();
  Guard.unlock();
  if (MayBeInUse && driver().cuCtxSynchronize() == CUDA_SUCCESS)
    waitedFor(nullptr, Since);
  releaseIdle(Spare);
  shrinkPlain(0);
}

uint64_t Quarantine::heldBytes() {
  std::lock_guard Guard(Lock);
  uint64_t Bytes = 0;
  for (const Block &B : Plain)
    Bytes += B.Memory.Kind == AllocationKind::Device ? B.Memory.Size : 0;
  return Bytes;
}

void kernproof::releaseQuarantines() {
  for (Device *D = Device::newest(); D; D = D->older()) {
    if (!D->isAlive())
      continue;
    ContextScope Scope(D->context());
    D->quarantine().releaseAll(D->ownStream());
  }
}
