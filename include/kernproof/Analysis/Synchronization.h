//===- Synchronization.h - Atomics, flags and fences ------------*- C++ -*-===//
//
// CUDA programs use volatile both for flags and for data that merely must not
// be cached. A volatile load is taken for a flag's if a loop spins on it or it
// is compared with a constant. The other volatile accesses to its buffer are
// then atomic, and all the rest are plain.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_SYNCHRONIZATION_H
#define KERNPROOF_ANALYSIS_SYNCHRONIZATION_H

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Model/ShadowCell.h"

namespace kernproof {

/// What an access or a fence promises other threads.
struct MemoryOrder {
  bool Atomic = false;
  bool Uncached = false; ///< It is volatile, or bypasses the first cache.
  bool Releases = false;
  bool Acquires = false;
  Level Scope = Level::Grid;
};

MemoryOrder getMemoryOrder(const llvm::Instruction &I);

/// Whether \p Operand is in the workspace of the grid barrier of cooperative
/// groups.
bool isGridBarrier(const AccessOperand &Operand);

/// The operands of a compare-and-swap that is not inline PTX.
struct CompareAndSwap {
  llvm::Value *Expected, *New;
};
std::optional<CompareAndSwap> getCompareAndSwap(const llvm::Instruction &I);

/// Whether a loop repeats \p A, which is \p I, at one address until it likes
/// the result.
bool isSpunOn(const Summary &S, const Access &A, const llvm::Instruction &I);

/// Whether \p I starts an asynchronous copy, and its thread may come to a
/// barrier before it has waited for all of those.
bool mayOutlastBarrier(llvm::Instruction &I);

/// Sets Access::Role and Summary::Releases, and adds a Sync of kind Other for
/// each call that may synchronise out of sight.
void classifySharing(KernelAccesses &Accesses);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_SYNCHRONIZATION_H
