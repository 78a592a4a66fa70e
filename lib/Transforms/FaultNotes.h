//===- FaultNotes.h - Where a thread notes its faults -----------*- C++ -*-===//
//
// A note takes more instructions than its check, so it waits where it can: in a
// loop for the loop's end (see LoopNotes.h), and elsewhere for the end of its
// block, where one branch skips all the block's notes. A branch any earlier, or
// in a loop that may be unrolled, would keep loads from being issued together.
//
// A refused access may keep a loop from ever ending. Where that could happen, a
// thread with a fault stops once the loop has had some iterations. It does not
// stop at once, since others may wait for what it does after the loop.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_FAULTNOTES_H
#define KERNPROOF_LIB_TRANSFORMS_FAULTNOTES_H

#include "FaultState.h"

namespace llvm {
class DominatorTree;
class LoopInfo;
} // namespace llvm

namespace kernproof {

struct EmittedCheck {
  const PlannedCheck *Plan;
  CheckCondition Test;
  llvm::Loop *Around;

  llvm::Instruction &access() const { return *Plan->first().Inst; }
};

/// Gives \p L a preheader and exits of its own.
void frameLoop(llvm::Loop &L, llvm::LoopInfo &LI, llvm::DominatorTree &DT);

/// Notes the faults of \p Checks, and stops a faulty thread in the loops that
/// may be \p Endless. Loops must have been framed, and are out of date after.
/// Unless \p MayWait, each fault is noted before its access.
void noteFaults(FaultState &Faults, llvm::ArrayRef<EmittedCheck> Checks,
                llvm::ArrayRef<llvm::Loop *> Endless, bool MayWait);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_FAULTNOTES_H
