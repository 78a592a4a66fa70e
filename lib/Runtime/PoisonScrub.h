//===- PoisonScrub.h - Keeps Poison from the host ---------------*- C++ -*-===//
//
// Programs copy whole buffers back, with borders that no kernel has written,
// and find zeros there. So once such a copy has arrived, its Poison is cleared.
// A lone word may be the program's own by chance, and stays.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_RUNTIME_POISONSCRUB_H
#define KERNPROOF_LIB_RUNTIME_POISONSCRUB_H

#include "WrittenMemory.h"

#include "kernproof/Runtime/Tool.h"

namespace kernproof {

/// The parts of one copy to the host that may hold Poison.
class PoisonScrub {
public:
  PoisonScrub() = default;
  PoisonScrub(const HostWrite &Copy, const WrittenMemory &Written);

  bool empty() const { return Parts.empty(); }
  /// Whether some of it is copied to \p Host.
  bool reaches(Addresses Host) const;

  /// Returns the parts of the source that had no Poison at all. The others are
  /// left alone if it \p MayBeOwn.
  std::vector<Addresses> run(bool MayBeOwn) const;

private:
  struct Part {
    Addresses From; ///< Whole words.
    uint64_t To;
  };
  std::vector<Part> Parts;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_POISONSCRUB_H
