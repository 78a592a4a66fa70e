//===- Variant.cpp - A sibling of a kernel, to be instrumented ------------===//

#include "kernproof/Transforms/Variant.h"
#include "FaultState.h"
#include "Remap.h"

#include "kernproof/Model/DeviceABI.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace kernproof;

static size_t boundsOffset(BufferId Id) {
  return sizeof(LaunchContext) + Id * sizeof(PointerBounds);
}

static void growContext(Function &F, size_t Bytes) {
  Argument *Context = F.getArg(F.arg_size() - 1);
  if (Bytes <= Context->getPassPointeeByValueCopySize(F.getDataLayout()))
    return;
  AttrBuilder Attributes(F.getContext());
  Type *Words = ArrayType::get(Type::getInt64Ty(F.getContext()), Bytes / 8);
  Context->addAttrs(
      Attributes.addByValAttr(Words).addAlignmentAttr(alignof(LaunchContext)));
}

static Function *cloneWithContext(Function &Normal, uint32_t Buffers,
                                  ValueToValueMapTy &Map) {
  LLVMContext &Context = Normal.getContext();
  SmallVector<Type *> Params(Normal.getFunctionType()->params());
  Params.push_back(PointerType::getUnqual(Context));
  Function *F = Function::Create(
      FunctionType::get(Normal.getReturnType(), Params, false),
      Normal.getLinkage(), Normal.getName(), Normal.getParent());
  for (auto [From, To] : zip(Normal.args(), F->args())) {
    To.setName(From.getName());
    Map[&From] = &To;
  }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(F, &Normal, Map, CloneFunctionChangeType::LocalChangesOnly,
                    Returns);

  F->getArg(Normal.arg_size())->setName("kernproof.context");
  if (isKernel(Normal))
    growContext(*F, boundsOffset(Buffers));
  return F;
}

static IRTies mapTies(const IRTies &From, ValueToValueMapTy &Map) {
  IRTies To = From;
  for (AccessOperand &Operand : To.Operands) {
    remapOperand(Map, Operand);
    if (Operand.Memory.Kind == Operation::Reference)
      Operand = {};
  }
  for (Instruction *&I : To.Syncs)
    I = getMapped(Map, I);
  for (Value *&V : concat<Value *>(To.Unknowns, To.Escaped))
    V = getMapped(Map, V);
  for (Use *&U : To.Undefined)
    U = &getMapped(Map, U->getUser())->getOperandUse(U->getOperandNo());
  To.Roots.clear();
  for (auto [Root, Id] : From.Roots)
    To.Roots[getMapped(Map, Root)] = Id;
  return To;
}

/// Removes assumes, the promise that loops end, and the branches to code that
/// is marked unreachable.
static void dropAssumptions(Function &F) {
  F.removeFnAttr(Attribute::MustProgress);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isa<AssumeInst>(I))
      I.eraseFromParent();
  for (BasicBlock &BB : F) {
    if (MDNode *Hints = BB.getTerminator()->getMetadata(LLVMContext::MD_loop))
      BB.getTerminator()->setMetadata(
          LLVMContext::MD_loop,
          makePostTransformationMetadata(F.getContext(), Hints,
                                         {"llvm.loop.mustprogress"}, {}));
    auto *Branch = dyn_cast<BranchInst>(BB.getTerminator());
    if (!Branch || !Branch->isConditional())
      continue;
    for (unsigned Side : {0, 1})
      if (isa<UnreachableInst>(Branch->getSuccessor(Side)->front()))
        Branch->setCondition(ConstantInt::getBool(F.getContext(), Side));
  }
}

static void hideOperands(ArrayRef<Use *> Operands, Instruction &Start) {
  IRBuilder<> B(&Start);
  // A phi must have one value for a block that it lists twice.
  SmallDenseMap<Type *, Value *> Zeros;
  for (Use *Operand : Operands) {
    Value *&Zero = Zeros[Operand->get()->getType()];
    if (!Zero)
      Zero = getHiddenZero(B, Operand->get()->getType());
    Operand->set(Zero);
  }
}

KernelVariant::KernelVariant(Function &Normal, const IRTies &Ties, Summary &S,
                             VariantKind Kind)
    : S(S), Kind(Kind),
      ContextRoom(isKernel(Normal) ? getParameterRoom(Normal) : 0) {
  ValueToValueMapTy Map;
  F = cloneWithContext(Normal, S.argumentBuffers(), Map);
  this->Ties = mapTies(Ties, Map);
  dropAssumptions(*F);

  BasicBlock &Entry = F->getEntryBlock();
  for (Instruction &I : make_early_inc_range(Entry))
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && Local->isStaticAlloca())
      I.moveBefore(Entry.begin());
  Entry.splitBasicBlock(Entry.getFirstNonPHIOrDbgOrAlloca());
  Start = Entry.getTerminator();
  hideOperands(this->Ties.Undefined, *Start);
}

Value *kernproof::readLaunchContext(Function &F, size_t Offset, Type *Ty) {
  BasicBlock &Entry = F.getEntryBlock();
  IRBuilder<> B(&Entry, Entry.begin());
  return B.CreateLoad(
      Ty, B.CreateConstInBoundsGEP1_64(B.getInt8Ty(),
                                       F.getArg(F.arg_size() - 1), Offset));
}

Value *KernelVariant::log() const {
  return readContext(offsetof(LaunchContext, Log),
                     PointerType::getUnqual(F->getContext()));
}

Value *KernelVariant::table() const {
  return readContext(offsetof(LaunchContext, Table),
                     PointerType::getUnqual(F->getContext()));
}

Value *KernelVariant::tool() const {
  return readContext(offsetof(LaunchContext, Tool),
                     PointerType::getUnqual(F->getContext()));
}

Value *KernelVariant::toolArgument() const {
  return readContext(offsetof(LaunchContext, ToolArgument),
                     Type::getInt64Ty(F->getContext()));
}

Value *KernelVariant::launchId() const {
  return readContext(offsetof(LaunchContext, LaunchId),
                     Type::getInt32Ty(F->getContext()));
}

Value *KernelVariant::dynamicShared() const {
  return readContext(offsetof(LaunchContext, DynamicShared),
                     Type::getInt32Ty(F->getContext()));
}

Value *KernelVariant::argumentOffset(BufferId Id) const {
  return readContext(boundsOffset(Id) + offsetof(PointerBounds, Offset),
                     Type::getInt64Ty(F->getContext()));
}

Value *KernelVariant::argumentSize(BufferId Id) const {
  return readContext(boundsOffset(Id) + offsetof(PointerBounds, Size),
                     Type::getInt64Ty(F->getContext()));
}

Value *KernelVariant::toolParameter(size_t Offset, Type *Ty) {
  Offset += boundsOffset(S.argumentBuffers());
  growContext(*F, alignTo(Offset + 1, sizeof(uint64_t)));
  return readContext(Offset, Ty);
}

CallInst *kernproof::callDeviceLibrary(IRBuilderBase &B, StringRef Name,
                                       Type *Result,
                                       ArrayRef<Value *> Arguments) {
  Function *F = B.GetInsertBlock()->getParent();
  SmallVector<Type *> Params(
      map_range(Arguments, [](Value *V) { return V->getType(); }));
  CallInst *Call =
      B.CreateCall(F->getParent()->getOrInsertFunction(
                       Name, FunctionType::get(Result, Params, false)),
                   Arguments);
  // A call that can be inlined needs a location if its caller has one.
  if (DISubprogram *Scope = F->getSubprogram(); Scope && !Call->getDebugLoc())
    Call->setDebugLoc(DILocation::get(F->getContext(), 0, 0, Scope));
  return Call;
}

std::optional<std::pair<Value *, Value *>>
KernelVariant::window(const WindowShape &Shape, Type *Ty) {
  // The host works each of them out at every launch.
  constexpr size_t MaxWindows = 48;
  size_t Index = find(S.Windows, Shape) - S.Windows.begin();
  size_t At = boundsOffset(S.argumentBuffers()) + Index * sizeof(IndexWindow);
  if ((Kind != VariantKind::Residual && Kind != VariantKind::Checked) ||
      Index == MaxWindows || int64_t(At + sizeof(IndexWindow)) > ContextRoom)
    return std::nullopt;
  if (Index == S.Windows.size())
    S.Windows.push_back(Shape);
  growContext(*F, At + sizeof(IndexWindow));
  return std::pair(readContext(At + offsetof(IndexWindow, First), Ty),
                   readContext(At + offsetof(IndexWindow, Last), Ty));
}
