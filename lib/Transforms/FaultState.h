//===- FaultState.h - A thread's first fault --------------------*- C++ -*-===//
//
// A thread notes its first fault in registers and goes on, and reports when it
// ends. Later faults may only follow from the first, so they are refused but
// not reported.
//
// A refused access may keep a loop from ever ending. In each loop where that
// could happen, a thread with a fault gets some more iterations, in case others
// wait for it, and then leaves.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
#define KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H

#include "CheckCondition.h"

namespace kernproof {

/// The integer \p V, hidden from LLVM and computed no later than here. It costs
/// no machine instruction.
llvm::Value *pin(llvm::IRBuilderBase &B, llvm::Value *V);

class FaultState {
public:
  explicit FaultState(KernelVariant &Variant);

  /// Notes a fault at site \p Index, before \p Access, unless \p Test passed.
  void note(llvm::Instruction &Access, const CheckCondition &Test,
            uint32_t Index);

  /// Makes a thread with a fault leave the loop that \p Latch ends, in time.
  void limitIterations(llvm::BasicBlock &Latch, llvm::BasicBlock &Header);

  /// Sends every way out of the kernel through the report. Call it last.
  void finish();

private:
  llvm::Value *hasFault(llvm::IRBuilderBase &B);

  KernelVariant &Variant;
  llvm::AllocaInst *Site, *Object;
  llvm::AllocaInst *Low, *High; ///< The halves of the offset.
  /// One more than a Loaded buffer that was Unbounded, with its pointer in
  /// Object, or zero.
  llvm::AllocaInst *Unknown;
  bool MayMeetUnknown = false;
  llvm::BasicBlock *Report;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
