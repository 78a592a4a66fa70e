//===- CheckCondition.cpp - Whether a check passes ------------------------===//

#include "CheckCondition.h"

#include "kernproof/Model/IndexWindow.h"

#include "llvm/Analysis/LoopInfo.h"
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
                   PlannedCheck &Check, const llvm::Loop *Around)
      : Variant(Variant), S(Variant.summary()), Addresses(Addresses),
        Check(Check), Around(Around), Memory(Check.first().Memory),
        B(Check.first().Inst), DL(Variant.function().getDataLayout()) {}

  CheckCondition emit();

private:
  std::optional<ScaledIndex> sumSteps(ArrayRef<GEPOperator *> Steps);
  ScaledIndex findIndex(BufferId Id);
  bool keepsAlignment(const ScaledIndex &Of) const;
  std::optional<CheckCondition> testInRow();
  std::optional<CheckCondition> testWindow();
  CheckCondition testBounds();
  Value *isAligned(Value *Start, Value *Offset);
  void nameObject(CheckCondition &Condition, const AddressBounds::Bounds &Of);

  KernelVariant &Variant;
  Summary &S;
  AddressBounds &Addresses;
  PlannedCheck &Check;
  const llvm::Loop *Around;
  const MemoryOperand &Memory;
  IRBuilder<> B;
  const DataLayout &DL;
};

} // namespace

bool IndexTest::mayBeEmpty() const {
  auto *From = dyn_cast<ConstantInt>(First), *To = dyn_cast<ConstantInt>(Last);
  return !From || !To ||
         ICmpInst::compare(From->getValue(), To->getValue(),
                           How.Signed ? CmpInst::ICMP_SGT : CmpInst::ICMP_UGT);
}

Value *IndexTest::emitPassed(IRBuilderBase &B) const {
  // Two 64-bit comparisons take four instructions. The subtraction mostly joins
  // a sum that is there anyway.
  if (How.Width == 64)
    return B.CreateICmpULT(
        B.CreateSub(Index, First),
        B.CreateAdd(B.CreateSub(Last, First), B.getInt64(1)));
  CmpInst::Predicate AtMost =
      How.Signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE;
  Value *NotBelow = B.CreateICmp(AtMost, First, Index);
  return B.CreateAnd(NotBelow, B.CreateICmp(AtMost, Index, Last));
}

Value *IndexTest::emitOffset(IRBuilderBase &B) const {
  if (!Row)
    return Index;
  Value *Wide = B.CreateIntCast(Index, B.getInt64Ty(), How.Signed);
  return B.CreateAdd(Row, B.CreateMul(Wide, B.getInt64(How.Scale)));
}

/// What \p Steps add, as an index of 32 bits if it varies with one such
/// integer.
std::optional<ScaledIndex>
ConditionEmitter::sumSteps(ArrayRef<GEPOperator *> Steps) {
  SmallMapVector<Value *, APInt, 4> Terms;
  APInt Constant(64, 0);
  for (GEPOperator *Step : Steps)
    if (DL.getIndexTypeSizeInBits(Step->getType()) != 64 ||
        !Step->collectOffset(DL, 64, Terms, Constant))
      return std::nullopt;
  if (Terms.empty() || !Constant.isSignedIntN(32))
    return std::nullopt;

  auto [Index, Scale] = Terms.front();
  bool Signed = !isa<ZExtInst>(Index);
  if (isa<SExtInst, ZExtInst>(Index))
    Index = cast<Instruction>(Index)->getOperand(0);
  if (Terms.size() == 1 && Index->getType()->getIntegerBitWidth() <= 32 &&
      Scale.isIntN(31) && !Scale.isZero())
    return ScaledIndex{B.CreateIntCast(Index, B.getInt32Ty(), Signed),
                       {uint32_t(Scale.getZExtValue()), 32, Signed},
                       Constant.getSExtValue()};

  unsigned Shift = Log2_32(WidestAccess);
  for (auto &[Term, Factor] : Terms)
    Shift = std::min(Shift, Factor.countr_zero());
  Value *Sum = B.getInt64(0);
  for (auto &[Term, Factor] : Terms)
    Sum = B.CreateAdd(B.CreateMul(B.CreateSExtOrTrunc(Term, B.getInt64Ty()),
                                  B.getInt(Factor.ashr(Shift))),
                      Sum);
  return ScaledIndex{Sum, {1U << Shift, 64, true}, Constant.getSExtValue()};
}

/// Check.Base, from the start of the buffer \p Id.
ScaledIndex ConditionEmitter::findIndex(BufferId Id) {
  SmallVector<GEPOperator *> Steps;
  if (S.Buffers[Id].Kind == BufferKind::Member) {
    for (GetElementPtrInst *Step : Check.first().Member.Steps)
      Steps.push_back(cast<GEPOperator>(Step));
    if (std::optional<ScaledIndex> Sum = sumSteps(Steps))
      return *Sum;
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
    if (std::optional<ScaledIndex> Sum = sumSteps(Steps))
      return *Sum;
  return {Addresses.get(Check.Base).FromRoot, {1, 64, true}};
}

Value *ConditionEmitter::isAligned(Value *Start, Value *Offset) {
  Value *Address =
      B.CreateAdd(B.CreateAdd(Start, B.getInt64(Check.AlignedAt)), Offset);
  return B.CreateIsNull(B.CreateAnd(Address, Check.Align - 1));
}

bool ConditionEmitter::keepsAlignment(const ScaledIndex &Of) const {
  return computeKnownBits(Of.Index, DL).countMinTrailingZeros() +
             countr_zero(Of.How.Scale) >=
         Log2_32(Check.Align);
}

void ConditionEmitter::nameObject(CheckCondition &Condition,
                                  const AddressBounds::Bounds &Of) {
  if (namesObject(S, Check.Site))
    Condition.Object = Of.Object;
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
}

/// Tests a subscript of a pointer that the loop does not change.
std::optional<CheckCondition> ConditionEmitter::testInRow() {
  if (!Around || Memory.Count || !Check.first().Member.Steps.empty())
    return std::nullopt;
  SmallVector<GEPOperator *> Steps;
  Value *Pointer = Check.Base;
  for (; !Around->isLoopInvariant(Pointer);
       Pointer = Steps.back()->getPointerOperand()) {
    if (!isa<GEPOperator>(Pointer))
      return std::nullopt;
    Steps.push_back(cast<GEPOperator>(Pointer));
  }
  std::optional<ScaledIndex> Column = sumSteps(Steps);
  if (!Column || Column->How.Width != 32 || !isPowerOf2_32(Column->How.Scale) ||
      !keepsAlignment(*Column))
    return std::nullopt;

  AddressBounds::Bounds Of = Addresses.get(Pointer);
  B.SetInsertPoint(Around->getLoopPreheader()->getTerminator());
  IndexTest Test{.Index = Column->Index, .How = Column->How};
  Test.Row = B.CreateAdd(Of.Offset, B.getInt64(Column->Constant));
  auto IndexAt = [&](Value *Offset) {
    return B.CreateAShr(B.CreateSub(Offset, Test.Row), Log2_32(Test.How.Scale));
  };
  bool Signed = Test.How.Signed;
  Value *First = B.CreateBinaryIntrinsic(
      Intrinsic::smax, IndexAt(B.getInt64(Test.How.Scale - 1 - Check.Begin)),
      B.getInt64(Signed ? INT32_MIN : 0));
  Value *Last = B.CreateBinaryIntrinsic(
      Intrinsic::smin, IndexAt(B.CreateSub(Of.Size, B.getInt64(Check.End))),
      B.getInt64(Signed ? int64_t{INT32_MAX} : UINT32_MAX));
  Value *Any =
      B.CreateAnd(B.CreateICmpSLE(First, Last), isAligned(Of.Start, Test.Row));
  // So far from the object, the differences may have wrapped.
  Value *IsNear =
      B.CreateIsNotNeg(B.CreateAdd(Test.Row, B.getInt64(uint64_t{1} << 62)));
  Any = B.CreateAnd(Any, IsNear);
  Type *Ty = B.getInt32Ty();
  Test.First = B.CreateSelect(Any, B.CreateTrunc(First, Ty), B.getInt32(1));
  Test.Last = B.CreateSelect(Any, B.CreateTrunc(Last, Ty), B.getInt32(0));
  CheckCondition Named{};
  nameObject(Named, Of);

  B.SetInsertPoint(Check.first().Inst);
  Named.Passed = Test.emitPassed(B);
  Named.Offset = Test.emitOffset(B);
  Named.Window = Test;
  return Named;
}

std::optional<CheckCondition> ConditionEmitter::testWindow() {
  BufferId Id = S.Accesses[Check.Site.Parts.front().Access].Buffer;
  const Buffer &Object = S.Buffers[Id];
  bool IsMember = Object.Kind == BufferKind::Member;
  if (namesObject(S, Check.Site) || (Memory.Count && !IsMember))
    return std::nullopt;

  ScaledIndex Found = findIndex(Id);
  auto [Index, How, Constant] = Found;
  if (How.Width == 64)
    if (std::optional<CheckCondition> InRow = testInRow())
      return InRow;
  bool KeepsAlignment =
      keepsAlignment(Found) &&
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

  IndexTest Test{Index, Window->first, Window->second, How};
  CheckCondition Condition{Test.emitPassed(B), Index};
  if (!KeepsAlignment && Check.Align > 1) {
    AddressBounds::Bounds Of = Addresses.get(Check.Base);
    Condition.Passed =
        B.CreateAnd(Condition.Passed, isAligned(Of.Start, Of.Offset));
  } else if (How.Width == 32) {
    Condition.Window = Test;
  }
  Check.Site.Indexed = How;
  for (CheckSite::Part &Part : Check.Site.Parts)
    Part.Delta += Constant;
  return Condition;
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
    Passed = B.CreateAnd(Passed, isAligned(Of.Start, Of.Offset));
  CheckCondition Condition{Passed, Of.Offset};
  nameObject(Condition, Of);
  return Condition;
}

CheckCondition ConditionEmitter::emit() {
  std::optional<CheckCondition> Windowed = testWindow();
  if (!Windowed)
    Windowed = testInRow();
  CheckCondition Condition = Windowed ? *Windowed : testBounds();
  if (Check.Witness)
    Condition.Object = Check.Witness;
  bool Moved = false;
  Condition.HasOneObject =
      Around &&
      (!Condition.Object || Around->isLoopInvariant(Condition.Object)) &&
      (!Condition.IsUnbounded ||
       Around->makeLoopInvariant(Condition.IsUnbounded, Moved));

  auto PassIf = [&](Value *TouchesNothing) {
    Condition.Passed = B.CreateOr(Condition.Passed, TouchesNothing);
    Condition.Window.reset();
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
                                        PlannedCheck &Check,
                                        const llvm::Loop *Around) {
  return ConditionEmitter(Variant, Addresses, Check, Around).emit();
}
