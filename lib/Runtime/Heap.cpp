//===- Heap.cpp - The host's part in the books of a device heap -----------===//

#include "kernproof/Runtime/Heap.h"
#include "kernproof/Model/DeviceHeap.h"
#include "kernproof/Runtime/Device.h"
#include "kernproof/Runtime/Options.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

static constexpr size_t DefaultHeapBytes = 8 << 20;
/// In a larger heap, small blocks may compete for a slot.
static constexpr size_t LargestCoveredHeap = 512 << 20;
/// The quarantine takes at most this part of the heap.
static constexpr size_t QuarantineShare = 8;

uint64_t Heap::placeInLog() const {
  return addressOf(Where.log()) + offsetof(FaultLog, Heap);
}

void Heap::showToKernels(uint64_t Memory) const {
  Where.write(placeInLog(), &Memory, sizeof Memory);
}

void Heap::open() {
  std::call_once(Opened, [&] {
    size_t Bytes = DefaultHeapBytes;
    driver().cuCtxGetLimit(&Bytes, CU_LIMIT_MALLOC_HEAP_SIZE);
    size_t Covered =
        std::bit_ceil(std::clamp(Bytes, DefaultHeapBytes, LargestCoveredHeap));
    DeviceHeap Header{.Layout = {static_cast<uint32_t>(
                          2 * Covered / HeapLayout::SmallestCell)},
                      .MaxHeldBytes = std::min<uint64_t>(
                          Bytes / QuarantineShare, options().QuarantineBytes)};
    CUdeviceptr Memory =
        Where.allocate(sizeof Header + Header.Layout.Slots * sizeof(HeapBlock));
    if (Memory && Where.write(Memory, &Header, offsetof(DeviceHeap, Held))) {
      showToKernels(Memory);
      IsOpen = true;
    }
  });
}

void Heap::close() {
  if (IsOpen && IsOpen.exchange(false))
    showToKernels(0);
}

std::optional<Allocation> Heap::find(uint64_t Address) const {
  DeviceHeap Header{};
  uint64_t Memory = 0; // A kernel may have closed the books.
  if (!IsOpen || !Where.read(&Memory, placeInLog(), sizeof Memory) || !Memory ||
      !Where.read(&Header, Memory, offsetof(DeviceHeap, Held)))
    return std::nullopt;
  HeapBlock Found =
      Header.Layout.find(Header.ClassesInUse, Address, [&](uint32_t Slot) {
        HeapBlock Block{};
        Where.read(&Block, Memory + sizeof Header + Slot * sizeof Block,
                   sizeof Block);
        return Block;
      });
  if (Found.Key == 0)
    return std::nullopt;
  return Allocation{.Start = Found.start(),
                    .Size = Found.Size,
                    .Reserved = Found.Size + 1,
                    .Kind = AllocationKind::Heap,
                    .Freed = Found.isFreed()};
}
