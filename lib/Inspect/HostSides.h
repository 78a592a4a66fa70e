//===- HostSides.h - Launches across the files of a project -----*- C++ -*-===//
//
// Which files make up a program is not known, since a build may make many. So
// each file is linked with those that alone define what it lacks, and with what
// those lack in turn, but never with another main. Its code then runs from its
// main, and from each of its functions that no file calls.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_INSPECT_HOSTSIDES_H
#define KERNPROOF_LIB_INSPECT_HOSTSIDES_H

#include "kernproof/Analysis/LaunchSites.h"

namespace llvm {
class ThreadPoolInterface;
} // namespace llvm

namespace kernproof {

/// The host code of one file, kept as bitcode so that a project fits in memory.
struct HostSide {
  HostSide() = default;
  /// \p Number tells it from the project's other files. \p Kernels are those
  /// that the file defines, and must outlive this.
  HostSide(llvm::Module &M, size_t Number,
           llvm::ArrayRef<const Summary *> Kernels);

  std::string Bitcode;
  std::vector<StubbedKernel> Kernels;
  /// The symbols that it offers to other files, and those that it lacks.
  std::vector<std::string> Defined, Wanted;
  std::vector<std::string> Launchers; ///< See findExportedLaunchers().
  bool HasMain = false;
};

/// For each of \p Sides, the launches of each of its kernels by any of them.
/// Unless \p AllSeen, a function that they call has unseen callers as well.
std::vector<std::vector<KernelLaunches>>
findLaunchesAcross(llvm::ArrayRef<HostSide> Sides, bool AllSeen,
                   llvm::ThreadPoolInterface &Pool);

} // namespace kernproof

#endif // KERNPROOF_LIB_INSPECT_HOSTSIDES_H
