//===- ImageTable.cpp - The entry points and their directory --------------===//

#include "ImageTable.h"
#include "ThreadBuilder.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof::cpu;

/// Dynamic shared memory follows the static, and suits any type.
static constexpr uint64_t DynamicSharedAlign = 16;

static Constant *defineArray(Module &M, ArrayRef<Constant *> Elements) {
  if (Elements.empty())
    return Constant::getNullValue(PointerType::getUnqual(M.getContext()));
  auto *Ty = ArrayType::get(Elements.front()->getType(), Elements.size());
  return new GlobalVariable(M, Ty, true, GlobalValue::PrivateLinkage,
                            ConstantArray::get(Ty, Elements));
}

static bool requests(const CallTree &Kernel,
                     function_ref<bool(Service)> Matches) {
  return any_of(Kernel, [&](Function *F) {
    return any_of(instructions(*F), [&](Instruction &I) {
      std::optional<Service> Kind = getRequest(I);
      return Kind && Matches(*Kind);
    });
  });
}

/// In the kernel itself an exit is a return, which keeps to the loop of
/// threads.
static void returnAtExits(Function &Kernel) {
  SmallVector<Instruction *> Exits;
  for (Instruction &I : instructions(Kernel))
    if (getRequest(I) == Service::Exit)
      Exits.push_back(&I);
  for (Instruction *Exit : Exits) {
    BasicBlock *Block = Exit->getParent();
    Block->splitBasicBlock(Exit);
    Block->getTerminator()->eraseFromParent();
    ReturnInst::Create(Kernel.getContext(), Block);
    Exit->eraseFromParent();
  }
}

/// Builds the loops over x, y and z around \p Call, whose last three arguments
/// say where they start. If \p MaySplit, a split block ends them.
static void loopOverThreads(CallInst &Call, ArrayRef<Value *> Limits,
                            bool MaySplit) {
  Function &Entry = *Call.getFunction();
  auto NewBlock = [&] {
    return BasicBlock::Create(Entry.getContext(), "", &Entry);
  };
  BasicBlock *Previous = Call.getParent();
  BasicBlock *Done = Previous->splitBasicBlock(Call.getNextNode());
  Previous->getTerminator()->eraseFromParent();

  // Each pass through the outer loop runs one row.
  IRBuilder<> B(Previous);
  BasicBlock *Row = NewBlock(), *Thread = NewBlock(), *NextRow = NewBlock();
  B.CreateBr(Row);
  B.SetInsertPoint(Row);
  unsigned FirstAxis = Call.arg_size() - 3;
  PHINode *Start[3];
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    Start[Axis] = B.CreatePHI(B.getInt32Ty(), 2);
    Start[Axis]->addIncoming(Call.getArgOperand(FirstAxis + Axis), Previous);
    Call.setArgOperand(FirstAxis + Axis, Start[Axis]);
  }
  B.CreateBr(Thread);

  B.SetInsertPoint(Thread);
  PHINode *X = B.CreatePHI(B.getInt32Ty(), 2);
  X->addIncoming(Start[0], Row);
  Call.setArgOperand(FirstAxis, X);
  Call.removeFromParent();
  B.Insert(&Call);
  if (MaySplit) {
    Value *Split =
        B.CreateLoad(B.getInt32Ty(),
                     B.CreatePtrAdd(Entry.getArg(0),
                                    B.getInt64(offsetof(BlockState, Split))));
    BasicBlock *Whole = NewBlock();
    B.CreateCondBr(B.CreateIsNull(Split), Whole, Done);
    B.SetInsertPoint(Whole);
  }
  Value *NextX = B.CreateAdd(X, B.getInt32(1), "", true, true);
  X->addIncoming(NextX, B.GetInsertBlock());
  B.CreateCondBr(B.CreateICmpULT(NextX, Limits[0]), Thread, NextRow);

  B.SetInsertPoint(NextRow);
  Value *NextY = B.CreateAdd(Start[1], B.getInt32(1));
  Value *Wraps = B.CreateICmpEQ(NextY, Limits[1]);
  Value *NextZ = B.CreateAdd(Start[2], B.CreateZExt(Wraps, B.getInt32Ty()));
  Start[0]->addIncoming(B.getInt32(0), NextRow);
  Start[1]->addIncoming(B.CreateSelect(Wraps, B.getInt32(0), NextY), NextRow);
  Start[2]->addIncoming(NextZ, NextRow);
  B.CreateCondBr(B.CreateICmpULT(NextZ, Limits[2]), Row, Done);
}

static Function *createEntry(Module &M) {
  IRBuilder<> B(M.getContext());
  Type *Int = B.getInt32Ty();
  Function *Entry = Function::Create(
      FunctionType::get(B.getVoidTy(),
                        {B.getPtrTy(), B.getPtrTy(), Int, Int, Int}, false),
      GlobalValue::InternalLinkage, "", M);
  Entry->setDoesNotThrow();
  Entry->addDereferenceableParamAttr(0, sizeof(BlockState));
  Entry->addParamAttr(1, Attribute::NoAlias);
  Entry->addParamAttr(1, Attribute::ReadOnly);
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    Entry->addParamAttr(
        2 + Axis, Attribute::get(
                      M.getContext(), Attribute::Range,
                      ConstantRange(APInt(32, 0), APInt(32, MaxBlockThreads))));
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Entry));
  B.CreateRetVoid();
  return Entry;
}

static uint64_t localSize(const CallTree &Kernel) {
  uint64_t Largest = 0;
  for (Function *F : Kernel) {
    uint64_t Frame = 0;
    for (Instruction &I : F->getEntryBlock())
      if (auto *Local = dyn_cast<AllocaInst>(&I))
        Frame += Local->getAllocationSize(F->getDataLayout())
                     .value_or(TypeSize::getZero());
    Largest = std::max(Largest, Frame);
  }
  return Largest;
}

Expected<Constant *> kernproof::cpu::describeKernel(const CallTree &Tree,
                                                    uint64_t StaticShared) {
  Function &Kernel = *Tree.front();
  Module &M = *Kernel.getParent();
  const DataLayout &Layout = M.getDataLayout();
  if (localSize(Tree) > MaxLocalSize || StaticShared > MaxStaticShared)
    return createStringError(
        "kernel '" + demangle(Kernel.getName()) + "' needs more than CUDA's " +
        Twine(MaxLocalSize >> 10) + " KiB of local or " +
        Twine(MaxStaticShared >> 10) + " KiB of static shared memory");
  returnAtExits(Kernel);

  Function *Entry = createEntry(M);
  Entry->setName(Kernel.getName() + ".block");
  IRBuilder<> B(Entry->getEntryBlock().getTerminator());
  SmallVector<Value *> Arguments, Limits;
  SmallVector<Constant *> Parameters;
  uint64_t End = 0;
  for (Argument &A : drop_end(Kernel.args(), ThreadParameters)) {
    Type *Ty = A.hasByValAttr() ? A.getParamByValType() : A.getType();
    uint64_t Offset = alignTo(
        End, Layout.getValueOrABITypeAlignment(
                 A.hasByValAttr() ? A.getParamAlign() : std::nullopt, Ty));
    End = Offset + Layout.getTypeAllocSize(Ty);
    Parameters.push_back(ConstantStruct::getAnon(
        {B.getInt32(Offset), B.getInt32(End - Offset)}));
    Value *Slot = B.CreateInBoundsPtrAdd(Entry->getArg(1), B.getInt64(Offset));
    Arguments.push_back(A.hasByValAttr()
                            ? B.CreateAddrSpaceCast(Slot, A.getType())
                            : B.CreateLoad(Ty, Slot));
  }
  Entry->addDereferenceableParamAttr(1, End);
  Entry->addParamAttr(
      1, Attribute::getWithAlignment(M.getContext(), Align(ParameterAlign)));
  Arguments.push_back(Entry->getArg(0));
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    Arguments.push_back(Entry->getArg(2 + Axis));
    Limits.push_back(B.CreateLoad(
        B.getInt32Ty(),
        B.CreatePtrAdd(Entry->getArg(0),
                       B.getInt64(offsetof(BlockState, BlockDim) + 4 * Axis))));
  }
  uint32_t MaxThreads = kernproof::getMaxThreads(Kernel);
  Kernel.setCallingConv(CallingConv::C);
  Kernel.removeFnAttr(Attribute::NoInline);
  Kernel.addFnAttr(Attribute::AlwaysInline);
  loopOverThreads(
      *B.CreateCall(&Kernel, Arguments), Limits,
      requests(Tree, [](Service Kind) { return Kind <= Service::Exit; }));

  return ConstantStruct::getAnon(
      {B.CreateGlobalString(Kernel.getName()), Entry,
       defineArray(M, Parameters), B.getInt32(Parameters.size()),
       B.getInt32(alignTo(StaticShared, DynamicSharedAlign)),
       B.getInt32(MaxThreads), B.getInt32(requests(Tree, [](Service Kind) {
         return Kind == Service::Poll;
       }))});
}

void kernproof::cpu::defineImage(Module &M, ArrayRef<Constant *> Kernels,
                                 uint32_t Architecture) {
  IRBuilder<> B(M.getContext());
  SmallVector<Constant *> Variables;
  for (GlobalVariable *GV : to_vector(make_pointer_range(M.globals()))) {
    if (GV->isDeclaration() || GV->hasPrivateLinkage())
      continue;
    if (GV->isExternallyInitialized())
      GV->setConstant(false);
    Variables.push_back(ConstantStruct::getAnon(
        {B.CreateGlobalString(GV->getName(), "", 0, &M),
         ConstantExpr::getPointerBitCastOrAddrSpaceCast(GV, B.getPtrTy()),
         B.getInt64(M.getDataLayout().getTypeAllocSize(GV->getValueType()))}));
  }
  for (GlobalValue &GV : M.global_values()) {
    if (auto *Object = dyn_cast<GlobalObject>(&GV))
      Object->setComdat(nullptr);
    if (!GV.isDeclaration() && !GV.hasLocalLinkage())
      GV.setLinkage(GlobalValue::InternalLinkage);
  }
  Constant *Image = ConstantStruct::getAnon(
      {B.getInt32(ImageVersion), B.getInt32(Architecture),
       defineArray(M, Kernels), defineArray(M, Variables),
       B.getInt32(Kernels.size()), B.getInt32(Variables.size())});
  M.insertGlobalVariable(new GlobalVariable(Image->getType(), true,
                                            GlobalValue::ExternalLinkage, Image,
                                            ImageSymbol));
}
