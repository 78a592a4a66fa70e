//===- BackendForm.h - A kernel as instruction selection sees it -*- C++ -*-==//
//
// The NVPTX backend runs IR passes of its own, after every extension point.
// They decide which accesses become vectors, and the shape of each address.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_BACKENDFORM_H
#define KERNPROOF_LIB_TRANSFORMS_BACKENDFORM_H

#include "llvm/IR/PassManager.h"
#include "llvm/IR/Value.h"

namespace kernproof {

/// Whether \p Callee is of our device library, and no copy of the user's code.
bool isCheckRoutine(const llvm::Value &Callee);

/// Inlines what \p Kernel calls, so that all its accesses are in it, and takes
/// the backend's steps that bear on them.
void toBackendForm(llvm::Function &Kernel, llvm::FunctionAnalysisManager &FAM);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_BACKENDFORM_H
