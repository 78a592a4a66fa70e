//===- Quarantine.cpp - Freed memory that is not yet reused ---------------===//

#include "kernproof/Runtime/Quarantine.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Options.h"

#include <utility>

using namespace kernproof;

/// Small blocks count as this much, which bounds their number.
static constexpr uint64_t SmallestBlock = 32 << 10;

static uint64_t weightOf(const Allocation &A) {
  return std::max(A.Reserved, SmallestBlock);
}

bool Quarantine::accepts(const Allocation &A) {
  return A.Kind <= AllocationKind::Async &&
         weightOf(A) <= options().QuarantineBytes;
}

void Quarantine::hold(const Allocation &A) { push(Plain, {A}); }

void Quarantine::hold(const Allocation &A, CUstream Stream) {
  std::call_once(StreamMade, [&] {
    driver().cuStreamCreate(&Releases, CU_STREAM_NON_BLOCKING);
  });
  if (CUevent Unused = markPlace(Stream))
    return push(Async, {A, Unused});
  allocations().markReleased(A, Stream);
  driver().cuMemFreeAsync(A.Start, Stream);
}

void Quarantine::push(Queue &Q, const Block &B) {
  {
    std::lock_guard Guard(Lock);
    Q.Blocks.push_back(B);
    Q.Bytes += weightOf(B.Memory);
  }
  shrink(Q, options().QuarantineBytes);
}

bool Quarantine::shrink(Queue &Q, uint64_t Bytes) {
  for (bool Shrunk = false;; Shrunk = true) {
    std::unique_lock Guard(Lock);
    if (Q.Bytes <= Bytes)
      return Shrunk;
    Block Oldest = Q.Blocks.front();
    Q.Blocks.pop_front();
    Q.Bytes -= weightOf(Oldest.Memory);
    Guard.unlock();
    release(Oldest);
  }
}

void Quarantine::release(const Block &B) {
  const Allocation &A = B.Memory;
  RelaxedCapture Relaxed;
  if (B.Unused) {
    driver().cuStreamWaitEvent(Releases, B.Unused, 0);
    driver().cuEventDestroy(B.Unused);
  }
  allocations().markReleased(A, B.Unused ? Releases : nullptr);
  // Code that was not patched may have freed it a second time.
  if (!AllocationMap::driverHas(A))
    return;
  if (B.Unused)
    driver().cuMemFreeAsync(A.Start, Releases);
  else if (A.Kind == AllocationKind::Pinned)
    driver().cuMemFreeHost(pointerTo(A.Start));
  else
    driver().cuMemFree(A.Start);
}

void Quarantine::releaseAsync() {
  std::unique_lock Guard(Lock);
  if (Async.Blocks.empty())
    return;
  Guard.unlock();
  RelaxedCapture Relaxed;
  // Frees whose place has been reached take effect now, as they would have.
  bool AllReached = driver().cuStreamQuery(Releases) == CUDA_SUCCESS;
  Guard.lock();
  std::deque<Block> Blocks = std::exchange(Async, {}).Blocks;
  Guard.unlock();
  for (const Block &B : Blocks) {
    AllReached = AllReached && driver().cuEventQuery(B.Unused) == CUDA_SUCCESS;
    release(B);
  }
  if (AllReached)
    driver().cuStreamSynchronize(Releases);
}

bool Quarantine::releaseAll() {
  bool HadAsync = shrink(Async, 0);
  if (HadAsync) {
    RelaxedCapture Relaxed;
    driver().cuStreamSynchronize(Releases);
  }
  return shrink(Plain, 0) || HadAsync;
}

bool kernproof::releaseQuarantines() {
  bool Released = false;
  for (Device *D = Device::newest(); D; D = D->older()) {
    if (!D->isAlive())
      continue;
    ContextScope Scope(D->context());
    Released |= D->quarantine().releaseAll();
  }
  return Released;
}
