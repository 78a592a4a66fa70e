//===- Tracking.cpp - What the checks of a Tracked variant share ----------===//

#include "kernproof/Transforms/Tracking.h"
#include "OrderingRoles.h"

#include "kernproof/Model/Barriers.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace kernproof;

/// Which lane touches which bytes of a matrix tile is not known, and a copy is
/// tracked as if it were over at once.
static void markUntrackedRaces(KernelVariant &Variant) {
  for (auto [A, Operand] :
       zip(Variant.summary().Accesses, Variant.Ties.Operands))
    if (Operand.Pointer &&
        (A.Role == Sharing::Flag
             ? Operand.Memory.Collective
             : A.Kind == Operation::Store && mayOutlastBarrier(*Operand.Inst)))
      A.Untracked |= CheckRace;
}

void kernproof::insertTracking(KernelVariant &Variant, bool WithRaces) {
  const OrderingRoles Roles(Variant.summary(), Variant.Ties);
  // The first reads the control flow, which the others change.
  const uint8_t Checks = Variant.summary().Checks;
  if (Checks & CheckRace) {
    markUntrackedRaces(Variant);
    insertConvergenceChecks(Variant);
  }
  if (Checks & CheckInit)
    insertPoisonChecks(Variant);
  if (WithRaces)
    insertRaceChecks(Variant, Roles);
}

Value *kernproof::isAskedFor(KernelVariant &Variant, IRBuilderBase &B,
                             uint64_t Bits) {
  return B.CreateIsNotNull(B.CreateAnd(Variant.toolArgument(), Bits));
}

Value *kernproof::getVariable(const KernelVariant &Variant, BufferId Id) {
  for (auto [Root, Buffer] : Variant.Ties.Roots)
    if (Buffer == Id && isa<GlobalVariable>(Root))
      return Root;
  return nullptr;
}

Value *kernproof::getSharedSize(const KernelVariant &Variant, BufferId Id) {
  const Buffer &Array = Variant.summary().Buffers[Id];
  return Array.Kind == BufferKind::Static
             ? ConstantInt::get(
                   Type::getInt32Ty(Variant.function().getContext()),
                   Array.Size)
             : Variant.dynamicShared();
}

/// The distance of \p Address from \p Base, or from 0 if that is null.
static Value *emitDistance(IRBuilderBase &B, Value *Address, Value *Base) {
  if (Address->getType()->isPointerTy()) {
    Base = Base ? B.CreateAddrSpaceCast(Base, Address->getType()) : nullptr;
    Address = B.CreatePtrToInt(Address, B.getInt64Ty());
  }
  return Base ? B.CreateSub(Address, B.CreatePtrToInt(Base, Address->getType()))
              : Address;
}

SmallVector<EscapedArray> kernproof::findEscapedArrays(KernelVariant &Variant,
                                                       IRBuilderBase &B,
                                                       AccessId Id) {
  const Summary &S = Variant.summary();
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  SmallVector<EscapedArray> Found;
  Value *Address = Operand.Pointer->get();
  if (S.Buffers[S.Accesses[Id].Buffer].Kind != BufferKind::Loaded)
    return Found;
  if (Address->getType()->isPointerTy())
    Address = B.CreateAddrSpaceCast(Address, B.getPtrTy());
  for (Value *Variable : Variant.Ties.Escaped) {
    const BufferId Array = Variant.Ties.Roots.at(Variable);
    if (!isEscapedShared(S, S.Buffers[Array]))
      continue;
    Value *Offset = B.CreateAdd(
        B.CreateZExt(emitDistance(B, Address, Variable), B.getInt64Ty()),
        B.getInt64(Operand.Memory.Displacement));
    Value *Size = B.CreateZExt(getSharedSize(Variant, Array), B.getInt64Ty());
    Found.push_back({Array, B.CreateICmpULT(Offset, Size), Offset});
  }
  return Found;
}

Value *kernproof::getTrackedAddress(KernelVariant &Variant, IRBuilderBase &B,
                                    AccessId Id) {
  const Summary &S = Variant.summary();
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  const BufferId Buffer = S.Accesses[Id].Buffer;
  Value *Base = S.Buffers[Buffer].Memory == Space::Shared
                    ? getVariable(Variant, Buffer)
                    : nullptr;
  Value *Address = emitDistance(B, Operand.Pointer->get(), Base);
  // Only a pointer that may be into another buffer can be further away.
  const auto Shares = [&](AccessId Other) {
    return Other < S.Accesses.size() &&
           Variant.Ties.Operands[Other].Pointer == Operand.Pointer &&
           S.Buffers[S.Accesses[Other].Buffer].Kind != BufferKind::Member;
  };
  if (Base && !Shares(Id - 1) && !Shares(Id + 1))
    Address = B.CreateTrunc(Address, B.getInt32Ty());
  Address = B.CreateAdd(B.CreateZExt(Address, B.getInt64Ty()),
                        B.getInt64(Operand.Memory.Displacement));
  for (const EscapedArray &Array : findEscapedArrays(Variant, B, Id))
    Address = B.CreateSelect(Array.IsInside, Array.Offset, Address);
  return Address;
}

/// A value that the program never set must not make the checks undefined. A
/// freeze would move up into the program's arithmetic, and change its rounding.
static Value *hide(IRBuilderBase &B, Value *Word) {
  Type *Ty = Word->getType();
  if (isa<ConstantInt>(Word))
    return Word;
  CallInst *Copy = B.CreateCall(
      InlineAsm::get(FunctionType::get(Ty, {Ty}, false), "", "=r,0",
                     /*hasSideEffects=*/false),
      {Word});
  Copy->setDoesNotAccessMemory();
  Copy->setDoesNotThrow();
  Copy->addFnAttr(Attribute::WillReturn);
  return Copy;
}

SmallVector<Value *, 4> kernproof::splitIntoWords(IRBuilderBase &B, Value *V) {
  const DataLayout &DL = B.GetInsertBlock()->getDataLayout();
  Type *Ty = V->getType();
  SmallVector<Value *, 4> Words;
  constexpr unsigned MaxWords = 16;
  if (Ty->isAggregateType()) {
    const unsigned Count = Ty->isStructTy() ? Ty->getStructNumElements()
                                            : Ty->getArrayNumElements();
    for (unsigned I = 0; I != Count && Words.size() < MaxWords; ++I)
      Words.append(splitIntoWords(B, B.CreateExtractValue(V, I)));
    return Words;
  }
  if (Ty->isPtrOrPtrVectorTy())
    V = B.CreatePtrToInt(V, DL.getIntPtrType(Ty));
  const unsigned Bits = DL.getTypeSizeInBits(Ty);
  V = B.CreateBitCast(V, B.getIntNTy(Bits));
  for (unsigned Low = 0; Low < Bits && Words.size() < MaxWords; Low += 32)
    Words.push_back(
        hide(B, B.CreateZExtOrTrunc(B.CreateLShr(V, Low), B.getInt32Ty())));
  return Words;
}

SmallVector<Value *, 4> kernproof::getStoredValues(const AccessOperand &Of) {
  if (auto *Store = dyn_cast<StoreInst>(Of.Inst))
    return {Store->getValueOperand()};
  if (auto *Fill = dyn_cast<MemSetInst>(Of.Inst))
    return {Fill->getValue()};
  SmallVector<Value *, 4> Values;
  if (auto *Call = dyn_cast<CallBase>(Of.Inst); Call && Call->isInlineAsm())
    for (Use &Argument : Call->args())
      if (&Argument != Of.Pointer)
        Values.push_back(Argument);
  return Values;
}

SmallVector<Instruction *> kernproof::findExits(Function &F) {
  SmallVector<Instruction *> Exits;
  for (Instruction &I : instructions(F))
    if (isa<ReturnInst>(I))
      Exits.push_back(&I);
  return Exits;
}
