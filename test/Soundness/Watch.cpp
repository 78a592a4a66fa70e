//===- Watch.cpp - Watches the optimised kernels
//---------------------------===//
//
// soundness-watch DEVICE.bc IMAGE
//
// A proof is about early IR, but what runs is the optimiser's output. This puts
// a call to watchAccess() before each access that is left in it, and one to
// watchStep() into each loop. Then it lowers the module for the CPU runner.
// Variants are watched too, except where they may be at work on their own
// tables.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Emulator/Lowering.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

/// The size of a variable, which is 0 for dynamic shared memory.
static std::optional<uint64_t> sizeOf(const Value *Object,
                                      const DataLayout &Layout) {
  if (const auto *Local = dyn_cast<AllocaInst>(Object))
    return Local->getAllocationSize(Layout);
  if (const auto *Global = dyn_cast<GlobalVariable>(Object))
    return Layout.getTypeAllocSize(Global->getValueType());
  if (const auto *Copy = dyn_cast<Argument>(Object);
      Copy && Copy->hasByValAttr())
    return Layout.getTypeAllocSize(Copy->getParamByValType());
  return std::nullopt;
}

static bool isVariant(const Function &F) {
  return F.getName().contains("kernproof");
}

/// Whether \p Object is a variable, or a pointer that the kernel was given.
static bool isProgramData(const Value *Object) {
  if (const auto *Load = dyn_cast<LoadInst>(Object))
    Object = getUnderlyingObject(Load->getPointerOperand());
  else if (isa<GlobalVariable, AllocaInst>(Object))
    return true;
  return isa<Argument>(Object) && !Object->getName().contains("kernproof");
}

static void watch(Instruction &I, Value *Pointer, Value *Bytes,
                  MaybeAlign Alignment) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects);
  if (isVariant(*I.getFunction()) && !all_of(Objects, isProgramData))
    return;
  IRBuilder<> B(&I);
  Value *Object = getUnderlyingObject(Pointer, 0);
  std::optional<uint64_t> Size = sizeOf(Object, I.getDataLayout());
  B.CreateCall(I.getModule()->getFunction("watchAccess"),
               {B.CreateAddrSpaceCast(Pointer, B.getPtrTy()),
                B.CreateZExt(Bytes, B.getInt64Ty()),
                B.getInt64(Alignment.valueOrOne().value()),
                Size ? B.CreateAddrSpaceCast(Object, B.getPtrTy())
                     : Constant::getNullValue(B.getPtrTy()),
                B.getInt64(Size.value_or(0))});
}

static void watch(Instruction &I) {
  auto SizeOf = [&](Type *Ty) {
    return IRBuilder<>(&I).getInt64(I.getDataLayout().getTypeStoreSize(Ty));
  };
  if (Value *Pointer = getLoadStorePointerOperand(&I))
    watch(I, Pointer, SizeOf(getLoadStoreType(&I)), getLoadStoreAlignment(&I));
  if (auto *Atomic = dyn_cast<AtomicRMWInst>(&I))
    watch(I, Atomic->getPointerOperand(), SizeOf(I.getType()),
          Atomic->getAlign());
  if (auto *Fill = dyn_cast<MemIntrinsic>(&I))
    watch(I, Fill->getRawDest(), Fill->getLength(), Fill->getDestAlign());
  if (auto *Copy = dyn_cast<MemTransferInst>(&I))
    watch(I, Copy->getRawSource(), Copy->getLength(), Copy->getSourceAlign());
}

int main(int, char **Arguments) {
  LLVMContext Context;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseIRFile(Arguments[1], Problem, Context);
  if (!M) {
    Problem.print(Arguments[0], errs());
    return 2;
  }

  // Summaries hold their lines already.
  StripDebugInfo(*M);
  for (Function &F : *M) {
    if (F.isDeclaration() || F.getName().starts_with("watch") ||
        F.getName() == "__kernproof_find")
      continue;
    for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
      watch(*I);
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Loops;
    FindFunctionBackedges(F, Loops);
    for (BasicBlock &Block : F)
      if (is_contained(make_second_range(Loops), &Block))
        IRBuilder<>(&*Block.getFirstInsertionPt())
            .CreateCall(M->getFunction("watchStep"));
    if (F.getCallingConv() == CallingConv::PTX_Kernel && !isVariant(F))
      IRBuilder<>(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
          .CreateCall(M->getFunction("watchEntry"));
  }
  ExitOnError("soundness-watch: ",
              2)(kernproof::cpu::writeImage(*M, KERNPROOF_CLANG, Arguments[2]));
}
