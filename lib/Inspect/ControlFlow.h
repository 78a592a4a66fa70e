//===- ControlFlow.h - A kernel's control flow, drawn -----------*- C++ -*-===//
//
// The graph is that of the normal kernel, so helpers and lambdas are inlined. A
// box lists the source lines of a block, with its accesses and barriers. Blocks
// that only jump are left out. LLVM's uniformity analysis says which branches
// the threads of a block may take differently.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_INSPECT_CONTROLFLOW_H
#define KERNPROOF_LIB_INSPECT_CONTROLFLOW_H

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

struct DrawnKernel {
  llvm::Function &Normal;
  const KernelAccesses &Accesses;
  const Report &Checked; ///< Of this kernel alone.
};

/// One graph in Graphviz's language, with a cluster for each kernel.
std::string drawControlFlow(llvm::ArrayRef<DrawnKernel> Kernels);

} // namespace kernproof

#endif // KERNPROOF_LIB_INSPECT_CONTROLFLOW_H
