//===- ImageTable.cpp - The entry points and their directory --------------===//

#include "ImageTable.h"
#include "Phases.h"
#include "ThreadBuilder.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof::cpu;

/// Dynamic shared memory follows the static, and suits any type.
static constexpr uint64_t DynamicSharedAlign = 128;

static Constant *defineArray(Module &M, ArrayRef<Constant *> Elements) {
  if (Elements.empty())
    return Constant::getNullValue(PointerType::getUnqual(M.getContext()));
  auto *Ty = ArrayType::get(Elements.front()->getType(), Elements.size());
  return new GlobalVariable(M, Ty, true, GlobalValue::PrivateLinkage,
                            ConstantArray::get(Ty, Elements));
}

static bool contains(ArrayRef<Function *> Functions,
                     function_ref<bool(const Instruction &)> Matches) {
  return any_of(Functions,
                [&](Function *F) { return any_of(instructions(*F), Matches); });
}

/// Whether the threads of a loop would share nothing that CUDA keeps apart.
static bool areIndependent(ArrayRef<Function *> Functions) {
  auto IsCopied = [](Function *F) {
    return any_of(F->args(), [](Argument &A) {
      return A.hasByValAttr() && !A.onlyReadsMemory();
    });
  };
  return none_of(Functions, IsCopied) &&
         !contains(Functions, [](const Instruction &I) {
           return isa<AllocaInst>(I) || I.isVolatile() || I.isAtomic();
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

static Function *createEntry(Module &M) {
  IRBuilder<> B(M.getContext());
  Type *Int = B.getInt32Ty();
  Function *Entry = Function::Create(
      FunctionType::get(B.getVoidTy(),
                        {B.getPtrTy(), B.getPtrTy(), Int, Int, Int}, false),
      GlobalValue::InternalLinkage, "", M);
  Entry->setDoesNotThrow();
  Entry->addDereferenceableParamAttr(0, sizeof(BlockState));
  Entry->addParamAttr(
      0, Attribute::getWithAlignment(M.getContext(), Align::Of<BlockState>()));
  Entry->addParamAttr(1, Attribute::NoAlias);
  Entry->addParamAttr(1, Attribute::ReadOnly);
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    Entry->addParamAttr(
        2 + Axis, Attribute::get(
                      M.getContext(), Attribute::Range,
                      ConstantRange(APInt(32, 0), APInt(32, MaxBlockThreads))));
  return Entry;
}

/// Emits the rest of an entry point. \p Arguments end with the BlockState.
static void emitBlock(IRBuilderBase &B, ArrayRef<Function *> Tree,
                      ArrayRef<Value *> Arguments) {
  Function &Kernel = *Tree.front(), &Entry = *B.GetInsertBlock()->getParent();
  Kernel.setCallingConv(CallingConv::C);
  Kernel.removeFnAttr(Attribute::NoInline);
  Kernel.addFnAttr(Attribute::AlwaysInline);
  auto Field = [&](size_t Offset) {
    return B.CreateLoad(B.getInt32Ty(),
                        B.CreatePtrAdd(Arguments.back(), B.getInt64(Offset)));
  };
  Axes Start, Size;
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    Start[Axis] = Entry.getArg(2 + Axis);
    Size[Axis] =
        Field(offsetof(BlockState, BlockDim) + Axis * sizeof(uint32_t));
  }

  bool Independent = areIndependent(Tree), MaySplit = contains(Tree, mayWait);
  if (auto Cut = contains(Tree.drop_front(), mayWait) ? std::nullopt
                                                      : Phases::cut(Kernel)) {
    Cut->emitBlock(B, Arguments, Size, Independent);
  } else {
    if (!MaySplit)
      Start.fill(B.getInt32(0));
    emitThreadLoop(B, Start, Size, Independent && !MaySplit, [&](Axes Thread) {
      SmallVector<Value *> All(Arguments);
      append_range(All, Thread);
      B.CreateCall(&Kernel, All);
      return MaySplit ? B.CreateIsNotNull(Field(offsetof(BlockState, Split)))
                      : nullptr;
    });
  }
  B.CreateRetVoid();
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
                                                    SharedUse Shared) {
  Function &Kernel = *Tree.front();
  Module &M = *Kernel.getParent();
  const DataLayout &Layout = M.getDataLayout();
  if (localSize(Tree) > MaxLocalSize || Shared.Bytes > MaxStaticShared ||
      Shared.End > SharedWindowSize / 2)
    return createStringError(
        "kernel '" + demangle(Kernel.getName()) + "' needs more than CUDA's " +
        Twine(MaxLocalSize >> 10) + " KiB of local or " +
        Twine(MaxStaticShared >> 10) + " KiB of static shared memory");
  const DISubprogram *Source = Kernel.getSubprogram();
  StringRef Name = Source ? Source->getName() : Kernel.getName();
  returnAtExits(Kernel);

  Function *Entry = createEntry(M);
  Entry->setName(Kernel.getName() + ".block");
  IRBuilder<> B(BasicBlock::Create(M.getContext(), "", Entry));
  SmallVector<Value *> Arguments;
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
  uint32_t MaxThreads = kernproof::getMaxThreads(Kernel);
  bool MayPoll = contains(Tree.getArrayRef(), [](const Instruction &I) {
    return getRequest(I) == Service::Poll;
  });
  emitBlock(B, Tree.getArrayRef(), Arguments);

  return ConstantStruct::getAnon(
      {B.CreateGlobalString(Kernel.getName()), B.CreateGlobalString(Name),
       Entry, defineArray(M, Parameters), B.getInt32(Parameters.size()),
       B.getInt32(Shared.Bytes),
       B.getInt32(alignTo(ReservedShared + Shared.End, DynamicSharedAlign)),
       B.getInt32(MaxThreads), B.getInt32(MayPoll)});
}

void kernproof::cpu::defineImage(Module &M, ArrayRef<Constant *> Kernels,
                                 ArrayRef<GlobalVariable *> Globals,
                                 uint32_t Architecture) {
  IRBuilder<> B(M.getContext());
  SmallVector<Constant *> Variables;
  for (GlobalVariable *GV : Globals) {
    GV->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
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
