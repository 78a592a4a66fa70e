//===- ObjectMap.h - A map that is cheap to copy and compare ----*- C++ -*-===//

#ifndef KERNPROOF_LIB_ANALYSIS_OBJECTMAP_H
#define KERNPROOF_LIB_ANALYSIS_OBJECTMAP_H

#include "HostValues.h"

#include <array>

namespace kernproof {

struct Contents;

/// From objects to their contents. It is a radix tree whose copies share all
/// that neither has changed, so a branch costs what it writes, however much
/// memory the program has.
class ObjectMap {
public:
  /// Null if there is no entry.
  const std::shared_ptr<Contents> &find(ObjectId Id) const;
  /// The entry, made if need be. Its contents may be shared with other maps.
  std::shared_ptr<Contents> &operator[](ObjectId Id);
  void erase(ObjectId Id);

  /// The objects whose entries are not shared with \p Other, ascending.
  llvm::SmallVector<ObjectId> differing(const ObjectMap &Other) const;

private:
  static constexpr unsigned Bits = 4, Levels = 32 / Bits;

  /// A node's children are nodes, except at the last level.
  struct Link;
  using Node = std::array<Link, 1U << Bits>;
  struct Link {
    std::shared_ptr<Node> Below;
    std::shared_ptr<Contents> Held;
  };

  static unsigned digit(ObjectId Id, unsigned Level) {
    return Id >> Bits * (Levels - 1 - Level) & ((1U << Bits) - 1);
  }
  static Node &own(Link &At);
  static void erase(Link &At, ObjectId Id, unsigned Level);
  static void compare(const Link &A, const Link &B, ObjectId Prefix,
                      llvm::SmallVector<ObjectId> &Found);

  Link Root;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_OBJECTMAP_H
