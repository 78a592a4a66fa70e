//===- MachineAccesses.h - The memory instructions of late IR ---*- C++ -*-===//
//
// Predicts the instructions that the GPU will run for a function that the
// backend's own IR passes have been over. Model/MachineAccess.h has the rules
// for the steps that remain.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_MACHINEACCESSES_H
#define KERNPROOF_ANALYSIS_MACHINEACCESSES_H

#include "kernproof/Model/Summary.h"
#include "kernproof/Model/TrafficCounters.h"

#include "llvm/IR/Instruction.h"
#include "llvm/IR/PassManager.h"

#include <optional>

namespace kernproof {

/// One instruction that touches global or shared memory, at Base + Offset.
struct MachineAccess {
  llvm::Instruction *Inst = nullptr; ///< The first one that it stands for.
  /// A pointer or an integer. Null if what Inst touches cannot be measured.
  llvm::Value *Base = nullptr;
  int64_t Offset = 0;
  uint32_t Bytes = 0;
  Operation Kind = Operation::Load;
  std::optional<Space> Memory; ///< Unset if only the running kernel knows.
  /// If set, lanes where this integer is zero touch nothing.
  llvm::Value *Predicate = nullptr;
  unsigned Lanes = WarpLanes; ///< Higher lanes touch nothing.
  Doubt Why = Doubt::None;
};

/// In the order of the instructions of \p Kernel.
std::vector<MachineAccess>
findMachineAccesses(llvm::Function &Kernel, llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_MACHINEACCESSES_H
