//===- RaceChecks.cpp - Takes accesses through shadow cells ---------------===//

#include "kernproof/Analysis/Synchronization.h"
#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Transforms/Tracking.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kernproof;

namespace {

class RaceInstrumenter {
public:
  explicit RaceInstrumenter(KernelVariant &Variant)
      : Variant(Variant), S(Variant.summary()),
        B(Variant.function().getContext()) {}

  void run();

private:
  void call(StringRef Hook, ArrayRef<Value *> Arguments = {});
  Value *emitBytes(const MemoryOperand &Memory);
  Value *emitValue(const AccessOperand &Operand);
  void track(AccessId Id, Touch Kind);
  void order(AccessId Id);
  void meetWarp(Value *Mask);
  void synchronize(const Sync &Op, Instruction &I);

  KernelVariant &Variant;
  const Summary &S;
  IRBuilder<> B;
  Value *Thread = nullptr;
  bool WarpsStayInStep = false;
  /// The kernel has grid barriers, and no other fence.
  bool CountsGridBarriers = false;
};

} // namespace

void RaceInstrumenter::call(StringRef Hook, ArrayRef<Value *> Arguments) {
  SmallVector<Value *> All = {Thread};
  All.append(Arguments.begin(), Arguments.end());
  callDeviceLibrary(B, ("__kernproof_track" + Hook).str(), B.getVoidTy(), All);
}

/// How many bytes the calling thread touches; it may be none.
Value *RaceInstrumenter::emitBytes(const MemoryOperand &Memory) {
  Value *Bytes = B.getInt64(Memory.Bytes), *None = B.getInt64(0);
  if (Memory.Count)
    Bytes = B.CreateAdd(
        Bytes, B.CreateMul(B.CreateZExtOrTrunc(Memory.Count, B.getInt64Ty()),
                           B.getInt64(Memory.BytesPerCount)));
  if (Memory.Predicate)
    Bytes = B.CreateSelect(B.CreateIsNull(Memory.Predicate), None, Bytes);
  if (Memory.Lanes < WarpLanes)
    Bytes = B.CreateSelect(
        B.CreateICmpULT(
            B.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
            B.getInt32(Memory.Lanes)),
        Bytes, None);
  return Bytes;
}

/// A number that is the same for equal stores, and 0 for zeros of any size.
Value *RaceInstrumenter::emitValue(const AccessOperand &Operand) {
  SmallVector<Value *, 4> Values = getStoredValues(Operand);
  // The start of a copy stands for all of it.
  if (auto *Copy = dyn_cast<MemTransferInst>(Operand.Inst);
      Copy && !Operand.Memory.Count)
    Values.push_back(B.CreateAlignedLoad(
        B.getIntNTy(8 * bit_floor(std::min<uint64_t>(Operand.Memory.Bytes, 8))),
        Copy->getRawSource(), Copy->getSourceAlign().valueOrOne()));
  Value *Mixed = B.getInt64(0);
  for (Value *Stored : Values)
    for (Value *Word : splitIntoWords(B, Stored))
      Mixed = B.CreateAdd(B.CreateMul(Mixed, B.getInt64(0x1'0000'0193)),
                          B.CreateZExt(Word, B.getInt64Ty()));
  return Mixed;
}

void RaceInstrumenter::track(AccessId Id, Touch Kind) {
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  B.SetInsertPoint(Operand.Inst);
  B.SetInsertPoint(SplitBlockAndInsertIfThen(
      isAskedFor(Variant, B, racyBit(S.Accesses[Id].Buffer)), Operand.Inst,
      false));
  call("", {B.getInt32(Id), B.getInt32(static_cast<uint32_t>(Kind)),
            getTrackedAddress(Variant, B, Id), emitBytes(Operand.Memory),
            Kind == Touch::Write ? emitValue(Operand) : B.getInt64(0)});
}

/// What an atomic or a flag does to the order of other accesses.
void RaceInstrumenter::order(AccessId Id) {
  using namespace PatternMatch;
  const Access &A = S.Accesses[Id];
  Instruction &I = *Variant.Ties.Operands[Id].Inst;
  const MemoryOrder Order = getMemoryOrder(I);
  B.SetInsertPoint(&I);
  if (Order.Releases && CountsGridBarriers)
    call("_grid");
  else if (Order.Releases)
    call("_fence", B.getInt32(static_cast<uint32_t>(Order.Scope)));

  B.SetInsertPoint(I.getNextNode());
  const std::optional<CompareAndSwap> Swap = getCompareAndSwap(I);
  if (S.Releases && Swap && A.Role == Sharing::Flag && !Order.Acquires &&
      match(Swap->Expected, m_Zero()) && !match(Swap->New, m_Zero())) {
    Value *Old = isa<AtomicCmpXchgInst>(I) ? B.CreateExtractValue(&I, 0) : &I;
    call("_lock", {getTrackedAddress(Variant, B, Id),
                   B.CreateZExt(B.CreateIsNull(Old), B.getInt32Ty())});
  } else if (S.Releases && A.Buffer != NoId && A.Kind != Operation::Load &&
             (Order.Atomic || Order.Uncached)) {
    call("_unlock", getTrackedAddress(Variant, B, Id));
  }
  if (!I.use_empty() && !CountsGridBarriers &&
      (Order.Atomic || (Order.Uncached && A.Role == Sharing::Flag)))
    call("_acquire");
  if (Variant.Ties.Operands[Id].Memory.Collective)
    meetWarp(B.getInt32(UINT32_MAX));
}

void RaceInstrumenter::meetWarp(Value *Mask) {
  if (WarpsStayInStep)
    call("_warp");
  else
    call("_lanes", B.CreateZExtOrTrunc(Mask, B.getInt32Ty()));
}

void RaceInstrumenter::synchronize(const Sync &Op, Instruction &I) {
  B.SetInsertPoint(I.getNextNode());
  if (Op.Kind == SyncKind::BlockBarrier)
    call("_barrier");
  else if (Op.Kind == SyncKind::Fence)
    call("_fence", B.getInt32(static_cast<uint32_t>(getMemoryOrder(I).Scope)));
  else
    meetWarp(getSync(I)->Mask);
}

void RaceInstrumenter::run() {
  // A bit for each Touch that is made, in global and in shared memory.
  uint32_t Made[2] = {};
  const auto KindsBeside = [&](const Access &A) -> uint32_t & {
    return Made[S.Buffers[A.Buffer].Memory == Space::Shared];
  };
  for (const Access &A : S.Accesses)
    if (const Touch Kind = touchOf(S, A); Kind != Touch::None)
      KindsBeside(A) |= 1U << static_cast<unsigned>(Kind);
  WarpsStayInStep = !S.Releases && warpsMeetWhole(S);

  CountsGridBarriers =
      S.Releases && !hasSync(S, SyncKind::Fence) &&
      all_of(Variant.Ties.Operands, [](const AccessOperand &Operand) {
        return !Operand.Inst || !getMemoryOrder(*Operand.Inst).Releases ||
               isGridBarrier(Operand);
      });

  BasicBlock &Entry = Variant.function().getEntryBlock();
  B.SetInsertPoint(&Entry, Entry.begin());
  Thread = B.CreateAlloca(
      ArrayType::get(B.getInt64Ty(), sizeof(TrackedThread) / sizeof(uint64_t)),
      nullptr, "tracked");
  B.SetInsertPoint(&Entry, Entry.getTerminator()->getIterator());
  call("_begin",
       {B.CreateSelect(isAskedFor(Variant, B, AnyRacy), Variant.tool(),
                       Constant::getNullValue(B.getPtrTy())),
        Variant.log(), Variant.launchId()});

  for (auto [Id, A] : enumerate(S.Accesses))
    if (const Touch Kind = touchOf(S, A);
        Kind != Touch::None && Variant.Ties.Operands[Id].Pointer &&
        (KindsBeside(A) != 1U << static_cast<unsigned>(Kind) ||
         kindsConflict(Kind, Kind, Level::Grid)))
      track(Id, Kind);
  SmallPtrSet<Instruction *, 16> Ordered;
  for (auto [Id, Operand] : enumerate(Variant.Ties.Operands))
    if (Operand.Inst && Ordered.insert(Operand.Inst).second)
      order(Id);
  for (auto [Op, I] : zip(S.Syncs, Variant.Ties.Syncs))
    synchronize(Op, *I);
}

void kernproof::insertRaceChecks(KernelVariant &Variant) {
  RaceInstrumenter(Variant).run();
}
