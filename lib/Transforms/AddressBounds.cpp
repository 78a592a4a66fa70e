//===- AddressBounds.cpp - An address's object, at run time ---------------===//

#include "kernproof/Transforms/AddressBounds.h"

#include "kernproof/Model/DeviceState.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;
using namespace kernproof;

using Bounds = AddressBounds::Bounds;
static constexpr std::array Parts = {&Bounds::Offset, &Bounds::FromRoot,
                                     &Bounds::Size, &Bounds::Start,
                                     &Bounds::Object};
/// The other parts follow from these.
static constexpr std::array PassedParts = {&Bounds::Offset, &Bounds::Size,
                                           &Bounds::Object};

/// Places \p B where \p V is available, and all that it is derived from.
static void moveBehind(IRBuilderBase &B, Value *V, Instruction *AtEntry) {
  auto *I = dyn_cast<Instruction>(V);
  B.SetInsertPoint(I && I->getParent() != AtEntry->getParent()
                       ? *I->getInsertionPointAfterDef()
                       : AtEntry->getIterator());
}

Value *kernproof::getBits(IRBuilderBase &B, Value *Address) {
  if (Address->getType()->isPointerTy())
    Address = B.CreateAddrSpaceCast(Address, B.getPtrTy());
  return B.CreateBitOrPointerCast(Address, B.getInt64Ty());
}

Type *AddressBounds::getPackedType(LLVMContext &Context) {
  return ArrayType::get(Type::getInt64Ty(Context), PassedParts.size());
}

Value *AddressBounds::pack(IRBuilderBase &B, Value *Address) {
  Bounds Of = get(Address);
  Value *Packed = PoisonValue::get(getPackedType(B.getContext()));
  for (auto [Index, Part] : enumerate(PassedParts))
    Packed = B.CreateInsertValue(Packed, Of.*Part, Index);
  return Packed;
}

/// The bounds that the caller has passed with \p Root, if it has.
static std::optional<Bounds> unpack(IRBuilderBase &B, Value *Root) {
  auto *Param = dyn_cast<Argument>(Root);
  unsigned Number = 0;
  if (!Param || Param->getAttributes()
                    .getAttribute(BoundsParameterAttribute)
                    .getValueAsString()
                    .getAsInteger(10, Number))
    return std::nullopt;
  Bounds Of{.FromRoot = B.getInt64(0)};
  for (auto [Index, Part] : enumerate(PassedParts))
    Of.*Part = B.CreateExtractValue(Param->getParent()->getArg(Number), Index);
  Of.Start = B.CreateSub(getBits(B, Root), Of.Offset);
  return Of;
}

static bool isVTablePointer(Value *V) {
  auto *Load = dyn_cast<LoadInst>(V);
  MDNode *Type = Load ? Load->getMetadata(LLVMContext::MD_tbaa) : nullptr;
  return Type && Type->isTBAAVtableAccess();
}

Bounds AddressBounds::lookUp(IRBuilderBase &B, Value *Pointer) {
  Value *Address = getBits(B, Pointer);
  if (auto *Call = dyn_cast<CallBase>(Pointer); Call && isDeviceMalloc(*Call)) {
    Value *Size = B.CreateZExtOrTrunc(Call->getArgOperand(0), B.getInt64Ty());
    return {B.getInt64(0), B.getInt64(0),
            B.CreateSelect(B.CreateIsNull(Address), B.getInt64(0), Size),
            Address, Address};
  }

  // A table of virtual functions is the compiler's own, so only a null pointer
  // is refused. What is read from it is then compared with each known callee.
  if (isVTablePointer(Pointer)) {
    constexpr uint64_t Reach = uint64_t{1} << 32;
    Value *IsNull =
        B.CreateICmpULT(Address, B.getInt64(AllocationTable::NullPage));
    return {B.CreateSelect(IsNull, Address, B.getInt64(Reach)), B.getInt64(0),
            B.CreateSelect(IsNull, B.getInt64(0), B.getInt64(2 * Reach)),
            Address, B.getInt64(AllocationTable::NullPage - 1)};
  }

  // The table knows no shared or local variable. Where one of them ends and the
  // next begins, the pointer belongs to the next.
  SmallVector<std::pair<Value *, Bounds>> Candidates;
  Value *IsVariable = B.getFalse();
  for (CmpInst::Predicate Test : {CmpInst::ICMP_ULE, CmpInst::ICMP_ULT}) {
    for (Value *Variable : Variant.Ties.Escaped) {
      Bounds Inside = ofRoot(B, Variable);
      Inside.Offset = B.CreateSub(Address, getBits(B, Variable));
      Candidates.emplace_back(B.CreateICmp(Test, Inside.Offset, Inside.Size),
                              Inside);
      if (Test == CmpInst::ICMP_ULE)
        IsVariable = B.CreateOr(Candidates.back().first, IsVariable);
    }
  }

  CallInst *Found = callDeviceLibrary(
      B, "__kernproof_find", FixedVectorType::get(B.getInt64Ty(), 2),
      {Variant.table(), Variant.log(), Variant.launchId(),
       B.getInt32(Variant.Ties.Roots.at(Pointer)),
       B.CreateSelect(IsVariable, B.getInt64(0), Address)});
  // Then a lookup moves out of loops, and merges with others, as its load does.
  if (!Variant.summary().UsesHeap) {
    Found->setDoesNotAccessMemory();
    Found->setDoesNotThrow();
    Found->addFnAttr(Attribute::WillReturn);
  }
  Value *Offset = B.CreateExtractElement(Found, uint64_t{0});
  Value *Start = B.CreateSub(Address, Offset);
  // A null pointer's object must not be mistaken for buffer 0.
  Value *Object = B.CreateBinaryIntrinsic(
      Intrinsic::umax, Start, B.getInt64(AllocationTable::NullPage - 1));
  Bounds Result{Offset, B.getInt64(0), B.CreateExtractElement(Found, 1), Start,
                Object};
  for (auto &[IsInside, Inside] : Candidates)
    for (auto Part : Parts)
      Result.*Part = B.CreateSelect(IsInside, Inside.*Part, Result.*Part);
  return Result;
}

Bounds AddressBounds::ofRoot(IRBuilderBase &B, Value *Root) {
  Value *Zero = B.getInt64(0);
  // It stands in for a pointer that was not loaded since its loop does not run.
  if (isa<ConstantPointerNull>(Root) && !Variant.Ties.Roots.contains(Root))
    return {Zero, Zero, Zero, Zero, Zero};
  BufferId Id = Variant.Ties.Roots.at(Root);
  const Buffer &Object = Variant.summary().Buffers[Id];
  Value *Name = B.getInt64(Id);
  switch (Object.Kind) {
  case BufferKind::Argument: {
    Value *Offset = Variant.argumentOffset(Id);
    return {Offset, Zero, Variant.argumentSize(Id),
            B.CreateSub(getBits(B, Root), Offset), Name};
  }
  case BufferKind::DynamicShared:
    return {Zero, Zero, B.CreateZExt(Variant.dynamicShared(), B.getInt64Ty()),
            Zero, Name};
  case BufferKind::Loaded:
    if (auto *Local = dyn_cast<AllocaInst>(Root)) {
      Value *Count = B.CreateZExtOrTrunc(Local->getArraySize(), B.getInt64Ty());
      uint64_t Each =
          Local->getDataLayout().getTypeAllocSize(Local->getAllocatedType());
      return {Zero, Zero, B.CreateMul(Count, B.getInt64(Each)),
              getBits(B, Root), Name};
    }
    if (std::optional<Bounds> Passed = unpack(B, Root))
      return *Passed;
    return lookUp(B, Root);
  default: {
    bool IsAlignedEnough = none_of(Variant.summary().Accesses, [&](auto &A) {
      return A.Buffer == Id && A.Align > Object.Align;
    });
    return {Zero, Zero, B.getInt64(Object.Size),
            IsAlignedEnough || !Object.Size ? Zero : getBits(B, Root), Name};
  }
  }
}

Bounds AddressBounds::merge(Instruction &Choice) {
  IRBuilder<> B(&Choice);
  Bounds Merged{};
  if (auto *Phi = dyn_cast<PHINode>(&Choice)) {
    for (auto Part : Parts)
      Merged.*Part = B.CreatePHI(B.getInt64Ty(), Phi->getNumIncomingValues());
    Unfinished.push_back(Phi);
    return Merged;
  }
  Bounds Then = Known.at(Choice.getOperand(1));
  Bounds Else = Known.at(Choice.getOperand(2));
  for (auto Part : Parts)
    Merged.*Part = B.CreateSelect(Choice.getOperand(0), Then.*Part, Else.*Part);
  return Merged;
}

/// The bounds of what \p Address is derived from must be known.
Bounds AddressBounds::derive(Value *Address, const Derivation &Step) {
  if (Step.How == Derivation::Merge)
    return merge(*cast<Instruction>(Address));
  const DataLayout &DL = Variant.function().getDataLayout();
  IRBuilder<InstSimplifyFolder> B(Address->getContext(),
                                  InstSimplifyFolder(DL));
  moveBehind(B, Address, Variant.Start);
  if (Step.How == Derivation::Root)
    return ofRoot(B, Address);

  Bounds Derived = Known.at(Step.Base);
  if (auto *Copy = dyn_cast<Instruction>(Address);
      Copy && Copy->hasMetadata(AfterFreeMetadata))
    Derived.Size = B.CreateSelect(
        callDeviceLibrary(B, "__kernproof_is_freed", B.getInt1Ty(),
                          {Variant.log(), Derived.Object}),
        B.getInt64(0), Derived.Size);
  Value *Moved = B.getInt64(0);
  if (Step.How == Derivation::GEP)
    Moved = emitGEPOffset(&B, DL, cast<User>(Address), /*NoAssumptions=*/true);
  else if (Step.How == Derivation::Integer)
    Moved = B.CreateSub(
        Step.Computed,
        B.CreateZExtOrTrunc(Step.Converted, Step.Computed->getType()));
  Moved = B.CreateSExtOrTrunc(Moved, B.getInt64Ty());
  Derived.Offset = B.CreateAdd(Derived.Offset, Moved);
  Derived.FromRoot = B.CreateAdd(Derived.FromRoot, Moved);
  return Derived;
}

Bounds AddressBounds::get(Value *Address) {
  SmallVector<Value *> Wanted = {Address};
  size_t Finished = 0;
  while (!Wanted.empty()) {
    Value *V = Wanted.back();
    Derivation Step = getDerivation(V);
    SmallVector<Value *, 2> Sources;
    if (isa<SelectInst>(V) && Step.How == Derivation::Merge)
      append_range(Sources, drop_begin(cast<User>(V)->operand_values()));
    else if (Step.Base)
      Sources.push_back(Step.Base);
    erase_if(Sources, [&](Value *Source) { return Known.contains(Source); });
    if (!Sources.empty()) {
      Wanted.append(Sources);
      continue;
    }
    Wanted.pop_back();
    if (!Known.contains(V)) {
      Bounds Derived = derive(V, Step);
      Known[V] = Derived;
    }
    for (; Finished < Unfinished.size(); ++Finished)
      append_range(Wanted, Unfinished[Finished]->incoming_values());
  }

  for (PHINode *Phi : std::exchange(Unfinished, {}))
    for (auto [From, In] : zip(Phi->blocks(), Phi->incoming_values()))
      for (auto Part : Parts)
        cast<PHINode>(Known.at(Phi).*Part)
            ->addIncoming(Known.at(In).*Part, From);
  return Known.at(Address);
}
