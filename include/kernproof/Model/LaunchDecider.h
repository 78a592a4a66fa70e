//===- LaunchDecider.h - Which variant a launch needs -----------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_LAUNCHDECIDER_H
#define KERNPROOF_MODEL_LAUNCHDECIDER_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

#include <memory>

namespace kernproof {

/// Decides the launches of one kernel, and remembers what it has proved so that
/// similar launches are quick. One thread may use it at a time.
class LaunchDecider {
public:
  /// \p S must outlive the decider.
  explicit LaunchDecider(const Summary &S);
  ~LaunchDecider();

  /// The cheapest variant that is safe: Original, Residual or Checked. The
  /// summary lists it, unless it is Original.
  VariantKind decide(const Launch &L);

  /// Whether every launch decided so far proved this access.
  bool alwaysProved(AccessId Id) const;

private:
  class Impl;
  std::unique_ptr<Impl> Self;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_LAUNCHDECIDER_H
