//===- Tracking.h - The checks of a Tracked variant -------------*- C++ -*-===//
//
// These follow insertBoundsChecks(), so they see only accesses that are made.
//
// Races: each access that could have one calls the device library, if the
// launch has set its bit. Barriers, fences and flags advance the
// thread's clocks. Model/ShadowCell.h and DeviceLib/Ledger.h say what becomes
// of that.
//
// Initialisation: fresh memory is filled with Poison, and each value that is
// loaded is compared with it. So there is no shadow state, and whatever writes
// to the memory, a closed library included, thereby initialises it.
//
// Convergence: the hardware lets a barrier pass once the threads that did not
// come have exited. So where barriers may diverge, each is preceded by a vote
// on which one it is, and so is the kernel's exit. A thread that exits while
// others wait is at fault only if it has done work that comes after their
// barrier. Where warp operations name only some lanes, a thread must not wait
// at its exit, and leaves a note for those that miss it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_TRACKING_H
#define KERNPROOF_TRANSFORMS_TRACKING_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

class OrderingRoles;

/// Adds the checks that the summary names, but for races only \p WithRaces.
void insertTracking(KernelVariant &Variant, bool WithRaces);

/// Whether \p Kernel, whose summary is \p S, can have a variant WithRaces.
bool canTrackRaces(const llvm::Function &Kernel, const Summary &S);

void insertRaceChecks(KernelVariant &Variant, const OrderingRoles &Roles);
void insertPoisonChecks(KernelVariant &Variant);
void insertConvergenceChecks(KernelVariant &Variant);

/// Whether the launch has set any of \p Bits in LaunchContext::ToolArgument.
llvm::Value *isAskedFor(KernelVariant &Variant, llvm::IRBuilderBase &B,
                        uint64_t Bits);

/// Where an access is: in shared memory the offset, otherwise the address.
llvm::Value *getTrackedAddress(KernelVariant &Variant, llvm::IRBuilderBase &B,
                               AccessId Id);

/// A shared array that a pointer from memory may point into.
struct EscapedArray {
  BufferId Id;
  llvm::Value *IsInside, *Offset;
};
/// None unless the access is through such a pointer.
llvm::SmallVector<EscapedArray>
findEscapedArrays(KernelVariant &Variant, llvm::IRBuilderBase &B, AccessId Id);

/// The bytes of a shared array, as a 32-bit integer.
llvm::Value *getSharedSize(const KernelVariant &Variant, BufferId Id);

/// The pointer that is offset 0 of a variable.
llvm::Value *getVariable(const KernelVariant &Variant, BufferId Id);

/// The bits of a value of any first-class type, as 32-bit words. A narrower
/// value is one word with zeros above it.
llvm::SmallVector<llvm::Value *, 4> splitIntoWords(llvm::IRBuilderBase &B,
                                                   llvm::Value *V);

/// The values that an access stores, as far as they are among its operands.
llvm::SmallVector<llvm::Value *, 4> getStoredValues(const AccessOperand &Of);

/// The instructions at which a thread ends without a fault of its own making.
llvm::SmallVector<llvm::Instruction *> findExits(llvm::Function &F);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_TRACKING_H
