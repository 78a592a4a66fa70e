//===- CheckHoisting.cpp - One test for a whole loop ----------------------===//

#include "CheckHoisting.h"
#include "Remap.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace kernproof;

/// A larger loop is not worth a second copy.
static constexpr size_t MaxLoopSize = 400;
/// Wide indices are hoisted up to this many bits, and scales up to the rest.
static constexpr unsigned IndexBits = 44, ScaleBits = 16;

/// Whether threads may take different copies of \p I.
static bool mayDiverge(Instruction &I) {
  // Older code counts on a warp to run its volatile stores in step.
  if (isa<StoreInst>(I) && I.isVolatile())
    return false;
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || !Call->isConvergent())
    return true;
  if (Function *Callee = Call->getCalledFunction())
    return isDeviceLibrary(*Callee);
  MemoryEffect Effect = getMemoryEffect(I);
  return !getSync(I) && Effect.Unchecked.empty() && !Effect.Operands.empty() &&
         !Effect.Operands.front().Collective;
}

namespace {

/// for (Counter = First; Counter Test Bound; Counter += Step), where Counter
/// may be extended for the test.
struct CountedLoop {
  llvm::Loop *L;
  PHINode *Counter;
  Value *First, *Step, *Bound;
  CmpInst::Predicate Test;

  static std::optional<CountedLoop> match(llvm::Loop &L);
  /// The trailing zeros of what \p V changes by, if it is linear in Counter.
  std::optional<unsigned> getStrideZeros(Value *V, unsigned Depth = 0) const;
  bool descends() const { return ICmpInst::isGT(Test) || ICmpInst::isGE(Test); }
  bool canHoist(const PlannedCheck &Check, DominatorTree &DT) const;
};

/// Computes addresses before the loop, for one value of its counter.
class LoopEnd {
public:
  LoopEnd(const CountedLoop &Counted, IRBuilder<> &B, Value *&Valid, Value *At)
      : Counted(Counted), B(B), Valid(Valid), Copies{{Counted.Counter, At}} {}

  PlannedCheck copy(const PlannedCheck &Check);
  Value *exactly(Intrinsic::ID Operation, Value *X, Value *Y);

private:
  Value *copy(Value *V);
  void require(Value *Condition) { Valid = B.CreateAnd(Valid, Condition); }

  const CountedLoop &Counted;
  IRBuilder<> &B;
  Value *&Valid;
  SmallDenseMap<Value *, Value *> Copies;
};

} // namespace

std::optional<CountedLoop> CountedLoop::match(llvm::Loop &L) {
  BasicBlock *Latch = L.getLoopLatch(), *Before = L.getLoopPreheader();
  BasicBlock *Body = nullptr, *Exit = nullptr;
  CmpPredicate Test;
  Value *Left = nullptr, *Bound = nullptr, *Step = nullptr;
  if (!Latch || !Before || !L.isInnermost() ||
      !PatternMatch::match(
          L.getHeader()->getTerminator(),
          m_Br(m_ICmp(Test, m_Value(Left), m_Value(Bound)), Body, Exit)) ||
      L.contains(Exit))
    return std::nullopt;
  if (!L.isLoopInvariant(Bound)) {
    std::swap(Left, Bound);
    Test = ICmpInst::getSwappedPredicate(Test);
  }
  if (isa<SExtInst, ZExtInst>(Left))
    Left = cast<Instruction>(Left)->getOperand(0);
  auto *Counter = dyn_cast<PHINode>(Left);
  if (!Counter || Counter->getParent() != L.getHeader() ||
      !Counter->getType()->isIntegerTy() ||
      !PatternMatch::match(Counter->getIncomingValueForBlock(Latch),
                           m_c_Add(m_Specific(Counter), m_Value(Step))) ||
      !L.isLoopInvariant(Step) || !L.isLoopInvariant(Bound))
    return std::nullopt;
  bool Ends =
      ICmpInst::isLT(Test) || ICmpInst::isLE(Test) ||
      (Test == CmpInst::ICMP_NE ? PatternMatch::match(Step, m_One())
                                : Test != CmpInst::ICMP_EQ &&
                                      PatternMatch::match(Step, m_AllOnes()));
  if (!Ends)
    return std::nullopt;

  size_t Size = 0;
  for (BasicBlock *BB : L.blocks())
    if (Size += BB->size(); Size > MaxLoopSize || !all_of(*BB, mayDiverge))
      return std::nullopt;
  return CountedLoop{&L,   Counter, Counter->getIncomingValueForBlock(Before),
                     Step, Bound,   Test};
}

std::optional<unsigned> CountedLoop::getStrideZeros(Value *V,
                                                    unsigned Depth) const {
  constexpr unsigned MaxDepth = 10, Unchanging = 64;
  if (L->isLoopInvariant(V))
    return Unchanging;
  const DataLayout &DL = Counter->getDataLayout();
  auto ZerosOf = [&](Value *Factor) {
    return computeKnownBits(Factor, DL).countMinTrailingZeros();
  };
  if (V == Counter)
    return isa<ConstantInt>(Step) ? ZerosOf(Step) : 0;
  auto *I = cast<Instruction>(V);
  bool MayBeLinear =
      is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul},
                   I->getOpcode()) ||
      isa<SExtInst, ZExtInst, GetElementPtrInst, AddrSpaceCastInst>(I);
  if (Depth == MaxDepth || !MayBeLinear || !I->getType()->isIntOrPtrTy())
    return std::nullopt;

  SmallVector<unsigned, 3> Zeros;
  for (Value *Operand : I->operand_values()) {
    std::optional<unsigned> Own = getStrideZeros(Operand, Depth + 1);
    if (!Own)
      return std::nullopt;
    Zeros.push_back(*Own);
  }
  if (I->getOpcode() == Instruction::Mul) {
    bool FirstVaries = !L->isLoopInvariant(I->getOperand(0));
    Value *Factor = I->getOperand(FirstVaries);
    if (!L->isLoopInvariant(Factor))
      return std::nullopt;
    return Zeros[!FirstVaries] + ZerosOf(Factor);
  }
  if (auto *GEP = dyn_cast<GetElementPtrInst>(I)) {
    auto Type = gep_type_begin(GEP);
    for (unsigned Index = 1; Index < Zeros.size(); ++Index, ++Type) {
      if (L->isLoopInvariant(Type.getOperand()))
        continue;
      uint64_t Scale = Type.getSequentialElementStride(DL);
      if (Scale >> ScaleBits)
        return std::nullopt;
      Zeros[Index] += countr_zero(Scale);
    }
  }
  return *min_element(Zeros);
}

bool CountedLoop::canHoist(const PlannedCheck &Check, DominatorTree &DT) const {
  const AccessOperand &First = Check.first();
  BasicBlock *BB = First.Inst->getParent();
  if (BB == L->getHeader() || !DT.dominates(BB, L->getLoopLatch()) ||
      First.Memory.Count || First.Memory.Predicate ||
      !Check.Base->getType()->isPointerTy())
    return false;
  std::optional<unsigned> Zeros = getStrideZeros(Check.Base);
  return Zeros && *Zeros >= Log2_32(Check.Align);
}

/// A linear value that overflows at neither end does so nowhere between.
Value *LoopEnd::exactly(Intrinsic::ID Operation, Value *X, Value *Y) {
  Value *Result = B.CreateBinaryIntrinsic(Operation, X, Y);
  require(B.CreateNot(B.CreateExtractValue(Result, 1)));
  return B.CreateExtractValue(Result, 0);
}

Value *LoopEnd::copy(Value *V) {
  if (Value *Known = Copies.lookup(V))
    return Known;
  if (Counted.L->isLoopInvariant(V))
    return V;
  auto *I = cast<Instruction>(V);
  SmallVector<Value *, 3> Operands(
      map_range(I->operand_values(), [&](Value *O) { return copy(O); }));
  if (isa<BinaryOperator>(I))
    return Copies[V] = exactly(I->getOpcode() == Instruction::Add
                                   ? Intrinsic::sadd_with_overflow
                               : I->getOpcode() == Instruction::Sub
                                   ? Intrinsic::ssub_with_overflow
                                   : Intrinsic::smul_with_overflow,
                               Operands[0], Operands[1]);

  Instruction *Copy = I->clone();
  Copy->dropPoisonGeneratingFlags();
  for (auto [Index, Operand] : enumerate(Operands)) {
    bool IsWideIndex = Operand != Copy->getOperand(Index) &&
                       Operand->getType()->isIntegerTy(64) &&
                       !isa<SExtInst, ZExtInst>(Operand);
    if (IsWideIndex)
      require(B.CreateICmpULT(Operand, B.getInt64(uint64_t{1} << IndexBits)));
    Copy->setOperand(Index, Operand);
  }
  if (isa<ZExtInst>(I))
    require(B.CreateIsNotNeg(Operands[0]));
  return Copies[V] = B.Insert(Copy);
}

PlannedCheck LoopEnd::copy(const PlannedCheck &Check) {
  PlannedCheck End = Check;
  End.Base = copy(Check.Base);
  End.Witness = nullptr;
  End.Operands.resize(1);
  End.Operands[0].Inst = &*B.GetInsertPoint();
  for (GetElementPtrInst *&Step : End.Operands[0].Member.Steps)
    Step = cast<GetElementPtrInst>(copy(Step));
  return End;
}

/// Emits, before \p Entry.Branch, the addresses of \p Hoisted at both ends.
static void testEnds(const CountedLoop &C, ArrayRef<PlannedCheck> Hoisted,
                     FastEntry &Entry) {
  IRBuilder<> B(Entry.Branch);
  Type *Ty = C.Counter->getType();
  Value *Bound = B.CreateTrunc(C.Bound, Ty), *Last = Bound;
  if (!ICmpInst::isNonStrictPredicate(C.Test))
    Last =
        B.CreateAdd(Bound, ConstantInt::getSigned(Ty, C.descends() ? 1 : -1));
  // All ways to extend and to compare agree on what is not negative.
  Value *Valid = B.CreateAnd(
      B.CreateIsNotNeg(B.CreateOr(C.First, Bound)),
      B.CreateICmpEQ(B.CreateSExt(Bound, C.Bound->getType()), C.Bound));
  if (C.descends()) {
    // Only a signed counter can be seen to pass zero.
    bool MayPassZero = C.Test == CmpInst::ICMP_SGE && Ty == C.Bound->getType();
    Valid = B.CreateAnd(
        Valid, B.CreateICmpSGE(Last, ConstantInt::get(Ty, !MayPassZero)));
  } else {
    Valid = B.CreateAnd(Valid,
                        C.Test == CmpInst::ICMP_NE
                            ? B.CreateICmpSLE(C.First, Bound)
                            : B.CreateICmpSGT(C.Step, ConstantInt::get(Ty, 0)));
    if (auto *Step = dyn_cast<ConstantInt>(C.Step); Step && !Step->isZero())
      Last = B.CreateSub(Last, B.CreateURem(B.CreateSub(Last, C.First), Step));
  }

  for (Value *At : {C.First, Last}) {
    LoopEnd End(C, B, Valid, At);
    if (At == Last)
      End.exactly(Intrinsic::sadd_with_overflow, Last, C.Step);
    for (const PlannedCheck &Check : Hoisted)
      Entry.Ends.push_back(End.copy(Check));
  }
  Entry.Branch->setCondition(Valid);
}

/// Returns the branch that chooses between the copy and \p L.
static BranchInst *copyLoop(llvm::Loop &L, ValueToValueMapTy &Map) {
  BasicBlock *Header = L.getHeader();
  Instruction *Into = L.getLoopPreheader()->getTerminator();
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *BB : L.blocks()) {
    Copies.push_back(CloneBasicBlock(BB, Map, ".fast"));
    Copies.back()->insertInto(Header->getParent(), Header);
    Map[BB] = Copies.back();
  }
  remapInstructionsInBlocks(Copies, Map);
  for (BasicBlock *BB : L.blocks())
    for (BasicBlock *Exit : successors(BB))
      if (!L.contains(Exit))
        for (PHINode &Phi : Exit->phis()) {
          Value *Leaving = Phi.getIncomingValueForBlock(BB);
          Value *Copy = Map.lookup(Leaving);
          Phi.addIncoming(Copy ? Copy : Leaving, cast<BasicBlock>(Map[BB]));
        }

  IRBuilder<> B(Into);
  BranchInst *Choice =
      B.CreateCondBr(B.getTrue(), cast<BasicBlock>(Map[Header]), Header,
                     MDBuilder(B.getContext()).createLikelyBranchWeights());
  Into->eraseFromParent();
  // Unrolling in full may be what keeps a local array in registers.
  if (!(hasUnrollTransformation(&L) & TM_Force))
    L.setLoopAlreadyUnrolled();
  return Choice;
}

std::vector<FastEntry> kernproof::hoistChecks(KernelVariant &Variant,
                                              std::vector<PlannedCheck> &Checks,
                                              LoopInfo &LI, DominatorTree &DT) {
  MapVector<llvm::Loop *, std::vector<PlannedCheck>> ByLoop;
  for (const PlannedCheck &Check : Checks)
    if (llvm::Loop *L = LI.getLoopFor(Check.first().Inst->getParent()))
      ByLoop[L].push_back(Check);

  std::vector<FastEntry> Entries;
  for (auto &[L, Inside] : ByLoop) {
    std::optional<CountedLoop> Counted = CountedLoop::match(*L);
    if (!Counted)
      continue;
    std::vector<PlannedCheck> Hoisted, Kept;
    for (PlannedCheck &Check : Inside)
      (Counted->canHoist(Check, DT) ? Hoisted : Kept).push_back(Check);
    if (Hoisted.empty() || !L->isLCSSAForm(DT))
      continue;

    ValueToValueMapTy Map;
    testEnds(*Counted, Hoisted,
             Entries.emplace_back(FastEntry{copyLoop(*L, Map)}));
    for (BasicBlock *BB : L->blocks())
      for (Instruction &I : *BB)
        if (auto Root = Variant.Ties.Roots.find(&I);
            Root != Variant.Ties.Roots.end())
          Variant.Ties.Roots.try_emplace(Map[&I], BufferId{Root->second});
    for (PlannedCheck &Check : Kept) {
      Check.Base = getMapped(Map, Check.Base);
      Check.Witness = getMapped(Map, Check.Witness);
      for (AccessOperand &Operand : Check.Operands)
        remapOperand(Map, Operand);
      Checks.push_back(std::move(Check));
    }
  }
  return Entries;
}
