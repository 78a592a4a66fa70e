//===- CheckCondition.h - Whether a check passes ----------------*- C++ -*-===//
//
// Where the buffer is known, a check compares an index with an IndexWindow: a
// constant one, or one that the launch passes. Otherwise it compares the offset
// with the size that travel beside the address.
//
// Where a loop subscripts a pointer that it does not change, the window of that
// subscript is worked out before the loop, which leaves 32 bits to compare.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H
#define KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H

#include "CheckPlan.h"

#include "kernproof/Transforms/AddressBounds.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace kernproof {

/// First <= Index <= Last.
struct IndexTest {
  llvm::Value *Index, *First, *Last;
  Subscript How;
  /// If set, a fault records the offset Row + Index * How.Scale, not the index.
  llvm::Value *Row = nullptr;

  bool mayBeEmpty() const;
  llvm::Value *emitPassed(llvm::IRBuilderBase &B) const;
  llvm::Value *emitOffset(llvm::IRBuilderBase &B) const;
};

struct CheckCondition {
  llvm::Value *Passed;
  /// The Offset and the Object of a Fault. Both may have fewer bits, and
  /// Object may be null.
  llvm::Value *Offset;
  llvm::Value *Object;
  /// If the pointer is Loaded: its buffer, and whether nothing is known about
  /// it.
  BufferId Loaded = NoId;
  llvm::Value *IsUnbounded = nullptr;
  /// Object and IsUnbounded do not change in the check's loop.
  bool HasOneObject = false;
  /// Set if that is the whole test, its index has 32 bits, and its window does
  /// not change in the check's loop.
  std::optional<IndexTest> Window;
  uint32_t Site = NoId; ///< Into Summary::Sites, once the check is listed.
};

/// Inserts the test before the first access of \p Check, and notes in its Site
/// how to read a fault. \p Around is its loop, which has a preheader, or null.
CheckCondition emitCondition(KernelVariant &Variant, AddressBounds &Addresses,
                             PlannedCheck &Check, const llvm::Loop *Around);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_CHECKCONDITION_H
