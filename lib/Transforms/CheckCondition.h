//===- CheckCondition.h - Whether a check passes ----------------*- C++ -*-===//
//
// Where the buffer is known, a check compares an index with an IndexWindow: a
// constant one, or one that the launch passes. Otherwise it compares the offset
// with the size that travel beside the address.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H

#include "CheckPlan.h"

#include "kernproof/Transforms/AddressBounds.h"

namespace kernproof {

struct CheckCondition {
  llvm::Value *Passed;
  /// The Offset and the Object of a Fault. Offset may have only 32 bits, and
  /// Object may be null.
  llvm::Value *Offset;
  llvm::Value *Object;
  /// If the pointer is Loaded: its buffer, and whether nothing is known about
  /// it.
  BufferId Loaded = NoId;
  llvm::Value *IsUnbounded = nullptr;
};

/// Inserts the test before the first access of \p Check, and notes in its Site
/// how to read a fault.
CheckCondition emitCondition(KernelVariant &Variant, AddressBounds &Addresses,
                             PlannedCheck &Check);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H
