//===- SharedMemory.cpp - Shared variables in the block's window ----------===//

#include "SharedMemory.h"
#include "ThreadBuilder.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;
using namespace kernproof::cpu;

static bool isShared(const Value *V) {
  return V->getType()->isPointerTy() &&
         V->getType()->getPointerAddressSpace() == SharedSpace;
}

static SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects);
  return Objects;
}

bool kernproof::cpu::mayBeSharedVariable(const Value *Pointer) {
  return any_of(objectsOf(Pointer), isShared);
}

static void lowerUse(Instruction &I) {
  ThreadBuilder B(&I);
  Value *Lowered = nullptr;
  if (isa<PtrToIntInst>(I) && isShared(I.getOperand(0))) {
    // Not folded, since only instructions may use a shared variable from here
    // on.
    Value *Address =
        B.Insert(new AddrSpaceCastInst(I.getOperand(0), B.getPtrTy()));
    Lowered = B.CreateZExtOrTrunc(
        B.CreatePtrDiff(B.getInt8Ty(), Address, B.sharedWindow()), I.getType());
  } else if (isa<IntToPtrInst>(I) && isShared(&I)) {
    Value *Offset = B.CreateZExtOrTrunc(I.getOperand(0), B.getInt32Ty());
    Lowered = B.CreateAddrSpaceCast(B.CreatePtrAdd(B.sharedWindow(), Offset),
                                    I.getType());
  } else if (auto *Atomic = dyn_cast<AtomicRMWInst>(&I)) {
    // The threads of a block take turns on one core.
    if (all_of(objectsOf(Atomic->getPointerOperand()), isShared)) {
      // Volatile, so that they do take turns when their loop is vectorised.
      Lowered = B.CreateLoad(I.getType(), Atomic->getPointerOperand(), true);
      B.CreateStore(buildAtomicRMWValue(Atomic->getOperation(), B, Lowered,
                                        Atomic->getValOperand()),
                    Atomic->getPointerOperand(), true);
    }
  }
  if (Lowered) {
    I.replaceAllUsesWith(Lowered);
    I.eraseFromParent();
  }
}

SmallVector<SharedUse>
kernproof::cpu::lowerSharedMemory(Module &M, ArrayRef<CallTree> Kernels) {
  SmallVector<Constant *> Variables;
  for (GlobalVariable &GV : M.globals())
    if (isShared(&GV))
      Variables.push_back(&GV);
  convertUsersOfConstantsToInstructions(Variables);
  DenseMap<Function *, SmallVector<size_t>> KernelsOf;
  for (auto [Index, Tree] : enumerate(Kernels))
    for (Function *F : Tree)
      KernelsOf[F].push_back(Index);
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      lowerUse(I);

  const DataLayout &Layout = M.getDataLayout();
  SmallVector<SharedUse> Uses(Kernels.size());
  for (Constant *Variable : Variables) {
    auto &GV = cast<GlobalVariable>(*Variable);
    SetVector<Function *> Users;
    SetVector<size_t> Owners;
    for (User *U : GV.users())
      if (auto *I = dyn_cast<Instruction>(U);
          I && Users.insert(I->getFunction()))
        Owners.insert_range(KernelsOf[I->getFunction()]);

    uint64_t Offset = 0;
    if (!GV.isDeclaration()) {
      uint64_t Size = Layout.getTypeAllocSize(GV.getValueType());
      Align Alignment =
          Layout.getValueOrABITypeAlignment(GV.getAlign(), GV.getValueType());
      for (size_t Kernel : Owners)
        Offset = std::max(Offset, alignTo(Uses[Kernel].End, Alignment));
      for (size_t Kernel : Owners)
        Uses[Kernel] = {Uses[Kernel].Bytes + Size, Offset + Size};
    }

    for (Function *F : Users) {
      ThreadBuilder B(&*F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Value *Start =
          GV.isDeclaration()
              ? B.field(offsetof(BlockState, DynamicShared), B.getInt64Ty())
              : B.getInt64(ReservedShared + Offset);
      GV.replaceUsesWithIf(
          B.CreateAddrSpaceCast(B.CreatePtrAdd(B.sharedWindow(), Start),
                                GV.getType()),
          [&](Use &U) {
            auto *I = dyn_cast<Instruction>(U.getUser());
            return I && I->getFunction() == F;
          });
    }
    GV.replaceAllUsesWith(Constant::getNullValue(GV.getType()));
    GV.eraseFromParent();
  }
  return Uses;
}
