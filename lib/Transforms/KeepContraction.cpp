//===- KeepContraction.cpp - The same rounding in every variant -----------===//

#include "kernproof/Transforms/KeepContraction.h"
#include "QuietVariants.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/StableHashing.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace kernproof;

/// Holds a product's place, since it loses its location if it changes blocks.
static constexpr StringLiteral PlaceMetadata = "kernproof.place";

/// The same for an instruction and its copy in a variant, given line tables.
static uint32_t hashPlace(const Instruction &I) {
  if (MDNode *Kept = I.getMetadata(PlaceMetadata))
    return mdconst::extract<ConstantInt>(Kept->getOperand(0))->getZExtValue();
  stable_hash Hash = 0;
  for (const DILocation *Loc = I.getDebugLoc(); Loc; Loc = Loc->getInlinedAt())
    Hash = stable_hash_combine(Hash, Loc->getLine(), Loc->getColumn());
  return Hash;
}

static void keepPlace(Instruction &I) {
  Constant *Hash =
      ConstantInt::get(Type::getInt32Ty(I.getContext()), hashPlace(I));
  I.setMetadata(PlaceMetadata,
                MDNode::get(I.getContext(), ConstantAsMetadata::get(Hash)));
}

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

  for (Instruction &I : instructions(Variant))
    if (I.getOpcode() == Instruction::FMul)
      keepPlace(I);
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

static bool isSumOfProducts(Instruction &I) {
  auto Product = m_OneUse(m_FMul(m_Value(), m_Value()));
  return match(&I, m_FAdd(Product, Product));
}

/// Of a * b + c * d the first product is fused. Which comes first follows from
/// where the optimiser has left their operands, which checks change.
static void orderProductsAlike(Function &Original, Function &Variant) {
  auto Places = [](Instruction &Sum, unsigned First) {
    return std::pair(hashPlace(*cast<Instruction>(Sum.getOperand(First))),
                     hashPlace(*cast<Instruction>(Sum.getOperand(1 - First))));
  };
  DenseSet<std::pair<uint32_t, uint32_t>> Orders;
  for (Instruction &Sum :
       make_filter_range(instructions(Original), isSumOfProducts))
    Orders.insert(Places(Sum, 0));
  for (Instruction &Sum :
       make_filter_range(instructions(Variant), isSumOfProducts))
    if (!Orders.contains(Places(Sum, 0)) && Orders.contains(Places(Sum, 1)))
      cast<BinaryOperator>(Sum).swapOperands();
}

/// A variant's name ends in an underscore and that of its original.
static Function *findOriginal(Function &Variant) {
  for (StringRef Name = Variant.getName().drop_front(VariantPrefix.size());
       !(Name = Name.split('_').second).empty();)
    if (Function *Original = Variant.getParent()->getFunction(Name))
      return Original;
  return nullptr;
}

PreservedAnalyses KeepContractionPass::run(Module &M, ModuleAnalysisManager &) {
  bool Changed = false;
  for (Function &F : M) {
    if (!F.isDeclaration() && F.getName().starts_with(VariantPrefix)) {
      keepContraction(F);
      if (Function *Original = findOriginal(F))
        orderProductsAlike(*Original, F);
      Changed = true;
    }
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
