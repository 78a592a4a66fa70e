//===- Heap.cpp - The malloc and free of a variant ------------------------===//

#include "Heap.h"

using namespace kernproof;

extern "C" void *malloc(unsigned long Size);
extern "C" void free(void *Pointer);

/// Calls \p Visit with the slot of each cell of \p Block, until it says false.
template <typename Visitor>
static void forEachSlot(DeviceHeap *Heap, HeapBlock Block, Visitor Visit) {
  unsigned Class = HeapLayout::classOf(Block.Size);
  unsigned Shift = HeapLayout::shift(Class);
  uint64_t Cell = ((Block.start() - 1) >> Shift) + 1;
#pragma nounroll
  while (Visit(slotsOf(Heap) + layoutOf(Heap).slotOf(Class, Cell)) &&
         ++Cell << Shift <= Block.start() + Block.Size) {
  }
}

/// Returns the key that \p Slot had.
static uint64_t replaceKey(HeapBlock *Slot, uint64_t Old, uint64_t New) {
  __atomic_compare_exchange_n(global(&Slot->Key), &Old, New, false,
                              __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return Old;
}

/// Stops at a slot that is taken. So a block that has any slot has its first,
/// where free() will look.
static void enter(DeviceHeap *Heap, HeapBlock Block) {
  uint32_t Class = 1U << HeapLayout::classOf(Block.Size);
  if ((*shared(&Heap->ClassesInUse) & Class) == 0)
    __atomic_fetch_or(global(&Heap->ClassesInUse), Class, __ATOMIC_RELAXED);
  forEachSlot(Heap, Block, [&](HeapBlock *Slot) {
    if (replaceKey(Slot, 0, Block.Key) != 0)
      return false;
    *shared(&Slot->Size) = Block.Size;
    return true;
  });
}

/// False if another thread was first.
static bool markFreed(DeviceHeap *Heap, HeapBlock Block) {
  bool Marked = false;
  forEachSlot(Heap, Block, [&](HeapBlock *Slot) {
    uint64_t Freed = Block.Key | HeapBlock::FreedFlag;
    bool IsOwn = replaceKey(Slot, Block.Key, Freed) == Block.Key;
    Marked |= IsOwn;
    return IsOwn;
  });
  return Marked;
}

static uint64_t weightOf(HeapBlock Block) {
  return Block.Size + HeapLayout::SmallestCell;
}

static uint64_t addHeldBytes(DeviceHeap *Heap, uint64_t Bytes) {
  return __atomic_add_fetch(global(&Heap->HeldBytes), Bytes, __ATOMIC_RELAXED);
}

/// Gives the freed block at \p Start, unless that is 0, back to the heap.
[[gnu::noinline]] static void release(DeviceHeap *Heap, uint64_t Start) {
  if (Start == 0)
    return;
  HeapBlock Block = findBlock(Heap, Start);
  forEachSlot(Heap, Block, [&](HeapBlock *Slot) {
    if (*shared(&Slot->Key) != Block.Key)
      return false;
    *shared(&Slot->Size) = 0;
    __nvvm_membar_gl();
    *shared(&Slot->Key) = 0;
    return true;
  });
  __nvvm_membar_gl();
  free(reinterpret_cast<void *>(Start));
  addHeldBytes(Heap, -weightOf(Block));
}

/// Puts \p Start, or 0, in a place of the quarantine, and releases what was
/// there.
static void hold(DeviceHeap *Heap, uint32_t Place, uint64_t Start) {
  uint64_t *Held = &Heap->Held[Place % DeviceHeap::QuarantineSlots];
  if (Start != 0 || *shared(Held) != 0)
    release(Heap, __atomic_exchange_n(global(Held), Start, __ATOMIC_RELAXED));
}

[[gnu::noinline]] void *__kernproof_malloc(uint64_t Size, FaultLog *Log) {
  // Other threads may be in the middle of a release.
  constexpr unsigned MaxTries = 4;
  DeviceHeap *Heap = *global(&Log->Heap);
  void *Made = nullptr;
#pragma nounroll
  for (unsigned Try = 1;; ++Try) {
    bool MayHelp = Heap && Try < MaxTries && *shared(&Heap->HeldBytes) != 0;
    Made = malloc(Size);
    if (Made || !MayHelp)
      break;
#pragma nounroll
    for (uint32_t Place = 0; Place < DeviceHeap::QuarantineSlots; ++Place)
      hold(Heap, Place, 0);
  }
  auto Start = reinterpret_cast<uint64_t>(Made);
  if (Made && findBlock(Heap, Start).Key != 0)
    *shared(&Log->Heap) = nullptr;
  else if (Made && Heap)
    enter(Heap, {Start, Size});
  return Made;
}

[[gnu::noinline]] void __kernproof_free(void *Pointer, FaultLog *Log,
                                        uint32_t LaunchId, uint32_t Site) {
  DeviceHeap *Heap = *global(&Log->Heap);
  auto Address = reinterpret_cast<uint64_t>(Pointer);
  HeapBlock Block = findBlock(Heap, Address);
  if (Block.Key == 0) {
    if (Pointer)
      postOnce(Log, LaunchId, Site | UnknownBlock, 0, Address);
    return free(Pointer);
  }
  if (Block.Key != Address || !markFreed(Heap, Block))
    return __kernproof_report(Log, LaunchId, Site, Address - Block.start(),
                              Block.start());

  __nvvm_membar_gl();
  bool Fits =
      addHeldBytes(Heap, weightOf(Block)) <= *global(&Heap->MaxHeldBytes);
  hold(Heap, __atomic_fetch_add(global(&Heap->Frees), 1, __ATOMIC_RELAXED),
       Fits ? Address : 0);
  if (!Fits)
    release(Heap, Address);
}

[[gnu::noinline]] bool __kernproof_is_freed(FaultLog *Log, uint64_t Start) {
  return findBlock(*global(&Log->Heap), Start).isFreed();
}
