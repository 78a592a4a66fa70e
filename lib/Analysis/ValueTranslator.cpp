//===- ValueTranslator.cpp - From IR values to expressions ----------------===//

#include "ValueTranslator.h"

#include "kernproof/Analysis/InlinePTX.h"
#include "kernproof/Analysis/NVVM.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace kernproof;

/// A value that is more operations than this away from one already translated
/// becomes an Unknown.
static constexpr unsigned MaxDepth = 400;
static constexpr unsigned TagWidth = 32;

static bool isExpressible(const Value *V) {
  Type *Ty = V->getType();
  return Ty->isPointerTy() ||
         (Ty->isIntegerTy() && Ty->getIntegerBitWidth() <= 64);
}

static unsigned getWidth(const Value *V) {
  return V->getType()->isPointerTy() ? 64 : V->getType()->getIntegerBitWidth();
}

ValueTranslator::ValueTranslator(Function &F, DominatorTree &DT, LoopInfo &LI,
                                 KernelAccesses &Result)
    : Exprs(Result.Kernel), Locations(Result.Kernel),
      Inputs(F, Result, Locations),
      Paths(F, DT, LI, Exprs, [this](Value *V) { return value(V); }), LI(LI),
      Result(Result), S(Result.Kernel) {
  for (BasicBlock *BB : Paths.blocks()) {
    if (!LI.isLoopHeader(BB))
      continue;
    llvm::Loop *L = LI.getLoopFor(BB);
    LoopIds[L] = Loops.size();
    Loops.push_back(L);
    S.Loops.push_back({.Parent = LoopIds.lookup_or(L->getParentLoop(), NoId),
                       .Loc = Locations.get(L->getStartLoc().get())});
  }
}

LoopId ValueTranslator::loopOf(const BasicBlock *BB) const {
  return LoopIds.lookup_or(LI.getLoopFor(BB), NoId);
}

ExprId ValueTranslator::unknown(Value *V, Aspect Wanted, StringRef Reason) {
  auto *I = dyn_cast<Instruction>(V);
  if (Reason.empty())
    Reason = isa<LoadInst>(V)        ? "a value loaded from memory"
             : isa<AtomicRMWInst>(V) ? "the result of an atomic"
             : isa<CallBase>(V)      ? "the result of a call"
             : isa<UndefValue>(V)    ? "an uninitialised variable"
             : isa<FCmpInst, FPToSIInst, FPToUIInst>(V)
                 ? "floating-point arithmetic"
                 : "an operation that is not modelled";
  unsigned Width = Wanted == Aspect::Bits     ? getWidth(V)
                   : Wanted == Aspect::Offset ? 64
                                              : TagWidth;
  Result.Unknowns.resize(S.Unknowns.size());
  Result.Unknowns.push_back(Wanted == Aspect::Bits ? V : nullptr);
  return Exprs.unknown(Width, {.Reason = Reason.str(),
                               .Loop = I ? loopOf(I->getParent()) : NoId,
                               .Loc = Locations.of(V)});
}

ExprId ValueTranslator::translate(Value *V, Aspect Wanted) {
  if (auto It = Translated.find({V, Wanted}); It != Translated.end())
    return It->second;
  SaveAndRestore Deeper(Depth, Depth + 1);
  ExprId Id =
      Depth > MaxDepth
          ? unknown(V, Wanted, "an expression that is nested too deeply")
      : Wanted != Aspect::Bits      ? translateDerived(V, Wanted)
      : V->getType()->isPointerTy() ? translatePointer(V)
                                    : translateInteger(V);
  // Two uses of an undefined value need not agree.
  if (!isa<UndefValue>(V))
    Translated[{V, Wanted}] = Id;
  return Id;
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

ExprId ValueTranslator::translateInteger(Value *V) {
  unsigned Width = getWidth(V);
  if (auto *C = dyn_cast<ConstantInt>(V))
    return Exprs.constant(C->getSExtValue(), Width);
  if (auto Index = Inputs.getScalar(V))
    return Exprs.resize(
        Op::ZExt, Exprs.leaf(Op::Scalar, 8 * S.Scalars[*Index].Size, *Index),
        Width);
  if (isa<PHINode, SelectInst>(V))
    return translateMerge(*cast<Instruction>(V), Aspect::Bits);
  if (auto *Call = dyn_cast<CallBase>(V))
    return translateCall(*Call);

  auto *O = dyn_cast<Operator>(V);
  if (!O || !all_of(O->operand_values(), isExpressible))
    return unknown(V, Aspect::Bits);
  switch (O->getOpcode()) {
  case Instruction::Trunc:
    return Exprs.resize(Op::ZExt, value(O->getOperand(0)), Width,
                        Locations.of(O));
  case Instruction::Freeze:
  case Instruction::ZExt:
  case Instruction::PtrToInt:
    return Exprs.resize(Op::ZExt, value(O->getOperand(0)), Width);
  case Instruction::SExt:
    return Exprs.resize(Op::SExt, value(O->getOperand(0)), Width);
  case Instruction::ICmp:
    return translateCompare(*cast<ICmpInst>(O));
  default:
    return translateBinary(*O);
  }
}

std::optional<Op> kernproof::getBinaryOp(unsigned Opcode) {
  switch (Opcode) {
#define SAME_NAME(Name)                                                        \
  case Instruction::Name:                                                      \
    return Op::Name;
    SAME_NAME(Add)
    SAME_NAME(Sub)
    SAME_NAME(Mul)
    SAME_NAME(UDiv)
    SAME_NAME(SDiv)
    SAME_NAME(URem)
    SAME_NAME(SRem)
    SAME_NAME(Shl)
    SAME_NAME(LShr)
    SAME_NAME(AShr)
    SAME_NAME(And)
    SAME_NAME(Or)
    SAME_NAME(Xor)
#undef SAME_NAME
  default:
    return std::nullopt;
  }
}

ExprId ValueTranslator::translateBinary(Operator &O) {
  std::optional<Op> Kind = getBinaryOp(O.getOpcode());
  if (!Kind)
    return unknown(&O, Aspect::Bits);
  Expr E{
      .Kind = *Kind, .A = value(O.getOperand(0)), .B = value(O.getOperand(1))};
  if (auto *Wrapping = dyn_cast<OverflowingBinaryOperator>(&O)) {
    E.NoSignedWrap = Wrapping->hasNoSignedWrap();
    E.NoUnsignedWrap = Wrapping->hasNoUnsignedWrap();
    E.Loc = Locations.of(&O);
  }
  return Exprs.binary(E);
}

ExprId kernproof::buildComparison(ExprBuilder &Exprs,
                                  CmpInst::Predicate Predicate, ExprId A,
                                  ExprId B) {
  if (ICmpInst::isGT(Predicate) || ICmpInst::isGE(Predicate)) {
    std::swap(A, B);
    Predicate = ICmpInst::getSwappedPredicate(Predicate);
  }
  bool Strict = ICmpInst::isLT(Predicate);
  Op Kind = Predicate == ICmpInst::ICMP_EQ   ? Op::Eq
            : Predicate == ICmpInst::ICMP_NE ? Op::Ne
            : ICmpInst::isSigned(Predicate)  ? (Strict ? Op::SLT : Op::SLE)
                                             : (Strict ? Op::ULT : Op::ULE);
  return Exprs.binary(Kind, A, B);
}

ExprId ValueTranslator::translateCompare(ICmpInst &Compare) {
  ExprId A = value(Compare.getOperand(0));
  return buildComparison(Exprs, Compare.getPredicate(), A,
                         value(Compare.getOperand(1)));
}

/// The bit fields that CUB and libcu++ take in inline PTX. Their shifts are
/// defined for any amount, so these are done in 64 bits.
ExprId ValueTranslator::translateBitField(CallBase &Call) {
  SmallVector<PTXStatement, 2> Code = parseInlinePTX(Call);
  if (Code.size() != 1 || !Code[0].Predicate.empty() ||
      !Call.getType()->isIntegerTy(32) || Code[0].Operands.empty() ||
      Code[0].Operands[0] != "$0" ||
      !(Code[0].has("b32") || Code[0].has("u32")))
    return NoId;
  SmallVector<ExprId, 3> In;
  for (StringRef Operand : drop_begin(Code[0].Operands)) {
    Use *Input = getPTXInput(Call, Operand);
    if (!Input || !Input->get()->getType()->isIntegerTy(32))
      return NoId;
    In.push_back(value(*Input));
  }

  auto Shift = [&](Op Kind, ExprId Wide, ExprId Amount) {
    Amount = Exprs.binary(Op::UMin, Amount, Exprs.constant(32, 32));
    return Exprs.binary(Kind, Wide, Exprs.resize(Op::ZExt, Amount, 64));
  };
  auto Ones = [&](ExprId Count) {
    ExprId One = Exprs.constant(1, 64);
    return Exprs.binary(Op::Sub, Shift(Op::Shl, One, Count), One);
  };
  auto Byte = [&](ExprId Id) {
    return Exprs.binary(Op::And, Id, Exprs.constant(UINT8_MAX, 32));
  };
  auto Widen = [&](ExprId Id) { return Exprs.resize(Op::ZExt, Id, 64); };
  StringRef Opcode = Code[0].Opcode;
  ExprId Field = NoId;
  if (Opcode == "shr" && In.size() == 2) {
    Field = Shift(Op::LShr, Widen(In[0]), In[1]);
  } else if (Opcode == "bmsk" && Code[0].has("clamp") && In.size() == 2) {
    Field = Shift(Op::Shl, Ones(In[1]), In[0]);
  } else if (Opcode == "bfe" && In.size() == 3) {
    Field = Shift(Op::LShr, Widen(In[0]), Byte(In[1]));
    Field = Exprs.binary(Op::And, Field, Ones(Byte(In[2])));
  }
  return Field == NoId ? NoId : Exprs.resize(Op::ZExt, Field, 32);
}

ExprId ValueTranslator::translateCall(CallBase &Call) {
  if (ExprId Field = Call.isInlineAsm() ? translateBitField(Call) : NoId;
      Field != NoId)
    return Field;
  unsigned Width = getWidth(&Call);
  if (auto Register = getSpecialRegister(Call); Register && Width == 32)
    return Exprs.leaf(Op::Special, Width, static_cast<int64_t>(*Register));

  auto Argument = [&](unsigned I) { return value(Call.getArgOperand(I)); };
  auto Binary = [&](Op Kind) {
    ExprId A = Argument(0);
    return Exprs.binary(Kind, A, Argument(1));
  };
  // The product of the arguments' low Bits, from bit Shift on.
  auto Product = [&](Op Extension, unsigned Bits, unsigned Shift) {
    auto Factor = [&](unsigned I) {
      return Exprs.resize(Extension, Exprs.resize(Extension, Argument(I), Bits),
                          Width + Shift);
    };
    ExprId A = Factor(0), Full = Exprs.binary(Op::Mul, A, Factor(1));
    return Exprs.resize(
        Extension,
        Exprs.binary(Op::LShr, Full, Exprs.constant(Shift, Width + Shift)),
        Width);
  };
  switch (Call.getIntrinsicID()) {
  case Intrinsic::nvvm_read_ptx_sreg_warpsize:
    return Exprs.constant(WarpLanes, Width);
  case Intrinsic::expect:
  case Intrinsic::expect_with_probability:
    return Argument(0);
  case Intrinsic::smin:
    return Binary(Op::SMin);
  case Intrinsic::smax:
    return Binary(Op::SMax);
  case Intrinsic::umin:
    return Binary(Op::UMin);
  case Intrinsic::umax:
    return Binary(Op::UMax);
  case Intrinsic::abs: {
    ExprId A = Argument(0);
    bool MinIsPoison = cast<ConstantInt>(Call.getArgOperand(1))->isOne();
    return Exprs.binary(Op::SMax, A,
                        Exprs.binary({.Kind = Op::Sub,
                                      .NoSignedWrap = MinIsPoison,
                                      .A = Exprs.constant(0, Width),
                                      .B = A}));
  }
  case Intrinsic::ctpop:
  case Intrinsic::ctlz:
  case Intrinsic::cttz: {
    ExprId Count = unknown(&Call, Aspect::Bits, "a count of bits");
    return Exprs.binary(Op::UMin, Count, Exprs.constant(Width, Width));
  }
  case Intrinsic::nvvm_mul24_i:
    return Product(Op::SExt, 24, 0);
  case Intrinsic::nvvm_mul24_ui:
    return Product(Op::ZExt, 24, 0);
  case Intrinsic::nvvm_mulhi_ui:
    return Product(Op::ZExt, 32, 32);
  default:
    return unknown(&Call, Aspect::Bits);
  }
}

//===----------------------------------------------------------------------===//
// Pointers
//===----------------------------------------------------------------------===//

ExprId ValueTranslator::translatePointer(Value *V) {
  if (isa<ConstantPointerNull>(V))
    return Exprs.constant(0, 64);
  // A pointer's bits differ between address spaces; Op::Address is generic.
  if (V->getType()->getPointerAddressSpace() != 0 || isa<UndefValue>(V))
    return unknown(V, Aspect::Bits, "the bits of a pointer");
  if (auto *Cast = dyn_cast<IntToPtrInst>(V);
      Cast && isExpressible(Cast->getOperand(0)))
    return Exprs.resize(Op::ZExt, value(Cast->getOperand(0)), 64);

  SmallVector<Value *, 2> Roots = findRoots(V);
  if (Roots.size() == 1 && Inputs.hasFixedAddress(Roots[0])) {
    BufferId Id = Inputs.getBuffer(Roots[0]);
    if (S.Buffers[Id].Kind != BufferKind::Loaded) {
      ExprId Base = Exprs.leaf(Op::Address, 64, Id);
      return Exprs.binary(Op::Add, Base, offset(V));
    }
  }
  if (isa<PHINode, SelectInst>(V))
    return translateMerge(*cast<Instruction>(V), Aspect::Bits);
  if (auto *GEP = dyn_cast<GEPOperator>(V)) {
    ExprId Base = value(GEP->getPointerOperand());
    return Exprs.binary(Op::Add, Base, displacement(*GEP));
  }
  return unknown(V, Aspect::Bits);
}

ExprId ValueTranslator::displacement(GEPOperator &GEP) {
  const DataLayout &DL = Paths.blocks().front()->getDataLayout();
  ExprId Sum = Exprs.constant(0, 64);
  for (auto It = gep_type_begin(GEP); It != gep_type_end(GEP); ++It) {
    Value *Index = It.getOperand();
    if (!isExpressible(Index))
      return unknown(&GEP, Aspect::Offset);
    ExprId Term = NoId;
    if (StructType *Struct = It.getStructTypeOrNull()) {
      unsigned Field = cast<ConstantInt>(Index)->getZExtValue();
      Term = Exprs.constant(DL.getStructLayout(Struct)->getElementOffset(Field),
                            64);
    } else {
      ExprId Wide = Exprs.resize(Op::SExt, value(Index), 64);
      Term = Exprs.binary(
          Op::Mul, Wide, Exprs.constant(It.getSequentialElementStride(DL), 64));
    }
    Sum = Exprs.binary(Op::Add, Sum, Term);
  }
  return Sum;
}

ExprId ValueTranslator::translateDerived(Value *V, Aspect Wanted) {
  Derivation Step = getDerivation(V);
  if (Step.How == Derivation::Root)
    return Wanted == Aspect::Offset
               ? Exprs.constant(0, 64)
               : Exprs.constant(Inputs.getBuffer(V), TagWidth);
  if (Step.How == Derivation::Merge)
    return translateMerge(*cast<Instruction>(V), Wanted);

  ExprId Base = translate(Step.Base, Wanted);
  if (Wanted == Aspect::Tag || Step.How == Derivation::Cast)
    return Base;
  if (Step.How == Derivation::GEP)
    return Exprs.binary(Op::Add, Base, displacement(*cast<GEPOperator>(V)));
  if (!isExpressible(Step.Computed) || !isExpressible(Step.Converted))
    return unknown(V, Wanted);
  ExprId Computed = value(Step.Computed);
  ExprId Converted =
      Exprs.resize(Op::ZExt, value(Step.Converted), getWidth(Step.Computed));
  ExprId Moved = Exprs.binary(Op::Sub, Computed, Converted);
  return Computed == Converted
             ? Base
             : Exprs.binary(Op::Add, Base, Exprs.resize(Op::SExt, Moved, 64));
}

ExprId ValueTranslator::isFrom(Value *Address, BufferId Id) {
  ExprId Tag = translate(Address, Aspect::Tag);
  return Exprs.binary(Op::Eq, Tag, Exprs.constant(Id, TagWidth));
}

//===----------------------------------------------------------------------===//
// Phis and loops
//===----------------------------------------------------------------------===//

/// Chooses between the operands of \p Phi whose blocks \p Include accepts.
ExprId ValueTranslator::incoming(PHINode &Phi, Aspect Wanted,
                                 BasicBlock *Dominator,
                                 function_ref<bool(BasicBlock *)> Include) {
  ExprId Chosen = NoId;
  for (BasicBlock *From : reverse(Phi.blocks())) {
    if (!Paths.isReachable(From) || !Include(From))
      continue;
    ExprId Operand = translate(Phi.getIncomingValueForBlock(From), Wanted);
    Chosen = Chosen == NoId || Chosen == Operand
                 ? Operand
                 : Exprs.select(Paths.edge(Dominator, From, Phi.getParent()),
                                Operand, Chosen);
  }
  return Chosen;
}

ExprId ValueTranslator::translateMerge(Instruction &I, Aspect Wanted) {
  if (auto *Select = dyn_cast<SelectInst>(&I)) {
    ExprId Condition = value(Select->getCondition());
    ExprId Then = translate(Select->getTrueValue(), Wanted);
    return Exprs.select(Condition, Then,
                        translate(Select->getFalseValue(), Wanted));
  }
  if (!Paths.isReducible())
    return unknown(&I, Wanted, "a jump into the middle of a loop");

  auto &Phi = cast<PHINode>(I);
  BasicBlock *BB = Phi.getParent();
  if (!LI.isLoopHeader(BB))
    return incoming(Phi, Wanted, Paths.dominator(BB),
                    [](BasicBlock *) { return true; });
  unsigned Width = Wanted == Aspect::Bits     ? getWidth(&Phi)
                   : Wanted == Aspect::Offset ? 64
                                              : TagWidth;
  Carried.emplace_back(&Phi, Wanted);
  S.Recurrences.push_back({getSourceName(Phi), loopOf(BB)});
  return Exprs.leaf(Op::Recurrence, Width, std::ssize(S.Recurrences) - 1);
}

bool ValueTranslator::variesIn(ExprId Id, LoopId In) {
  if (auto It = Varies.find({Id, In}); It != Varies.end())
    return It->second;
  SaveAndRestore Deeper(Depth, Depth + 1);
  const Expr E = Exprs[Id];
  LoopId Of = E.Kind == Op::Recurrence ? S.Recurrences[E.Value].Loop
              : E.Kind == Op::Unknown  ? S.Unknowns[E.Value].Loop
                                       : NoId;
  bool Answer = Depth > MaxDepth ||
                (Of != NoId && Loops[In]->contains(Loops[Of])) ||
                any_of(std::array{E.A, E.B, E.C}, [&](ExprId Operand) {
                  return Operand != NoId && variesIn(Operand, In);
                });
  return Varies[{Id, In}] = Answer;
}

/// The invariant that \p Next adds to \p Variable, at the width of \p Next.
ExprId ValueTranslator::findStep(ExprId Next, ExprId Variable, LoopId In) {
  const Expr E = Exprs[Next];
  if (Next == Variable)
    return Exprs.constant(0, E.Width);
  SaveAndRestore Deeper(Depth, Depth + 1);
  if (Depth > MaxDepth || E.Width < Exprs[Variable].Width)
    return NoId;
  // Only the variable's own bits matter, however C++ widened it meanwhile.
  if (E.Kind == Op::Trunc || E.Kind == Op::ZExt || E.Kind == Op::SExt) {
    ExprId Step = findStep(E.A, Variable, In);
    return Step == NoId ? NoId : Exprs.resize(Op::SExt, Step, E.Width);
  }
  if (E.Kind != Op::Add && E.Kind != Op::Sub)
    return NoId;
  bool Swapped = E.Kind == Op::Add && !variesIn(E.A, In);
  ExprId Rest = Swapped ? E.B : E.A, Added = Swapped ? E.A : E.B;
  ExprId Step = variesIn(Added, In) ? NoId : findStep(Rest, Variable, In);
  return Step == NoId ? NoId : Exprs.binary(E.Kind, Step, Added);
}

void ValueTranslator::finishLoops() {
  for (auto [Id, L] : enumerate(Loops)) {
    if (S.Loops[Id].Guard != NoId)
      continue;
    BasicBlock *Header = L->getHeader();
    SmallVector<BasicBlock *, 2> Latches;
    L->getLoopLatches(Latches);
    ExprId Continue = Exprs.boolean(false);
    for (BasicBlock *Latch : Latches)
      Continue =
          Exprs.binary(Op::Or, Continue, Paths.edge(Header, Latch, Header));
    S.Loops[Id].Continue = Continue;
    S.Loops[Id].Guard = Paths.guard(Header);
  }

  // Translating one recurrence may meet others.
  for (; FinishedRecurrences < Carried.size(); ++FinishedRecurrences) {
    auto [Phi, Wanted] = Carried[FinishedRecurrences];
    BasicBlock *Header = Phi->getParent();
    llvm::Loop *L = LI.getLoopFor(Header);
    ExprId Init = incoming(*Phi, Wanted, Paths.dominator(Header),
                           [&](BasicBlock *BB) { return !L->contains(BB); });
    ExprId Next = incoming(*Phi, Wanted, Header,
                           [&](BasicBlock *BB) { return L->contains(BB); });
    ExprId Step = findStep(Next, translate(Phi, Wanted), loopOf(Header));
    Recurrence &R = S.Recurrences[FinishedRecurrences];
    R.Init = Init;
    R.Next = Next;
    R.Step = Step;
  }
}
