//===- PTXRegisters.h - The integers of an asm, as IR -----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_TRANSFORMS_PTXREGISTERS_H
#define KERNPROOF_LIB_TRANSFORMS_PTXREGISTERS_H

#include "kernproof/Analysis/InlinePTX.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IRBuilder.h"

namespace kernproof {

/// Follows the statements of an asm without branches, and computes its integer
/// and predicate registers before the call. Null stands for what is not known.
class PTXRegisters {
public:
  PTXRegisters(llvm::CallBase &Call, llvm::IRBuilderBase &B)
      : Call(Call), B(B) {}

  /// Returns whether all that \p S does is now known.
  bool execute(const PTXStatement &S);
  /// Makes unknown what \p S writes.
  void forget(const PTXStatement &S);

  bool wasWritten(llvm::StringRef Name) const { return Values.contains(Name); }

  /// A register, an input, or "!p". With \p Ty, also a number, and nothing of
  /// another type.
  llvm::Value *read(llvm::StringRef Operand, llvm::Type *Ty = nullptr);

private:
  llvm::Value *compute(const PTXStatement &S);
  llvm::Value *convertAddress(const PTXStatement &S, llvm::Value *Address);
  llvm::Type *typeOf(llvm::StringRef Modifier) const;

  llvm::CallBase &Call;
  llvm::IRBuilderBase &B;
  llvm::StringMap<llvm::Value *> Values;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_PTXREGISTERS_H
