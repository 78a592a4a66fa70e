//===- Promises.h - What clang promises too readily -------------*- C++ -*-===//
//
//   float v;
//   if (i < n) v = a[i];
//   sum = warpSum(v);
//
// Clang promises that arguments and results are set. The optimiser concludes
// that i < n always holds and drops the test, which a proof relies on. Without
// that promise the original does what its source says.
//
// It also promises that an unsigned subscript moves a pointer forwards, which
// `row[i - 1]` with a size_t of 0 does not.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_PROMISES_H
#define KERNPROOF_LIB_TRANSFORMS_PROMISES_H

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof {

/// Takes "noundef" from loads, calls and the functions that can be called.
void allowUnsetValues(llvm::Module &M);

/// Takes "nuw" from the subscripts that may have wrapped below zero.
void allowBackwardSubscripts(llvm::Module &M);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_PROMISES_H
