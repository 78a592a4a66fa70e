//===- ThreadBuilder.cpp - IR that knows which thread runs it -------------===//

#include "ThreadBuilder.h"
#include "ThreadLoop.h"

#include "kernproof/Report/Describe.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof::cpu;

static constexpr char RequestName[] = "kernproof.request";
/// The operands of a request; those of BlockState::Request follow.
enum { KindOperand, OrderOperand, TextOperand, ThreadOperand };

static FunctionType *withThreadParameters(FunctionType *Ty) {
  SmallVector<Type *> Parameters(Ty->params());
  Parameters.push_back(PointerType::getUnqual(Ty->getContext()));
  Parameters.append(3, Type::getInt32Ty(Ty->getContext()));
  return FunctionType::get(Ty->getReturnType(), Parameters, false);
}

/// What was inferred for a GPU no longer holds, nor does its target.
static AttributeList withoutInferences(LLVMContext &Context,
                                       AttributeList List) {
  AttrBuilder Kept(Context);
  for (Attribute A : List.getFnAttrs())
    if (A.isStringAttribute()
            ? A.getKindAsString().starts_with("nvvm.")
            : is_contained(
                  {Attribute::NoInline, Attribute::Cold, Attribute::NoReturn},
                  A.getKindAsEnum()))
      Kept.addAttribute(A);
  Kept.addAttribute(Attribute::NoUnwind);
  return List.removeFnAttributes(Context).addFnAttributes(Context, Kept);
}

static void extendFunction(Function &Old) {
  Function *New = Function::Create(withThreadParameters(Old.getFunctionType()),
                                   Old.getLinkage(), "", Old.getParent());
  New->takeName(&Old);
  New->setAttributes(withoutInferences(Old.getContext(), Old.getAttributes()));
  New->setCallingConv(Old.getCallingConv());
  New->copyMetadata(&Old, 0);
  New->splice(New->end(), &Old);
  for (auto [From, To] : zip_first(Old.args(), New->args()))
    From.replaceAllUsesWith(&To);
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

static void extendCall(CallInst &Old) {
  ThreadBuilder B(&Old);
  SmallVector<Value *> Arguments(Old.args());
  Arguments.append({B.block(), B.threadIdx(0), B.threadIdx(1), B.threadIdx(2)});
  CallInst *New = B.CreateCall(withThreadParameters(Old.getFunctionType()),
                               Old.getCalledOperand(), Arguments);
  New->setAttributes(withoutInferences(Old.getContext(), Old.getAttributes()));
  New->setCallingConv(Old.getCallingConv());
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

void kernproof::cpu::addThreadParameters(Module &M) {
  for (Function *F : to_vector(make_pointer_range(M)))
    if (!F->isDeclaration())
      extendFunction(*F);
  for (Function &F : M) {
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      auto *Call = dyn_cast<CallInst>(&I);
      if (!Call || Call->isInlineAsm())
        continue;
      auto *Callee = dyn_cast<Function>(Call->getCalledOperand());
      if (!Callee || !Callee->isDeclaration())
        extendCall(*Call);
    }
  }
}

Value *ThreadBuilder::block() {
  Function *F = GetInsertBlock()->getParent();
  return F->getArg(F->arg_size() - ThreadParameters);
}

Value *ThreadBuilder::threadIdx(unsigned Axis) {
  Function *F = GetInsertBlock()->getParent();
  return F->getArg(F->arg_size() - ThreadParameters + 1 + Axis);
}

Value *ThreadBuilder::field(size_t Offset, Type *Ty) {
  LoadInst *Load =
      CreateLoad(Ty, CreateConstInBoundsGEP1_64(getInt8Ty(), block(), Offset));
  Load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
  return Load;
}

Value *ThreadBuilder::axis(size_t Offset, unsigned Axis) {
  return field(Offset + Axis * sizeof(uint32_t), getInt32Ty());
}

Value *ThreadBuilder::sharedWindow() {
  return field(offsetof(BlockState, Shared), getPtrTy());
}

Value *ThreadBuilder::linearThread() {
  constexpr size_t Size = offsetof(BlockState, BlockDim);
  return linearize(*this, {threadIdx(0), threadIdx(1), threadIdx(2)},
                   {axis(Size, 0), axis(Size, 1)});
}

Value *ThreadBuilder::lane() { return CreateAnd(linearThread(), WarpSize - 1); }

Value *ThreadBuilder::reinterpret(Value *V, Type *To, bool Signed) {
  if (V->getType() == To)
    return V;
  auto BitsOf = [&](Type *Ty) {
    return getIntNTy(Ty->isPointerTy() ? 64 : Ty->getPrimitiveSizeInBits());
  };
  Value *Bits = CreateBitOrPointerCast(V, BitsOf(V->getType()));
  return CreateBitOrPointerCast(CreateIntCast(Bits, BitsOf(To), Signed), To);
}

CallInst *ThreadBuilder::request(Service Kind, ArrayRef<Value *> Operands,
                                 StringRef Text, uint32_t Order) {
  SmallVector<Value *> Arguments = {
      getInt32(static_cast<uint32_t>(Kind)), getInt32(Order),
      Text.empty() ? Constant::getNullValue(getPtrTy())
                   : CreateGlobalString(Text),
      linearThread()};
  for (unsigned I = 0; I != 3; ++I)
    Arguments.push_back(I < Operands.size()
                            ? reinterpret(Operands[I], getInt64Ty())
                            : getInt64(0));
  auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
  return CreateCall(
      module().getOrInsertFunction(
          RequestName, FunctionType::get(getInt64Ty(), Types, false)),
      Arguments);
}

void ThreadBuilder::refuse(const Twine &What) {
  request(Service::Refuse, {}, What.str());
}

std::optional<Service> kernproof::cpu::getRequest(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  if (!Call || Call->getCalledOperand()->getName() != RequestName)
    return std::nullopt;
  return static_cast<Service>(
      cast<ConstantInt>(Call->getArgOperand(KindOperand))->getZExtValue());
}

User::const_op_range
kernproof::cpu::getRequestOperands(const Instruction &Request) {
  return drop_begin(cast<CallInst>(Request).args(), ThreadOperand + 1);
}

bool kernproof::cpu::mayWait(const Instruction &I) {
  std::optional<Service> Kind = getRequest(I);
  return Kind && *Kind <= Service::Exit;
}

std::optional<size_t> kernproof::cpu::getBlockField(const Instruction &I) {
  const auto *Load = dyn_cast<LoadInst>(&I);
  if (!Load || !Load->hasMetadata(LLVMContext::MD_invariant_load))
    return std::nullopt;
  APInt Offset(64, 0);
  const Value *Base =
      Load->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(
          I.getDataLayout(), Offset);
  const Function &F = *I.getFunction();
  if (Base != F.getArg(F.arg_size() - ThreadParameters))
    return std::nullopt;
  return Offset.getZExtValue();
}

void kernproof::cpu::setOrder(Instruction &Request, uint32_t Order) {
  Request.setOperand(
      OrderOperand,
      ConstantInt::get(Type::getInt32Ty(Request.getContext()), Order));
}

/// Leaves the toolkit's and the compiler's headers for the line that used them.
static const DILocation *getUserLocation(const DILocation *Loc) {
  while (Loc && Loc->getInlinedAt() &&
         (!Loc->getLine() || kernproof::isSystemHeader(Loc->getFilename())))
    Loc = Loc->getInlinedAt();
  return Loc;
}

void kernproof::cpu::finishRequests(Module &M) {
  Function *Placeholder = M.getFunction(RequestName);
  if (!Placeholder)
    return;
  StringMap<Constant *> Files;
  for (User *U : make_early_inc_range(Placeholder->users())) {
    auto &Old = cast<CallInst>(*U);
    ThreadBuilder B(&Old);
    const DILocation *Loc = getUserLocation(Old.getDebugLoc());
    StringRef FileName = Loc ? Loc->getFilename() : "";
    Constant *&File = Files[FileName];
    if (!File)
      File = B.CreateGlobalString(FileName);
    auto Operand = [&](unsigned I) {
      return cast<Constant>(Old.getArgOperand(I));
    };
    Constant *Site = ConstantStruct::getAnon(
        {Operand(KindOperand), Operand(OrderOperand), Operand(TextOperand),
         File, B.getInt32(Loc ? Loc->getLine() : 0),
         B.getInt32(Loc ? Loc->getColumn() : 0)});

    SmallVector<Value *> Arguments = {
        B.block(), new GlobalVariable(M, Site->getType(), true,
                                      GlobalValue::PrivateLinkage, Site)};
    append_range(Arguments, drop_begin(Old.args(), ThreadOperand));
    auto Types =
        map_to_vector(Arguments, [](Value *V) { return V->getType(); });
    CallInst *New = B.CreateCall(
        FunctionType::get(B.getInt64Ty(), Types, false),
        B.field(offsetof(BlockState, Request), B.getPtrTy()), Arguments);
    New->setDoesNotThrow();
    if (is_contained({Service::Exit, Service::Trap, Service::Refuse,
                      Service::FailAssert},
                     *getRequest(Old)))
      New->setDoesNotReturn();
    Old.replaceAllUsesWith(New);
    Old.eraseFromParent();
  }
  Placeholder->eraseFromParent();
}
