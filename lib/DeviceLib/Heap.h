//===- Heap.h - Finding a block of the device heap --------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_DEVICELIB_HEAP_H
#define KERNPROOF_LIB_DEVICELIB_HEAP_H

#include "Faults.h"

#include "kernproof/Model/DeviceHeap.h"

namespace kernproof {

[[gnu::always_inline]] inline HeapBlock *slotsOf(DeviceHeap *Heap) {
  return reinterpret_cast<HeapBlock *>(Heap + 1);
}

[[gnu::always_inline]] inline HeapLayout layoutOf(DeviceHeap *Heap) {
  return {*global(&Heap->Layout.Slots)};
}

/// Empty if there is none. \p Heap may be null.
[[gnu::always_inline]] inline HeapBlock findBlock(DeviceHeap *Heap,
                                                  uint64_t Address) {
  if (!Heap)
    return {};
  using Pair = uint64_t __attribute__((vector_size(sizeof(HeapBlock))));
  auto *Slots = reinterpret_cast<Pair *>(slotsOf(Heap));
  return layoutOf(Heap).find(
      *shared(&Heap->ClassesInUse), Address, [&](uint32_t Slot) {
        return __builtin_bit_cast(HeapBlock, Pair(*shared(Slots + Slot)));
      });
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_HEAP_H
