//===- IntegerAddresses.cpp - Sums on addresses, as pointers --------------===//

#include "IntegerAddresses.h"

#include "kernproof/Analysis/Provenance.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace kernproof;

static constexpr unsigned MaxSteps = 256;

/// Whether \p V is made of pointers of one type by adding numbers and choosing.
/// The phis in \p Open are taken to be.
bool IntegerAddresses::isAddress(Value *V, SmallPtrSetImpl<Value *> &Open) {
  auto *O = dyn_cast<Operator>(V);
  if (!O || Steps == 0 || V->getType()->getScalarSizeInBits() < 32)
    return false;
  --Steps;
  auto Is = [&](Value *Operand) { return isAddress(Operand, Open); };
  switch (O->getOpcode()) {
  case Instruction::PtrToInt: {
    auto *Own = dyn_cast<PointerType>(O->getOperand(0)->getType());
    Ty = Ty ? Ty : Own;
    return Own && Own == Ty;
  }
  case Instruction::Trunc:
    return Is(O->getOperand(0));
  case Instruction::Add:
  case Instruction::Sub: {
    bool First = Is(O->getOperand(0)), Second = Is(O->getOperand(1));
    if (First == Second || (Second && O->getOpcode() == Instruction::Sub))
      return false;
    Bases[V] = Second;
    return true;
  }
  case Instruction::Select:
    return Is(O->getOperand(1)) && Is(O->getOperand(2));
  case Instruction::PHI: {
    if (!Open.insert(V).second)
      return true;
    scope_exit Close([&] { Open.erase(V); });
    return all_of(O->operand_values(), Is);
  }
  default:
    return false;
  }
}

Value *IntegerAddresses::getPointer(Value *V) {
  if (Value *Known = Pointers.lookup(V))
    return Known;
  auto *O = cast<Operator>(V);
  if (isa<PtrToIntOperator>(O))
    return O->getOperand(0);
  if (O->getOpcode() == Instruction::Trunc)
    return getPointer(O->getOperand(0));

  IRBuilder<> B(V->getContext());
  if (auto *I = dyn_cast<Instruction>(V))
    B.SetInsertPoint(I);
  if (auto *Phi = dyn_cast<PHINode>(V)) {
    PHINode *Merged = B.CreatePHI(Ty, Phi->getNumIncomingValues());
    Pointers[V] = Merged;
    for (auto [From, In] : zip(Phi->blocks(), Phi->incoming_values()))
      Merged->addIncoming(getPointer(In), From);
    return Merged;
  }
  Value *Made = nullptr;
  if (isa<SelectInst>(V)) {
    Value *Then = getPointer(O->getOperand(1));
    Made = B.CreateSelect(O->getOperand(0), Then, getPointer(O->getOperand(2)));
  } else {
    unsigned Base = Bases.at(V);
    Value *Offset = B.CreateSExt(O->getOperand(1 - Base), B.getInt64Ty());
    if (O->getOpcode() == Instruction::Sub)
      Offset = B.CreateNeg(Offset);
    Made = B.CreatePtrAdd(getPointer(O->getOperand(Base)), Offset);
  }
  return Pointers[V] = Made;
}

/// A pointer for a 64-bit address that no pointer leads to. What is added to a
/// parameter or a loaded value is taken as an offset.
static Value *convert(IRBuilderBase &B, Value *Address, unsigned Depth = 8) {
  auto IsOffset = IsaPred<Constant, CastInst, MulOperator, ShlOperator>;
  if (auto *Sum = dyn_cast<AddOperator>(Address); Sum && Depth != 0)
    for (unsigned Base : {0, 1})
      if (!IsOffset(Sum->getOperand(Base)) &&
          IsOffset(Sum->getOperand(1 - Base)))
        return B.CreatePtrAdd(convert(B, Sum->getOperand(Base), Depth - 1),
                              Sum->getOperand(1 - Base));
  return B.CreateIntToPtr(Address, B.getPtrTy());
}

void IntegerAddresses::rebuild(Use &Address) {
  IRBuilder<> B(cast<Instruction>(Address.getUser()));
  SmallPtrSet<Value *, 8> Open;
  Ty = nullptr;
  Steps = MaxSteps;
  Value *Pointer = nullptr;
  if (isAddress(Address, Open) && Steps != 0 && Ty)
    Pointer = getPointer(Address);
  else if (Address->getType()->isIntegerTy(64) &&
           isa<BinaryOperator, LoadInst, PHINode, SelectInst>(Address) &&
           getDerivation(Address).How == Derivation::Root)
    Pointer = convert(B, Address);
  if (Pointer)
    Address.set(B.CreatePtrToInt(Pointer, Address->getType()));
}
