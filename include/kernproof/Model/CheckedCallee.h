//===- CheckedCallee.h - Checks outside the kernel's body -------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_CHECKEDCALLEE_H
#define KERNPROOF_MODEL_CHECKEDCALLEE_H

#include "kernproof/Model/Summary.h"

#include <algorithm>

namespace kernproof {

/// The Access::Reason of what a checked copy of a recursive function checks.
inline constexpr char CalleeReason[] =
    "it is in a function that cannot be inlined";

/// The Access::Reason of a call through a pointer that matched no function of
/// the file. A variant tells the runtime if it makes one.
inline constexpr char StrayCallReason[] =
    "a call through a pointer, if it leads to a function that is not in sight";

/// Whether the variants call such copies, which take more stack.
inline bool hasCheckedCallees(const Summary &S) {
  return std::ranges::any_of(
      S.Accesses, [](const Access &A) { return A.Reason == CalleeReason; });
}

inline bool isStrayCall(const Access &A) { return A.Reason == StrayCallReason; }

/// Whether the original must not run even if all its accesses are proved.
inline bool needsVariant(const Summary &S) {
  return S.UsesHeap || std::ranges::any_of(S.Accesses, isStrayCall);
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_CHECKEDCALLEE_H
