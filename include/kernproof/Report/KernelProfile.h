//===- KernelProfile.h - From a kernel's counters to a report ---*- C++ -*-===//
//
// If no address or branch of a kernel depends on data, launches with the same
// values make the same requests. The first of them is counted, in a CounterSet
// of its own. The others run as they would without a profile, and add to its
// multiplier. All other launches share set 0.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_REPORT_KERNELPROFILE_H
#define KERNPROOF_REPORT_KERNELPROFILE_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/TrafficCounters.h"
#include "kernproof/Report/Report.h"

#include <map>
#include <span>

namespace kernproof {

/// What all launches of one kernel did, on all devices.
class KernelProfile {
public:
  /// \p S must outlive the profile.
  explicit KernelProfile(const Summary &S);

  uint32_t slots() const { return S.Accesses.size() + 1; }

  /// Notes a launch whose bounds need \p Body. Returns the set to count it in,
  /// or nothing if it repeats one that was counted.
  std::optional<size_t> admit(const Launch &L, VariantKind Body, bool MayReuse);
  /// The launch that was admitted to \p Set has not been counted after all.
  void withdraw(size_t Set);
  ProfilePlan plan(const Launch &L, VariantKind Body, bool MaySample);

  /// Takes in what one device has counted in \p Set.
  void add(size_t Set, CounterSet Counted);
  /// Works out remedies for what has been added.
  void advise();

  /// Sets the traffic of an access, if it had any.
  void annotate(AccessId Id, AccessRecord &Record) const;

  friend std::vector<std::string>
  noticesOn(std::span<const KernelProfile *const> Kernels);

private:
  using Totals = std::array<uint64_t, Counters::TotalCount>;
  struct Repeated {
    std::vector<Totals> BySlot;
    uint64_t Times = 1;
  };
  /// What is known of an access apart from its totals.
  struct Shape {
    uint64_t Begin = 0, End = 0;
    ExampleRequest Example = {};
    // From the pattern model, for the largest launch.
    std::optional<int64_t> Stride;
    std::string Remedy;
  };

  std::vector<int64_t> keyOf(const Launch &L, VariantKind Body) const;
  Totals totalsOf(uint32_t Slot) const;
  std::optional<IndexRange> touchedBy(AccessId Id) const;

  const Summary &S;
  bool DependsOnData = false;
  /// The scalars and the buffers whose values the requests depend on.
  std::vector<bool> ReadsScalar, ReadsAddress;
  std::map<std::vector<int64_t>, size_t> SetByKey;
  std::vector<Repeated> Sets;
  std::vector<Shape> Shapes;
  std::vector<uint64_t> BufferBytes; ///< The most that each buffer has held.
  std::optional<Launch> Largest;
  uint64_t CountedLaunches = 0;
  uint32_t LargestStratum = 1;
};

/// Says what was sampled, and what could not be measured.
std::vector<std::string>
noticesOn(std::span<const KernelProfile *const> Kernels);

/// A warning for each measured access of \p R that is wasteful, worst first.
std::vector<Finding> wasteWarnings(const Report &R);

} // namespace kernproof

#endif // KERNPROOF_REPORT_KERNELPROFILE_H
