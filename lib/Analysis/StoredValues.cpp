//===- StoredValues.cpp - What a store's value comes from -----------------===//

#include "StoredValues.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace kernproof;

static constexpr size_t MaxSlice = 200;

bool kernproof::isArithmeticCall(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return getSpecialRegister(Call) ||
         (Callee && (Callee->isIntrinsic()
                         ? Call.doesNotAccessMemory() && !Call.isConvergent()
                         : Callee->getName().starts_with("__nv_")));
}

/// Whether \p V is an integer that is computed from no load.
static bool isIndex(Value *V) {
  SmallSetVector<Value *, 16> Slice;
  Slice.insert(V);
  for (size_t Next = 0; Next != Slice.size(); ++Next) {
    Type *Ty = Slice[Next]->getType();
    auto *I = dyn_cast<Instruction>(Slice[Next]);
    auto *Call = dyn_cast_or_null<CallBase>(I);
    if (!Ty->isIntegerTy() || Ty->getIntegerBitWidth() > 64 ||
        Next == MaxSlice ||
        (Call ? !isArithmeticCall(*Call) : I && I->mayReadFromMemory()))
      return false;
    if (I)
      for (Value *Operand : Call ? Call->args() : I->operands())
        Slice.insert(Operand);
  }
  return true;
}

namespace {

class ValueHasher {
public:
  ValueHasher(KernelAccesses &Accesses, ValueTranslator &Values)
      : S(Accesses.Kernel), Values(Values), Exprs(Values.Exprs) {
    for (auto [Id, Operand] : enumerate(Accesses.Operands))
      if (S.Accesses[Id].Kind == Operation::Load)
        Loads.try_emplace(Operand.Inst, Id);
  }

  ExprId hash(Value *Stored);

private:
  ExprId mix(ExprId Hash, ExprId Part) {
    return Exprs.binary(
        Op::Add, Exprs.binary(Op::Mul, Hash, Exprs.constant(0x1'0000'01b3, 64)),
        Exprs.resize(Op::SExt, Part, 64));
  }

  Summary &S;
  ValueTranslator &Values;
  ExprBuilder &Exprs;
  DenseMap<const Value *, AccessId> Loads;
};

} // namespace

ExprId ValueHasher::hash(Value *Stored) {
  ExprId Hash = Exprs.constant(0, 64);
  SmallSetVector<Value *, 16> Slice;
  Slice.insert(Stored);
  for (size_t Next = 0; Next != Slice.size(); ++Next) {
    Value *V = Slice[Next];
    auto *I = dyn_cast<Instruction>(V);
    auto *Call = dyn_cast<CallBase>(V);
    if (Next == MaxSlice)
      return NoId;
    if (isIndex(V)) {
      Hash = mix(Hash, Values.value(V));
    } else if (auto *Number = dyn_cast<ConstantFP>(V)) {
      const APInt Bits = Number->getValue().bitcastToAPInt();
      Hash = mix(Hash, Exprs.constant(Bits.getLimitedValue(), 64));
    } else if (auto Load = Loads.find(V); Load != Loads.end()) {
      const Access &From = S.Accesses[Load->second];
      if (From.Buffer == NoId || S.Buffers[From.Buffer].Memory == Space::Local)
        return NoId;
      Hash = mix(mix(Hash, From.Offset), Exprs.constant(From.Buffer + 1, 64));
    } else if (auto *Field = dyn_cast<LoadInst>(V)) {
      if (!isa<Argument>(getUnderlyingObject(Field->getPointerOperand())))
        return NoId;
    } else if (Call ? !isArithmeticCall(*Call) : I && I->mayReadFromMemory()) {
      return NoId;
    } else if (I) {
      for (Value *Operand : Call ? Call->args() : I->operands())
        Slice.insert(Operand);
    }
  }
  return Hash;
}

void kernproof::describeStoredValues(KernelAccesses &Accesses,
                                     ValueTranslator &Values) {
  ValueHasher Hasher(Accesses, Values);
  for (auto [A, Operand] : zip(Accesses.Kernel.Accesses, Accesses.Operands)) {
    Instruction *I = Operand.Inst;
    auto *Update = dyn_cast<AtomicRMWInst>(I);
    if (auto *Store = dyn_cast<StoreInst>(I))
      A.Value = Hasher.hash(Store->getValueOperand());
    else if (auto *Fill = dyn_cast<MemSetInst>(I))
      A.Value = Hasher.hash(Fill->getValue());
    else if (isa<MemTransferInst>(I) && A.Kind == Operation::Store)
      A.Value = Hasher.hash(I);
    else if (Update && Update->getOperation() == AtomicRMWInst::Add &&
             isIndex(Update->getValOperand()))
      A.Value = Values.value(Update->getValOperand());
  }
}
