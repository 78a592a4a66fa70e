//===- CheckedCallees.cpp - Functions that cannot be inlined --------------===//

#include "CheckedCallees.h"
#include "QuietVariants.h"

#include "kernproof/Analysis/Callees.h"
#include "kernproof/Model/CheckedCallee.h"
#include "kernproof/Transforms/BoundsChecks.h"
#include "kernproof/Transforms/Normalize.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace kernproof;

static SmallVector<CallInst *> findKeptCalls(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (getCheckableCallee(I))
      Calls.push_back(cast<CallInst>(&I));
  return Calls;
}

CheckedCallees::CheckedCallees(Function &Kernel, FunctionAnalysisManager &FAM,
                               bool Vouch)
    : FAM(FAM) {
  SmallVector<Function *> Callers = {&Kernel};
  while (!Callers.empty()) {
    for (CallInst *Call : findKeptCalls(*Callers.pop_back_val())) {
      if (Vouch)
        Call->setMetadata(CheckedCallMetadata,
                          MDNode::get(Call->getContext(), {}));
      auto [It, New] = Callees.try_emplace(Call->getCalledFunction());
      if (New)
        Callers.push_back(It->second.Normal = normalizeCallee(*It->first, FAM));
    }
  }
  for (auto &[Original, Info] : Callees) {
    Info.Accesses = summarize(*Info.Normal, FAM);
    // No launch proves what the optimiser assumed here.
    if (!Info.Accesses.Kernel.Assumptions.empty())
      for (Access &A : Info.Accesses.Kernel.Accesses)
        if (A.Covered == Coverage::Static)
          A.Covered = Coverage::Residual;
  }
}

CheckedCallees::~CheckedCallees() {
  for (auto &[Original, Info] : Callees) {
    FAM.clear(*Info.Normal, Info.Normal->getName());
    Info.Normal->eraseFromParent();
  }
}

bool CheckedCallees::needChecks() const {
  return any_of(Callees, [](const auto &Entry) {
    return any_of(Entry.second.Accesses.Kernel.Accesses, [](const Access &A) {
      return A.Covered == Coverage::Launch || A.Covered == Coverage::Residual;
    });
  });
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

void CheckedCallees::redirectCalls(Function &Caller) {
  for (CallInst *Call : findKeptCalls(Caller)) {
    auto *Found = Callees.find(Call->getCalledFunction());
    if (Found == Callees.end())
      continue;
    Function *Checked = Found->second.Checked;
    SmallVector<Value *> Arguments(Call->args());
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
  bool Needed = needChecks() && !Variants.empty();
  for (auto &[Original, Info] : Callees) {
    append(S, Info.Accesses);
    if (!Needed)
      continue;
    KernelVariant Copy(*Info.Normal, Info.Accesses, S, VariantKind::Checked);
    insertBoundsChecks(Copy, FAM);
    Info.Checked = &Copy.function();
    Info.Checked->setName(VariantPrefix + "callee_" + Original->getName());
  }
  if (!Needed)
    return;
  for (Function *Variant : Variants)
    redirectCalls(*Variant);
  for (auto &[Original, Info] : Callees)
    redirectCalls(*Info.Checked);
}
