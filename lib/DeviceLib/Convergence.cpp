//===- Convergence.cpp - Who comes to a barrier ---------------------------===//
//
// The votes of Transforms/ConvergenceChecks.h. None is inlined, so that threads
// from different places in a kernel meet at one instruction.
//
//===----------------------------------------------------------------------===//

#include "Faults.h"
#include "Thread.h"

#include "kernproof/Model/TrackingABI.h"

using namespace kernproof;

/// __syncthreads_count, without its promise that warps arrive whole. Clang has
/// no builtin for it.
extern "C" [[clang::convergent]] uint32_t
countAtBarrier(uint32_t Barrier,
               bool Vote) __asm__("llvm.nvvm.barrier.cta.red.popc.all");

static bool hasBit(uint64_t Bits, uint32_t Index) {
  return Index < 64 && (Bits >> Index & 1);
}

[[gnu::noinline]] uint32_t
__kernproof_meet_block(FaultLog *Log, uint32_t LaunchId, uint32_t Class,
                       uint32_t ClassBits, uint32_t Aligned, uint64_t Skipped) {
  const bool Exiting = Class == ~0U;
  __nvvm_bar_warp_sync(AllLanes); // As in alignBarriers() of RaceChecks.cpp.
  const uint32_t Waiting = countAtBarrier(0, !Exiting);
  if (!Waiting)
    return 0;
  uint32_t Common = 0;
  bool Differ = false;
#pragma nounroll
  for (uint32_t Bit = 0; Bit != ClassBits; ++Bit) {
    const uint32_t Set = countAtBarrier(0, !Exiting && (Class >> Bit & 1));
    Common |= uint32_t{Set != 0} << Bit;
    Differ |= Set != 0 && Set != Waiting;
  }
  if (Exiting ? Differ || !hasBit(Skipped, Common) : !Differ || !Aligned)
    return Waiting;
  __kernproof_report(Log, LaunchId,
                     Exiting
                         ? trackingSite(TrackingEvent::BarrierSkipped, Common)
                         : trackingSite(TrackingEvent::BarriersDiffer, Class),
                     Waiting, 0);
  return Waiting;
}

namespace {
/// The lanes that are at a warp operation, if some others are not.
struct Split {
  uint32_t Lanes = 0;
  uint32_t Class = 0;
};
} // namespace

[[gnu::noinline]] static Split voteInWarp(bool AtOperation, uint32_t Class) {
  const uint32_t There = __nvvm_vote_ballot_sync(AllLanes, AtOperation);
  if (There == 0 || There == AllLanes ||
      There == __nvvm_vote_ballot_sync(AllLanes, true))
    return {};
  return {There, fromLane(AllLanes, Class, __builtin_ctz(There))};
}

uint32_t __kernproof_meet_warp(uint32_t Class) {
  const Split Found = voteInWarp(true, Class);
  return Found.Lanes ? Found.Lanes : AllLanes;
}

[[gnu::noinline]] uint32_t __kernproof_leave_warp(FaultLog *Log,
                                                  uint32_t LaunchId,
                                                  uint32_t Exiting,
                                                  uint64_t Skipped) {
  while (true) {
    const Split Found = voteInWarp(false, 0);
    if (!Found.Lanes)
      return false;
    if (!Exiting || hasBit(Skipped, Found.Class))
      __kernproof_report(Log, LaunchId,
                         trackingSite(TrackingEvent::LanesSkipped, Found.Class),
                         AllLanes, Found.Lanes);
    if (Exiting)
      return true;
  }
}

namespace {
/// What a thread of the calling one's block leaves behind. Another thread may
/// take its slot, and then it seems to have simply returned.
struct Departure {
  uint64_t *Slot;
  uint32_t Tag;

  Departure(const TrackingState *State, uint32_t LaunchId, uint32_t Thread) {
    const uint32_t Id = blockInGrid() * threadsInBlock() + Thread;
    Slot = global(State)->Departures + Id % DepartureSlots;
    Tag = Id + LaunchId * 0x9e3779b1U;
  }

  uint32_t skipped() const {
    const uint64_t Word = *shared(Slot);
    return Word >> 32 == Tag ? Word : 0;
  }
};
} // namespace

void __kernproof_depart(const TrackingState *State, uint32_t LaunchId,
                        uint64_t Skipped) {
  const Departure Own(State, LaunchId, threadInBlock());
  *shared(Own.Slot) = uint64_t{Own.Tag} << 32 | static_cast<uint32_t>(Skipped);
  __nvvm_membar_cta();
}

[[gnu::noinline]] uint32_t __kernproof_meet_lanes(const TrackingState *State,
                                                  uint32_t LaunchId,
                                                  uint32_t Class,
                                                  uint32_t Mask) {
  const uint32_t Thread = threadInBlock(), First = Thread / 32 * 32;
  TrackingEvent Event = TrackingEvent::LaneUnnamed;
  uint32_t There = 0;
  if (Mask >> Thread % 32 & 1) {
    const uint32_t Width = threadsInBlock() - First;
    const uint32_t Existing = Width < 32 ? (1U << Width) - 1 : AllLanes;
    There = __nvvm_vote_ballot_sync(Mask, true);
    uint32_t Skipped = 0;
#pragma nounroll
    for (uint32_t Gone = Mask & Existing & ~There; Gone; Gone &= Gone - 1)
      Skipped |=
          Departure(State, LaunchId, First + __builtin_ctz(Gone)).skipped();
    if (!hasBit(Skipped, Class)) {
      if (Mask != AllLanes && There != (Mask & Existing))
        postOnce(global(State)->Log, LaunchId,
                 trackingSite(TrackingEvent::LanesExited, Class), Mask, There);
      return Mask;
    }
    Event = TrackingEvent::LanesSkipped;
  }
  __kernproof_report(global(State)->Log, LaunchId, trackingSite(Event, Class),
                     Mask, There);
  // The GPU stops a kernel for a lane that its own mask does not name.
  return There ? Mask : 1U << Thread % 32;
}

/// What the threads that have left the block had run past.
[[gnu::noinline]] static uint32_t findSkipped(const TrackingState *State,
                                              uint32_t LaunchId) {
  uint32_t Skipped = 0;
#pragma unroll 8
  for (uint32_t Thread = 0; Thread < threadsInBlock(); ++Thread)
    Skipped |= Departure(State, LaunchId, Thread).skipped();
  return Skipped;
}

[[gnu::noinline]] static void reportSkipped(const TrackingState *State,
                                            uint32_t LaunchId, uint32_t Class,
                                            uint32_t Waiting) {
  __kernproof_report(global(State)->Log, LaunchId,
                     trackingSite(TrackingEvent::BarrierSkipped, Class),
                     Waiting, 0);
}

void __kernproof_miss_threads(const TrackingState *State, uint32_t LaunchId,
                              uint32_t Class, uint32_t Waiting,
                              uint64_t *Known) {
  if (Waiting == threadsInBlock())
    return;
  if (*Known >> 32 != Waiting)
    *Known = uint64_t{Waiting} << 32 | findSkipped(State, LaunchId);
  if (hasBit(static_cast<uint32_t>(*Known), Class))
    reportSkipped(State, LaunchId, Class, Waiting);
}
