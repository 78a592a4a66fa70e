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

/// On a pointer parameter of a callee: the number of the parameter in which its
/// caller passes its bounds.
inline constexpr llvm::StringLiteral BoundsParameterAttribute =
    "kernproof.bounds";

/// On a copy of a pointer whose block of the device heap may have been freed
/// since its bounds were found.
inline constexpr llvm::StringLiteral AfterFreeMetadata = "kernproof.after.free";

/// An address as a 64-bit integer; that of a pointer is its generic one.
llvm::Value *getBits(llvm::IRBuilderBase &B, llvm::Value *Address);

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

  /// The same as one value, for a callee.
  llvm::Value *pack(llvm::IRBuilderBase &B, llvm::Value *Address);
  static llvm::Type *getPackedType(llvm::LLVMContext &Context);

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
