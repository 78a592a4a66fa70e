//===- OrderingRoles.h - Which accesses order the others --------*- C++ -*-===//
//
// Tells the locks, signals and grid barriers among a kernel's atomics and
// flags. DeviceLib/Ledger.h says what a run makes of them.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_ORDERINGROLES_H
#define KERNPROOF_LIB_TRANSFORMS_ORDERINGROLES_H

#include "kernproof/Analysis/Synchronization.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace kernproof {

class OrderingRoles {
public:
  /// Before any check comes to use the results of the accesses.
  OrderingRoles(const Summary &S, const IRTies &Ties);

  bool takesLock(AccessId Id) const;
  bool mayUnlock(AccessId Id) const;
  bool acquires(AccessId Id) const;
  /// Whether a thread that acquires may read what the access stores.
  bool maySignal(AccessId Id) const;
  /// Whether \p Op is the block barrier at the end of a grid barrier.
  bool endsPhase(const Sync &Op) const { return PhaseEnds.contains(&Op); }

  /// How far the kernel's fences reach; Thread if it has none.
  Level Releases = Level::Thread;
  /// The kernel has grid barriers, and no other fence.
  bool CountsGridBarriers = false;
  /// The kernel makes the same accesses in whichever order its threads get
  /// their locks. A lock then orders only those that are made under it: any
  /// other pair races in one of the orders.
  bool LocksOnlyExclude = false;

private:
  bool findLocksOnlyExclude() const;

  const Summary &S;
  const IRTies &Ties;
  llvm::SmallPtrSet<const llvm::Instruction *, 32> Used;
  llvm::SmallDenseSet<BufferId> Watched; ///< Those that threads acquire from.
  llvm::SmallPtrSet<const Sync *, 8> PhaseEnds;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_ORDERINGROLES_H
