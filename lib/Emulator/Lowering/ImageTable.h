//===- ImageTable.h - The entry points and their directory ------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_IMAGETABLE_H
#define KERNPROOF_EMULATOR_LOWERING_IMAGETABLE_H

#include "SharedMemory.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Constant;
class GlobalVariable;
} // namespace llvm

namespace kernproof::cpu {

/// Makes the entry point of a kernel whose requests are not finished yet, and
/// returns its KernelInfo.
llvm::Expected<llvm::Constant *> describeKernel(const CallTree &Kernel,
                                                SharedUse Shared);

/// Defines the Image, as the only symbol that \p M exports.
void defineImage(llvm::Module &M, llvm::ArrayRef<llvm::Constant *> Kernels,
                 llvm::ArrayRef<llvm::GlobalVariable *> Globals,
                 uint32_t Architecture);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_IMAGETABLE_H
