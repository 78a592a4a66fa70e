//===- Registration.cpp - Telling CUDA of kernels and variables -----------===//
//
// Clang writes this code only when it has the finished device image. That is
// not so for relocatable code, or for host IR that was compiled on its own.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace kernproof;

/// In relocatable code, clang makes a file's own symbols unique by a suffix.
static StringRef withoutFileSuffix(StringRef Name) {
  constexpr size_t HashDigits = 16;
  for (StringRef Marker : {"__static__", "__intern__"})
    if (auto [Base, Hash] = Name.rsplit(Marker);
        !Hash.empty() && Hash.size() <= HashDigits &&
        Hash.find_first_not_of("0123456789abcdef") == StringRef::npos)
      return Base;
  return Name;
}

bool kernproof::resolveEarlyStaticUses(Module &Device) {
  SmallVector<GlobalVariable *> Stale;
  for (GlobalVariable &Renamed : Device.globals()) {
    GlobalVariable *Early =
        Device.getNamedGlobal(withoutFileSuffix(Renamed.getName()));
    if (Early && Early != &Renamed && !Renamed.isDeclaration()) {
      Early->replaceAllUsesWith(&Renamed);
      Stale.push_back(Early);
    }
  }
  for (GlobalVariable *Early : Stale)
    Early->eraseFromParent();
  return !Stale.empty();
}

/// A shadow has no value of its own. Nor has a constant of an empty class.
static bool isShadow(const GlobalVariable &G) {
  return G.hasInitializer() && isa<UndefValue>(G.getInitializer()) &&
         !G.hasPrivateLinkage() &&
         !(G.isConstant() &&
           G.getDataLayout().getTypeAllocSize(G.getValueType()) <= 1);
}

std::vector<DeviceSymbol> kernproof::pairSymbols(Module &Host,
                                                 const Module &Device) {
  StringMap<const GlobalValue *> Defined;
  for (const GlobalValue &G : Device.global_values())
    if (!G.isDeclaration())
      Defined[withoutFileSuffix(G.getName())] = &G;

  std::vector<DeviceSymbol> Symbols;
  for (Function &F : Host)
    if (std::optional<std::string> Kernel = kernelOfStub(F.getName());
        Kernel && !F.isDeclaration())
      Symbols.push_back(
          {&F, dyn_cast_if_present<Function>(Defined.lookup(*Kernel))});
  for (GlobalVariable &G : Host.globals()) {
    if (!isShadow(G))
      continue;
    const auto *Twin =
        dyn_cast_if_present<GlobalVariable>(Defined.lookup(G.getName()));
    // Shared variables have shadows too, which CUDA knows nothing of.
    if (Twin ? Twin->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED
             : !G.isConstant() && !G.use_empty())
      Symbols.push_back({&G, Twin});
  }
  return Symbols;
}

static void call(IRBuilder<> &B, StringRef Name, ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Types(map_range(Arguments, std::mem_fn(&Value::getType)));
  B.CreateCall(B.GetInsertBlock()->getModule()->getOrInsertFunction(
                   Name, FunctionType::get(B.getVoidTy(), Types, false)),
               Arguments);
}

static void registerSymbol(IRBuilder<> &B, Value *Handle, DeviceSymbol Symbol) {
  Value *Name = B.CreateGlobalString(Symbol.Device->getName());
  Value *Null = ConstantPointerNull::get(B.getPtrTy());
  if (isa<Function>(Symbol.Device))
    return call(B, "__cudaRegisterFunction",
                {Handle, Symbol.Host, Name, Name, B.getInt32(-1), Null, Null,
                 Null, Null, Null});
  const DataLayout &DL = Symbol.Device->getDataLayout();
  bool Constant =
      Symbol.Device->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_CONST;
  call(B, "__cudaRegisterVar",
       {Handle, Symbol.Host, Name, Name, /*extern*/ B.getInt32(0),
        B.getInt64(DL.getTypeAllocSize(Symbol.Device->getValueType())),
        B.getInt32(Constant), /*global*/ B.getInt32(0)});
}

void kernproof::addRegistration(Module &Host, const Module &Device,
                                StringRef ModuleId) {
  LLVMContext &C = Host.getContext();
  IRBuilder<> B(C);
  Function *Register = Function::Create(
      FunctionType::get(B.getVoidTy(), B.getPtrTy(), false),
      GlobalValue::WeakAnyLinkage, "kernproof_register_" + ModuleId, Host);
  Register->setVisibility(GlobalValue::HiddenVisibility);
  B.SetInsertPoint(BasicBlock::Create(C, "entry", Register));

  // A link without a device link fails for want of this symbol. It also draws
  // the device link's object out of an archive.
  auto *Linked = new GlobalVariable(Host, B.getInt8Ty(), true,
                                    GlobalValue::ExternalLinkage, nullptr,
                                    "kernproof_device_link_of_" + ModuleId);
  Linked->setVisibility(GlobalValue::HiddenVisibility);
  B.CreateLoad(B.getInt8Ty(), Linked, /*isVolatile=*/true);
  appendToUsed(Host, Register);

  for (DeviceSymbol Symbol : pairSymbols(Host, Device))
    if (Symbol.Device)
      registerSymbol(B, Register->getArg(0), Symbol);
  B.CreateRetVoid();
}
