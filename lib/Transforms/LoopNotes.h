//===- LoopNotes.h - Faults that a loop notes when it ends ------*- C++ -*-===//
//
// Noting a fault takes more instructions than finding it. So where all checks
// of a loop test a 32-bit index against a window that the loop does not change,
// each keeps only the least of its indices' distances past the window's end.
// The distance is taken modulo 2^32, which gives valid indices the largest.
// That is one instruction, and the index is tested again when the loop ends.
//
// If the index rises, this finds the check's first fault. Of several checks
// that failed, the one that comes first in the loop is noted.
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

  /// Takes on the check of \p Access. \p Test has a Window.
  void add(llvm::Instruction &Access, const CheckCondition &Test);

  /// Whether a check has failed since the loop was entered.
  llvm::Value *hasFault(llvm::IRBuilderBase &B) const;

  /// Hands the faults to the FaultState, on a way out of the loop.
  void flush(llvm::Instruction &Before) const;

private:
  struct Pending {
    CheckCondition Test;
    llvm::AllocaInst *Distance;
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
