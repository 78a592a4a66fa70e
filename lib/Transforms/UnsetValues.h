//===- UnsetValues.h - Passing a variable that was never set ----*- C++ -*-===//
//
//   float v;
//   if (i < n) v = a[i];
//   sum = warpSum(v);
//
// Clang promises that arguments and results are set. The optimiser concludes
// that i < n always holds and drops the test, which a proof relies on. Without
// that promise the original does what its source says.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_UNSETVALUES_H
#define KERNPROOF_LIB_TRANSFORMS_UNSETVALUES_H

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof {

/// Takes "noundef" from loads, calls and the functions that can be called.
void allowUnsetValues(llvm::Module &M);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_UNSETVALUES_H
