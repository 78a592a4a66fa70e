//===- PunnedTypes.cpp - Memory that is used as several types -------------===//

#include "PunnedTypes.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace kernproof;

/// Pointers that take more loads than this to reach are not told apart.
static constexpr unsigned MaxLoads = 4;

static hash_code nameRoot(Value *Root, unsigned Loads = 0);

/// Names the pointer that is kept at \p Address. All the places in one root
/// that have no constant offset share a name.
static hash_code nameSlot(Value *Address, const DataLayout &DL,
                          unsigned Loads = 0) {
  SmallVector<Value *, 2> Roots = findRoots(Address);
  if (Roots.empty() || Loads == MaxLoads)
    return 0;
  int64_t Offset = 0;
  bool IsFixed =
      GetPointerBaseWithConstantOffset(Address, Offset, DL) == Roots.front();
  return hash_combine(nameRoot(Roots.front(), Loads + 1),
                      IsFixed ? Offset : -1);
}

/// All the pointers that come from integers or calls share a name.
static hash_code nameRoot(Value *Root, unsigned Loads) {
  if (isa<Argument, AllocaInst, GlobalValue>(Root))
    return hash_value(Root);
  auto *Load = dyn_cast<LoadInst>(Root);
  if (!Load)
    return 0;
  return nameSlot(Load->getPointerOperand(), Load->getDataLayout(), Loads);
}

/// The struct that \p I accesses a field of, or else the type that it accesses.
static Metadata *getOuterType(const Instruction *I) {
  return I->getMetadata(LLVMContext::MD_tbaa)->getOperand(0);
}

static Metadata *getAccessedType(const Instruction *I) {
  return I->getMetadata(LLVMContext::MD_tbaa)->getOperand(1);
}

/// Whether \p I may store, as another type, the pointer that \p Load reads.
static bool mayStorePunned(const Instruction *I, const Instruction *Load) {
  Type *Ty = isa<StoreInst>(I) ? getLoadStoreType(I) : nullptr;
  return Ty && (Ty->isPointerTy() || Ty->isIntegerTy(64)) &&
         getOuterType(I) == getAccessedType(I) &&
         getAccessedType(I) != getAccessedType(Load);
}

void kernproof::dropPunnedTypes(Function &Kernel) {
  EquivalenceClasses<hash_code> Same;
  SmallVector<std::pair<hash_code, Instruction *>> Typed;
  for (Instruction &I : instructions(Kernel)) {
    I.setMetadata(LLVMContext::MD_tbaa_struct, nullptr);
    if (I.hasMetadata(LLVMContext::MD_tbaa))
      for (const MemoryOperand &Operand : getMemoryEffect(I).Operands)
        for (Value *Root : findRoots(Operand.Address->get()))
          Typed.emplace_back(nameRoot(Root), &I);
    auto *Store = dyn_cast<StoreInst>(&I);
    if (Store && Store->getValueOperand()->getType()->isPointerTy())
      for (Value *Root : findRoots(Store->getValueOperand()))
        Same.unionSets(nameSlot(Store->getPointerOperand(), I.getDataLayout()),
                       nameRoot(Root));
  }
  DenseMap<hash_code, SmallVector<Instruction *>> ByRoot;
  for (auto [Name, I] : Typed)
    ByRoot[Same.getOrInsertLeaderValue(Name)].push_back(I);

  SmallVector<Instruction *> Punned;
  for (auto &[Name, Accesses] : ByRoot) {
    // Loads of pointers keep their types, which let lookups leave loops.
    auto IsPointerLoad = [](Instruction *I) {
      return I->getType()->isPointerTy();
    };
    auto *First = find_if(Accesses, IsPointerLoad);
    Instruction *Load = First == Accesses.end() ? nullptr : *First;
    erase_if(Accesses, IsPointerLoad);
    if (!all_equal(map_range(Accesses, getOuterType)) ||
        any_of(Accesses,
               [&](Instruction *I) { return Load && mayStorePunned(I, Load); }))
      append_range(Punned, Accesses);
  }
  for (Instruction *I : Punned)
    I->setMetadata(LLVMContext::MD_tbaa, nullptr);
}
