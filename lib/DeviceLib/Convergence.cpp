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

[[gnu::noinline]] void
__kernproof_meet_block(FaultLog *Log, uint32_t LaunchId, uint32_t Class,
                       uint32_t ClassBits, uint32_t Aligned, uint64_t Skipped) {
  const bool Exiting = Class == ~0U;
  const uint32_t Waiting = countAtBarrier(0, !Exiting);
  if (!Waiting)
    return;
  uint32_t Common = 0;
  bool Differ = false;
#pragma nounroll
  for (uint32_t Bit = 0; Bit != ClassBits; ++Bit) {
    const uint32_t Set = countAtBarrier(0, !Exiting && (Class >> Bit & 1));
    Common |= uint32_t{Set != 0} << Bit;
    Differ |= Set != 0 && Set != Waiting;
  }
  if (Exiting ? Differ || !hasBit(Skipped, Common) : !Differ || !Aligned)
    return;
  __kernproof_report(Log, LaunchId,
                     Exiting
                         ? trackingSite(TrackingEvent::BarrierSkipped, Common)
                         : trackingSite(TrackingEvent::BarriersDiffer, Class),
                     Waiting, 0);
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

[[gnu::noinline]] void __kernproof_meet_lanes(FaultLog *Log, uint32_t LaunchId,
                                              uint32_t Class, uint32_t Mask) {
  const uint32_t Thread = threadInBlock();
  if (!(Mask >> Thread % 32 & 1)) {
    __kernproof_report(Log, LaunchId,
                       trackingSite(TrackingEvent::LaneUnnamed, Class), Mask,
                       0);
    return;
  }
  const uint32_t Width = threadsInBlock() - Thread / 32 * 32;
  const uint32_t Existing = Width < 32 ? (1U << Width) - 1 : AllLanes;
  const uint32_t There = __nvvm_vote_ballot_sync(Mask, true);
  if (Mask != AllLanes && There != (Mask & Existing))
    postOnce(Log, LaunchId, trackingSite(TrackingEvent::LanesExited, Class),
             Mask, There);
}
