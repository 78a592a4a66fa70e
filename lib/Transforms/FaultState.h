//===- FaultState.h - A thread's first fault --------------------*- C++ -*-===//
//
// A thread notes its first fault in registers and goes on, and reports when it
// ends. Later faults may only follow from the first, so they are refused but
// not reported.
//
// A thread that stops early reports from a second copy of that code. If the two
// were one, ptxas would take it for the point where a warp's threads meet
// again, and leave them apart after each loop that can jump there. And with a
// call anywhere in a kernel, it spends instructions on each global access.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
#define KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H

#include "CheckCondition.h"

namespace kernproof {

/// The integer \p V, hidden from LLVM and computed no later than here. It costs
/// no machine instruction.
llvm::Value *pin(llvm::IRBuilderBase &B, llvm::Value *V);
bool isPin(const llvm::Instruction &I);

/// A zero that the optimiser cannot see. If the program divides by a constant
/// zero or follows it, the optimiser concludes that the check cannot fail. And
/// a constant draws a product away from the sum that it is fused with.
llvm::Value *getHiddenZero(llvm::IRBuilderBase &B, llvm::Type *Ty);

llvm::Value *read(llvm::IRBuilderBase &B, llvm::AllocaInst *Variable);

/// Returns the end of a new block, which runs in the unlikely case \p When.
llvm::Instruction &insertColdBlock(llvm::Value *When, llvm::Instruction &Before,
                                   bool Rejoins = true);

class FaultState {
public:
  explicit FaultState(KernelVariant &Variant);

  /// A variable that starts as zero, and that finish() puts in registers.
  llvm::AllocaInst *addVariable(llvm::Type *Ty, const llvm::Twine &Name);

  /// Notes a fault unless \p Test passed, without a branch.
  void note(llvm::Instruction &Before, const CheckCondition &Test);
  /// The same for each of \p Tests, behind one branch.
  void noteTogether(llvm::Instruction &Before,
                    llvm::ArrayRef<CheckCondition> Tests);
  llvm::Value *hasFault(llvm::IRBuilderBase &B) const;

  /// Makes the unreachable \p DeadEnd report the fault and end the thread.
  void stop(llvm::Instruction &DeadEnd);

  /// Sends every way out of the kernel past a report. Call it last.
  void finish();

private:
  void report(llvm::Instruction &Before);

  KernelVariant &Variant;
  llvm::SmallVector<llvm::AllocaInst *> Variables;
  llvm::AllocaInst *Site; ///< One more than its index, or zero.
  llvm::AllocaInst *Object;
  llvm::AllocaInst *Low, *High; ///< The halves of the offset.
  /// One more than a Loaded buffer that was Unbounded, with its pointer in
  /// Object, or zero.
  llvm::AllocaInst *Unknown;
  llvm::BasicBlock *Stop = nullptr;
  bool MayMeetUnknown = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_FAULTSTATE_H
