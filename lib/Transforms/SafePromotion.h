//===- SafePromotion.h - SROA that keeps faulty accesses --------*- C++ -*-===//
//
// SROA deletes an access that lies outside its variable, and finds more of them
// as it goes. So it only sees variables whose every use is known to be inside:
// the others are pinned by a call that it cannot see through. Promoting one
// variable can reveal the uses of another, so this repeats.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_SAFEPROMOTION_H
#define KERNPROOF_LIB_TRANSFORMS_SAFEPROMOTION_H

#include "llvm/IR/PassManager.h"

namespace kernproof {

/// Moves the variables that are only loaded and stored whole into registers.
void promoteScalars(llvm::Function &F);

/// Also splits structs and arrays, where no access to them can be a fault.
void promoteAggregates(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_SAFEPROMOTION_H
