//===- PoisonChecks.cpp - Compares loaded values with Poison --------------===//
//
// A thread keeps its first hit in registers and reports it at its exit, so no
// load is followed by a branch. A hit needs all the bytes that were read, and
// for a narrow read all of the word around it.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Transforms/Tracking.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace kernproof;

namespace {

class PoisonInstrumenter {
public:
  explicit PoisonInstrumenter(KernelVariant &Variant)
      : Variant(Variant), S(Variant.summary()),
        B(Variant.function().getContext()) {}

  void run();

private:
  Value *load(AllocaInst *Variable) {
    return B.CreateLoad(Variable->getAllocatedType(), Variable);
  }
  Value *isPoison(Value *Word) {
    return B.CreateICmpEQ(Word, B.getInt32(Poison));
  }
  bool canHoldPoison(AccessId Id) const;
  bool mayBePadding(AccessId Id) const;
  SmallVector<Value *, 4> emitWordsRead(const AccessOperand &Operand);
  void checkRead(AccessId Id);
  void checkWrite(AccessId Id);
  void publishCoincidences();
  void fillSharedArrays(ArrayRef<BufferId> Arrays);

  KernelVariant &Variant;
  const Summary &S;
  IRBuilder<> B;
  AllocaInst *Hit = nullptr, *HitAt = nullptr;
  AllocaInst *StoredWord = nullptr, *StoredPart = nullptr;
};

} // namespace

/// Whether each thread that runs the instruction touches a fixed number of
/// bytes.
static bool isWhole(const MemoryOperand &Memory) {
  return !Memory.Collective && !Memory.Count && !Memory.Predicate;
}

bool PoisonInstrumenter::canHoldPoison(AccessId Id) const {
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  if (!Operand.Pointer)
    return false;
  const Buffer &Of = S.Buffers[S.Accesses[Id].Buffer];
  return Of.Kind != BufferKind::Member && !isToolkitScratch(S, Of) &&
         (Of.Memory == Space::Shared ||
          (Of.Memory == Space::Global && Of.Kind != BufferKind::Static));
}

/// A struct is copied in pieces, and any but the first may be padding.
bool PoisonInstrumenter::mayBePadding(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const Instruction *I = Variant.Ties.Operands[Id].Inst;
  // A checked load reaches its users through a phi.
  if (I->hasOneUse() && isa<PHINode>(I->user_back()))
    I = I->user_back();
  return Id > 0 && S.Accesses[Id - 1].Kind == Operation::Load &&
         S.Accesses[Id - 1].Buffer == A.Buffer &&
         S.Accesses[Id - 1].Loc == A.Loc &&
         all_of(I->users(), IsaPred<StoreInst>);
}

/// Leaves the builder where the words are known.
SmallVector<Value *, 4>
PoisonInstrumenter::emitWordsRead(const AccessOperand &Operand) {
  Instruction &I = *Operand.Inst;
  const MemoryOperand &Memory = Operand.Memory;
  if (!isWhole(Memory))
    return {};
  const bool IsWide = Memory.Bytes % 4 == 0 && Memory.Align >= 4;
  if (IsWide && !I.getType()->isVoidTy()) {
    B.SetInsertPoint(I.getNextNode());
    return splitIntoWords(
        B, isa<AtomicCmpXchgInst>(I) ? B.CreateExtractValue(&I, 0) : &I);
  }

  Value *Pointer = Operand.Pointer->get();
  if (!Pointer->getType()->isPointerTy() || Memory.Displacement ||
      (!IsWide && Memory.Bytes > Memory.Align))
    return {};
  B.SetInsertPoint(&I);
  const auto WordAt = [&](Value *Offset) {
    return B.CreateAlignedLoad(B.getInt32Ty(), B.CreatePtrAdd(Pointer, Offset),
                               Align(4));
  };
  if (IsWide)
    return {WordAt(B.getInt64(0)), WordAt(B.getInt64(Memory.Bytes - 4))};
  return {WordAt(
      B.CreateNeg(B.CreateAnd(B.CreatePtrToInt(Pointer, B.getInt64Ty()), 3)))};
}

void PoisonInstrumenter::checkRead(AccessId Id) {
  const SmallVector<Value *, 4> Words =
      emitWordsRead(Variant.Ties.Operands[Id]);
  if (Words.empty()) {
    Variant.summary().Accesses[Id].Untracked |= CheckInit;
    return;
  }
  Value *IsFirst =
      B.CreateAnd(isAskedFor(Variant, B, suspectBit(S.Accesses[Id].Buffer)),
                  B.CreateIsNull(load(Hit)));
  for (Value *Word : Words)
    IsFirst = B.CreateAnd(IsFirst, isPoison(Word));
  Value *Address = getTrackedAddress(Variant, B, Id);
  B.CreateStore(B.CreateSelect(IsFirst, B.getInt32(Id + 1), load(Hit)), Hit);
  B.CreateStore(B.CreateSelect(IsFirst, Address, load(HitAt)), HitAt);
}

void PoisonInstrumenter::checkWrite(AccessId Id) {
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  B.SetInsertPoint(Operand.Inst);
  SmallVector<Value *, 4> Values = getStoredValues(Operand);
  if (auto *Swap = dyn_cast<AtomicCmpXchgInst>(Operand.Inst))
    Values = {Swap->getNewValOperand()};
  if (auto *Update = dyn_cast<AtomicRMWInst>(Operand.Inst))
    Values = {Update->getValOperand()};

  const uint64_t Bytes = Operand.Memory.Bytes;
  Value *Expected = B.getInt32(Poison);
  if (Bytes < 4) {
    Value *Place =
        B.CreateTrunc(getTrackedAddress(Variant, B, Id), B.getInt32Ty());
    Expected = B.CreateAnd(
        B.CreateLShr(Expected, B.CreateShl(B.CreateAnd(Place, 3), 3)),
        maskTrailingOnes<uint32_t>(8 * Bytes));
  }
  // After a hit, Poison that the thread stores has only been passed on.
  AllocaInst *Stored = Bytes < 4 ? StoredPart : StoredWord;
  for (Value *V : Values)
    for (Value *Word : splitIntoWords(B, V))
      B.CreateStore(
          B.CreateOr(load(Stored), B.CreateAnd(B.CreateICmpEQ(Word, Expected),
                                               B.CreateIsNull(load(Hit)))),
          Stored);
}

void PoisonInstrumenter::publishCoincidences() {
  callDeviceLibrary(B, "__kernproof_poison_stored", B.getVoidTy(),
                    {Variant.tool(),
                     B.CreateZExt(load(StoredWord), B.getInt32Ty()),
                     B.CreateZExt(load(StoredPart), B.getInt32Ty())});
}

void PoisonInstrumenter::fillSharedArrays(ArrayRef<BufferId> Arrays) {
  Instruction *Body =
      &*Variant.function().getEntryBlock().getSingleSuccessor()->begin();
  const auto IfAsked = [&](uint64_t Bits) {
    B.SetInsertPoint(Body);
    B.SetInsertPoint(
        SplitBlockAndInsertIfThen(isAskedFor(Variant, B, Bits), Body, false));
  };
  uint64_t All = 0;
  for (BufferId Id : Arrays) {
    IfAsked(suspectBit(Id));
    All |= suspectBit(Id);
    callDeviceLibrary(
        B, "__kernproof_poison", B.getVoidTy(),
        {B.CreateAddrSpaceCast(getVariable(Variant, Id), B.getPtrTy()),
         getSharedSize(Variant, Id)});
  }
  IfAsked(All);
  B.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                    B.getInt32(0));
}

void PoisonInstrumenter::run() {
  Function &F = Variant.function();
  B.SetInsertPoint(&F.getEntryBlock(), F.getEntryBlock().begin());
  const auto Declare = [&](Type *Ty, const Twine &Name) {
    AllocaInst *Variable = B.CreateAlloca(Ty, nullptr, Name);
    B.CreateStore(Constant::getNullValue(Ty), Variable);
    return Variable;
  };
  Hit = Declare(B.getInt32Ty(), "poison.access");
  HitAt = Declare(B.getInt64Ty(), "poison.address");
  StoredWord = Declare(B.getInt1Ty(), "poison.word");
  StoredPart = Declare(B.getInt1Ty(), "poison.part");

  SmallVector<AccessId> Reads, Writes;
  SmallVector<BufferId> Arrays;
  for (auto [Id, A] : enumerate(S.Accesses)) {
    if (!canHoldPoison(Id))
      continue;
    if (A.Kind != Operation::Load && isWhole(Variant.Ties.Operands[Id].Memory))
      Writes.push_back(Id);
    const Instruction &I = *Variant.Ties.Operands[Id].Inst;
    const auto *Update = dyn_cast<AtomicRMWInst>(&I);
    const bool OnlyReturns =
        isa<LoadInst>(I) ||
        (Update && Update->getOperation() == AtomicRMWInst::Xchg);
    if (A.Kind == Operation::Store || (OnlyReturns && I.use_empty()) ||
        (isa<LoadInst>(I) && mayBePadding(Id)))
      continue;
    Reads.push_back(Id);
    if (S.Buffers[A.Buffer].Memory == Space::Shared &&
        getVariable(Variant, A.Buffer) && !is_contained(Arrays, A.Buffer))
      Arrays.push_back(A.Buffer);
  }
  for (auto [Id, Array] : enumerate(S.Buffers))
    if (isEscapedShared(S, Array) && getVariable(Variant, Id) &&
        !is_contained(Arrays, Id))
      Arrays.push_back(Id);
  for (AccessId Id : Reads)
    checkRead(Id);
  for (AccessId Id : Writes)
    checkWrite(Id);

  for (auto [Op, I] : zip(S.Syncs, Variant.Ties.Syncs))
    if (Op.Kind == SyncKind::BlockBarrier) {
      B.SetInsertPoint(I);
      publishCoincidences();
    }
  for (Instruction *Exit : findExits(F)) {
    B.SetInsertPoint(Exit);
    publishCoincidences();
    callDeviceLibrary(
        B, "__kernproof_poison_report", B.getVoidTy(),
        {Variant.log(), Variant.launchId(), load(Hit), load(HitAt)});
  }
  if (!Arrays.empty())
    fillSharedArrays(Arrays);
  DominatorTree DT(F);
  PromoteMemToReg({Hit, HitAt, StoredWord, StoredPart}, DT);
}

void kernproof::insertPoisonChecks(KernelVariant &Variant) {
  PoisonInstrumenter(Variant).run();
}
