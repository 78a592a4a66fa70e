//===- CheckedCallees.h - Functions that cannot be inlined ------*- C++ -*-===//
//
// A recursive function, or one past the inlining budget, stays a call. It knows
// nothing of the launch, so it looks its pointer arguments up like loaded ones,
// and its accesses join the kernel's summary as Residual ones without
// expressions. The kernel's variants call a checked copy of it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H

#include "kernproof/Analysis/AccessAnalysis.h"

#include "llvm/ADT/MapVector.h"

namespace kernproof {

class CheckedCallees {
public:
  /// Finds what the normal kernel \p Kernel still calls, directly or not. With
  /// \p Vouch, the calls to those no longer count as unchecked.
  CheckedCallees(llvm::Function &Kernel, llvm::FunctionAnalysisManager &FAM,
                 bool Vouch);
  ~CheckedCallees();

  /// Whether one of them has an access that the compiler did not prove.
  bool needChecks() const;

  /// Adds their accesses to \p S, and has \p Variants call checked copies.
  void attach(Summary &S, llvm::ArrayRef<llvm::Function *> Variants);

private:
  struct Callee {
    llvm::Function *Normal = nullptr;
    KernelAccesses Accesses;
    llvm::Function *Checked = nullptr;
  };

  void redirectCalls(llvm::Function &Caller);

  llvm::FunctionAnalysisManager &FAM;
  llvm::MapVector<llvm::Function *, Callee> Callees;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKEDCALLEES_H
