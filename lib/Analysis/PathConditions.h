//===- PathConditions.h - When a block runs ---------------------*- C++ -*-===//
//
// Conditions are taken in the control flow graph without its back edges, which
// is what one iteration of each loop sees. A block's guard is that of its
// immediate dominator, and the disjunction of the paths between the two. So
// guards share their prefixes, and their size is linear in the kernel's.
//
// The conditions are exact, not just necessary, because they also choose
// between the operands of phis.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_ANALYSIS_PATHCONDITIONS_H
#define KERNPROOF_LIB_ANALYSIS_PATHCONDITIONS_H

#include "ExprBuilder.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <functional>

namespace kernproof {

class PathConditions {
public:
  using Translator = std::function<ExprId(llvm::Value *)>;

  PathConditions(llvm::Function &F, llvm::DominatorTree &DT, llvm::LoopInfo &LI,
                 ExprBuilder &Exprs, Translator Translate);

  /// The reachable blocks in topological order, with each loop contiguous.
  llvm::ArrayRef<llvm::BasicBlock *> blocks() const { return Blocks; }

  /// Without this there is no telling iterations apart: all is Unknown.
  bool isReducible() const { return Reducible; }

  bool isReachable(const llvm::BasicBlock *BB) const {
    return Position.contains(BB);
  }

  ExprId guard(llvm::BasicBlock *BB);

  /// That control goes along the edge, given that it reached \p Dominator.
  ExprId edge(llvm::BasicBlock *Dominator, llvm::BasicBlock *From,
              llvm::BasicBlock *To);

  /// That \p BB runs, given that its immediate dominator did.
  ExprId local(llvm::BasicBlock *BB);

  llvm::BasicBlock *dominator(llvm::BasicBlock *BB) const;

private:
  ExprId branch(llvm::BasicBlock *From, llvm::BasicBlock *To);
  bool alwaysFollows(llvm::BasicBlock *BB, llvm::BasicBlock *Dominator) const;

  llvm::DominatorTree &DT;
  llvm::LoopInfo &LI;
  ExprBuilder &Exprs;
  Translator Translate;
  bool Reducible = true;
  std::vector<llvm::BasicBlock *> Blocks;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Position;
  llvm::DenseMap<const llvm::BasicBlock *, ExprId> Guards, Locals;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_PATHCONDITIONS_H
