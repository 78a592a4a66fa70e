//===- Heap.cpp - The malloc and free of device code ----------------------===//
//
// As on a GPU, the heap is in one piece and its blocks are some way apart,
// which the checks of the device heap rely on.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <mutex>
#include <vector>

using namespace kernproof::cpu;

namespace {

constexpr size_t HeapBytes = size_t{16} << 30, Gap = 64;

struct Heap {
  std::mutex Lock;
  char *Start = static_cast<char *>(
      mmap(nullptr, HeapBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t Used = Gap;
  std::array<std::vector<char *>, 64> Free; ///< By classOf().
};

/// A block takes this power of two.
unsigned classOf(size_t Size) { return std::bit_width(Size + Gap - 1); }

} // namespace

void *kernproof::cpu::allocateOnHeap(size_t Size, Device &Owner) {
  auto &All = immortal<Heap>();
  if (Size == 0 || Size >= HeapBytes || All.Start == MAP_FAILED)
    return nullptr;
  std::scoped_lock Guard(All.Lock);
  std::vector<char *> &Free = All.Free[classOf(Size)];
  if (Free.empty()) {
    size_t Bytes = size_t{1} << classOf(Size);
    if (Bytes > HeapBytes - All.Used)
      return nullptr;
    Free.push_back(All.Start + All.Used);
    All.Used += Bytes;
  }
  char *Block = Free.back();
  Free.pop_back();
  track({Block, Size, Origin::Heap, &Owner});
  return Block;
}

void kernproof::cpu::freeOnHeap(const void *Start) {
  auto &All = immortal<Heap>();
  std::scoped_lock Guard(All.Lock);
  std::optional<Allocation> A = findAllocation(Start);
  if (!A || A->Start != Start || A->From != Origin::Heap)
    return;
  untrack(Start);
  All.Free[classOf(A->Size)].push_back(A->Start);
}
