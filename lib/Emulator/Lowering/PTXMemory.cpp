//===- PTXMemory.cpp - PTX's memory instructions --------------------------===//

#include "PTXTranslator.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;
using namespace kernproof::cpu;

Value *PTXTranslator::address(unsigned Operand, bool Shared) {
  StringRef Text = operand(Operand);
  Understood &= Text.consume_front("[") && Text.consume_back("]");
  auto [Base, Displacement] = Text.split('+');
  Value *Start = read(Base, B.getPtrTy(Shared ? SharedSpace : 0));
  return Displacement.empty()
             ? Start
             : B.CreatePtrAdd(Start, read(Displacement, B.getInt64Ty()));
}

Value *PTXTranslator::isInSpace(Value *Address) {
  auto Within = [&](Value *Start, uint64_t Size) {
    return B.CreateICmpULT(
        B.CreateSub(Address, B.reinterpret(Start, B.getInt64Ty())),
        B.getInt64(Size));
  };
  Value *Shared = Within(B.sharedWindow(), SharedWindowSize);
  Value *Local = Within(B.field(offsetof(BlockState, Stacks), B.getPtrTy()),
                        MaxBlockThreads * StackSize);
  if (has("shared") || has("local"))
    return has("shared") ? Shared : Local;
  Value *Constant = B.getFalse();
  const DataLayout &Layout = B.module().getDataLayout();
  for (GlobalVariable &GV : B.module().globals())
    if (GV.getAddressSpace() == ConstantSpace)
      Constant = B.CreateOr(
          Constant, Within(&GV, Layout.getTypeAllocSize(GV.getValueType())));
  if (has("global"))
    return B.CreateNot(B.CreateOr({Shared, Local, Constant}));
  return has("const") ? Constant : B.getFalse();
}

bool PTXTranslator::translateLoadOrStore() {
  if (Types.size() != 1 || has("param") || has("async") || has("bulk"))
    return false;
  bool Load = !is("st");
  Value *Start = address(Load, has("shared"));
  auto [Ty, Signed] = Types.back();
  // Programs also poll through the loads that bypass the first cache.
  bool Volatile = has("volatile") || has("cv") || has("cg");
  bool Atomic = has("relaxed") || has("acquire") || has("release");
  for (auto [I, Register] : enumerate(elements(!Load))) {
    Value *Pointer = B.CreateConstGEP1_64(Ty, Start, I);
    Type *Bits = B.getIntNTy(Types.back().bits());
    if (Load) {
      LoadInst *Value = B.CreateLoad(Bits, Pointer, Volatile);
      if (Atomic)
        Value->setAtomic(AtomicOrdering::Acquire);
      set(Register, Value, Signed);
      continue;
    }
    StoreInst *Store = B.CreateStore(B.reinterpret(read(Register, Ty), Bits),
                                     Pointer, Volatile);
    if (Atomic)
      Store->setAtomic(AtomicOrdering::Release);
  }
  return true;
}

bool PTXTranslator::translateAtomic() {
  if (Types.size() != 1 || has("async") || has("v2") || has("v4") || has("v8"))
    return false;
  unsigned First = is("atom");
  auto [Ty, Signed] = Types.back();
  Value *Pointer = address(First, has("shared"));
  constexpr auto Order = AtomicOrdering::SequentiallyConsistent;
  if (has("cas") && Ty->isIntegerTy()) {
    out(B.CreateExtractValue(
        B.CreateAtomicCmpXchg(Pointer, in(2), in(3), {}, Order, Order), 0));
    return true;
  }
  using RMW = AtomicRMWInst;
  for (StringRef Modifier : S->Modifiers) {
    auto Op = StringSwitch<RMW::BinOp>(Modifier)
                  .Case("add", RMW::Add)
                  .Case("and", RMW::And)
                  .Case("or", RMW::Or)
                  .Case("xor", RMW::Xor)
                  .Case("exch", RMW::Xchg)
                  .Case("inc", RMW::UIncWrap)
                  .Case("dec", RMW::UDecWrap)
                  .Case("min", Signed ? RMW::Min : RMW::UMin)
                  .Case("max", Signed ? RMW::Max : RMW::UMax)
                  .Default(RMW::BAD_BINOP);
    if (Ty->isFPOrFPVectorTy())
      Op = Op == RMW::Add ? RMW::FAdd : RMW::BAD_BINOP;
    if (Op == RMW::BAD_BINOP)
      continue;
    Value *Old = B.CreateAtomicRMW(Op, Pointer, in(First + 1), {}, Order);
    if (is("atom"))
      out(Old);
    return true;
  }
  return false;
}

/// The copy happens at once, which leaves nothing to commit or wait for.
bool PTXTranslator::translateAsyncCopy() {
  if (has("bulk") || has("mbarrier") || has("L2::cache_hint") || has("reduce"))
    return false;
  if (!has("shared"))
    return true;
  Value *To = address(0, true), *Size = in(2, B.getInt32Ty());
  Value *Copied = S->Operands.size() > 3 ? in(3, B.getInt64Ty()) : Size;
  // In place of a size there may be a predicate that asks for zeros.
  if (auto *Ignore = dyn_cast<ZExtInst>(Copied);
      Ignore && Ignore->getSrcTy()->isIntegerTy(1))
    Copied = B.CreateSelect(Ignore->getOperand(0), B.getInt32(0), Size);
  B.CreateMemSet(To, B.getInt8(0), Size, {});
  B.CreateMemCpy(To, {}, address(1, false), {}, Copied);
  return true;
}

bool PTXTranslator::translateMemory() {
  if (is("ld") || is("ldu") || is("st"))
    return translateLoadOrStore();
  if (is("atom") || is("red"))
    return translateAtomic();
  if (is("cp"))
    return translateAsyncCopy();
  if (is("isspacep")) {
    out(isInSpace(in(1, B.getInt64Ty())));
    return true;
  }
  if (is("cvta") && !has("param")) {
    Value *Window = has("shared")
                        ? B.reinterpret(B.sharedWindow(), B.getInt64Ty())
                        : B.getInt64(0);
    out(B.CreateBinOp(has("to") ? Instruction::Sub : Instruction::Add,
                      in(1, B.getInt64Ty()), Window));
    return true;
  }
  if (is("membar") || is("fence")) {
    // The threads of a block share one core.
    B.CreateFence(AtomicOrdering::SequentiallyConsistent,
                  has("cta") ? SyncScope::SingleThread : SyncScope::System);
    return true;
  }
  if (is("createpolicy"))
    out(B.getInt64(0));
  return is_contained(
      {"createpolicy", "prefetch", "prefetchu", "applypriority", "discard"},
      S->Opcode);
}
