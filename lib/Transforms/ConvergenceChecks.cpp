//===- ConvergenceChecks.cpp - Votes before barriers and exits ------------===//

#include "kernproof/Model/Convergence.h"
#include "kernproof/Transforms/Tracking.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace kernproof;

namespace {

class ConvergenceInstrumenter {
public:
  ConvergenceInstrumenter(KernelVariant &Variant,
                          std::vector<uint32_t> Divergent)
      : Variant(Variant), S(Variant.summary()), F(Variant.function()),
        Divergent(std::move(Divergent)), B(F.getContext()) {}

  void run();

private:
  uint32_t classOf(uint32_t Index) const {
    auto Found = find(Divergent, Index);
    return Found == Divergent.end() ? 0 : Found - Divergent.begin() + 1;
  }
  Value *call(StringRef Name, Type *Result, ArrayRef<Value *> Arguments);
  /// For the checks of a kernel whose exits do not vote.
  Value *callWithState(StringRef Name, ArrayRef<Value *> Arguments,
                       Type *Result = nullptr);
  void noteSkipped(Value *Bits);
  void markWorkAfter(uint32_t Index, const DominatorTree &DT,
                     const LoopInfo &LI,
                     MapVector<BasicBlock *, uint64_t> &Marks);
  void markWork();
  Value *meetBlock(uint32_t Class);
  void checkWarpOperation(uint32_t Index);
  void checkExit(Instruction *Exit);

  KernelVariant &Variant;
  const Summary &S;
  Function &F;
  std::vector<uint32_t> Divergent;
  IRBuilder<> B;
  AllocaInst *Skipped = nullptr, *Departed = nullptr;
  bool ExitsVote = false, BlocksVote = false, WarpsVote = false, Aligned = true;
};

} // namespace

Value *ConvergenceInstrumenter::call(StringRef Name, Type *Result,
                                     ArrayRef<Value *> Arguments) {
  SmallVector<Value *> All = {Variant.log(), Variant.launchId()};
  All.append(Arguments.begin(), Arguments.end());
  return callDeviceLibrary(B, Name, Result, All);
}

Value *ConvergenceInstrumenter::callWithState(StringRef Name,
                                              ArrayRef<Value *> Arguments,
                                              Type *Result) {
  SmallVector<Value *> All = {Variant.tool(), Variant.launchId()};
  All.append(Arguments.begin(), Arguments.end());
  return callDeviceLibrary(B, Name, Result ? Result : B.getVoidTy(), All);
}

void ConvergenceInstrumenter::noteSkipped(Value *Bits) {
  B.CreateStore(B.CreateOr(B.CreateLoad(B.getInt64Ty(), Skipped), Bits),
                Skipped);
}

/// Finds where a thread shows that it has left a Sync behind, and has not just
/// returned. With the Sync in a loop, that is only after the loop's own exit.
void ConvergenceInstrumenter::markWorkAfter(
    uint32_t Index, const DominatorTree &DT, const LoopInfo &LI,
    MapVector<BasicBlock *, uint64_t> &Marks) {
  const uint64_t Bit = uint64_t{1} << classOf(Index);
  Instruction *Op = Variant.Ties.Syncs[Index];
  df_iterator_default_set<BasicBlock *> Later;
  for (BasicBlock *BB : depth_first_ext(Op->getParent(), Later))
    (void)BB;

  llvm::Loop *Around = LI.getLoopFor(Op->getParent());
  Around = Around ? Around->getOutermostLoop() : nullptr;
  SmallVector<llvm::Loop::Edge> Ends;
  if (Around)
    Around->getExitEdges(Ends);
  erase_if(Ends, [&](const llvm::Loop::Edge &End) {
    return End.first != Around->getHeader() && !Around->isLoopLatch(End.first);
  });

  bool IsBypassedInLoop = false;
  for (auto [A, Operand] : zip(S.Accesses, Variant.Ties.Operands)) {
    if (!Operand.Pointer || A.Kind == Operation::Load ||
        S.Buffers[A.Buffer].Memory == Space::Local ||
        A.Order < S.Syncs[Index].Order)
      continue;
    BasicBlock *Work = Operand.Inst->getParent();
    if (Around && Around->contains(Work))
      IsBypassedInLoop |= !DT.dominates(Op, Operand.Inst);
    else if (Around ? any_of(Ends,
                             [&](const llvm::Loop::Edge &End) {
                               return DT.dominates(End.second, Work);
                             })
                    : Later.contains(Work))
      Marks[Work] |= Bit;
  }
  for (auto [From, To] : Ends) {
    auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    if (!IsBypassedInLoop || !Branch)
      continue;
    B.SetInsertPoint(Branch);
    Value *Leaves = B.CreateICmpEQ(Branch->getCondition(),
                                   B.getInt1(Branch->getSuccessor(0) == To));
    noteSkipped(B.CreateSelect(Leaves, B.getInt64(Bit), B.getInt64(0)));
  }
}

void ConvergenceInstrumenter::markWork() {
  const DominatorTree DT(F);
  const LoopInfo LI(DT);
  MapVector<BasicBlock *, uint64_t> Marks;
  for (uint32_t Index : Divergent)
    if (classOf(Index) < 64)
      markWorkAfter(Index, DT, LI, Marks);
  for (auto [Work, Bits] : Marks) {
    B.SetInsertPoint(Work->getFirstInsertionPt());
    noteSkipped(B.getInt64(Bits));
  }
}

Value *ConvergenceInstrumenter::meetBlock(uint32_t Class) {
  return call("__kernproof_meet_block", B.getInt32Ty(),
              {B.getInt32(Class), B.getInt32(bit_width(Divergent.size())),
               B.getInt32(Aligned), B.CreateLoad(B.getInt64Ty(), Skipped)});
}

void ConvergenceInstrumenter::checkWarpOperation(uint32_t Index) {
  auto &Op = cast<CallBase>(*Variant.Ties.Syncs[Index]);
  Value *Mask = getSync(Op)->Mask;
  Value *Class = B.getInt32(classOf(Index));
  if (!WarpsVote && !classOf(Index))
    return;
  // After a report, the lanes that have come must not wait for the others.
  const bool MaskIsLast =
      Op.isInlineAsm() || Op.getCalledFunction()->getName().contains("redux");
  Use *Named = nullptr;
  for (Use &Argument : Op.args())
    if (Argument == Mask && (MaskIsLast || !Named))
      Named = &Argument;
  Value *Present =
      WarpsVote
          ? callDeviceLibrary(B, "__kernproof_meet_warp", B.getInt32Ty(), Class)
          : callWithState("__kernproof_meet_lanes",
                          {Class, B.CreateZExtOrTrunc(Mask, B.getInt32Ty())},
                          B.getInt32Ty());
  if (Named)
    Named->set(B.CreateZExtOrTrunc(Present, Mask->getType()));
}

void ConvergenceInstrumenter::checkExit(Instruction *Exit) {
  B.SetInsertPoint(Exit);
  if (!ExitsVote) {
    callWithState("__kernproof_depart", B.CreateLoad(B.getInt64Ty(), Skipped));
    return;
  }
  if (WarpsVote) {
    Value *MustLeave =
        call("__kernproof_leave_warp", B.getInt32Ty(),
             {B.getInt32(true), B.CreateLoad(B.getInt64Ty(), Skipped)});
    B.SetInsertPoint(
        SplitBlockAndInsertIfThen(B.CreateIsNull(MustLeave), Exit, false));
  }
  if (BlocksVote)
    meetBlock(UINT32_MAX);
}

void ConvergenceInstrumenter::run() {
  bool HasWarpOperation = false;
  for (auto [Index, Op] : enumerate(S.Syncs)) {
    HasWarpOperation |= Op.Mask != NoId;
    if (Op.Kind != SyncKind::BlockBarrier)
      continue;
    BlocksVote |= classOf(Index) != 0;
    const Function *Callee =
        cast<CallBase>(Variant.Ties.Syncs[Index])->getCalledFunction();
    Aligned &= Callee && Callee->getName().contains("aligned");
  }
  // An operation for some lanes could be waiting for a thread to exit, so that
  // thread must not wait in turn.
  ExitsVote = warpsMeetWhole(S);
  WarpsVote = ExitsVote && HasWarpOperation;

  B.SetInsertPoint(&F.getEntryBlock(), F.getEntryBlock().begin());
  Skipped = B.CreateAlloca(B.getInt64Ty(), nullptr, "skipped");
  B.CreateStore(B.getInt64(0), Skipped);
  Departed = B.CreateAlloca(B.getInt64Ty(), nullptr, "departed");
  B.CreateStore(B.getInt64(0), Departed);
  if (!ExitsVote && BlocksVote) {
    B.SetInsertPoint(F.getEntryBlock().getTerminator());
    callWithState("__kernproof_depart", B.getInt64(0));
  }
  markWork();

  for (auto [Index, Op] : enumerate(S.Syncs)) {
    auto *I = Variant.Ties.Syncs[Index];
    B.SetInsertPoint(I);
    if (Op.Mask != NoId)
      checkWarpOperation(Index);
    if (Op.Kind != SyncKind::BlockBarrier)
      continue;
    if (WarpsVote)
      call("__kernproof_leave_warp", B.getInt32Ty(),
           {B.getInt32(false), B.getInt64(0)});
    if (!BlocksVote)
      continue;
    Value *Waiting = meetBlock(classOf(Index));
    if (!ExitsVote && classOf(Index))
      callWithState("__kernproof_miss_threads",
                    {B.getInt32(classOf(Index)), Waiting, Departed});
    // A warp that is split between two barriers must not hang at them.
    if (auto *Barrier = dyn_cast<IntrinsicInst>(I);
        Barrier && Barrier->getIntrinsicID() ==
                       Intrinsic::nvvm_barrier_cta_sync_aligned_all)
      Barrier->setCalledFunction(Intrinsic::getOrInsertDeclaration(
          F.getParent(), Intrinsic::nvvm_barrier_cta_sync_all));
  }
  for (Instruction *Exit : findExits(F))
    checkExit(Exit);
  DominatorTree DT(F);
  PromoteMemToReg(Skipped, DT);
}

void kernproof::insertConvergenceChecks(KernelVariant &Variant) {
  std::vector<uint32_t> Divergent = findDivergentSyncs(Variant.summary());
  if (!Divergent.empty() && !hasSync(Variant.summary(), SyncKind::Other))
    ConvergenceInstrumenter(Variant, std::move(Divergent)).run();
}
