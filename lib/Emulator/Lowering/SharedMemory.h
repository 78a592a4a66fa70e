//===- SharedMemory.h - Shared variables in the block's window --*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_SHAREDMEMORY_H
#define KERNPROOF_EMULATOR_LOWERING_SHAREDMEMORY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SetVector.h"

namespace llvm {
class Function;
class Module;
class Value;
} // namespace llvm

namespace kernproof::cpu {

/// A kernel, then all that it may call.
using CallTree = llvm::SetVector<llvm::Function *>;

/// Whether \p Pointer can be traced to shared memory on some path.
bool mayBeSharedVariable(const llvm::Value *Pointer);

/// The static shared memory of one kernel.
struct SharedUse {
  uint64_t Bytes = 0; ///< What a GPU would count.
  uint64_t End = 0;   ///< With the gaps that other kernels' variables leave.
};

/// Gives each shared variable one offset, apart from the others of each kernel
/// that uses it. A shared pointer is then a host address, while as an integer
/// it is its offset, as on a GPU.
llvm::SmallVector<SharedUse>
lowerSharedMemory(llvm::Module &M, llvm::ArrayRef<CallTree> Kernels);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_SHAREDMEMORY_H
