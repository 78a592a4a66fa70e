//===- FaultState.h - A thread's first fault --------------------*- C++ -*-===//
//
// A failed check does not branch: a branch would keep the loads behind it from
// being issued early. The thread notes its first fault in registers and goes
// on, and reports when it ends. Later faults may only follow from the first, so
// they are refused but not reported.
//
// A refused access may keep a loop from ever ending. In each loop where that
// could happen, a thread with a fault gets some more iterations, in case others
// wait for it, and then leaves.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
#define KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

class FaultState {
public:
  explicit FaultState(KernelVariant &Variant);

  /// Notes a fault at \p Site unless \p Passed. \p Object may be null.
  void note(llvm::IRBuilderBase &B, llvm::Value *Passed, uint32_t Site,
            llvm::Value *Offset, llvm::Value *Object);

  /// Makes a thread with a fault leave the loop that \p Latch ends, in time.
  void limitIterations(llvm::BasicBlock &Latch, llvm::BasicBlock &Header);

  /// Sends every way out of the kernel through the report. Call it last.
  void finish();

private:
  llvm::Value *hasFault(llvm::IRBuilderBase &B);

  KernelVariant &Variant;
  llvm::AllocaInst *Site, *Offset, *Object;
  llvm::BasicBlock *Report;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
