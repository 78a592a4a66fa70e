//===- SharedInitializers.cpp - Shared addresses in initialisers ----------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

static bool namesSharedVariable(const Value *Part) {
  if (const auto *Global = dyn_cast<GlobalValue>(Part))
    return Global->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
  return any_of(cast<Constant>(Part)->operand_values(), namesSharedVariable);
}

/// Field by field, so that the pointers can be followed.
static void storeParts(IRBuilderBase &B, Constant *Whole, Value *To) {
  if (!isa<ConstantArray, ConstantStruct>(Whole)) {
    B.CreateAlignedStore(Whole, To, Align(1));
    return;
  }
  for (Use &Part : Whole->operands())
    storeParts(B, cast<Constant>(Part),
               B.CreateConstInBoundsGEP2_32(Whole->getType(), To, 0,
                                            Part.getOperandNo()));
}

void kernproof::expandSharedInitializers(Module &Device) {
  for (GlobalVariable &Table : make_early_inc_range(Device.globals())) {
    if (!Table.isConstant() || !Table.hasPrivateLinkage() ||
        !namesSharedVariable(Table.getInitializer()))
      continue;
    convertUsersOfConstantsToInstructions(&Table);
    for (Use &U : make_early_inc_range(Table.uses())) {
      auto *Reader = dyn_cast<Instruction>(U.getUser());
      if (!Reader)
        continue;
      IRBuilder<> B(&*Reader->getFunction()->getEntryBlock().begin());
      AllocaInst *Copy = B.CreateAlloca(Table.getValueType());
      Copy->setAlignment(
          std::max(Copy->getAlign(), Table.getAlign().valueOrOne()));
      storeParts(B, Table.getInitializer(), Copy);
      U.set(B.CreateAddrSpaceCast(Copy, Table.getType()));
    }
    if (Table.use_empty())
      Table.eraseFromParent();
  }
}
