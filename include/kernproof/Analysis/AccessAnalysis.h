//===- AccessAnalysis.h - From a kernel's IR to its summary -----*- C++ -*-===//
//
// The analysis reads one function. It is sound on any IR, and precise on the
// kernels that normalizeKernels() makes.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_ACCESSANALYSIS_H
#define KERNPROOF_ANALYSIS_ACCESSANALYSIS_H

#include "kernproof/Model/Summary.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/PassManager.h"

namespace kernproof {

/// Where an entry of Summary::Accesses is in the IR.
struct AccessOperand {
  llvm::Instruction *Inst = nullptr;
  llvm::Use *Pointer = nullptr; ///< Null if the access is Unchecked.
};

/// A summary, and its ties to the function that it describes.
struct KernelAccesses {
  Summary Kernel;
  std::vector<AccessOperand> Operands;    ///< For each access.
  std::vector<llvm::Instruction *> Syncs; ///< For each Sync.
  /// The pointer that is offset 0 of each buffer.
  llvm::DenseMap<const llvm::Value *, BufferId> Roots;
  /// The IR value behind each entry of Summary::Unknowns, if it has one.
  std::vector<llvm::Value *> Unknowns;
};

class AccessAnalysis : public llvm::AnalysisInfoMixin<AccessAnalysis> {
  friend llvm::AnalysisInfoMixin<AccessAnalysis>;
  static llvm::AnalysisKey Key;

public:
  using Result = KernelAccesses;
  static Result run(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);
};

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_ACCESSANALYSIS_H
