//===- KernelFacts.h - What only compile-time checks ask --------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_KERNELFACTS_H
#define KERNPROOF_MODEL_KERNELFACTS_H

#include "kernproof/Model/Summary.h"

#include <optional>

namespace kernproof {

/// What a kernel's IR shows and its summary leaves out, as no launch needs it.
struct KernelFacts {
  /// How an Unknown is computed.
  struct Origin {
    /// Empty unless it is arithmetic on what these accesses have loaded.
    std::vector<AccessId> Loads;
    /// If it compares floating-point values, what few values make it: true for
    /// ==, and false for !=.
    std::optional<bool> Rarely;
    bool IsComparison = false;
  };

  uint32_t Registers = ~0U; ///< A bit for each SpecialRegister that it reads.
  /// For each access, whether it is in a memcpy, and whether it is an exchange.
  std::vector<bool> Copies, Exchanges;
  std::vector<Origin> Origins; ///< For each Unknown.
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_KERNELFACTS_H
