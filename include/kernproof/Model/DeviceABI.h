//===- DeviceABI.h - What a variant and the runtime share -------*- C++ -*-===//
//
// The device pass, the device library and the runtime all include this file,
// so it uses nothing beyond a freestanding C++.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_DEVICEABI_H
#define KERNPROOF_MODEL_DEVICEABI_H

#include <stdint.h>

namespace kernproof {

/// Changes with this file, the summary's encoding and the host entry points.
inline constexpr uint32_t ABIVersion = 2;

/// Followed by a kernel's symbol, names the device global with its summary.
inline constexpr char SummaryPrefix[] = "__kernproof_summary_";

struct FaultLog;
struct AllocationTable;

/// Where a pointer lies in its object: Offset bytes from the start of Size.
/// An access is refused unless it is aligned and lies within [0, Size).
struct PointerBounds {
  int64_t Offset;
  uint64_t Size;
};

/// The same, as a call returns it.
using BoundsVector =
    uint64_t __attribute__((vector_size(sizeof(PointerBounds))));

/// Bounds that refuse no mapped address, for memory that nobody can size.
inline constexpr PointerBounds Unbounded = {int64_t{1} << 61,
                                            uint64_t{1} << 62};

/// The indices from First to Last, both included.
struct IndexWindow {
  int64_t First, Last;
};

/// The start of a variant's last parameter. One PointerBounds follows it for
/// each buffer of kind Argument. Then, in a Residual or Checked variant, one
/// IndexWindow follows for each of Summary::Windows.
struct LaunchContext {
  FaultLog *Log;
  const AllocationTable *Table; ///< Set if a buffer is of kind Loaded.
  void *Tool;                   ///< The state of a Tracked or Profiled variant.
  uint64_t ToolArgument;
  uint32_t LaunchId;
  uint32_t DynamicShared;
};

/// The first refused access of a thread.
struct Fault {
  uint32_t Site; ///< Into Summary::Sites.
  /// From the start of the object, as in PointerBounds, or the index of a
  /// site that is Indexed.
  int64_t Offset;
  /// If the site has a Witness, its value. Else, if the site's accesses name
  /// several buffers or a Loaded one, the object: a BufferId, or the address at
  /// which a looked-up allocation starts.
  uint64_t Object;
};

} // namespace kernproof

// The device library, which the device pass links into each module. It takes
// values, not the context's address, so that the context stays in the
// parameter bank.
extern "C" {
/// Records a Fault of the calling thread.
void __kernproof_report(kernproof::FaultLog *Log, uint32_t LaunchId,
                        uint32_t Site, int64_t Offset, uint64_t Object);

/// Finds the allocation that a pointer in global memory came from. A null or
/// freed pointer has Size 0, and one that the table does not know is Unbounded.
/// \p Buffer is the Loaded buffer that it is for.
kernproof::BoundsVector
__kernproof_find(const kernproof::AllocationTable *Table,
                 kernproof::FaultLog *Log, uint32_t LaunchId, uint32_t Buffer,
                 uint64_t Address);

/// Records that an Unbounded pointer of the Loaded buffer \p Buffer was used.
void __kernproof_note_unknown(kernproof::FaultLog *Log, uint32_t LaunchId,
                              uint32_t Buffer, uint64_t Address);
}

#endif // KERNPROOF_MODEL_DEVICEABI_H
