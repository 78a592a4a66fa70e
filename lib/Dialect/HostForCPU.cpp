//===- HostForCPU.cpp - Host code whose kernels run on the CPU ------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

static bool needsGpu(StringRef Name) {
  for (StringRef Library : {"cublas", "cudnn", "cufft", "curand", "cusolver",
                            "cusparse", "cutensor", "nccl", "nvrtc"})
    if (Name.consume_front(Library))
      return !Name.empty() && isUpper(Name.front());
  return false;
}

/// The parts of CUDA's runtime that the CPU runner leaves out.
static bool needsGraphicsHardware(StringRef Name) {
  static const Regex Calls(
      "^cuda(.*(Texture|Surface)Object|(Malloc|Malloc3D|Free|Memcpy.*)"
      "(Mipmapped)?Array|Array|GetChannelDesc|Graphics|GL|Ipc|.*External)");
  return Calls.match(Name);
}

void kernproof::refuseGpuLibraries(Module &Host) {
  SmallVector<CallBase *> Calls;
  for (Function &F : Host) {
    if (!F.isDeclaration())
      continue;
    if (needsGraphicsHardware(F.getName()))
      F.setLinkage(GlobalValue::ExternalWeakLinkage); // Nothing defines it.
    else if (!needsGpu(F.getName()))
      continue;
    for (User *U : F.users())
      if (auto *Call = dyn_cast<CallBase>(U);
          Call && Call->getCalledOperand() == &F)
        Calls.push_back(Call);
  }

  for (CallBase *Call : Calls) {
    IRBuilder<> B(Call);
    Type *Pointer = B.getPtrTy(), *Int = B.getInt32Ty();
    const DILocation *Where = Call->getDebugLoc();
    StringRef Name = Call->getCalledOperand()->getName();
    std::string Message =
        ("cannot run '" + Name + "' on the CPU: " +
         (needsGpu(Name)
              ? "NVIDIA's libraries"
              : "textures, arrays and memory shared with other programs") +
         " need a GPU")
            .str();
    B.CreateCall(Host.getOrInsertFunction("__kernproof_device_failure",
                                          B.getVoidTy(), Pointer, Pointer,
                                          Pointer, Pointer, Int, Int),
                 {/*Kind=*/Constant::getNullValue(Pointer),
                  B.CreateGlobalString(Message),
                  /*Kernel=*/B.CreateGlobalString(""),
                  B.CreateGlobalString(Where ? Where->getFilename() : ""),
                  B.getInt32(Where ? Where->getLine() : 0),
                  B.getInt32(Where ? Where->getColumn() : 0)});
  }
}

void kernproof::requireCPURunner(Module &Host) {
  if (!Host.getFunction("__cudaRegisterFunction") &&
      !Host.getFunction("__cudaRegisterVar"))
    return;
  auto *Runner = cast<Constant>(
      Host.getOrInsertFunction("kernproof_cpu_is_linked",
                               Type::getVoidTy(Host.getContext()))
          .getCallee());
  auto *Reference =
      new GlobalVariable(Host, Runner->getType(), false,
                         GlobalValue::PrivateLinkage, Runner, "kernproof.cpu");
  Reference->setSection(CPUSection);
  appendToUsed(Host, Reference);
}
