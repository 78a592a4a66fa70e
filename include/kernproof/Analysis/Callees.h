//===- Callees.h - Calls whose target can be checked ------------*- C++ -*-===//

#ifndef KERNPROOF_ANALYSIS_CALLEES_H
#define KERNPROOF_ANALYSIS_CALLEES_H

#include "kernproof/Analysis/NVVM.h"

#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"

namespace kernproof {

/// Marks a call whose callee's accesses are accounted for on their own.
inline constexpr llvm::StringLiteral CheckedCallMetadata = "kernproof.checked";

/// The program's own function that \p I calls, if its body is in sight.
inline llvm::Function *getCheckableCallee(const llvm::Instruction &I) {
  const auto *Call = llvm::dyn_cast<llvm::CallInst>(&I);
  llvm::Function *F = Call ? Call->getCalledFunction() : nullptr;
  return F && !F->isDeclaration() && !F->isVarArg() && !F->isInterposable() &&
                 !isKernel(*F) && !isDeviceLibrary(*F)
             ? F
             : nullptr;
}

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_CALLEES_H
