//===- QuickChecks.h - Findings that need no solver -------------*- C++ -*-===//

#ifndef KERNPROOF_CHECK_QUICKCHECKS_H
#define KERNPROOF_CHECK_QUICKCHECKS_H

#include "kernproof/Check/Witness.h"

namespace kernproof {

/// Reports each barrier that only some threads of a block reach in \p Sample.
/// It is an error if the others go on working, in every launch of the site.
/// Without \p Doubtful, those are left out that threads miss by returning, or
/// that depend on data.
void checkBarriers(const Summary &S, const LaunchSite &Site,
                   const Instance &Sample, Report &R, bool Doubtful = true);

/// Reports each pair of accesses that two threads of \p Sample are certain to
/// make to one place with nothing to order them.
void checkRaces(const Summary &S, const LaunchSite &Site,
                const Instance &Sample, Report &R);

/// Reports each read in \p Sample that no write can have preceded.
void checkInitialization(const Summary &S, const LaunchSite &Site,
                         const Instance &Sample, Report &R);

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
