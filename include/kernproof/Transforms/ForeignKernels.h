//===- ForeignKernels.h - OpenCL and SYCL kernels as CUDA's -----*- C++ -*-===//
//
// Both languages compile to nvptx IR that asks for ids and barriers through
// functions of their own. Those get bodies in NVVM's terms, which normalisation
// then inlines. The result is for analysis only: an atomic keeps its access but
// not its operation, and global offsets and accessors' offsets are 0.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_FOREIGNKERNELS_H
#define KERNPROOF_TRANSFORMS_FOREIGNKERNELS_H

#include "kernproof/Model/Summary.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace kernproof {

/// Leaves a CUDA module as it is.
void rewriteForeignKernels(llvm::Module &M);

/// Gives \p S the names, places and memory spaces that the language of
/// \p Kernel has for them. Leaves the summary of a CUDA kernel as it is.
void describeForeignKernel(const llvm::Function &Kernel, Summary &S);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_FOREIGNKERNELS_H
