//===- DeviceState.h - The runtime's memory on the device -------*- C++ -*-===//
//
// The layouts that the runtime fills and the device library reads, and the
// other way round. Freestanding, like DeviceABI.h.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_DEVICESTATE_H
#define KERNPROOF_MODEL_DEVICESTATE_H

#include "kernproof/Model/DeviceABI.h"

namespace kernproof {

/// A launch id is the kernel's number above this many bits of serial number.
inline constexpr unsigned LaunchSerialBits = 16;

/// In a record's Site, with an AccessId: a call through a pointer has left the
/// checked code.
inline constexpr uint32_t StrayCallSite = 1U << 28;
/// In a record's Site, with one more than the LocationId of a device free: the
/// pointer lay Offset bytes into the block at Object, or it was freed already.
inline constexpr uint32_t InvalidFreeSite = 1U << 29;
/// With that: the pointer, which is the Object, is in no block that is known.
inline constexpr uint32_t UnknownBlock = 1U << 27;
/// In a record's Site, with a BufferId: a loaded pointer had no known bounds.
inline constexpr uint32_t UnknownPointerSite = 1U << 30;
/// In a record's Site: the other bits and the Fault are a Tool's to explain.
inline constexpr uint32_t ToolSite = 1U << 31;

/// The first fault of one check site, and who made it.
struct FaultRecord {
  Fault What;
  uint32_t LaunchId;
  uint32_t Thread[3];
  uint32_t Block[3];
  uint32_t Ready; ///< Written last.
};

/// A loaded pointer with no known bounds, noted before it is used. It explains
/// the error if the GPU then stops the kernel.
struct alignas(16) Suspect {
  uint64_t Address;
  uint32_t LaunchId;
  uint32_t Buffer;
};

inline constexpr uint32_t FaultSlots = 4096, SuspectSlots = 256;

/// The part of the log that is in host memory. The host reads it without a call
/// into CUDA, even after the context has died.
struct FaultMailbox {
  uint32_t HasNews;
  uint32_t Overflowed;
  /// While this is 0, a thread that has posted a fault keeps its kernel from
  /// finishing, so that the program cannot go on to use the results.
  uint32_t MayFinish;
  FaultRecord Records[FaultSlots];
  Suspect Suspects[SuspectSlots];
};

/// A hash table in device memory, with a slot for each kernel and check site
/// that has faulted. The thread that claims a slot posts the record of the same
/// index; the others only count, which keeps a grid full of faults quick.
struct FaultLog {
  static constexpr uint32_t MaxProbes = 64;
  /// Counting stops here.
  static constexpr uint32_t MaxCount = 1U << 24;

  uint32_t Counts[FaultSlots];
  uint64_t Keys[FaultSlots];
  uint32_t HasSuspect[SuspectSlots];
  FaultMailbox *Mailbox;
  struct DeviceHeap *Heap; ///< Null until a kernel calls malloc or free.
};

/// One allocation in the table.
struct alignas(16) TableEntry {
  uint64_t Start;
  uint64_t Size;
  /// The sizes, in granules, of neighbours that touch it. A pointer at the
  /// seam may have come from either side, and gets the bounds of both.
  uint32_t Below, Above;
  uint32_t OwnsEnd; ///< Nothing else can start at Start + Size.
  uint32_t Freed;
};

/// A copy of a live allocation's entry, which answers in one load.
struct alignas(16) Shortcut {
  uint64_t Start;
  uint32_t Size;
  uint32_t Below;
};

/// A direct-mapped array of shortcuts, one for each 2^Shift bytes.
struct ShortcutArray {
  static constexpr uint32_t EntryWords = sizeof(Shortcut) / sizeof(uint32_t);

  uint32_t FirstWord, Entries;
  unsigned Shift;
  uint64_t LargestAllocation; ///< Of those that it covers throughout.

  constexpr uint32_t endWord() const {
    return FirstWord + Entries * EntryWords;
  }
  /// Neighbours do not collide.
  constexpr uint32_t wordOf(uint64_t Address) const {
    auto Unit = static_cast<uint32_t>(Address >> Shift);
    return FirstWord + (Unit + Unit / Entries * 12539) % Entries * EntryWords;
  }
};

/// A radix tree over addresses, in one array of words. A slot is 0, or the
/// index of a TableEntry, or the index of a node with NodeFlag set. An
/// allocation fills the largest slots that it does not share, so a look-up
/// takes at most Levels + 1 loads, however many allocations there are. The root
/// is followed by a direct-mapped array of shortcuts.
///
/// The host changes the table while kernels read it. That is safe because nodes
/// are never reused, unused words are 0, and an entry is believed only if it
/// holds the address.
struct AllocationTable {
  static constexpr unsigned Levels = 4;
  static constexpr uint32_t NodeFlag = 1;
  /// How far before an allocation a pointer may lie, at a seam.
  static constexpr uint64_t SeamBytes = 64;

  /// A slot of a node at \p Level spans 2^shift bytes.
  static constexpr unsigned shift(unsigned Level) {
    return Level == 0 ? 34 : Level == 1 ? 21 : Level == 2 ? 14 : 8;
  }
  static constexpr uint32_t slots(unsigned Level) {
    return 1U << ((Level == 0 ? 48 : shift(Level - 1)) - shift(Level));
  }
  static constexpr uint32_t slotOf(uint64_t Address, unsigned Level) {
    return static_cast<uint32_t>(Address >> shift(Level)) & (slots(Level) - 1);
  }
  static constexpr ShortcutArray Fine{1U << 14, 1U << 15, 9, 32 << 10};
  static constexpr ShortcutArray Coarse{
      (1U << 14) + (1U << 15) * ShortcutArray::EntryWords, 1U << 14, 15,
      128 << 20};
  /// The size of a table that is empty.
  static constexpr uint32_t fixedWords() { return Coarse.endWord(); }

  /// Allocations start at multiples of this.
  static constexpr uint64_t Granule = 256;
  /// Lower addresses are null, or members of a null object.
  static constexpr uint64_t NullPage = 4096;
};

static_assert(AllocationTable::Fine.FirstWord == AllocationTable::slots(0) &&
              AllocationTable::Coarse.FirstWord ==
                  AllocationTable::Fine.endWord());

} // namespace kernproof

// More of the device library; see DeviceABI.h.
extern "C" {
/// These stand in for malloc and free. \p Site is an InvalidFreeSite.
void *__kernproof_malloc(uint64_t Size, kernproof::FaultLog *Log);
void __kernproof_free(void *Pointer, kernproof::FaultLog *Log,
                      uint32_t LaunchId, uint32_t Site);

/// Whether \p Start is that of a block of the device heap which has been freed.
bool __kernproof_is_freed(kernproof::FaultLog *Log, uint64_t Start);

/// Records that the thread has come to \p Site, a StrayCallSite.
void __kernproof_note_call(kernproof::FaultLog *Log, uint32_t LaunchId,
                           uint32_t Site);
}

#endif // KERNPROOF_MODEL_DEVICESTATE_H
