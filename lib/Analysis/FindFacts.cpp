//===- FindFacts.cpp - From a kernel's IR to its KernelFacts --------------===//

#include "kernproof/Analysis/FindFacts.h"

#include "StoredValues.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace kernproof;

/// A bit for each SpecialRegister that \p Kernel may read.
static uint32_t registersReadBy(Function &Kernel) {
  uint32_t Registers = 0;
  for (Instruction &I : instructions(Kernel)) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (!Call)
      continue;
    const Function *Callee = Call->getCalledFunction();
    const auto *Asm = dyn_cast<InlineAsm>(Call->getCalledOperand());
    if (const auto Register = getSpecialRegister(*Call))
      Registers |= 1U << static_cast<unsigned>(*Register);
    else if (Asm ? StringRef(Asm->getAsmString()).contains("id")
                 : !Callee ||
                       !(Callee->isIntrinsic() || isDeviceLibrary(*Callee)))
      return ~0U;
  }
  return Registers;
}

static bool isExchange(const Instruction &I) {
  if (const auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return Update->getOperation() == AtomicRMWInst::Xchg;
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getCalledFunction()->getName().contains(".exch.");
}

static std::vector<AccessId>
loadsBehind(Value *Root, const DenseMap<const Value *, AccessId> &Loads) {
  constexpr size_t MaxSlice = 64;
  std::vector<AccessId> Found;
  SmallSetVector<Value *, 16> Slice;
  Slice.insert(Root);
  for (size_t Next = 0; Next != Slice.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Slice[Next]);
    auto *Call = dyn_cast_or_null<CallBase>(I);
    if (auto Load = Loads.find(I); Load != Loads.end())
      Found.push_back(Load->second);
    else if (Next >= MaxSlice ||
             (Call ? !isArithmeticCall(*Call) : I && I->mayWriteToMemory()))
      return {};
    else if (I && !isa<LoadInst>(I))
      Slice.insert_range(Call ? Call->args() : I->operands());
  }
  return Found;
}

KernelFacts kernproof::findFacts(Function &Kernel,
                                 const KernelAccesses &Accesses) {
  KernelFacts Facts = {registersReadBy(Kernel)};
  DenseMap<const Value *, AccessId> Loads;
  for (auto [Id, Operand] : enumerate(Accesses.Operands)) {
    Facts.Copies.push_back(isa<MemIntrinsic>(Operand.Inst));
    Facts.Exchanges.push_back(isExchange(*Operand.Inst));
    if (Accesses.Kernel.Accesses[Id].Kind == Operation::Load)
      Loads.try_emplace(Operand.Inst, Id);
  }
  for (Value *V : Accesses.Unknowns) {
    KernelFacts::Origin &From = Facts.Origins.emplace_back();
    if (V)
      From.Loads = loadsBehind(V, Loads);
    if (const auto *Test = dyn_cast_or_null<FCmpInst>(V)) {
      From.IsComparison = true;
      if (Test->isEquality())
        From.Rarely = is_contained({CmpInst::FCMP_OEQ, CmpInst::FCMP_UEQ},
                                   Test->getPredicate());
    }
  }
  return Facts;
}
