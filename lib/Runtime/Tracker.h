//===- Tracker.h - The tool for races and unwritten memory ------*- C++ -*-===//
//
// A launch runs its Tracked variant only if something is left after the proofs:
// accesses that may race, barriers that may diverge, or memory that may still
// hold Poison. Shadow memory is borrowed in stream order from a pool of the
// tool's own, which the driver empties before it lets an allocation fail.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_RUNTIME_TRACKER_H
#define KERNPROOF_LIB_RUNTIME_TRACKER_H

#include "kernproof/Runtime/Tool.h"

namespace kernproof {

Tool &tracker();

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_TRACKER_H
