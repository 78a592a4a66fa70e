//===- LoopNotes.h - Faults that a loop notes when it ends ------*- C++ -*-===//
//
// Noting a fault takes more instructions than finding it. So in a loop each
// check keeps only its own first faulty offset. When the loop ends, the first
// check that has one is noted.
//
// A test of a 32-bit index against a window needs just one instruction for
// that. It keeps the least of its indices' distances past the window's end,
// modulo 2^32, which gives valid indices the largest. If the index rises, this
// is its first fault too.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_LOOPNOTES_H
#define KERNPROOF_LIB_TRANSFORMS_LOOPNOTES_H

#include "FaultState.h"

namespace kernproof {

class LoopNotes {
public:
  /// \p Preheader is the only way into the loop.
  LoopNotes(FaultState &Faults, llvm::BasicBlock &Preheader)
      : Faults(Faults), Entry(Preheader.getTerminator()) {}

  /// Takes on the check of \p Access. \p Test HasOneObject.
  void add(llvm::Instruction &Access, const CheckCondition &Test);

  /// Whether a check has failed since the loop was entered.
  llvm::Value *hasFault(llvm::IRBuilderBase &B) const;

  /// Hands the faults to the FaultState, on a way out of the loop.
  void flush(llvm::Instruction &Before) const;

private:
  struct Pending {
    CheckCondition Test;
    llvm::AllocaInst *Kept;   ///< The distance, or else the offset.
    llvm::AllocaInst *Failed; ///< Unless there is a Window.
    /// Whether the check ran. An empty window has no valid index to start from.
    llvm::AllocaInst *Ran;
  };

  static CheckCondition retest(llvm::IRBuilderBase &B, const Pending &Check);

  FaultState &Faults;
  llvm::Instruction *Entry;
  llvm::SmallVector<Pending, 2> Checks;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_LOOPNOTES_H
