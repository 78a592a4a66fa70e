//===- LaunchInputs.h - A kernel's scalars and buffers ----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_ANALYSIS_LAUNCHINPUTS_H
#define KERNPROOF_LIB_ANALYSIS_LAUNCHINPUTS_H

#include "kernproof/Analysis/SourceInfo.h"

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Analysis/Provenance.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/DataLayout.h"

namespace kernproof {

/// Fills Summary::Parameters, Scalars and Buffers, and KernelAccesses::Roots.
class LaunchInputs {
public:
  LaunchInputs(llvm::Function &Kernel, KernelAccesses &Result,
               LocationTable &Locations);

  /// The index in Summary::Scalars of an integer that the launch supplies.
  std::optional<uint32_t> getScalar(llvm::Value *V);

  /// Whether \p Root is a variable or comes from the parameters.
  bool hasFixedAddress(llvm::Value *Root) const;

  BufferId getBuffer(llvm::Value *Root);
  BufferId getBuffer(const MemberPath &Member, Space Memory);

  /// Renumbers the buffers so that those of kind Argument come first.
  void sortBuffers();

private:
  std::optional<Scalar> getParameterField(llvm::Value *V) const;
  Buffer describe(llvm::Value *Root);

  KernelAccesses &Result;
  Summary &S;
  LocationTable &Locations;
  const llvm::DataLayout &DL;
  bool IsLaunched; ///< The function is a kernel, not one of its callees.
  llvm::SmallPtrSet<const llvm::Argument *, 4> ReadOnlyStructs;
  using Position = std::pair<uint32_t, uint32_t>;
  llvm::DenseMap<Position, BufferId> Pointers;
  llvm::DenseMap<std::pair<Position, uint32_t>, uint32_t> Integers;
  llvm::DenseMap<std::tuple<llvm::StringRef, uint64_t, Space>, BufferId>
      Members;
  /// How many more buffers' bounds fit beside the kernel's parameters.
  int64_t Room = 0;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_LAUNCHINPUTS_H
