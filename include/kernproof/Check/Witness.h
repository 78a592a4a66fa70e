//===- Witness.h - A launch and a thread that show a fault ------*- C++ -*-===//

#ifndef KERNPROOF_CHECK_WITNESS_H
#define KERNPROOF_CHECK_WITNESS_H

#include "kernproof/Check/DependenceTable.h"
#include "kernproof/Model/IndexOverflow.h"
#include "kernproof/Model/LaunchSite.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

/// One of the launches that a site stands for.
struct Instance {
  std::vector<int64_t> Inputs;
  Launch Values;
};

/// The launch for \p Inputs, if the site allows them and a GPU would start it.
std::optional<Instance> makeInstance(const Summary &S, const LaunchSite &Site,
                                     std::vector<int64_t> Inputs);

/// Inputs for a launch like those that people write: each size is \p Size, and
/// a block whose shape is open fits the ids and the shared arrays of \p S.
std::vector<int64_t> usualInputs(const Summary &S, const LaunchSite &Site,
                                 int64_t Size = 1024);

/// Adds to \p F where and how the kernel is launched. With an access, that
/// includes the arguments that it reads and where its buffer was allocated.
void addLaunchNotes(Finding &F, const Summary &S, const LaunchSite &Site,
                    const Launch &L, AccessId Id = NoId);

/// "; fails for n = 257", naming those of the inputs \p Relied that are free
/// and make a difference to the launch. Empty if there are none.
std::string describeNeed(const LaunchSite &Site, const Instance &Failing,
                         std::span<const uint32_t> Relied);

/// An access that certainly faults in one launch.
struct Violation {
  FindingKind Kind = FindingKind::OutOfBounds;
  ThreadExample Where;
  int64_t Offset = 0;
  uint64_t Bytes = 0;
  std::optional<IndexOverflow> Wrap;
};

/// The bytes that \p A may touch, if the launch knows them.
std::optional<BufferExtent> extentOf(const Summary &S, const Launch &L,
                                     const Access &A);

/// Whether the access faults in the iterations that \p Thread is at.
std::optional<Violation> violationAt(Replay &Thread, AccessId Id);
/// The first fault of the access in any iteration, for the current thread.
std::optional<Violation> firstViolation(Replay &Thread, AccessId Id);

struct Probe {
  std::optional<Violation> Found;
  /// Every thread that can make a difference ran to its end with no fault, no
  /// undefined operation and no value absent. That is a proof.
  bool Exhaustive = false;
};

/// Replays an access for the threads of the corner blocks of a launch. Most
/// faults are there. The probes of a kernel share a budget that grows with its
/// accesses; once that runs low, they try the first and last thread of a block.
class Prober {
public:
  Prober(const Summary &S, const DependenceTable &Reads, unsigned Thrift = 1);

  /// Adds to the budget for one more launch site.
  void grant();
  /// Whether it has no steps for more than a few threads.
  bool exhausted() const;
  /// Whether it has taken the steps of several whole probes.
  bool wasCostly() const;
  Probe probe(const Launch &L, AccessId Id);
  /// For a search of the caller's own, until the next call.
  Replay &replay(const Launch &L);

private:
  const Summary &S;
  const DependenceTable &Table;
  const Launch None;
  Replay Thread;
  const unsigned Thrift; ///< Divides the steps, as for the Solver.
  uint64_t Left, Taken = 0;
};

/// The finding for \p V, as an error.
Finding describeViolation(const Summary &S, const LaunchSite &Site,
                          const Launch &L, AccessId Id, const Violation &V);

} // namespace kernproof

#endif // KERNPROOF_CHECK_WITNESS_H
