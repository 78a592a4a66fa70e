//===- IntegerAddresses.h - Sums on addresses, as pointers ------*- C++ -*-===//
//
// Inline PTX takes addresses as integers, in 32 bits for shared memory, and
// kernels add to those and choose among them. The same steps on pointers show
// which buffer an address is from, and let its offset be proved.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_INTEGERADDRESSES_H
#define KERNPROOF_LIB_TRANSFORMS_INTEGERADDRESSES_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class PointerType;
class Use;
class Value;
} // namespace llvm

namespace kernproof {

class IntegerAddresses {
public:
  /// Makes \p Address the conversion of one pointer, if it can. Its value stays
  /// the same.
  void rebuild(llvm::Use &Address);

private:
  bool isAddress(llvm::Value *V, llvm::SmallPtrSetImpl<llvm::Value *> &Open);
  llvm::Value *getPointer(llvm::Value *V);

  /// The search for one address: the type of its pointers, what is left of its
  /// budget, and for each sum the operand that is the address.
  llvm::PointerType *Ty = nullptr;
  unsigned Steps = 0;
  llvm::DenseMap<llvm::Value *, unsigned> Bases;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Pointers;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_INTEGERADDRESSES_H
