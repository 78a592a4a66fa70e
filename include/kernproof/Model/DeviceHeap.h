//===- DeviceHeap.h - The blocks that kernels allocate ----------*- C++ -*-===//
//
// The host never hears of a device malloc, so the kernels keep the books. A
// kernel that calls malloc or free always runs a variant, which calls the
// device library instead.
//
// Blocks are in classes by size. Each class divides the addresses into cells no
// larger than its blocks, and has a slot for each cell. A block claims the
// slots of the cells that start in it: five at most, and no other block wants
// them. So a pointer's block is in the slot of its own cell or of the next, in
// one of the classes. A block that finds a slot taken, because addresses wrap
// around the table, is unknown there.
//
// A freed block keeps its slots while it is in quarantine, and gives them up
// before the heap has it back. So no slot ever describes reused memory, unless
// code without checks has freed a block. If malloc returns an address that is
// still in the books, that has happened, and they are closed for good.
//
// Freestanding, like DeviceABI.h.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_DEVICEHEAP_H
#define KERNPROOF_MODEL_DEVICEHEAP_H

#include <stdint.h>

namespace kernproof {

/// A slot, which is read in one load. Key is 0 if it is empty.
struct alignas(16) HeapBlock {
  static constexpr uint64_t FreedFlag = 1;

  uint64_t Key; ///< The start, which is aligned, and perhaps FreedFlag.
  uint64_t Size;

  constexpr uint64_t start() const { return Key & ~FreedFlag; }
  constexpr bool isFreed() const { return (Key & FreedFlag) != 0; }
  /// Blocks never touch, so the end belongs to this one.
  constexpr bool holds(uint64_t Address) const {
    return Key != 0 && Address - start() <= Size;
  }
};

/// Where the slot of a cell is.
struct HeapLayout {
  static constexpr unsigned Classes = 14;
  /// Blocks start at least this far apart.
  static constexpr uint64_t SmallestCell = 64;

  uint32_t Slots; ///< A power of two, above 2^Classes.

  static constexpr unsigned shift(unsigned Class) { return 6 + 2 * Class; }
  static constexpr unsigned classOf(uint64_t Size) {
    unsigned Class = 0;
    while (Class + 1 < Classes && Size >> shift(Class + 1) != 0)
      ++Class;
    return Class;
  }

  constexpr uint32_t slotOf(unsigned Class, uint64_t Cell) const {
    uint32_t Count = Slots >> (Class + 1);
    return Slots - 2 * Count + (static_cast<uint32_t>(Cell) & (Count - 1));
  }

  /// The block that holds \p Address, or an empty one. \p Read reads a slot.
  template <typename Reader>
  [[gnu::always_inline]] HeapBlock find(uint32_t ClassesInUse, uint64_t Address,
                                        Reader Read) const {
    for (; ClassesInUse != 0; ClassesInUse &= ClassesInUse - 1) {
      unsigned Class = __builtin_ctz(ClassesInUse);
      uint64_t Cell = Address >> shift(Class);
      HeapBlock Own = Read(slotOf(Class, Cell));
      HeapBlock Next = Read(slotOf(Class, Cell + 1));
      if (Own.holds(Address) || Next.holds(Address))
        return Own.holds(Address) ? Own : Next;
    }
    return {};
  }
};

/// In device memory. Its slots follow it.
struct alignas(HeapBlock) DeviceHeap {
  static constexpr uint32_t QuarantineSlots = 4096;

  HeapLayout Layout;
  uint32_t ClassesInUse; ///< One bit each.
  uint32_t Frees;
  /// What the blocks in quarantine take from the heap, and the most they may.
  uint64_t HeldBytes, MaxHeldBytes;
  uint64_t Held[QuarantineSlots]; ///< The starts of those blocks, in a ring.
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_DEVICEHEAP_H
