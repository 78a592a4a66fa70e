//===- Variant.h - A sibling of a kernel, to be instrumented ----*- C++ -*-===//

#ifndef KERNPROOF_TRANSFORMS_VARIANT_H
#define KERNPROOF_TRANSFORMS_VARIANT_H

#include "kernproof/Analysis/AccessAnalysis.h"

#include "llvm/IR/Instructions.h"

namespace llvm {
class IRBuilderBase;
} // namespace llvm

namespace kernproof {

/// Reads a field of the LaunchContext at the start of the variant \p F.
llvm::Value *readLaunchContext(llvm::Function &F, size_t Offset,
                               llvm::Type *Ty);

/// Calls \p Name, a function of the device library.
llvm::CallInst *callDeviceLibrary(llvm::IRBuilderBase &B, llvm::StringRef Name,
                                  llvm::Type *Result,
                                  llvm::ArrayRef<llvm::Value *> Arguments);

/// A copy of a normal kernel with one more parameter, its LaunchContext, and
/// without what the optimiser could assume about a correct program.
class KernelVariant {
public:
  /// \p Ties joins \p Normal to \p S, which must outlive the variant. If \p
  /// Normal is a function that a kernel calls, its context is a bare
  /// LaunchContext.
  KernelVariant(llvm::Function &Normal, const IRTies &Ties, Summary &S,
                VariantKind Kind);

  llvm::Function &function() const { return *F; }
  VariantKind kind() const { return Kind; }
  Summary &summary() const { return S; }

  // The context's fields. Each is read at the start of the kernel.
  llvm::Value *log() const;
  llvm::Value *table() const;
  llvm::Value *tool() const;
  llvm::Value *toolArgument() const;
  llvm::Value *launchId() const;
  llvm::Value *dynamicShared() const;
  llvm::Value *argumentOffset(BufferId Id) const;
  llvm::Value *argumentSize(BufferId Id) const;
  /// What is \p Offset bytes into the ToolLaunch::ExtraWords.
  llvm::Value *toolParameter(size_t Offset, llvm::Type *Ty);
  /// The first and last index of a window, as integers of type \p Ty, unless
  /// the context has no room for it.
  std::optional<std::pair<llvm::Value *, llvm::Value *>>
  window(const WindowShape &Shape, llvm::Type *Ty);

  /// For a variant that a tool launches, which passes no windows.
  void forgoWindows() { ContextRoom = 0; }

  /// Whether its kind asks for a check of \p A.
  bool checks(const Access &A) const {
    return A.Covered == Coverage::Residual ||
           (A.Covered == Coverage::Launch && Kind != VariantKind::Residual);
  }

  /// The ties of the summary to this copy. References have none.
  IRTies Ties;
  /// Code that needs only parameters and variables goes before this.
  llvm::Instruction *Start = nullptr;

private:
  llvm::Value *readContext(size_t Offset, llvm::Type *Ty) const {
    return readLaunchContext(*F, Offset, Ty);
  }

  Summary &S;
  VariantKind Kind;
  llvm::Function *F;
  int64_t ContextRoom;
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_VARIANT_H
