//===- ThreadLoop.cpp - The loop over the threads of a block --------------===//

#include "ThreadLoop.h"

using namespace llvm;
using namespace kernproof::cpu;

static void annotate(BranchInst &Latch, BasicBlock &First, bool Independent) {
  LLVMContext &Context = Latch.getContext();
  auto Property = [&](StringRef Name, Metadata *Value) {
    return MDNode::get(Context, {MDString::get(Context, Name), Value});
  };
  // Rows are often too short for more than one vector at a time.
  SmallVector<Metadata *> Properties = {
      nullptr,
      Property("llvm.loop.interleave.count",
               ConstantAsMetadata::get(IRBuilder<>(Context).getInt32(1)))};
  if (Independent) {
    MDNode *Group = MDNode::getDistinct(Context, {});
    Properties.push_back(Property("llvm.loop.parallel_accesses", Group));
    for (BasicBlock &Block :
         make_range(First.getIterator(), First.getParent()->end()))
      for (Instruction &I : Block)
        if (I.mayReadOrWriteMemory())
          I.setMetadata(LLVMContext::MD_access_group, Group);
  }
  MDNode *Loop = MDNode::getDistinct(Context, Properties);
  Loop->replaceOperandWith(0, Loop);
  Latch.setMetadata(LLVMContext::MD_loop, Loop);
}

void kernproof::cpu::emitThreadLoop(IRBuilderBase &B, Axes Start, Axes Size,
                                    bool Independent,
                                    function_ref<Value *(Axes)> Body) {
  BasicBlock *Before = B.GetInsertBlock();
  auto NewBlock = [&] {
    return BasicBlock::Create(B.getContext(), "", Before->getParent());
  };
  BasicBlock *Row = NewBlock(), *NextRow = NewBlock(), *Done = NewBlock(),
             *Thread = NewBlock();
  B.CreateBr(Row);

  B.SetInsertPoint(Row);
  std::array<PHINode *, 3> First;
  for (auto [Phi, From] : zip(First, Start)) {
    Phi = B.CreatePHI(B.getInt32Ty(), 2);
    Phi->addIncoming(From, Before);
  }
  B.CreateBr(Thread);

  B.SetInsertPoint(Thread);
  PHINode *X = B.CreatePHI(B.getInt32Ty(), 2);
  X->addIncoming(First[0], Row);
  if (Value *Stop = Body({X, First[1], First[2]})) {
    BasicBlock *GoOn = NewBlock();
    B.CreateCondBr(Stop, Done, GoOn);
    B.SetInsertPoint(GoOn);
  }
  Value *NextX = B.CreateAdd(X, B.getInt32(1), "", true, true);
  X->addIncoming(NextX, B.GetInsertBlock());
  annotate(*B.CreateCondBr(B.CreateICmpULT(NextX, Size[0]), Thread, NextRow),
           *Thread, Independent);

  B.SetInsertPoint(NextRow);
  Value *NextY = B.CreateAdd(First[1], B.getInt32(1));
  Value *Wraps = B.CreateICmpEQ(NextY, Size[1]);
  Value *NextZ = B.CreateAdd(First[2], B.CreateZExt(Wraps, B.getInt32Ty()));
  First[0]->addIncoming(B.getInt32(0), NextRow);
  First[1]->addIncoming(B.CreateSelect(Wraps, B.getInt32(0), NextY), NextRow);
  First[2]->addIncoming(NextZ, NextRow);
  B.CreateCondBr(B.CreateICmpULT(NextZ, Size[2]), Row, Done);
  B.SetInsertPoint(Done);
}

Value *kernproof::cpu::linearize(IRBuilderBase &B, Axes Thread, Axes Size) {
  Value *Index = Thread[2];
  for (unsigned Axis : {1, 0})
    Index = B.CreateAdd(B.CreateMul(Index, Size[Axis], "", true, true),
                        Thread[Axis], "", true, true);
  return Index;
}
