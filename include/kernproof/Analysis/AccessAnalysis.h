//===- AccessAnalysis.h - From a kernel's IR to its summary -----*- C++ -*-===//
//
// The analysis reads one function. It is sound on any IR, and precise on the
// kernels that normalizeKernels() makes.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_ACCESSANALYSIS_H
#define KERNPROOF_ANALYSIS_ACCESSANALYSIS_H

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"
#include "kernproof/Model/Summary.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/PassManager.h"

namespace kernproof {

/// Where an entry of Summary::Accesses is in the IR.
struct AccessOperand {
  llvm::Instruction *Inst = nullptr;
  llvm::Use *Pointer = nullptr; ///< Null if the access is Unchecked.
  MemoryOperand Memory;
  MemberPath Member; ///< Empty unless the entry is for a Member.
};

/// Follows a kernel's name in the name of its normal clone.
inline constexpr llvm::StringLiteral NormalSuffix = ".kernproof";

/// The ties of a summary to the function that it describes.
struct IRTies {
  std::vector<AccessOperand> Operands;    ///< For each access.
  std::vector<llvm::Instruction *> Syncs; ///< For each Sync.
  /// The pointer that is offset 0 of each buffer.
  llvm::DenseMap<llvm::Value *, BufferId> Roots;
  /// The IR value behind each entry of Summary::Unknowns, if it has one.
  std::vector<llvm::Value *> Unknowns;
  /// The roots of the variables that a Loaded pointer may point into.
  std::vector<llvm::Value *> Escaped;
  /// The zero and unset operands for which the optimiser would drop a path.
  std::vector<llvm::Use *> Undefined;
};

struct KernelAccesses : IRTies {
  Summary Kernel;
};

/// The result of AccessAnalysis, for a caller that goes on to change it.
/// Access::Value is set only \p WithValues, since no launch needs it.
KernelAccesses summarize(llvm::Function &F, llvm::FunctionAnalysisManager &FAM,
                         bool WithValues = false);

class AccessAnalysis : public llvm::AnalysisInfoMixin<AccessAnalysis> {
  friend llvm::AnalysisInfoMixin<AccessAnalysis>;
  static llvm::AnalysisKey Key;

public:
  using Result = KernelAccesses;
  static Result run(llvm::Function &F, llvm::FunctionAnalysisManager &FAM) {
    return summarize(F, FAM);
  }
};

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_ACCESSANALYSIS_H
