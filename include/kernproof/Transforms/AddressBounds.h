//===- AddressBounds.h - An address's object, at run time -------*- C++ -*-===//
//
// Each address gets integers that travel beside it, through the same
// arithmetic, selects and phis. Addresses themselves are not converted, so a
// local array can still end up in registers, and the optimiser drops whatever
// part no check reads.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_ADDRESSBOUNDS_H
#define KERNPROOF_TRANSFORMS_ADDRESSBOUNDS_H

#include "kernproof/Transforms/Variant.h"

namespace kernproof {

class AddressBounds {
public:
  /// Each is a 64-bit integer.
  struct Bounds {
    llvm::Value *Offset;   ///< Of the address, from the start of its object.
    llvm::Value *FromRoot; ///< The same, from its root.
    llvm::Value *Size;     ///< Of the object.
    llvm::Value *Start; ///< The object's address, modulo WidestAccess at least.
    llvm::Value *Object; ///< As in Fault::Object.
  };

  explicit AddressBounds(KernelVariant &Variant) : Variant(Variant) {}

  /// The bounds of \p Address, available wherever it is.
  Bounds get(llvm::Value *Address);

private:
  Bounds derive(llvm::Value *Address, const Derivation &Step);
  Bounds merge(llvm::Instruction &Choice);
  Bounds ofRoot(llvm::IRBuilderBase &B, llvm::Value *Root);
  Bounds lookUp(llvm::IRBuilderBase &B, llvm::Value *Pointer);

  KernelVariant &Variant;
  llvm::DenseMap<llvm::Value *, Bounds> Known;
  /// Phis whose bounds have no operands yet.
  llvm::SmallVector<llvm::PHINode *> Unfinished;
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_ADDRESSBOUNDS_H
