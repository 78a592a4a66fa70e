//===- InsertCounters.cpp - Counting the requests of one body -------------===//

#include "InsertCounters.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Transforms/Variant.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <map>

using namespace llvm;
using namespace kernproof;

/// Each address that waits for its call holds registers.
constexpr size_t MostPendingBases = 8;
/// Keeps the distances within a batch in 32 bits.
constexpr int64_t WidestBatch = 1 << 30;
/// An index of this many bits is taken not to wrap: it would leave its buffer.
constexpr unsigned NarrowestCounter = 32;

namespace {

/// Accesses of equal cost, from First's offset up to End.
struct Batch {
  CountedAccess First;
  int64_t End = 0;
  uint32_t Times = 0;
  Instruction *Before = nullptr;
  /// Set if the batch stands for every iteration of a loop that is to come.
  Value *Step = nullptr, *Trips = nullptr;
};

class CounterInserter {
public:
  CounterInserter(Function &Body, const Summary &S, Value *Counters,
                  Instruction *Weight)
      : Body(Body), S(S), Counters(Counters), Weight(Weight) {}

  void emit(const Batch &Each);

private:
  Value *startOf(BufferId Id);

  Function &Body;
  const Summary &S;
  Value *Counters;
  Instruction *Weight;
  DenseMap<BufferId, Value *> Starts;
  DenseMap<Instruction *, Value *> Masks;
};

} // namespace

/// Moving all lanes by a multiple of this keeps the cost.
static int64_t periodOf(Space Memory) {
  return Memory == Space::Shared ? BankBytes : SectorBytes;
}

static std::vector<Batch> formBatches(ArrayRef<CountedAccess> Accesses) {
  std::vector<Batch> Batches;
  size_t FirstPending = 0;
  SmallPtrSet<Value *, MostPendingBases> Bases;
  std::map<std::tuple<Value *, Value *, unsigned, uint32_t, Space, AccessId,
                      BufferId, int64_t, int64_t>,
           size_t>
      Pending;
  auto Flush = [&](Instruction *Before) {
    for (; FirstPending < Batches.size(); ++FirstPending)
      Batches[FirstPending].Before = Before;
    Pending.clear();
    Bases.clear();
  };

  while (!Accesses.empty()) {
    for (Instruction &I : *Accesses.front().Machine.Inst->getParent()) {
      for (; !Accesses.empty() && Accesses.front().Machine.Inst == &I;
           Accesses = Accesses.drop_front()) {
        const CountedAccess &A = Accesses.front();
        const MachineAccess &M = A.Machine;
        if (Bases.size() == MostPendingBases && !Bases.contains(M.Base))
          Flush(&I);
        Bases.insert(M.Base);
        auto [It, IsNew] = Pending.try_emplace(
            {M.Base, M.Predicate, M.Lanes, A.form().pack(), A.Memory, A.Source,
             A.Buffer, M.Offset & (periodOf(A.Memory) - 1),
             M.Offset / WidestBatch},
            Batches.size());
        if (IsNew)
          Batches.push_back({A, M.Offset});
        Batch &Joined = Batches[It->second];
        int64_t &Begin = Joined.First.Machine.Offset;
        Begin = std::min(Begin, M.Offset);
        Joined.End = std::max(Joined.End, M.Offset + M.Bytes);
        ++Joined.Times;
      }
      // After these, other lanes may be running together.
      auto *Call = dyn_cast<CallBase>(&I);
      if (I.isTerminator() || getSync(I) || stopsThread(I) ||
          (Call && !Call->isInlineAsm() && !isa<IntrinsicInst>(Call)))
        Flush(&I);
    }
  }
  return Batches;
}

/// How often \p L goes round again, if it runs while a counter that steps by
/// an unknown amount is below a limit, as a grid-stride loop does.
static const SCEV *repeatsOfStrideLoop(llvm::Loop &L, ScalarEvolution &SE) {
  ICmpInst *Test = L.getLatchCmpInst();
  if (!Test ||
      Test->getOperand(0)->getType()->getScalarSizeInBits() < NarrowestCounter)
    return SE.getCouldNotCompute();
  bool GoesOnIfTrue =
      L.getLoopLatch()->getTerminator()->getSuccessor(0) == L.getHeader();
  auto GoesOn =
      GoesOnIfTrue ? Test->getPredicate() : Test->getInversePredicate();
  const SCEV *Left = SE.getSCEV(Test->getOperand(0));
  const SCEV *Limit = SE.getSCEV(Test->getOperand(1));
  if (ICmpInst::isGT(GoesOn))
    std::swap(Left, Limit);
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(Left);
  if (!Counter || Counter->getLoop() != &L ||
      !CmpInst::isStrictPredicate(GoesOn))
    return SE.getCouldNotCompute();
  const SCEV *First = Counter->getStart();
  const SCEV *Step = Counter->getStepRecurrence(SE);
  const SCEV *End = ICmpInst::isSigned(GoesOn) ? SE.getSMaxExpr(First, Limit)
                                               : SE.getUMaxExpr(First, Limit);
  return SE.getUDivCeilSCEV(SE.getMinusSCEV(End, First),
                            SE.getUMaxExpr(Step, SE.getOne(Step->getType())));
}

static bool assumesOnlyNoOverflow(const SCEVPredicate *Assumed) {
  const auto *Wrap = dyn_cast<SCEVWrapPredicate>(Assumed);
  return Wrap &&
         Wrap->getExpr()->getType()->getScalarSizeInBits() >= NarrowestCounter;
}

/// Moves \p Each in front of its loop, if its addresses are known by then.
static void hoist(Batch &Each, SCEVExpander &Expander, LoopInfo &Loops,
                  DominatorTree &Dominators) {
  MachineAccess &M = Each.First.Machine;
  llvm::Loop *L = Loops.getLoopFor(Each.Before->getParent());
  if (!L || !M.Base || M.Predicate || !L->isLoopSimplifyForm() ||
      L->getExitingBlock() != L->getLoopLatch() ||
      !Dominators.dominates(Each.Before->getParent(), L->getLoopLatch()))
    return;

  ScalarEvolution &SE = *Expander.getSE();
  Type *Int64 = Type::getInt64Ty(M.Base->getContext());
  const SCEV *Start = SE.getSCEV(M.Base);
  const SCEV *Step = SE.getZero(Int64);
  SmallVector<const SCEVPredicate *> Assumed;
  if (const SCEVAddRecExpr *Walk =
          SE.convertSCEVToAddRecWithPredicates(Start, L, Assumed);
      Walk && Walk->getLoop() == L && all_of(Assumed, assumesOnlyNoOverflow)) {
    Start = Walk->getStart();
    Step = Walk->getStepRecurrence(SE);
  }
  const SCEV *Repeats = SE.getBackedgeTakenCount(L);
  if (isa<SCEVCouldNotCompute>(Repeats))
    Repeats = repeatsOfStrideLoop(*L, SE);
  Instruction *Before = L->getLoopPreheader()->getTerminator();
  if (isa<SCEVCouldNotCompute>(Repeats) ||
      !all_of(ArrayRef{Start, Step, Repeats}, [&](const SCEV *Part) {
        return SE.isLoopInvariant(Part, L) &&
               Expander.isSafeToExpandAt(Part, Before);
      }))
    return;

  const SCEV *Trips = SE.getAddExpr(SE.getTruncateOrZeroExtend(Repeats, Int64),
                                    SE.getOne(Int64));
  M.Base = Expander.expandCodeFor(Start, M.Base->getType(), Before);
  Each.Step = Expander.expandCodeFor(Step, Step->getType(), Before);
  Each.Trips = Expander.expandCodeFor(Trips, Int64, Before);
  Each.Before = Before;
}

/// \p Address as the integer that the device library takes for \p Memory.
static Value *bitsOf(IRBuilder<> &B, Value *Address, Space Memory) {
  bool Shared = Memory == Space::Shared;
  if (Address->getType()->isIntegerTy(32))
    return Address;
  if (!Address->getType()->isPointerTy())
    Address = B.CreateIntToPtr(Address, B.getPtrTy());
  Type *InSpace = B.getPtrTy(Shared ? NVPTXAS::ADDRESS_SPACE_SHARED
                                    : NVPTXAS::ADDRESS_SPACE_GLOBAL);
  return B.CreatePtrToInt(B.CreateAddrSpaceCast(Address, InSpace),
                          B.getIntNTy(Shared ? 32 : 64));
}

/// The pointer that is offset 0 of a buffer, or null if it is not at hand.
Value *CounterInserter::startOf(BufferId Id) {
  if (Id == NoId)
    return nullptr;
  const Buffer &Wanted = S.Buffers[Id];
  if (Wanted.Kind != BufferKind::Argument)
    return Body.getParent()->getNamedGlobal(Wanted.Symbol);
  Argument *Param = Body.getArg(Wanted.Param);
  if (!Param->hasByValAttr())
    return Param->getType()->isPointerTy() ? Param : nullptr;
  Value *&Start = Starts[Id];
  if (!Start) {
    IRBuilder<> B(Weight);
    Start =
        B.CreateLoad(B.getPtrTy(),
                     B.CreateConstGEP1_32(B.getInt8Ty(), Param, Wanted.Offset));
  }
  return Start;
}

/// Whether the calling lane takes part in \p A, or null if all do.
static Value *takesPart(IRBuilder<> &B, const CountedAccess &A) {
  const MachineAccess &M = A.Machine;
  SmallVector<Value *> Conditions;
  if (M.Predicate)
    Conditions.push_back(B.CreateIsNotNull(M.Predicate));
  if (M.Lanes < WarpLanes)
    Conditions.push_back(B.CreateICmpULT(
        B.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
        B.getInt32(M.Lanes)));
  if (M.Base && !M.Memory)
    Conditions.push_back(B.CreateIntrinsic(
        A.Memory == Space::Shared ? Intrinsic::nvvm_isspacep_shared
                                  : Intrinsic::nvvm_isspacep_global,
        {B.CreateBitOrPointerCast(M.Base, B.getPtrTy())}));
  return Conditions.empty() ? nullptr : B.CreateAnd(Conditions);
}

void CounterInserter::emit(const Batch &Each) {
  const CountedAccess &A = Each.First;
  IRBuilder<> B(Each.Before);
  // Calls in a row share the mask of the accesses before them.
  Value *&Mask = Masks[Each.Before];
  if (!Mask)
    Mask = B.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
  Value *Active = Mask;
  if (Value *Part = takesPart(B, A)) {
    Active = B.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {Mask, Part});
    Instruction *Rejoin =
        B.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {Mask});
    B.SetInsertPoint(SplitBlockAndInsertIfThen(Part, Rejoin, false));
  }

  Value *Address = B.getInt64(0);
  if (A.Machine.Base) {
    Value *Base = bitsOf(B, A.Machine.Base, A.Memory);
    Address = B.CreateAdd(
        Base, B.CreateTrunc(B.getInt64(A.Machine.Offset), Base->getType()));
  }
  Value *Start = startOf(A.Buffer);
  auto Spare = static_cast<uint32_t>(S.Accesses.size());
  CountSite Site{A.form().pack(), std::min(A.Source, Spare), Spare + 1};
  SmallVector<Value *> Arguments{
      Counters,
      B.getInt64(Site.pack()),
      Active,
      B.CreateMul(B.CreateZExt(Weight, B.getInt64Ty()), B.getInt64(Each.Times)),
      ConstantInt::get(Address->getType(),
                       Start ? Each.End - A.Machine.Offset : 0),
      Address,
      Start ? bitsOf(B, Start, A.Memory) : Address};
  if (Each.Trips)
    Arguments.append(
        {B.CreateSExtOrTrunc(Each.Step, Address->getType()), Each.Trips});
  std::string Name = Each.Trips ? "__kernproof_walk_" : "__kernproof_count_";
  Name += A.Memory == Space::Shared ? "shared" : "global";
  callDeviceLibrary(B, Name, B.getVoidTy(), Arguments)->setConvergent();
}

void kernproof::insertCounters(Function &Body, const Summary &S,
                               ArrayRef<CountedAccess> Accesses,
                               Value *Counters, Instruction *Weight,
                               FunctionAnalysisManager &FAM) {
  std::vector<Batch> Batches = formBatches(Accesses);
  SCEVExpander Expander(FAM.getResult<ScalarEvolutionAnalysis>(Body), "walk",
                        /*PreserveLCSSA=*/false);
  for (Batch &Each : Batches)
    hoist(Each, Expander, FAM.getResult<LoopAnalysis>(Body),
          FAM.getResult<DominatorTreeAnalysis>(Body));
  Expander.clear();

  CounterInserter Inserter(Body, S, Counters, Weight);
  for (const Batch &Each : Batches)
    Inserter.emit(Each);
}
