//===- LiftPTX.h - Inline PTX in the form that is analysed ------*- C++ -*-===//
//
// The analysis understands an access in inline PTX if its address is an input
// that comes from a pointer, and its predicate tests an input against zero. So
// in a kernel's clone, what the asm computes for either is also computed before
// it, and is passed in. An asm that only converts an address is replaced.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_LIFTPTX_H
#define KERNPROOF_LIB_TRANSFORMS_LIFTPTX_H

namespace llvm {
class Function;
} // namespace llvm

namespace kernproof {

/// \p F has its scalars in registers.
void liftInlinePTX(llvm::Function &F);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_LIFTPTX_H
