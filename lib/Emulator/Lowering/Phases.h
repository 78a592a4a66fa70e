//===- Phases.h - Barriers as loops, with no switch of stacks ---*- C++ -*-===//
//
// A kernel that waits only at __syncthreads is cut there into phases. Each
// phase is a loop over the threads that are at its start. A value that lives
// across a cut is computed again if only the thread's ids and the parameters go
// into it, and is kept in an array otherwise.
//
// The top of a loop that strides by the size of the block or the grid is a cut
// too, at which nothing waits. Its threads then take each step together and
// touch neighbouring addresses, as they were written to. Such a phase runs
// before any later one, so all its threads are in the same round, and a
// variable with a fixed step is its start plus so many steps.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_LOWERING_PHASES_H
#define KERNPROOF_EMULATOR_LOWERING_PHASES_H

#include "ThreadLoop.h"

namespace kernproof::cpu {

class Phases {
public:
  /// Cuts \p Kernel, unless there is nothing to gain or it waits in other ways.
  /// Its callees must not wait.
  static std::optional<Phases> cut(llvm::Function &Kernel);

  /// Emits code that runs a whole block. \p Arguments end with its BlockState.
  void emitBlock(llvm::IRBuilderBase &B,
                 llvm::ArrayRef<llvm::Value *> Arguments, Axes Size,
                 bool Independent) const;

private:
  /// The kernel with three more parameters before the thread's: the phase, its
  /// round, and the arrays. It returns the thread's next State.
  llvm::Function *Step = nullptr;
  unsigned Count = 0;    ///< Of cuts.
  uint32_t Barriers = 0; ///< One bit for each cut that waits.
  uint64_t KeptBytes = 0;
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_PHASES_H
