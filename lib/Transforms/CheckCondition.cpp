//===- CheckCondition.cpp - Whether a check passes ------------------------===//

#include "CheckCondition.h"

#include "kernproof/Model/IndexWindow.h"

#include "llvm/Analysis/Utils/Local.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace kernproof;

namespace {

/// Index * How.Scale + Constant bytes.
struct ScaledIndex {
  Value *Index;
  Subscript How;
  int64_t Constant = 0;
};

class ConditionEmitter {
public:
  ConditionEmitter(KernelVariant &Variant, AddressBounds &Addresses,
                   PlannedCheck &Check)
      : Variant(Variant), S(Variant.summary()), Addresses(Addresses),
        Check(Check), Memory(Check.first().Memory), B(Check.first().Inst),
        DL(Variant.function().getDataLayout()) {}

  CheckCondition emit();

private:
  std::optional<ScaledIndex> findNarrowIndex(ArrayRef<GEPOperator *> Steps);
  ScaledIndex findIndex(BufferId Id);
  Value *isBetween(Value *First, Value *Index, Value *Last, bool Signed);
  Value *testInRow(Value *First, Value *Last);
  std::optional<CheckCondition> testWindow();
  CheckCondition testBounds();
  Value *isAligned(const AddressBounds::Bounds &Of);

  KernelVariant &Variant;
  Summary &S;
  AddressBounds &Addresses;
  PlannedCheck &Check;
  const MemoryOperand &Memory;
  IRBuilder<> B;
  const DataLayout &DL;
};

} // namespace

/// What \p Steps add, if it varies with one integer of at most 32 bits.
std::optional<ScaledIndex>
ConditionEmitter::findNarrowIndex(ArrayRef<GEPOperator *> Steps) {
  SmallMapVector<Value *, APInt, 4> Variable;
  APInt Constant(64, 0);
  for (GEPOperator *Step : Steps)
    if (DL.getIndexTypeSizeInBits(Step->getType()) != 64 ||
        !Step->collectOffset(DL, 64, Variable, Constant))
      return std::nullopt;
  if (Variable.size() != 1 || !Constant.isSignedIntN(32))
    return std::nullopt;
  auto [Index, Scale] = Variable.front();
  bool Signed = !isa<ZExtInst>(Index);
  if (isa<SExtInst, ZExtInst>(Index))
    Index = cast<Instruction>(Index)->getOperand(0);
  if (Index->getType()->getIntegerBitWidth() > 32 || !Scale.isIntN(31) ||
      Scale.isZero())
    return std::nullopt;
  return ScaledIndex{B.CreateIntCast(Index, B.getInt32Ty(), Signed),
                     {uint32_t(Scale.getZExtValue()), 32, Signed},
                     Constant.getSExtValue()};
}

/// Check.Base, from the start of the buffer \p Id.
ScaledIndex ConditionEmitter::findIndex(BufferId Id) {
  SmallVector<GEPOperator *> Steps;
  if (S.Buffers[Id].Kind == BufferKind::Member) {
    for (GetElementPtrInst *Step : Check.first().Member.Steps)
      Steps.push_back(cast<GEPOperator>(Step));
    if (std::optional<ScaledIndex> Narrow = findNarrowIndex(Steps))
      return *Narrow;
    Value *Bytes = B.getInt64(0);
    for (GEPOperator *Step : Steps)
      Bytes = B.CreateAdd(
          B.CreateSExt(emitGEPOffset(&B, DL, Step, true), B.getInt64Ty()),
          Bytes);
    return {Bytes, {1, 64, true}};
  }

  Value *Address = Check.Base;
  Derivation Step = getDerivation(Address);
  for (; Step.How == Derivation::Cast || Step.How == Derivation::GEP;
       Step = getDerivation(Address = Step.Base))
    if (Step.How == Derivation::GEP)
      Steps.push_back(cast<GEPOperator>(Address));
  if (Step.How == Derivation::Root)
    if (std::optional<ScaledIndex> Narrow = findNarrowIndex(Steps))
      return *Narrow;
  return {Addresses.get(Check.Base).FromRoot, {1, 64, true}};
}

Value *ConditionEmitter::isAligned(const AddressBounds::Bounds &Of) {
  Value *Address = B.CreateAdd(
      B.CreateAdd(Of.Start, B.getInt64(Check.AlignedAt)), Of.Offset);
  return B.CreateIsNull(B.CreateAnd(Address, Check.Align - 1));
}

Value *ConditionEmitter::isBetween(Value *First, Value *Index, Value *Last,
                                   bool Signed) {
  CmpInst::Predicate AtMost = Signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE;
  Value *NotBelow = B.CreateICmp(AtMost, First, Index);
  return B.CreateAnd(NotBelow, B.CreateICmp(AtMost, Index, Last));
}

/// Whether Check.Base lies \p First to \p Last bytes from its root, tested on
/// the 32 bits of its last subscript. All but that test moves out of the loop.
Value *ConditionEmitter::testInRow(Value *First, Value *Last) {
  auto *Step = cast<GEPOperator>(Check.Base);
  std::optional<ScaledIndex> Column = findNarrowIndex(Step);
  if (!Column || !isPowerOf2_32(Column->How.Scale))
    return nullptr;
  auto [Scale, Width, Signed] = Column->How;
  Value *Row = B.CreateAdd(Addresses.get(Step->getPointerOperand()).FromRoot,
                           B.getInt64(Column->Constant));
  auto Divide = [&](Value *Bytes) {
    return B.CreateAShr(Bytes, Log2_32(Scale));
  };
  Value *Lo =
      B.CreateAdd(Divide(B.CreateSub(B.CreateSub(First, B.getInt64(1)), Row)),
                  B.getInt64(1));
  Value *Hi = Divide(B.CreateSub(Last, Row));
  Lo = B.CreateBinaryIntrinsic(Intrinsic::smax, Lo,
                               B.getInt64(Signed ? INT32_MIN : 0));
  Hi = B.CreateBinaryIntrinsic(
      Intrinsic::smin, Hi,
      B.getInt64(Signed ? int64_t{INT32_MAX} : UINT32_MAX));
  Value *Any = B.CreateICmpSLE(Lo, Hi);
  Type *Ty = B.getInt32Ty();
  Lo = B.CreateSelect(Any, B.CreateTrunc(Lo, Ty), B.getInt32(1));
  Hi = B.CreateSelect(Any, B.CreateTrunc(Hi, Ty), B.getInt32(0));
  return isBetween(Lo, Column->Index, Hi, Signed);
}

std::optional<CheckCondition> ConditionEmitter::testWindow() {
  BufferId Id = S.Accesses[Check.Site.Parts.front().Access].Buffer;
  const Buffer &Object = S.Buffers[Id];
  bool IsMember = Object.Kind == BufferKind::Member;
  if (namesObject(S, Check.Site) || (Memory.Count && !IsMember))
    return std::nullopt;

  auto [Index, How, Constant] = findIndex(Id);
  unsigned IndexZeros = computeKnownBits(Index, DL).countMinTrailingZeros();
  bool KeepsAlignment =
      IndexZeros + countr_zero(How.Scale) >= Log2_32(Check.Align) &&
      (Object.Kind == BufferKind::Argument || Object.Align >= Check.Align);
  WindowShape Shape{Id,
                    How,
                    Check.Begin + Constant,
                    Check.End + Constant,
                    Check.AlignedAt + Constant,
                    KeepsAlignment ? Check.Align : 1};

  Type *Ty = Index->getType();
  std::optional<std::pair<Value *, Value *>> Window;
  if (Object.Kind == BufferKind::Static || IsMember) {
    IndexWindow Fixed = getWindow(Shape, {0, 0, int64_t(Object.Size)});
    Window = {B.CreateTrunc(B.getInt64(Fixed.First), Ty),
              B.CreateTrunc(B.getInt64(Fixed.Last), Ty)};
  } else if (!(Window = Variant.window(Shape, Ty))) {
    return std::nullopt;
  }

  Value *Passed = How.Width == 64 && Check.IndexesFixedRow
                      ? testInRow(Window->first, Window->second)
                      : nullptr;
  if (!Passed)
    Passed = isBetween(Window->first, Index, Window->second, How.Signed);
  if (!KeepsAlignment && Check.Align > 1)
    Passed = B.CreateAnd(Passed, isAligned(Addresses.get(Check.Base)));
  Check.Site.Indexed = How;
  for (CheckSite::Part &Part : Check.Site.Parts)
    Part.Delta += Constant;
  return CheckCondition{Passed, Index};
}

CheckCondition ConditionEmitter::testBounds() {
  AddressBounds::Bounds Of = Addresses.get(Check.Base);
  Value *Bytes = B.getInt64(Check.End - Check.Begin);
  if (Memory.Count)
    Bytes = B.CreateAdd(
        B.CreateMul(B.CreateZExtOrTrunc(Memory.Count, B.getInt64Ty()),
                    B.getInt64(Memory.BytesPerCount)),
        Bytes);
  // The limit rarely changes in a loop, which leaves one comparison there.
  Value *Limit = B.CreateBinaryIntrinsic(Intrinsic::usub_sat, Of.Size,
                                         B.CreateSub(Bytes, B.getInt64(1)));
  Value *Passed =
      B.CreateICmpULT(B.CreateAdd(Of.Offset, B.getInt64(Check.Begin)), Limit);
  if (Check.Align > 1)
    Passed = B.CreateAnd(Passed, isAligned(Of));
  CheckCondition Condition{Passed, Of.Offset,
                           namesObject(S, Check.Site) ? Of.Object : nullptr};
  for (const CheckSite::Part &Part : Check.Site.Parts)
    if (BufferId Id = S.Accesses[Part.Access].Buffer;
        S.Buffers[Id].Kind == BufferKind::Loaded)
      Condition.Loaded = Id;
  // An argument that is Unbounded was counted at the launch, and has a small
  // id.
  if (Condition.Loaded != NoId)
    Condition.IsUnbounded =
        B.CreateAnd(B.CreateICmpEQ(Of.Size, B.getInt64(Unbounded.Size)),
                    B.CreateICmpUGE(Of.Object, B.getInt64(S.Buffers.size())));
  return Condition;
}

CheckCondition ConditionEmitter::emit() {
  std::optional<CheckCondition> Windowed = testWindow();
  CheckCondition Condition = Windowed ? *Windowed : testBounds();
  if (Check.Witness)
    Condition.Object = B.CreateSExt(Check.Witness, B.getInt64Ty());

  auto PassIf = [&](Value *TouchesNothing) {
    Condition.Passed = B.CreateOr(Condition.Passed, TouchesNothing);
  };
  if (Memory.Count && !Memory.Bytes)
    PassIf(B.CreateIsNull(Memory.Count));
  if (Memory.Predicate)
    PassIf(B.CreateIsNull(Memory.Predicate));
  if (Memory.Lanes < WarpLanes)
    PassIf(B.CreateICmpUGE(
        B.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
        B.getInt32(Memory.Lanes)));
  return Condition;
}

CheckCondition kernproof::emitCondition(KernelVariant &Variant,
                                        AddressBounds &Addresses,
                                        PlannedCheck &Check) {
  return ConditionEmitter(Variant, Addresses, Check).emit();
}
