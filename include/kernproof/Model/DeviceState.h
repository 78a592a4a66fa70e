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

inline constexpr uint32_t FaultSlots = 4096;

/// The part of the log that is in host memory. The host reads it without a call
/// into CUDA, even after the context has died.
struct FaultMailbox {
  uint32_t HasNews;
  uint32_t Overflowed;
  /// While this is 0, a thread that has posted a fault keeps its kernel from
  /// finishing, so that the program cannot go on to use the results.
  uint32_t MayFinish;
  FaultRecord Records[FaultSlots];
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
  FaultMailbox *Mailbox;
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

/// A radix tree over addresses, in one array of words. A slot is 0, or the
/// index of a TableEntry, or the index of a node with NodeFlag set. An
/// allocation fills the largest slots that it does not share, so a look-up
/// takes at most Levels + 1 loads, however many allocations there are.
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
  /// Allocations start at multiples of this.
  static constexpr uint64_t Granule = 256;
  /// Lower addresses are null, or members of a null object.
  static constexpr uint64_t NullPage = 4096;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_DEVICESTATE_H
