//===- CheckedCallee.h - Checks outside the kernel's body -------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_CHECKEDCALLEE_H
#define KERNPROOF_MODEL_CHECKEDCALLEE_H

#include "kernproof/Model/Summary.h"

#include <algorithm>

namespace kernproof {

/// The Access::Reason of what a checked copy of a recursive function checks.
inline constexpr char CalleeReason[] =
    "it is in a function that cannot be inlined";

/// Whether the variants call such copies, which take more stack.
inline bool hasCheckedCallees(const Summary &S) {
  return std::ranges::any_of(
      S.Accesses, [](const Access &A) { return A.Reason == CalleeReason; });
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_CHECKEDCALLEE_H
