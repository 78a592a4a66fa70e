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

  friend std::vector<std::string>
  noticesOn(std::span<const KernelProfile *const> Kernels);

private:
  /// The stripes of an AccessCounters, folded into one.
  struct Tally {
    uint64_t Totals[AccessCounters::TotalCount] = {};
    uint64_t Begin = 0, End = 0;
    uint64_t Example[WarpLanes] = {};
    // From the pattern model, for the largest launch.
    std::optional<int64_t> Stride;
    std::string Remedy;
  };

  std::optional<IndexRange> touchedBy(AccessId Id) const;

  const Summary &S;
  std::vector<Tally> Tallies;
  std::vector<uint64_t> BufferBytes; ///< The most that each buffer has held.
  Launch Largest;
  uint64_t Launches = 0, SampledLaunches = 0;
  uint32_t LargestStratum = 1;
};

/// Says what was sampled, and what could not be measured.
std::vector<std::string>
noticesOn(std::span<const KernelProfile *const> Kernels);

/// A warning for each measured access of \p R that is wasteful, worst first.
std::vector<Finding> wasteWarnings(const Report &R);

} // namespace kernproof

#endif // KERNPROOF_REPORT_KERNELPROFILE_H
