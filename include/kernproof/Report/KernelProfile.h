//===- KernelProfile.h - From a kernel's counters to a report ---*- C++ -*-===//

#ifndef KERNPROOF_REPORT_KERNELPROFILE_H
#define KERNPROOF_REPORT_KERNELPROFILE_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/TrafficCounters.h"
#include "kernproof/Report/Report.h"

#include <span>

namespace kernproof {

/// What all launches of one kernel did, on all devices.
class KernelProfile {
public:
  /// \p S must outlive the profile.
  explicit KernelProfile(const Summary &S);

  /// Notes a launch whose bounds need \p Body, and says how to count it.
  ProfilePlan plan(const Launch &L, VariantKind Body, bool MaySample);

  /// Takes in the counters of one device.
  void add(std::span<const AccessCounters> Counters);

  /// Sets the traffic of an access, if it had any.
  void annotate(AccessId Id, AccessRecord &Record) const;

  friend void concludeProfile(std::span<const KernelProfile *const> Kernels,
                              Report &R);

private:
  /// The stripes of an AccessCounters, folded into one.
  struct Tally {
    uint64_t Totals[AccessCounters::TotalCount] = {};
    uint64_t Begin = 0, End = 0;
    uint64_t Example[WarpLanes] = {};
  };

  std::optional<IndexRange> touchedBy(AccessId Id) const;
  std::string remedyFor(AccessId Id, const Traffic &T) const;

  const Summary &S;
  std::vector<Tally> Tallies;
  std::vector<uint64_t> BufferBytes; ///< The most that each buffer has held.
  Launch Largest;
  uint64_t Launches = 0, SampledLaunches = 0;
  uint32_t LargestStratum = 1;
};

/// Adds to \p R, whose accesses are annotated, a warning for each wasteful
/// line, and notices on what was sampled or could not be measured.
void concludeProfile(std::span<const KernelProfile *const> Kernels, Report &R);

} // namespace kernproof

#endif // KERNPROOF_REPORT_KERNELPROFILE_H
