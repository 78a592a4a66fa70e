//===- KeepContraction.cpp - The same rounding in every variant -----------===//

#include "kernproof/Transforms/KeepContraction.h"
#include "QuietVariants.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;
using namespace kernproof;

void kernproof::keepContraction(Function &Variant) {
  DominatorTree DT(Variant);
  LoopInfo LI(DT);
  // The first block of each stretch that was one block. The branches of checks
  // are told from the program's own by their weights.
  DenseMap<BasicBlock *, BasicBlock *> Stretch;
  for (DomTreeNode *Node : depth_first(DT.getRootNode())) {
    BasicBlock *BB = Node->getBlock();
    BasicBlock *Above = Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
    bool Continues = Above && LI.getLoopFor(Above) == LI.getLoopFor(BB) &&
                     hasBranchWeightMD(*Above->getTerminator());
    BasicBlock *First = Continues ? Stretch[Above] : BB;
    Stretch[BB] = First;
  }

  for (Instruction &Sum : instructions(Variant)) {
    if (!is_contained({Instruction::FAdd, Instruction::FSub},
                      Sum.getOpcode()) ||
        !Sum.hasAllowContract())
      continue;
    for (Use &Operand : Sum.operands()) {
      auto *Product = dyn_cast<Instruction>(Operand);
      if (!Product || Product->getOpcode() != Instruction::FMul ||
          Stretch.lookup(Product->getParent()) !=
              Stretch.lookup(Sum.getParent()))
        continue;
      if (Product->hasOneUse()) {
        Product->moveBefore(Sum.getIterator());
      } else if (Product->getParent() != Sum.getParent()) {
        Instruction *Copy = Product->clone();
        Copy->insertBefore(Sum.getIterator());
        Operand.set(Copy);
      }
    }
  }
}

PreservedAnalyses KeepContractionPass::run(Module &M, ModuleAnalysisManager &) {
  bool Changed = false;
  for (Function &F : M) {
    if (!F.isDeclaration() && F.getName().starts_with(VariantPrefix)) {
      keepContraction(F);
      Changed = true;
    }
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
