//===- InsertCounters.h - Counting the requests of one body -----*- C++ -*-===//
//
// Accesses at fixed distances from one address often must cost the same, and
// then share one call of the device library: an unrolled loop over a tile is
// counted once, with a weight. Calls come as late in their block as they can,
// so that loads still overlap.
//
// An access that a counted loop performs in each iteration, at an address that
// moves by a fixed step, is counted for the whole loop before it starts.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_INSERTCOUNTERS_H
#define KERNPROOF_LIB_TRANSFORMS_INSERTCOUNTERS_H

#include "kernproof/Analysis/MachineAccesses.h"

namespace kernproof {

/// A machine access in one space, and the counters that it goes to.
struct CountedAccess {
  MachineAccess Machine;
  Space Memory = Space::Global;
  AccessId Source = NoId;
  BufferId Buffer = NoId; ///< Set if the range of its offsets is to be kept.

  RequestForm form() const {
    // A matrix load fills all 32 lanes from each group of rows, so none merge.
    bool Merges =
        Machine.Kind == Operation::Load && Machine.Why != Doubt::SpecialPath;
    return {std::max(Machine.Bytes, 1U), Merges, Machine.Why};
  }
};

/// \p Accesses are in the order of \p Body. \p Counters and \p Weight are
/// instructions at its start, the latter last.
void insertCounters(llvm::Function &Body, const Summary &S,
                    llvm::ArrayRef<CountedAccess> Accesses,
                    llvm::Value *Counters, llvm::Instruction *Weight,
                    llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_INSERTCOUNTERS_H
