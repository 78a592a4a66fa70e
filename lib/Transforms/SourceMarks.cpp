//===- SourceMarks.cpp - Keeps what inlining would erase ------------------===//

#include "SourceMarks.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"
#include "kernproof/Analysis/SourceInfo.h"

#include "llvm/Analysis/AssumeBundleQueries.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace kernproof;

void kernproof::nameLoadedPointers(Function &F) {
  for (Instruction &I : instructions(F)) {
    auto *Store = dyn_cast<StoreInst>(&I);
    auto *Found =
        Store ? dyn_cast<Instruction>(Store->getValueOperand()) : nullptr;
    if (!isa_and_present<LoadInst, CallInst>(Found) ||
        !Found->getType()->isPointerTy() || Found->getName().contains('.') ||
        !isa<AllocaInst>(Store->getPointerOperand()))
      continue;
    StringRef Variable = Store->getPointerOperand()->getName();
    if (!Variable.empty() && Variable != "retval")
      Found->setName(Variable + ".loaded");
  }
}

/// Programs allocate room behind a struct to lengthen its last array. Clang
/// spells a struct's tail padding as one more array of bytes.
static bool isTrailingField(const StructType &Struct, unsigned Field) {
  ArrayRef<Type *> Behind = Struct.elements().drop_front(Field + 1);
  return Behind.empty() || (Behind.size() == 1 && Behind[0]->isArrayTy() &&
                            Behind[0]->getArrayElementType()->isIntegerTy(8) &&
                            Behind[0]->getArrayNumElements() < 16);
}

/// Whether the variable \p Outer holds, at \p Offset, a field of type \p Array
/// with more fields behind it.
static bool hasInnerField(Type *Outer, uint64_t Offset, Type *Array,
                          const DataLayout &DL) {
  if (Outer->isArrayTy()) {
    uint64_t Size = DL.getTypeAllocSize(Outer->getArrayElementType());
    return Size && hasInnerField(Outer->getArrayElementType(), Offset % Size,
                                 Array, DL);
  }
  auto *Struct = dyn_cast<StructType>(Outer);
  if (!Struct || !Struct->isSized() || Offset >= DL.getTypeAllocSize(Struct))
    return false;
  const StructLayout *Layout = DL.getStructLayout(Struct);
  unsigned Field = Layout->getElementContainingOffset(Offset);
  Offset -= Layout->getElementOffset(Field);
  if (Offset == 0 && Struct->getElementType(Field) == Array)
    return !isTrailingField(*Struct, Field);
  return hasInnerField(Struct->getElementType(Field), Offset, Array, DL);
}

/// The name of the field that \p Subscript indexes, if it has bounds of its
/// own.
static std::optional<std::string> getMemberName(GetElementPtrInst &Subscript) {
  Type *Array = Subscript.getSourceElementType();
  Value *Base = Subscript.getPointerOperand();
  if (auto *Field = dyn_cast<GetElementPtrInst>(Base)) {
    auto *Struct = dyn_cast<StructType>(Field->getSourceElementType());
    if (!Struct || Field->getNumIndices() != 2 ||
        Field->getResultElementType() != Array ||
        isTrailingField(
            *Struct, cast<ConstantInt>(Field->getOperand(2))->getZExtValue()))
      return std::nullopt;
    return describeAddress(Field);
  }
  // Clang folds the address of a variable's field into a constant.
  const DataLayout &DL = Subscript.getDataLayout();
  APInt Offset(DL.getIndexTypeSizeInBits(Base->getType()), 0);
  auto *GV = dyn_cast<GlobalVariable>(
      Base->stripAndAccumulateConstantOffsets(DL, Offset, true));
  if (!GV || !isa<Constant>(Base) ||
      !hasInnerField(GV->getValueType(), Offset.getZExtValue(), Array, DL))
    return std::nullopt;
  return describeAddress(GV) + ".array";
}

void kernproof::markMemberSubscripts(Function &F) {
  LLVMContext &Context = F.getContext();
  for (Instruction &I : instructions(F)) {
    auto *GEP = dyn_cast<GetElementPtrInst>(&I);
    if (!GEP || !GEP->getSourceElementType()->isArrayTy() ||
        GEP->getSourceElementType()->getArrayNumElements() == 0)
      continue;
    if (std::optional<std::string> Name = getMemberName(*GEP))
      GEP->setMetadata(MemberMetadata,
                       MDNode::get(Context, MDString::get(Context, *Name)));
  }
}

/// Whether a reference to \p Pointer says nothing new.
static bool isKnownDereferenceable(Value *Pointer, uint64_t Bytes,
                                   const DataLayout &DL, unsigned Merges = 3) {
  APInt Offset(DL.getIndexTypeSizeInBits(Pointer->getType()), 0);
  Value *Base = Pointer->stripAndAccumulateConstantOffsets(DL, Offset, true);
  if (isa<PHINode, SelectInst>(Base) && Merges && Offset.isIntN(32))
    return all_of(
        drop_begin(cast<User>(Base)->operand_values(), isa<SelectInst>(Base)),
        [&](Value *V) {
          return isKnownDereferenceable(V, Bytes + Offset.getZExtValue(), DL,
                                        Merges - 1);
        });
  bool CanBeNull = false, CanBeFreed = false;
  uint64_t Known =
      Base->getPointerDereferenceableBytes(DL, CanBeNull, CanBeFreed);
  return Bytes <= Known && Offset.ule(Known - Bytes);
}

/// States what is promised of \p Pointer: that it leads to so many \p Bytes, or
/// else that it is not null.
static void markPromise(IRBuilderBase &B, Value *Pointer, uint64_t Bytes,
                        bool NonNull) {
  if (Bytes)
    B.CreateDereferenceableAssumption(Pointer, B.getInt64(Bytes));
  else if (NonNull && !isa<AllocaInst>(getUnderlyingObject(Pointer)))
    B.CreateAssumption(B.CreateIsNotNull(Pointer));
}

/// No call marks what a launch passes.
static void markParameters(Function &Kernel) {
  IRBuilder<> B(&*Kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  if (DISubprogram *Scope = Kernel.getSubprogram())
    B.SetCurrentDebugLocation(
        DILocation::get(Kernel.getContext(), Scope->getLine(), 0, Scope));
  for (Argument &Param : Kernel.args())
    if (Param.getType()->isPointerTy() && !Param.hasByValAttr())
      markPromise(B, &Param, Param.getDereferenceableBytes(),
                  Param.hasAttribute(Attribute::NonNull));
}

void kernproof::markReferences(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (!Call || isa<IntrinsicInst>(Call))
      continue;
    IRBuilder<> B(Call);
    for (auto [Index, Argument] : enumerate(Call->args()))
      if (uint64_t Bytes = Call->getParamDereferenceableBytes(Index);
          !Bytes || !isKnownDereferenceable(Argument, Bytes, F.getDataLayout()))
        markPromise(B, Argument, Bytes,
                    Call->paramHasAttr(Index, Attribute::NonNull));
    B.SetInsertPoint(Call->getParent(), std::next(Call->getIterator()));
    B.SetCurrentDebugLocation(Call->getDebugLoc());
    markPromise(B, Call, Call->getRetDereferenceableBytes(),
                Call->hasRetAttr(Attribute::NonNull));
  }
  if (isKernel(F))
    markParameters(F);
}

void kernproof::dropTrivialReferences(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Assume = dyn_cast<AssumeInst>(&I);
    if (!Assume || Assume->getNumOperandBundles() != 1)
      continue;
    OperandBundleUse Mark = Assume->getOperandBundleAt(0);
    auto *Bytes = Mark.getTagName() == "dereferenceable"
                      ? dyn_cast<ConstantInt>(Mark.Inputs[1])
                      : nullptr;
    // SROA renames the marks on a variable that it promotes.
    if (Mark.getTagName() == IgnoreBundleTag ||
        (Bytes && isKnownDereferenceable(Mark.Inputs[0], Bytes->getZExtValue(),
                                         F.getDataLayout())))
      I.eraseFromParent();
  }
}
