//===- RaceChecks.cpp - Takes accesses through shadow cells ---------------===//

#include "OrderingRoles.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Transforms/AddressBounds.h"
#include "kernproof/Transforms/Tracking.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <map>
#include <utility>

using namespace llvm;
using namespace kernproof;

namespace {

class RaceInstrumenter {
public:
  RaceInstrumenter(KernelVariant &Variant, const OrderingRoles &Roles)
      : Variant(Variant), S(Variant.summary()), Roles(Roles),
        B(Variant.function().getContext()) {}

  void run();

private:
  void call(StringRef Hook, ArrayRef<Value *> Arguments = {});
  Value *emitBytes(const MemoryOperand &Memory);
  Value *emitValue(const AccessOperand &Operand);
  Value *regionField(BufferId Id, size_t Offset, Type *Ty) {
    return Variant.toolParameter(RaceParameters::regionAt(Id) + Offset, Ty);
  }
  void begin(bool HasSharedCells);
  void track(AccessId Id, bool IsUpdate);
  std::array<Value *, 3> sharedRegion(BufferId Id);
  void trackLoaded(AccessId Id, ArrayRef<Value *> Visit);
  std::array<Value *, 2> emitFlag(AccessId Id);
  void order(AccessId Id);
  void meetWarp(Value *Mask);
  void synchronize(const Sync &Op, Instruction &I);

  KernelVariant &Variant;
  const Summary &S;
  const OrderingRoles &Roles;
  IRBuilder<> B;
  Value *Thread = nullptr;
  /// For each Loaded buffer, where its pointer was last found.
  DenseMap<BufferId, Value *> Guesses;
  /// Inlined checks would take minutes to compile.
  bool IsLarge = false;
  bool WarpsStayInStep = false;
};

} // namespace

void RaceInstrumenter::call(StringRef Hook, ArrayRef<Value *> Arguments) {
  SmallVector<Value *> All = {Thread};
  All.append(Arguments.begin(), Arguments.end());
  CallInst *Call = callDeviceLibrary(B, ("__kernproof_track" + Hook).str(),
                                     B.getVoidTy(), All);
  if (IsLarge)
    Call->setIsNoInline();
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

/// The store \p IsUpdate if it stands for a load too. Its value is then no
/// excuse for a race.
void RaceInstrumenter::track(AccessId Id, bool IsUpdate) {
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  const BufferId Of = S.Accesses[Id].Buffer;
  const Touch Kind = touchOf(S, S.Accesses[Id]);
  Type *Narrow = B.getInt32Ty(), *Wide = B.getInt64Ty();
  B.SetInsertPoint(Operand.Inst);
  Value *Bits = Variant.toolParameter(
      RaceParameters::bitAt(S.Buffers.size(), Id), Narrow);
  B.SetInsertPoint(SplitBlockAndInsertIfThen(
      B.CreateIsNotNull(B.CreateAnd(Bits, 1U << Id % 32)), Operand.Inst,
      false));
  SmallVector<Value *> Arguments = {
      B.getInt32(Id), B.getInt32(static_cast<uint32_t>(Kind)), B.getInt32(0),
      getTrackedAddress(Variant, B, Id), emitBytes(Operand.Memory)};
  if (Kind == Touch::Write && !IsUpdate)
    Arguments[2] =
        callDeviceLibrary(B, "__kernproof_hash", Narrow, emitValue(Operand));

  if (S.Buffers[Of].Kind == BufferKind::Loaded)
    return trackLoaded(Id, Arguments);
  if (S.Buffers[Of].Memory == Space::Shared) {
    append_range(Arguments, sharedRegion(Of));
    return call("_shared", Arguments);
  }
  Arguments.append(
      {regionField(Of, offsetof(ShadowRegion, Begin), Wide),
       regionField(Of, offsetof(ShadowRegion, Bytes), Wide),
       regionField(Of, offsetof(ShadowRegion, Cells), B.getPtrTy()),
       regionField(Of, offsetof(ShadowRegion, Shift), Narrow)});
  call("_global", Arguments);
}

std::array<Value *, 3> RaceInstrumenter::sharedRegion(BufferId Id) {
  return {regionField(Id, offsetof(ShadowRegion, Bytes), B.getInt32Ty()),
          regionField(Id, offsetof(ShadowRegion, Cells), B.getInt32Ty()),
          regionField(Id, offsetof(ShadowRegion, Shift), B.getInt32Ty())};
}

/// \p Visit has the arguments that all kinds of buffer share.
void RaceInstrumenter::trackLoaded(AccessId Id, ArrayRef<Value *> Visit) {
  if (const auto Arrays = findEscapedArrays(Variant, B, Id); !Arrays.empty()) {
    Value *IsShared = B.getFalse();
    std::array Region = sharedRegion(Arrays.front().Id);
    for (const EscapedArray &Array : Arrays) {
      IsShared = B.CreateOr(Array.IsInside, IsShared);
      for (auto [Field, Own] : zip(Region, sharedRegion(Array.Id)))
        Field = B.CreateSelect(Array.IsInside, Own, Field);
    }
    Instruction *InShared = nullptr, *Elsewhere = nullptr;
    SplitBlockAndInsertIfThenElse(IsShared, B.GetInsertPoint(), &InShared,
                                  &Elsewhere);
    B.SetInsertPoint(InShared);
    SmallVector<Value *> Arguments(Visit);
    append_range(Arguments, Region);
    call("_shared", Arguments);
    B.SetInsertPoint(Elsewhere);
  }
  Value *&Guess = Guesses[S.Accesses[Id].Buffer];
  if (!Guess) {
    IRBuilder<> Top(&*Variant.function().getEntryBlock().begin());
    Guess = Top.CreateAlloca(Top.getInt32Ty(), nullptr, "region");
    Top.CreateStore(Top.getInt32(0), Guess);
  }
  SmallVector<Value *> Arguments(Visit);
  Arguments.push_back(Guess);
  call("_loaded", Arguments);
}

/// The address and the size of a flag, or zeros if it may be any.
std::array<Value *, 2> RaceInstrumenter::emitFlag(AccessId Id) {
  const AccessOperand &Operand = Variant.Ties.Operands[Id];
  const std::array<Value *, 2> Any = {B.getInt64(0), B.getInt32(0)};
  if (!Operand.Pointer || Operand.Memory.Count ||
      Operand.Memory.Bytes > WidestAccess)
    return Any;
  const Buffer &Of = S.Buffers[S.Accesses[Id].Buffer];
  Value *Address = Operand.Pointer->get();
  // All the tiles of a block meet at one word of the workspace.
  if (Of.Memory == Space::Shared && Of.Name == WorkspaceName)
    return Any;
  if (!Address->getType()->isPointerTy() &&
      (Of.Memory != Space::Global || !Address->getType()->isIntegerTy(64)))
    return Any;
  return {
      B.CreateAdd(getBits(B, Address), B.getInt64(Operand.Memory.Displacement)),
      B.getInt32(Operand.Memory.Bytes)};
}

/// What an atomic or a flag does to the order of other accesses.
void RaceInstrumenter::order(AccessId Id) {
  Instruction &I = *Variant.Ties.Operands[Id].Inst;
  const MemoryOrder Order = getMemoryOrder(I);
  B.SetInsertPoint(&I);
  if (Order.Releases && Roles.CountsGridBarriers)
    call("_grid", emitFlag(Id));
  else if (Order.Releases)
    call("_fence", B.getInt32(static_cast<uint32_t>(Order.Scope)));
  if (Roles.maySignal(Id))
    call("_signal", emitFlag(Id));

  B.SetInsertPoint(I.getNextNode());
  if (Roles.takesLock(Id)) {
    Value *Old = isa<AtomicCmpXchgInst>(I) ? B.CreateExtractValue(&I, 0) : &I;
    call("_lock", {getTrackedAddress(Variant, B, Id),
                   B.CreateZExt(B.CreateIsNull(Old), B.getInt32Ty()),
                   B.getInt32(Roles.LocksOnlyExclude)});
  } else if (Roles.mayUnlock(Id)) {
    call("_unlock", getTrackedAddress(Variant, B, Id));
  }
  if (Roles.acquires(Id))
    call("_acquire", emitFlag(Id));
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
  if (Roles.endsPhase(Op))
    call("_phase");
  if (Op.Kind == SyncKind::BlockBarrier)
    call("_barrier");
  else if (Op.Kind != SyncKind::Fence)
    meetWarp(getSync(I)->Mask);
  else if (S.Releases)
    call("_fence", B.getInt32(static_cast<uint32_t>(getMemoryOrder(I).Scope)));
}

void RaceInstrumenter::begin(bool HasSharedCells) {
  Function &F = Variant.function();
  BasicBlock &Entry = F.getEntryBlock();
  B.SetInsertPoint(&Entry, Entry.begin());
  Thread = B.CreateAlloca(
      ArrayType::get(B.getInt64Ty(), sizeof(TrackedThread) / sizeof(uint64_t)),
      nullptr, "tracked");
  B.SetInsertPoint(&Entry, Entry.getTerminator()->getIterator());
  call("_begin",
       {B.CreateSelect(isAskedFor(Variant, B, AnyRacy), Variant.tool(),
                       Constant::getNullValue(B.getPtrTy())),
        Variant.toolParameter(offsetof(RaceParameters, Format), B.getInt64Ty()),
        Variant.launchId(), B.getInt32(static_cast<uint32_t>(Roles.Releases))});
  if (!HasSharedCells)
    return;

  Constant *Dynamic =
      F.getParent()->getOrInsertGlobal("__kernproof_cells", nullptr, [&] {
        auto *Start = new GlobalVariable(
            *F.getParent(), ArrayType::get(B.getInt8Ty(), 0), false,
            GlobalValue::ExternalLinkage, nullptr, "__kernproof_cells", nullptr,
            GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_SHARED);
        Start->setAlignment(Align(WidestAccess));
        return Start;
      });
  const auto Narrow = [&](size_t Offset) {
    return Variant.toolParameter(Offset, B.getInt32Ty());
  };
  call("_block",
       {B.CreateAddrSpaceCast(Dynamic, B.getPtrTy()),
        Narrow(offsetof(RaceParameters, InSharedAt)),
        Narrow(offsetof(RaceParameters, SlotMask)),
        Variant.toolParameter(offsetof(RaceParameters, Slots), B.getPtrTy()),
        Narrow(offsetof(RaceParameters, BlockCells))});
  // The kernel does not see the room that the cells take.
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I);
        Call && getSpecialRegister(*Call) == SpecialRegister::DynamicSharedSize)
      I.replaceAllUsesWith(Variant.dynamicShared());
}

/// The load whose place the store \p Id goes on to update, as in `a[i] += x`.
/// Whatever races with the load races with the store.
static AccessId findUpdatedLoad(const Summary &S, const IRTies &Ties,
                                AccessId Id) {
  const Access &Store = S.Accesses[Id];
  const auto Line = [&](const Access &A) {
    return A.Loc == NoId ? 0 : S.Locations[A.Loc].Line;
  };
  for (AccessId Other = Id;
       isa<StoreInst>(Ties.Operands[Id].Inst) && Other--;) {
    const Access &A = S.Accesses[Other];
    if (A.Kind == Operation::Reference)
      continue;
    if (A.Role != Sharing::Plain || Line(A) != Line(Store) ||
        A.Loop != Store.Loop)
      break;
    if (isa<LoadInst>(Ties.Operands[Other].Inst) && A.Buffer == Store.Buffer &&
        A.Offset == Store.Offset && A.Bytes == Store.Bytes &&
        A.Guard == Store.Guard)
      return std::ranges::upper_bound(S.Syncs, A.Order, {}, &Sync::Order) ==
                     std::ranges::upper_bound(S.Syncs, Store.Order, {},
                                              &Sync::Order)
                 ? Other
                 : NoId;
  }
  return NoId;
}

/// A warp may come out of the device library's loops in pieces. On an H100, the
/// barrier of cooperative groups has then let the block go on without some of
/// them. That of __syncthreads does not, so it is used where all threads are
/// known to come to the same one.
static void alignBarriers(KernelVariant &Variant) {
  const Summary &S = Variant.summary();
  const std::vector<uint32_t> Divergent = findDivergentSyncs(S);
  if (isToolkitKernel(S) || any_of(Divergent, [&](uint32_t Index) {
        return S.Syncs[Index].Kind == SyncKind::BlockBarrier;
      }))
    return;
  for (Instruction *I : Variant.Ties.Syncs) {
    auto *Barrier = dyn_cast<IntrinsicInst>(I);
    if (!Barrier ||
        Barrier->getIntrinsicID() != Intrinsic::nvvm_barrier_cta_sync_all)
      continue;
    IRBuilder<> B(Barrier);
    B.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, B.getInt32(UINT32_MAX));
    Barrier->setCalledFunction(Intrinsic::getOrInsertDeclaration(
        I->getModule(), Intrinsic::nvvm_barrier_cta_sync_aligned_all));
  }
}

void RaceInstrumenter::run() {
  // A bit for each Touch that is made, in global and in shared memory.
  uint32_t Made[2] = {};
  const bool AreMixed = any_of(
      S.Buffers, [&](const Buffer &Of) { return isEscapedShared(S, Of); });
  const auto KindsBeside = [&](const Access &A) -> uint32_t & {
    return Made[AreMixed || S.Buffers[A.Buffer].Memory == Space::Shared];
  };
  for (const Access &A : S.Accesses)
    if (const Touch Kind = touchOf(S, A); Kind != Touch::None)
      KindsBeside(A) |= 1U << static_cast<unsigned>(Kind);
  WarpsStayInStep = !S.Releases && warpsMeetWhole(S);

  // For each access to track, whether it is an update.
  std::map<AccessId, bool> Tracked;
  for (auto [Id, A] : enumerate(S.Accesses)) {
    const Touch Kind = touchOf(S, A);
    if (Kind == Touch::None || !Variant.Ties.Operands[Id].Pointer ||
        (KindsBeside(A) == 1U << static_cast<unsigned>(Kind) &&
         !kindsConflict(Kind, Kind, Level::Grid)))
      continue;
    Tracked[Id] = Kind == Touch::Write &&
                  Tracked.erase(findUpdatedLoad(S, Variant.Ties, Id));
  }
  begin(/*HasSharedCells=*/Made[1] != 0);
  constexpr size_t MaxInlined = 250;
  IsLarge = Tracked.size() > MaxInlined;
  for (auto [Id, IsUpdate] : Tracked)
    track(Id, IsUpdate);
  SmallPtrSet<Instruction *, 16> Ordered;
  for (auto [Id, Operand] : enumerate(Variant.Ties.Operands))
    if (Operand.Inst && Ordered.insert(Operand.Inst).second)
      order(Id);
  for (auto [Op, I] : zip(S.Syncs, Variant.Ties.Syncs))
    synchronize(Op, *I);
}

bool kernproof::canTrackRaces(const Function &Kernel, const Summary &S) {
  return !hasSync(S, SyncKind::Other) &&
         std::cmp_less_equal(
             sizeof(LaunchContext) +
                 S.argumentBuffers() * sizeof(PointerBounds) +
                 RaceParameters::bytes(S.Buffers.size(), S.Accesses.size()),
             getParameterRoom(Kernel));
}

void kernproof::insertRaceChecks(KernelVariant &Variant,
                                 const OrderingRoles &Roles) {
  RaceInstrumenter(Variant, Roles).run();
  alignBarriers(Variant);
}
