//===- LaunchSites.h - What the host code tells about launches --*- C++ -*-===//
//
// The host module is executed symbolically: from main, and from each function
// that launches a kernel and has no caller in sight. Integers are expressions
// over inputs, and memory is a set of objects with cells, so helpers, macros,
// structs and containers need no special treatment.
//
// Both sides of a branch run, and their states are merged with selects. A loop
// is unrolled while its condition is known, up to a limit. The rest of it is
// one iteration in which each cell that the loop changes is a new input, or a
// line in the iteration's number. A call that is too costly or has no body
// forgets all that it could have written.
//
// CUDA calls and allocations are taken to succeed, and exceptions are not
// followed.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_LAUNCHSITES_H
#define KERNPROOF_ANALYSIS_LAUNCHSITES_H

#include "kernproof/Model/LaunchSite.h"

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof {

/// For each of \p Kernels, its distinct launches in \p Host in program order.
/// A kernel that has none, or may have others that could not be followed, also
/// gets anyLaunch().
std::vector<std::vector<LaunchSite>>
findLaunchSites(llvm::Module &Host, llvm::ArrayRef<const Summary *> Kernels);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_LAUNCHSITES_H
