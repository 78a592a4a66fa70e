//===- CheckedCallees.h - Functions that cannot be inlined ------*- C++ -*-===//
//
// A recursive function, or one past the inlining budget, stays a call. It knows
// nothing of the launch, so its accesses join the kernel's summary as Residual
// ones without expressions. The kernel's variants call a checked copy of it,
// which takes the bounds of each pointer in a further parameter.
//
// Calls of malloc and free, and calls through a pointer that match no function
// of the file, also need a variant to run.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H

#include "kernproof/Transforms/Variant.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace kernproof {

class CheckedCallees {
public:
  /// Finds what the normal kernel \p Kernel still calls, directly or not. With
  /// \p Vouch, the calls to those no longer count as unchecked.
  CheckedCallees(llvm::Function &Kernel, llvm::FunctionAnalysisManager &FAM,
                 bool Vouch);
  ~CheckedCallees();

  /// Whether the kernel's calls need a variant, whatever a launch proves.
  bool needChecks() const { return Needed; }
  bool useHeap() const { return UsesHeap; }

  /// Readies the calls of a variant that has no checks yet.
  void prepareCalls(KernelVariant &Variant);

  /// Adds their accesses to \p S, and has \p Variants call checked copies.
  void attach(Summary &S, llvm::ArrayRef<llvm::Function *> Variants);

private:
  struct Callee {
    llvm::Function *Normal = nullptr;
    KernelAccesses Accesses;
    llvm::Function *Checked = nullptr;
  };

  void redirectCalls(llvm::Function &Caller, Summary &S);

  llvm::FunctionAnalysisManager &FAM;
  llvm::MapVector<llvm::Function *, Callee> Callees;
  /// The kernel's, which a pointer that a callee loads may point into.
  std::map<BufferId, llvm::Value *> SharedArrays;
  bool UsesHeap = false, Needed = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H
