//===- PathConditions.cpp - When a block runs -----------------------------===//

#include "PathConditions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace kernproof;

PathConditions::PathConditions(Function &F, DominatorTree &DT, LoopInfo &LI,
                               ExprBuilder &Exprs, Translator Translate)
    : DT(DT), LI(LI), Exprs(Exprs), Translate(std::move(Translate)) {
  ReversePostOrderTraversal<Function *> RPO(&F);
  Reducible = !containsIrreducibleCFG<const BasicBlock *>(RPO, LI);

  // Sorting by the positions of the enclosing headers keeps loops together.
  DenseMap<const BasicBlock *, SmallVector<unsigned, 4>> Keys;
  for (BasicBlock *BB : RPO) {
    llvm::Loop *L = LI.getLoopFor(BB);
    if (L && L->getHeader() == BB)
      L = L->getParentLoop();
    SmallVector<unsigned, 4> Key = Keys.lookup(L ? L->getHeader() : nullptr);
    Key.push_back(Blocks.size());
    Keys[BB] = std::move(Key);
    Blocks.push_back(BB);
  }
  sort(Blocks, [&](auto *A, auto *B) { return Keys.at(A) < Keys.at(B); });
  for (auto [Index, BB] : enumerate(Blocks))
    Position[BB] = Index;
}

BasicBlock *PathConditions::dominator(BasicBlock *BB) const {
  DomTreeNode *Node = DT.getNode(BB)->getIDom();
  return Node ? Node->getBlock() : nullptr;
}

ExprId PathConditions::guard(BasicBlock *BB) {
  SmallVector<BasicBlock *> Missing;
  BasicBlock *Known = BB;
  for (; Known && !Guards.contains(Known); Known = dominator(Known))
    Missing.push_back(Known);
  ExprId Guard = Known ? Guards[Known] : Exprs.boolean(true);
  for (BasicBlock *Next : reverse(Missing)) {
    Guard = Exprs.binary(Op::And, Guard, local(Next));
    Guards[Next] = Guard;
  }
  return Guard;
}

ExprId PathConditions::edge(BasicBlock *Dominator, BasicBlock *From,
                            BasicBlock *To) {
  SmallVector<BasicBlock *> Between;
  for (BasicBlock *BB = From; BB != Dominator; BB = dominator(BB))
    Between.push_back(BB);
  ExprId Condition = Exprs.boolean(true);
  for (BasicBlock *BB : reverse(Between))
    Condition = Exprs.binary(Op::And, Condition, local(BB));
  return Exprs.binary(Op::And, Condition, branch(From, To));
}

ExprId PathConditions::local(BasicBlock *BB) {
  if (auto It = Locals.find(BB); It != Locals.end())
    return It->second;
  BasicBlock *Dominator = dominator(BB);
  if (!Dominator)
    return Exprs.boolean(true);
  if (!Reducible)
    return Locals[BB] = Exprs.unknown(1, {"a jump into the middle of a loop"});

  // Why a loop ended says something about the indices that it leaves behind.
  llvm::Loop *Left = LI.getLoopFor(Dominator);
  bool ExitMatters =
      Left && !Left->contains(BB) && any_of(BB->phis(), [](const PHINode &P) {
        return P.getType()->isIntOrPtrTy();
      });
  if (!ExitMatters && alwaysFollows(BB, Dominator))
    return Locals[BB] = Exprs.boolean(true);

  // In order, so that working out one condition does not recurse for long.
  SmallVector<BasicBlock *> Sources;
  for (BasicBlock *From : predecessors(BB))
    if (isReachable(From) && Position[From] < Position[BB])
      Sources.push_back(From);
  sort(Sources, [&](auto *A, auto *B) { return Position[A] < Position[B]; });
  ExprId Condition = Exprs.boolean(false);
  for (BasicBlock *From : make_range(Sources.begin(), unique(Sources)))
    Condition = Exprs.binary(Op::Or, Condition, edge(Dominator, From, BB));
  return Locals[BB] = Condition;
}

bool PathConditions::alwaysFollows(BasicBlock *BB,
                                   BasicBlock *Dominator) const {
  SmallSetVector<BasicBlock *, 16> Region;
  Region.insert(Dominator);
  for (size_t I = 0; I < Region.size(); ++I) {
    BasicBlock *From = Region[I];
    if (succ_empty(From))
      return false;
    for (BasicBlock *To : successors(From)) {
      // A loop that BB is not in has ended, so its back edge was not taken.
      if (Position.at(To) <= Position.at(From)) {
        if (LI.getLoopFor(To)->contains(BB))
          return false;
      } else if (Position.at(To) > Position.at(BB)) {
        return false;
      } else if (To != BB) {
        Region.insert(To);
      }
    }
  }
  return true;
}

ExprId PathConditions::branch(BasicBlock *From, BasicBlock *To) {
  if (From->getUniqueSuccessor())
    return Exprs.boolean(true);
  Instruction *Terminator = From->getTerminator();
  if (auto *Branch = dyn_cast<BranchInst>(Terminator)) {
    ExprId Condition = Translate(Branch->getCondition());
    return Branch->getSuccessor(0) == To ? Condition : Exprs.negate(Condition);
  }

  auto *Switch = dyn_cast<SwitchInst>(Terminator);
  if (!Switch || Switch->getCondition()->getType()->getIntegerBitWidth() > 64)
    return Exprs.unknown(1, {"an unusual branch"});
  bool IsDefault = Switch->getDefaultDest() == To;
  ExprId Value = Translate(Switch->getCondition());
  ExprId Listed = Exprs.boolean(false);
  for (auto Case : Switch->cases())
    if ((Case.getCaseSuccessor() == To) != IsDefault)
      Listed = Exprs.binary(
          Op::Or, Listed,
          Exprs.binary(Op::Eq, Value, Translate(Case.getCaseValue())));
  return IsDefault ? Exprs.negate(Listed) : Listed;
}
