//===- TrackingABI.h - What a Tracked variant shares ------------*- C++ -*-===//
//
// The state that the runtime sets up for a Tracked variant, the events that the
// variant posts, and the device library's entry points. Freestanding.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_TRACKINGABI_H
#define KERNPROOF_MODEL_TRACKINGABI_H

#include "kernproof/Model/DeviceState.h"
#include "kernproof/Model/ShadowCell.h"

namespace kernproof {

/// What fresh memory is filled with. Counters and indices do not get there. As
/// a double, a float or two 16-bit floats it is next to zero, which is what a
/// library that reads it would mostly have found.
inline constexpr uint32_t Poison = 0x83a702d9;

/// Set once the program itself has stored Poison, or one of its bytes or halves
/// in the place that it has there.
struct Coincidences {
  uint32_t Word, Part;
};

/// In LaunchContext::ToolArgument: some access may have a race.
inline constexpr uint64_t AnyRacy = 1;
/// In LaunchContext::ToolArgument: the buffer may hold Poison.
constexpr uint64_t suspectBit(uint32_t Buffer) {
  return uint64_t{2} << Buffer % 63;
}

/// In the name of a Tracked variant that checks no races, and no more bounds
/// than a residual one. A launch that needs no more runs it.
inline constexpr char LightVariant[] = "tracked_light";
/// In the name of one that checks all bounds, of a kernel without race checks.
inline constexpr char RacelessVariant[] = "tracked_raceless";

/// The cells for the addresses [Begin, Begin + Bytes). For shared memory, the
/// addresses are offsets, and Cells is an offset in the block's own cells.
struct alignas(16) ShadowRegion {
  uint64_t Begin = 0, Bytes = 0;
  uint64_t Cells = 0;
  uint32_t Shift = 0; ///< A cell stands for 2^Shift bytes.
};

/// What every access needs is in the parameters of a variant that checks races,
/// after its PointerBounds: this, then a ShadowRegion for each buffer, then a
/// bit for each access that says whether to track it.
struct alignas(16) RaceParameters {
  CellFormat Format;
  /// The cells of shared arrays are in shared memory too, from here on in its
  /// dynamic part. Or, if Slots is set, blocks take turns at slots there.
  uint32_t InSharedAt = 0;
  uint32_t SlotMask = 0;
  uint64_t Slots = 0;
  uint32_t BlockCells = 0;

  static constexpr uint64_t regionAt(uint32_t Buffer) {
    return sizeof(RaceParameters) + Buffer * sizeof(ShadowRegion);
  }
  /// Of the 32-bit word that has the access's bit.
  static constexpr uint64_t bitAt(uint32_t Buffers, uint32_t Access) {
    return regionAt(Buffers) + uint64_t{Access / 32} * sizeof(uint32_t);
  }
  static constexpr uint64_t bytes(uint32_t Buffers, uint32_t Accesses) {
    return bitAt(Buffers, Accesses / 64 * 64 + 64);
  }
};

// What fences have released and atomics have acquired; see DeviceLib/Ledger.h.
inline constexpr unsigned LedgerClockBits = 21;
/// Some flags; see DeviceLib/Channels.h.
struct FlagSet {
  uint32_t Channels;
  uint32_t Latest; ///< One of them, as its address in words, or 0.
};
/// What a thread, a warp or a block has passed on and been passed.
struct GroupLedger {
  uint64_t Release;
  FlagSet Heard;
  uint32_t Told, Acquired;
  uint32_t Signal, Listened; ///< The clocks of its latest of each.
};
struct ThreadLedger : GroupLedger {
  uint64_t Lock;
};
struct BlockLedger : GroupLedger {
  uint32_t Fenced, FirstAcquire;
  uint32_t HasBlockFence; ///< One that reaches no other block.
};
struct Channel {
  uint32_t Owner; ///< Its first flag.
  uint32_t Carries, Stamp;
};
struct Switchboard {
  static constexpr uint32_t Count = 31; ///< A prime, for flags at any stride.
  uint32_t Stamp, Told, IsBlurred;
  Channel Channels[Count];
};

/// As many as threads can run at once, nearly.
inline constexpr uint32_t DepartureSlots = 1 << 18;

/// What LaunchContext::Tool points to. All that it points to starts as zeros,
/// except the regions. Without a racy buffer, only the first three are set.
struct TrackingState {
  Coincidences *Stored;
  FaultLog *Log;
  /// By a hash of the thread: the barriers that it had run past at its exit.
  uint64_t *Departures;
  uint32_t WitnessMask;
  uint32_t SearchCount;
  /// A cache of the visits that cells have dropped, to name them in reports.
  uint64_t *Witnesses;
  const ShadowRegion *Searched; ///< By address, for pointers from memory.
  // Null unless the kernel releases.
  Switchboard *Board;
  ThreadLedger *Threads;
  GroupLedger *Warps;
  BlockLedger *Blocks;
  uint64_t *Receipts; ///< See DeviceLib/Receipts.h.
  uint32_t ReceiptMask;
};

/// What a thread knows, in its registers.
struct TrackedThread {
  const TrackingState *State;
  CellFormat Format;
  uint64_t Mark; ///< See CellFormat::Stuck.
  char *SharedCells;
  uint32_t LaunchId;
  /// The Level that the kernel's fences reach, or 0 if it has none.
  uint32_t Releases;
  Meetings Met;
  uint32_t Acquired; ///< 0, or a stamp later than all that it can have seen.
  uint32_t Told;     ///< The channels that have had all its news.
  uint32_t Lock;     ///< See DeviceLib/Ledger.h.
};

/// With ToolSite and the id of an access or the class of a Sync, the Site of a
/// record. Class N is the Nth of findDivergentSyncs(), and class 0 all others.
enum class TrackingEvent : uint32_t {
  // Offset is the address, and Object the other thread's visit as a cell.
  Race,
  SameValue,
  UnnamedRace,
  AssumedOrdered,
  AssumedMet,
  OutOfClock,
  OutOfShadow,
  // Offset is the address. Two events, so that two addresses get through.
  PoisonEven,
  PoisonOdd,
  // Offset is the number of threads that wait.
  BarrierSkipped,
  BarriersDiffer,
  // Offset is the lanes that were named, and Object those that came.
  LanesSkipped,
  LaneUnnamed,
  LanesExited,
};

inline constexpr unsigned TrackingEventShift = 24;

constexpr uint32_t trackingSite(TrackingEvent Event, uint32_t Id) {
  return ToolSite | static_cast<uint32_t>(Event) << TrackingEventShift | Id;
}

} // namespace kernproof

extern "C" {
// Races.cpp
void __kernproof_track_begin(kernproof::TrackedThread *T,
                             const kernproof::TrackingState *State,
                             uint64_t Format, uint32_t LaunchId,
                             uint32_t Releases);
/// Finds the block's cells. The arguments are those of the RaceParameters.
void __kernproof_track_block(kernproof::TrackedThread *T, char *DynamicShared,
                             uint32_t InSharedAt, uint32_t SlotMask,
                             char *Slots, uint32_t BlockCells);
/// \p Kind is a Touch, and \p Hash stands for what a Write stores. The last
/// arguments are those of the buffer's ShadowRegion.
void __kernproof_track_global(kernproof::TrackedThread *T, uint32_t Access,
                              uint32_t Kind, uint32_t Hash, uint64_t Address,
                              uint64_t Bytes, uint64_t Begin, uint64_t Extent,
                              char *Cells, uint32_t Shift);
void __kernproof_track_shared(kernproof::TrackedThread *T, uint32_t Access,
                              uint32_t Kind, uint32_t Hash, uint64_t Offset,
                              uint64_t Bytes, uint32_t Extent, uint32_t Cells,
                              uint32_t Shift);
/// For a pointer from memory. \p Guess is where in Searched it was last found.
void __kernproof_track_loaded(kernproof::TrackedThread *T, uint32_t Access,
                              uint32_t Kind, uint32_t Hash, uint64_t Address,
                              uint64_t Bytes, uint32_t *Guess);
uint32_t __kernproof_hash(uint64_t Value);

// Clocks.cpp
void __kernproof_track_barrier(kernproof::TrackedThread *T);
/// After the barrier that ends a grid barrier.
void __kernproof_track_phase(kernproof::TrackedThread *T);
/// For a kernel whose warps always meet whole, and that has no fence.
void __kernproof_track_warp(kernproof::TrackedThread *T);
void __kernproof_track_lanes(kernproof::TrackedThread *T, uint32_t Mask);
/// \p Scope is a Level.
void __kernproof_track_fence(kernproof::TrackedThread *T, uint32_t Scope);
/// Before a store that another thread may acquire. \p Bytes is 0 if the flag's
/// generic \p Address is not known.
void __kernproof_track_signal(kernproof::TrackedThread *T, uint64_t Address,
                              uint32_t Bytes);
void __kernproof_track_acquire(kernproof::TrackedThread *T, uint64_t Address,
                               uint32_t Bytes);
/// Instead of a fence and an acquire, for the thread that takes its block to a
/// grid barrier.
void __kernproof_track_grid(kernproof::TrackedThread *T, uint64_t Address,
                            uint32_t Bytes);
/// If the lock \p OnlyExcludes, it orders no more than the accesses under it.
void __kernproof_track_lock(kernproof::TrackedThread *T, uint64_t Address,
                            uint32_t Taken, uint32_t OnlyExcludes);
void __kernproof_track_unlock(kernproof::TrackedThread *T, uint64_t Address);

// Poison.cpp
/// The block fills a shared array together. A barrier must follow.
void __kernproof_poison(void *Array, uint32_t Bytes);
/// Each argument tells whether to set that member of the Coincidences.
void __kernproof_poison_stored(const kernproof::TrackingState *State,
                               uint32_t Word, uint32_t Part);
void __kernproof_poison_report(kernproof::FaultLog *Log, uint32_t LaunchId,
                               uint32_t AccessPlusOne, uint64_t Address);

// Convergence.cpp
/// Meets the block's other threads at a barrier of class \p Class, or with
/// class ~0 at the exit. \p Skipped has a bit for each class whose barrier the
/// thread has run past. Unless \p Aligned, barriers of two classes may pair up.
/// Returns how many threads are at a barrier.
uint32_t __kernproof_meet_block(kernproof::FaultLog *Log, uint32_t LaunchId,
                                uint32_t Class, uint32_t ClassBits,
                                uint32_t Aligned, uint64_t Skipped);
/// Meets the warp at an operation for all lanes. Returns the mask to give it.
uint32_t __kernproof_meet_warp(uint32_t Class);
/// Meets the warp at a barrier or, if \p Exiting, at the exit. Returns whether
/// an exiting thread must leave at once, because other lanes wait for that.
uint32_t __kernproof_leave_warp(kernproof::FaultLog *Log, uint32_t LaunchId,
                                uint32_t Exiting, uint64_t Skipped);

// For kernels in which a thread cannot wait at its exit.
/// At the exit, and with no bits at the start.
void __kernproof_depart(const kernproof::TrackingState *State,
                        uint32_t LaunchId, uint64_t Skipped);
/// Before a warp operation. Returns the mask to give it.
uint32_t __kernproof_meet_lanes(const kernproof::TrackingState *State,
                                uint32_t LaunchId, uint32_t Class,
                                uint32_t Mask);
/// After __kernproof_meet_block() has counted \p Waiting. \p Known starts as 0.
void __kernproof_miss_threads(const kernproof::TrackingState *State,
                              uint32_t LaunchId, uint32_t Class,
                              uint32_t Waiting, uint64_t *Known);
}

#endif // KERNPROOF_MODEL_TRACKINGABI_H
