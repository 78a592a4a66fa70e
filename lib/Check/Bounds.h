//===- Bounds.h - Is an access in bounds at a launch site? ------*- C++ -*-===//
//
// The cheapest method that can decide goes first. That is the launch prover,
// on a range for each value, and then, where the site fixes all that an access
// reads, a replay of the corner blocks. Then come the questions whether
// the access can fault or overflow, in ideal arithmetic: first to the prover of
// Elimination.h, and what that leaves to the solver. They are asked in the
// machine's arithmetic only if that leaves a doubt.
//
// Whoever finds a fault, a replay must show it before it is reported. It is an
// error if it needs no input to have a certain value, or if the solver shows
// that every launch of the site has one.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_BOUNDS_H
#define KERNPROOF_LIB_CHECK_BOUNDS_H

#include "LongGuards.h"
#include "kernproof/Check/Witness.h"
#include "kernproof/Model/Prover.h"

#include <map>

namespace kernproof {

struct BoundsVerdict {
  Verdict Bounds = Verdict::Proved;
  std::string Reason;
  /// It would be in bounds for a buffer that is large enough.
  bool NeedsRoom = false;
  /// All was tried, so an access to the same place would fare no better.
  bool IsInVain = false;
};

class BoundsCheck {
public:
  /// \p Usual is one of the site's launches. Findings go to \p R.
  BoundsCheck(Solver &Engine, Prober &Probes, const Summary &S,
              const DependenceTable &Reads, const LaunchSite &Site,
              const Instance &Usual, Report &R);

  BoundsVerdict check(AccessId Id, bool UseSolver);

  /// From which size an index overflows, of the accesses checked so far.
  const std::string &overflowRemark() const { return OverflowRemark; }

private:
  /// The formulas for one thread at one access.
  struct Attempt {
    SymbolicThread &Thread;
    z3::expr Faults, Undefined;
  };
  /// What ideal arithmetic says of an access.
  struct Outlook {
    z3::expr Faults; ///< With nothing undefined.
    Answer CanFault;
    bool IsSafe;
  };
  struct Witness {
    Instance Failing;
    Violation Fault;
  };

  Attempt attempt(Query &Q, AccessId Id) const;
  Attempt attempt(Query &Q, SymbolicThread &Thread, AccessId Id) const;
  Outlook ask(Query &Q, SymbolicThread &Thread, AccessId Id) const;
  bool spansAllocations(const Access &A) const;
  const std::vector<int64_t> &inputsFor(int64_t Size) const;
  bool isFixed(ExprId InSite) const;
  std::vector<uint32_t> reliedOn(AccessId Id) const;
  std::optional<Witness> probe(std::optional<Instance> Of, AccessId Id) const;
  std::optional<Witness> confirm(const std::optional<Example> &Candidate,
                                 AccessId Id) const;
  std::optional<Witness> tryUsualSizes(AccessId Id,
                                       std::span<const uint32_t> Relied) const;
  std::optional<Witness> findWitness(AccessId Id,
                                     std::span<const uint32_t> Relied);
  BoundsVerdict report(AccessId Id, const Witness &W,
                       std::span<const uint32_t> Relied);
  BoundsVerdict checkUnsized(AccessId Id);
  BoundsVerdict decide(AccessId Id, bool UseSolver);
  bool isQuicklySafe(AccessId Id);
  BoundsVerdict solve(AccessId Id, std::span<const uint32_t> Relied);
  std::string whyOpen(AccessId Id, std::span<const uint32_t> Relied) const;

  // Certainty.cpp
  bool alwaysFaults(AccessId Id, const Witness &Seen) const;
  bool strideAlwaysFaults(AccessId Id) const;

  // Overflow.cpp
  void warnOfSilentWrap(AccessId Id);
  BoundsVerdict explainOverflow(AccessId Id, std::span<const uint32_t> Relied);
  std::optional<int64_t> findThreshold(AccessId Id,
                                       std::span<const uint32_t> Sizes);
  LaunchSite withSizes(std::span<const uint32_t> Sizes, int64_t Value) const;
  std::vector<uint32_t> sizesAmong(std::span<const uint32_t> Relied) const;

  Solver &Engine;
  Prober &Probes;
  const Summary &S;
  const DependenceTable &Reads;
  const LaunchSite &Site;
  const Instance &Usual;
  Report &R;
  /// A range for each value of the site, and the bytes that its buffers always
  /// have.
  LaunchRange Launches;
  std::vector<BufferExtent> Least;
  Prover Quick;
  LongGuards Guards;
  std::map<std::array<uint32_t, 6>, BoundsVerdict> Settled;
  mutable std::map<std::vector<ExprId>, std::vector<uint32_t>> InputsOfRoots;
  mutable std::map<int64_t, std::vector<int64_t>> UsualInputs; ///< By size.
  int64_t LeastOverflowing = INT64_MAX;
  std::string OverflowRemark;
  unsigned ThresholdsLeft = 12; ///< Accesses for which one is sought.
  int ProbesLeft = 16;          ///< For accesses that the solver does not see.
  bool WarnedOfOverflow = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_BOUNDS_H
