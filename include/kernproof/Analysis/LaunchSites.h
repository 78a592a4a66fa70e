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
// forgets all that it could have written, and may have freed what it can reach.
//
// CUDA calls and allocations are taken to succeed, and exceptions are not
// followed. A function that may launch after catching one has unknown launches.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_LAUNCHSITES_H
#define KERNPROOF_ANALYSIS_LAUNCHSITES_H

#include "kernproof/Model/LaunchSite.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace kernproof {

/// As the source spells them, the names of the kernels and of the functions
/// that launch one, which other files can call.
std::vector<std::string> findExportedLaunchers(llvm::Module &Host);

struct StubbedKernel {
  const Summary *Kernel = nullptr;
  std::string Stub;
};

/// Pairs each of \p Kernels with the function of its file's \p Host side that
/// launches it, if there is one.
std::vector<StubbedKernel> findStubs(llvm::Module &Host,
                                     llvm::ArrayRef<const Summary *> Kernels);

/// Equal for sites whose bounds checks must come out the same.
inline std::vector<int64_t> signatureOf(const LaunchSite &Site) {
  std::vector<int64_t> Words = {Site.InSight, Site.TestsLimits,
                                Site.DynamicShared};
  const auto Add = [&](auto... Values) {
    Words.insert(Words.end(), {static_cast<int64_t>(Values)...});
  };
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    Add(Site.Grid[Axis], Site.Block[Axis]);
  for (ExprId Id : Site.Scalars)
    Add(Id);
  for (const SiteBuffer &B : Site.Buffers)
    Add(B.Kind, B.Allocation, B.Offset, B.Size, B.Freed != NoId, B.MayBeFreed);
  Add(Site.Conditions.size(), Site.Inputs.size());
  for (ExprId Id : Site.Conditions)
    Add(Id);
  for (InputKind Kind : Site.Inputs)
    Add(Kind);
  for (const Expr &E : Site.Values.Exprs)
    Add(E.Kind, E.Width, E.NoSignedWrap, E.A, E.B, E.C, E.Value);
  return Words;
}

struct FoundSite : LaunchSite {
  /// A test that was not followed lies on the way here, but not on every way to
  /// the same statement. It may be there to keep out what would fault.
  bool MayBeAvoided = false;
};

struct KernelLaunches {
  std::vector<FoundSite> Sites; ///< The distinct ones, in program order.
  bool Incomplete = false;      ///< There may be others.
};

/// For each of \p Kernels, its launches in \p Host. \p IsEntry tells whether a
/// function without callers is called from code that is not in sight.
std::vector<KernelLaunches>
findLaunchSites(llvm::Module &Host, llvm::ArrayRef<StubbedKernel> Kernels,
                llvm::function_ref<bool(const llvm::Function &)> IsEntry);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_LAUNCHSITES_H
