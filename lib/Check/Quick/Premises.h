//===- Premises.h - What a race on data takes for granted -------*- C++ -*-===//
//
// Where data decides whether or where a thread makes an access, a race cannot
// be certain. But a program that is right only if at most one thread passes a
// test like `a[i] > *most` is rarely meant to be so, and neither is one whose
// atomic counter gives two threads the same place.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_QUICK_PREMISES_H
#define KERNPROOF_LIB_CHECK_QUICK_PREMISES_H

#include "kernproof/Check/QuickChecks.h"

namespace kernproof {

/// Accesses race under a premise only if both have the same one.
struct Premise {
  enum Sort : uint8_t {
    None,
    /// Each thread tests data of its own, and few may pass.
    RareTest,
    /// The test is one comparison, which data at large passes.
    UsualTest,
    /// The index is the result of the only atomic addition to a counter. The
    /// threads are taken to get there one after another.
    Ticket,
  } Kind = None;
  /// The conditions on data, or the ticket's index in Summary::Unknowns.
  std::vector<uint32_t> Subject;
  /// Of a test, the other conditions of the access's guard.
  std::vector<ExprId> Rest;

  bool isTest() const { return Kind == RareTest || Kind == UsualTest; }
  bool matches(const Premise &Other) const {
    return Kind == Other.Kind && Subject == Other.Subject;
  }
};

/// For each access of the kernel. All but some of \p Among have None.
std::vector<Premise> findPremises(const SampledLaunch &In,
                                  std::span<const AccessId> Among);

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_QUICK_PREMISES_H
