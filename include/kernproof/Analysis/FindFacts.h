//===- FindFacts.h - From a kernel's IR to its KernelFacts ------*- C++ -*-===//

#ifndef KERNPROOF_ANALYSIS_FINDFACTS_H
#define KERNPROOF_ANALYSIS_FINDFACTS_H

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Model/KernelFacts.h"

namespace kernproof {

/// \p Accesses are those of \p Kernel.
KernelFacts findFacts(llvm::Function &Kernel, const KernelAccesses &Accesses);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_FINDFACTS_H
