//===- QuickChecks.h - Findings that need no solver -------------*- C++ -*-===//

#ifndef KERNPROOF_CHECK_QUICKCHECKS_H
#define KERNPROOF_CHECK_QUICKCHECKS_H

#include "kernproof/Check/Witness.h"
#include "kernproof/Model/KernelFacts.h"

namespace kernproof {

/// One launch of a kernel, with all that is known about both.
struct SampledLaunch {
  const Summary &S;
  const KernelFacts &Facts;
  const DependenceTable &Reads;
  const LaunchSite &Site;
  const Instance &Sample;
};

/// Reports each barrier that only some threads of a block reach in \p Sample.
/// It is an error if the others go on working, in every launch of the site.
/// Without \p Doubtful, those are left out that threads miss by returning, or
/// that depend on data.
void checkBarriers(const Summary &S, const LaunchSite &Site,
                   const Instance &Sample, Report &R, bool Doubtful = true);

/// Whether all that may order the threads of \p S is understood.
bool canCheckRaces(const Summary &S);

/// Reports each pair of accesses that two threads make to one place with
/// nothing to order them. If that takes certain data, it is a warning.
void checkRaces(const SampledLaunch &In, Report &R);

/// The same, of only these \p Accesses by these \p Threads.
void checkRaces(const SampledLaunch &In, std::span<const AccessId> Accesses,
                std::span<const ThreadId> Threads, Report &R);

/// Reports each plain update, at a place that data chooses, of a buffer which
/// has too few places to keep the threads apart: a histogram without atomics.
void checkCrowdedUpdates(const SampledLaunch &In, Report &R);

/// Reports each read that no write can have preceded.
void checkInitialization(const SampledLaunch &In, Report &R);

/// Reports the y and z dimensions of a launch that the kernel ignores.
/// \p Registers has a bit for each SpecialRegister that the kernel reads.
void checkRedundantThreads(const Summary &S, const LaunchSite &Site,
                           const Launch &L, uint32_t Registers, Report &R);

/// The predicted requests of each access in \p L, with remedies. Adds warnings
/// to \p R, worst first. \p Copies is as for PatternModel.
std::vector<std::optional<Traffic>>
checkPatterns(const Summary &S, const LaunchSite &Site, const Launch &L,
              std::vector<bool> Copies, Report &R);

/// What the accesses \p Open need of their buffers, in terms of the arguments
/// and taking those to be positive: "'in' must hold n + 1 floats".
std::vector<std::string> describeRequirements(const Summary &S,
                                              const LaunchSite &Site,
                                              std::span<const AccessId> Open);

/// For a launch that is not in sight: the fault of an access whose offset is
/// the same in every launch. It is an error if no launch can avoid it.
std::optional<Finding> findUnconditionalFault(const Summary &S,
                                              const LaunchSite &Site,
                                              const Instance &Sample,
                                              AccessId Id);

/// The faults that the device code of \p S shows by itself. It is quick.
Report findFaultsWithoutLaunch(const Summary &S);

/// The accesses of \p S with their costs, and what it needs of its buffers.
Report describeWithoutLaunch(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_CHECK_QUICKCHECKS_H
