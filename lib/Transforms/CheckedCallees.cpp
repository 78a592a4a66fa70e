//===- CheckedCallees.cpp - Functions that cannot be inlined --------------===//

#include "CheckedCallees.h"
#include "HeapCalls.h"
#include "QuietVariants.h"

#include "kernproof/Analysis/Callees.h"
#include "kernproof/Model/CheckedCallee.h"
#include "kernproof/Model/DeviceState.h"
#include "kernproof/Transforms/AddressBounds.h"
#include "kernproof/Transforms/BoundsChecks.h"
#include "kernproof/Transforms/Normalize.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;

/// Starts the names of functions that return their first argument. The second
/// is its bounds, which so stay with a call until that is redirected.
static constexpr StringLiteral CarrierName = "kernproof.bounded.";

/// Each costs every look-up two comparisons.
static constexpr size_t MaxEscaped = 8;

static SmallVector<CallInst *> findKeptCalls(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (getCheckableCallee(I))
      Calls.push_back(cast<CallInst>(&I));
  return Calls;
}

static bool hasIndirectCall(Function &F) {
  return any_of(instructions(F), [](Instruction &I) {
    return isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall();
  });
}

static bool takesBounds(const Argument &Param) {
  return Param.getType()->isPointerTy() && !Param.hasByValAttr();
}

/// Replaces \p Normal by a function that also takes its pointers' bounds.
static Function *addBoundsParameters(Function &Normal,
                                     FunctionAnalysisManager &FAM) {
  LLVMContext &Context = Normal.getContext();
  SmallVector<Type *> Params(Normal.getFunctionType()->params());
  Params.append(count_if(Normal.args(), takesBounds),
                AddressBounds::getPackedType(Context));
  Function *Wider =
      Function::Create(FunctionType::get(Normal.getReturnType(), Params, false),
                       Normal.getLinkage(), "", Normal.getParent());
  Wider->takeName(&Normal);
  Wider->copyAttributesFrom(&Normal);
  Wider->copyMetadata(&Normal, 0);
  Wider->splice(Wider->end(), &Normal);
  unsigned Next = Normal.arg_size();
  for (auto [From, To] : zip(Normal.args(), Wider->args())) {
    To.takeName(&From);
    From.replaceAllUsesWith(&To);
    if (takesBounds(From))
      To.addAttr(Attribute::get(Context, BoundsParameterAttribute,
                                std::to_string(Next++)));
  }
  FAM.clear(Normal, Wider->getName());
  Normal.eraseFromParent();
  return Wider;
}

CheckedCallees::CheckedCallees(Function &Kernel, FunctionAnalysisManager &FAM,
                               bool Vouch)
    : FAM(FAM) {
  SmallVector<Function *> Callers = {&Kernel};
  while (!Callers.empty()) {
    Function &Caller = *Callers.pop_back_val();
    UsesHeap |= callsHeap(Caller);
    Needed |= UsesHeap || hasIndirectCall(Caller);
    for (CallInst *Call : findKeptCalls(Caller)) {
      if (Vouch)
        Call->setMetadata(CheckedCallMetadata,
                          MDNode::get(Call->getContext(), {}));
      auto [It, New] = Callees.try_emplace(Call->getCalledFunction());
      if (New)
        Callers.push_back(It->second.Normal = addBoundsParameters(
                              *normalizeCallee(*It->first, FAM), FAM));
    }
  }
  for (auto &[Original, Info] : Callees) {
    Info.Accesses = summarize(*Info.Normal, FAM);
    // No launch proves what the optimiser assumed here.
    if (!Info.Accesses.Kernel.Assumptions.empty())
      for (Access &A : Info.Accesses.Kernel.Accesses)
        if (A.Covered == Coverage::Static)
          A.Covered = Coverage::Residual;
    for (const Access &A : Info.Accesses.Kernel.Accesses)
      Needed |=
          A.Covered == Coverage::Launch || A.Covered == Coverage::Residual;
  }
}

CheckedCallees::~CheckedCallees() {
  for (auto &[Original, Info] : Callees) {
    FAM.clear(*Info.Normal, Info.Normal->getName());
    Info.Normal->eraseFromParent();
  }
}

static void attachBounds(CallInst &Call, AddressBounds &Addresses) {
  for (auto [Param, Passed] :
       zip(Call.getCalledFunction()->args(), Call.args())) {
    if (!takesBounds(Param))
      continue;
    IRBuilder<> B(&Call);
    Type *Ty = Param.getType();
    Value *Bounds = Addresses.pack(B, Passed);
    CallInst *Carrier = B.CreateCall(
        Call.getModule()->getOrInsertFunction(
            (CarrierName + Twine(Ty->getPointerAddressSpace())).str(), Ty, Ty,
            Bounds->getType()),
        {Passed, Bounds});
    Carrier->setDoesNotAccessMemory();
    Passed = Carrier;
  }
}

/// Undoes attachBounds for the argument \p Passed, and returns the bounds.
static Value *detachBounds(Use &Passed) {
  auto *Carrier = cast<CallInst>(Passed.get());
  Function *Declaration = Carrier->getCalledFunction();
  Value *Bounds = Carrier->getArgOperand(1);
  Carrier->replaceAllUsesWith(Carrier->getArgOperand(0));
  Carrier->eraseFromParent();
  if (Declaration->use_empty())
    Declaration->eraseFromParent();
  return Bounds;
}

void CheckedCallees::prepareCalls(KernelVariant &Variant) {
  if (!Needed)
    return;
  if (isKernel(Variant.function()))
    for (auto [Root, Id] : Variant.Ties.Roots)
      if (isa<GlobalVariable>(Root) &&
          Variant.summary().Buffers[Id].Memory == Space::Shared)
        SharedArrays[Id] = Root;
  markUsesAfterFrees(Variant);
  AddressBounds Addresses(Variant);
  for (CallInst *Call : findKeptCalls(Variant.function()))
    attachBounds(*Call, Addresses);
  for (auto [Id, Operand] : enumerate(Variant.Ties.Operands)) {
    if (!Operand.Inst || !isStrayCall(Variant.summary().Accesses[Id]))
      continue;
    IRBuilder<> B(Operand.Inst);
    callDeviceLibrary(
        B, "__kernproof_note_call", B.getVoidTy(),
        {Variant.log(), Variant.launchId(), B.getInt32(StrayCallSite | Id)});
  }
}

/// Appends the accesses of \p From to \p S, and ties \p From to their new ids.
static void append(Summary &S, KernelAccesses &From) {
  Summary &Own = From.Kernel;
  auto Shifted = [](uint32_t Id, size_t By) -> uint32_t {
    return Id == NoId ? NoId : Id + By;
  };
  const size_t Files = S.Files.size(), Locations = S.Locations.size();
  const size_t Buffers = S.Buffers.size();
  append_range(S.Files, Own.Files);
  for (Location Loc : Own.Locations)
    S.Locations.push_back({Shifted(Loc.File, Files), Loc.Line, Loc.Column,
                           Shifted(Loc.InlinedAt, Locations)});
  for (Buffer &B : Own.Buffers) {
    B.Loc = Shifted(B.Loc, Locations);
    S.Buffers.push_back(B);
  }
  for (auto &[Root, Id] : From.Roots)
    Id += Buffers;

  auto Add = [&](const Expr &E) -> ExprId {
    S.Exprs.push_back(E);
    return S.Exprs.size() - 1;
  };
  auto Opaque = [&](uint8_t Width) {
    S.Unknowns.push_back({"a function that cannot be inlined"});
    return Add({.Kind = Op::Unknown,
                .Width = Width,
                .Value = std::ssize(S.Unknowns) - 1});
  };
  const ExprId Offset = Opaque(64), Guard = Opaque(1);
  const uint32_t Order = S.Accesses.empty() ? 0 : S.Accesses.back().Order + 1;
  From.Operands.insert(From.Operands.begin(), S.Accesses.size(), {});
  for (Access A : Own.Accesses) {
    const Expr &Bytes = Own.Exprs[A.Bytes];
    A.Bytes = Bytes.Kind == Op::Constant ? Add(Bytes) : Opaque(64);
    A.Offset = Offset;
    A.Guard = Guard;
    A.Value = A.Loop = NoId;
    A.Order += Order;
    A.Buffer = Shifted(A.Buffer, Buffers);
    A.Loc = Shifted(A.Loc, Locations);
    if (A.Covered == Coverage::Launch || A.Covered == Coverage::Residual) {
      A.Covered = Coverage::Residual;
      A.Reason = CalleeReason;
    }
    S.Accesses.push_back(A);
  }
}

void CheckedCallees::redirectCalls(Function &Caller, Summary &S) {
  redirectHeapCalls(Caller, S);
  for (CallInst *Call : findKeptCalls(Caller)) {
    auto *Found = Callees.find(Call->getCalledFunction());
    if (Found == Callees.end())
      continue;
    Function *Checked = Found->second.Checked;
    SmallVector<Value *> Bounds;
    for (auto [Param, Passed] : zip(Found->first->args(), Call->args()))
      if (takesBounds(Param))
        Bounds.push_back(detachBounds(Passed));
    SmallVector<Value *> Arguments(Call->args());
    Arguments.append(Bounds);
    Arguments.push_back(Caller.getArg(Caller.arg_size() - 1));
    CallInst *New =
        CallInst::Create(Checked, Arguments, "", Call->getIterator());
    New->setAttributes(Call->getAttributes());
    New->setDebugLoc(Call->getDebugLoc());
    Call->replaceAllUsesWith(New);
    Call->eraseFromParent();
  }
}

void CheckedCallees::attach(Summary &S, ArrayRef<Function *> Variants) {
  Needed &= !Variants.empty();
  for (auto &[Original, Info] : Callees) {
    append(S, Info.Accesses);
    if (!Needed)
      continue;
    for (auto [Id, Array] : SharedArrays) {
      std::vector<Value *> &Escaped = Info.Accesses.Escaped;
      if (Escaped.size() < MaxEscaped && !is_contained(Escaped, Array)) {
        Escaped.push_back(Array);
        Info.Accesses.Roots.try_emplace(Array, Id);
      }
    }
    KernelVariant Copy(*Info.Normal, Info.Accesses, S, VariantKind::Checked);
    prepareCalls(Copy);
    insertBoundsChecks(Copy, FAM, /*MayMove=*/!Original->hasOptNone());
    Info.Checked = &Copy.function();
    Info.Checked->setName(VariantPrefix + "callee_" + Original->getName());
  }
  if (!Needed)
    return;
  for (Function *Variant : Variants)
    redirectCalls(*Variant, S);
  for (auto &[Original, Info] : Callees)
    redirectCalls(*Info.Checked, S);
}
