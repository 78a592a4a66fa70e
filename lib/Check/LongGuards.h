//===- LongGuards.h - Short questions about long guards ---------*- C++ -*-===//
//
// After n early returns a guard is a chain of n conditions, and questions about
// all its prefixes would take n^2 steps. A proof mostly needs the first few
// conditions and the last few, and to forget the others is sound, except that
// they might be undefined. That they are not is shown once for each stretch of
// the chain, in the same way.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_CHECK_LONGGUARDS_H
#define KERNPROOF_LIB_CHECK_LONGGUARDS_H

#include "kernproof/Check/Query.h"

namespace kernproof {

class LongGuards {
public:
  LongGuards(Solver &Engine, const Summary &S, const LaunchSite &Site)
      : Engine(Engine), S(S), Site(Site) {}

  bool isLong(ExprId Guard);

  /// Makes \p Thread, which must be new, forget the middle of \p Guard. Returns
  /// false and does nothing if the guard is short, or may be undefined there.
  bool abridge(Query &Q, SymbolicThread &Thread, ExprId Guard);

private:
  struct Link {
    unsigned Depth = 0;
    ExprId Head = NoId; ///< The first stretch of the chain.
    std::optional<bool> IsDefined;
  };

  Link &linkOf(ExprId Guard);
  /// The longest prefix of \p Guard that is shorter, and whole stretches.
  ExprId stretchBefore(ExprId Guard);
  bool isDefined(ExprId Prefix);

  Solver &Engine;
  const Summary &S;
  const LaunchSite &Site;
  std::unordered_map<ExprId, Link> Links;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_LONGGUARDS_H
