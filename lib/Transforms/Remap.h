//===- Remap.h - Follows accesses into a copy -------------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_TRANSFORMS_REMAP_H
#define KERNPROOF_LIB_TRANSFORMS_REMAP_H

#include "kernproof/Analysis/AccessAnalysis.h"

#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kernproof {

/// The copy of \p V, or else \p V, which may be null.
template <typename T> T *getMapped(const llvm::ValueToValueMapTy &Map, T *V) {
  llvm::Value *Copy = V ? Map.lookup(V) : nullptr;
  return Copy ? llvm::cast<T>(Copy) : V;
}

inline void remapOperand(const llvm::ValueToValueMapTy &Map,
                         AccessOperand &Operand) {
  Operand.Inst = getMapped(Map, Operand.Inst);
  if (Operand.Pointer)
    Operand.Pointer = Operand.Memory.Address =
        &Operand.Inst->getOperandUse(Operand.Pointer->getOperandNo());
  Operand.Memory.Count = getMapped(Map, Operand.Memory.Count);
  Operand.Memory.Predicate = getMapped(Map, Operand.Memory.Predicate);
  for (llvm::GetElementPtrInst *&Step : Operand.Member.Steps)
    Step = getMapped(Map, Step);
}

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_REMAP_H
