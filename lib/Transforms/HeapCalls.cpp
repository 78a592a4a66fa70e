//===- HeapCalls.cpp - A variant's calls of malloc and free ---------------===//

#include "HeapCalls.h"

#include "kernproof/Analysis/Callees.h"
#include "kernproof/Analysis/SourceInfo.h"
#include "kernproof/Model/DeviceState.h"
#include "kernproof/Transforms/AddressBounds.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace kernproof;

static bool isHeapCall(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && (isDeviceMalloc(*Call) || isDeviceFree(*Call));
}

bool kernproof::callsHeap(const Function &F) {
  return any_of(instructions(F), isHeapCall);
}

/// Whether \p Free can come between \p Root and \p User.
static bool mayComeBetween(Value *Root, Instruction *Free, Instruction *User) {
  auto *Def = dyn_cast<Instruction>(Root);
  SmallPtrSet<BasicBlock *, 1> Anew;
  if (Def && Def->getParent() == User->getParent() && Def->comesBefore(User))
    return Free->getParent() == Def->getParent() && Def->comesBefore(Free) &&
           Free->comesBefore(User);
  if (Def && Def->getParent() != Free->getParent())
    Anew.insert(Def->getParent());
  return isPotentiallyReachable(Free, User, &Anew);
}

void kernproof::markUsesAfterFrees(KernelVariant &Variant) {
  SmallVector<Instruction *> Frees;
  SmallVector<Use *> Uses;
  for (Instruction &I : instructions(Variant.function())) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (Call && isDeviceFree(*Call))
      Frees.push_back(Call);
    if (getCheckableCallee(I))
      append_range(Uses, make_pointer_range(Call->args()));
  }
  if (Frees.empty())
    return;
  for (const AccessOperand &Operand : Variant.Ties.Operands)
    if (Operand.Pointer && (Uses.empty() || Uses.back() != Operand.Pointer))
      Uses.push_back(Operand.Pointer);

  for (Use *Pointer : Uses) {
    auto *User = cast<Instruction>(Pointer->getUser());
    auto MayBeFreed = [&](Value *Root) {
      BufferId Id = Variant.Ties.Roots.at(Root);
      return Variant.summary().Buffers[Id].Kind == BufferKind::Loaded &&
             any_of(Frees, [&](Instruction *Free) {
               return mayComeBetween(Root, Free, User);
             });
    };
    if (!Pointer->get()->getType()->isPointerTy() ||
        none_of(findRoots(*Pointer), MayBeFreed))
      continue;
    auto *Again = new FreezeInst(*Pointer, "", User->getIterator());
    Again->setMetadata(AfterFreeMetadata, MDNode::get(User->getContext(), {}));
    Pointer->set(Again);
  }
}

void kernproof::redirectHeapCalls(Function &Variant, Summary &S) {
  LocationTable Locations(S);
  for (Instruction &I : make_early_inc_range(instructions(Variant))) {
    if (!isHeapCall(I))
      continue;
    IRBuilder<> B(&I);
    SmallVector<Value *> Arguments = {
        I.getOperand(0),
        readLaunchContext(Variant, offsetof(LaunchContext, Log), B.getPtrTy())};
    bool IsFree = isDeviceFree(cast<CallInst>(I));
    if (IsFree)
      Arguments.append(
          {readLaunchContext(Variant, offsetof(LaunchContext, LaunchId),
                             B.getInt32Ty()),
           B.getInt32(InvalidFreeSite | (Locations.of(&I) + 1))});
    I.replaceAllUsesWith(
        callDeviceLibrary(B, IsFree ? "__kernproof_free" : "__kernproof_malloc",
                          I.getType(), Arguments));
    I.eraseFromParent();
  }
}
