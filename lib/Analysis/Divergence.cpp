//===- Divergence.cpp - Branches that threads take differently ------------===//

#include "kernproof/Analysis/Divergence.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/TargetTransformInfoImpl.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PassInstrumentation.h"

using namespace llvm;
using namespace kernproof;

namespace {

/// NVPTX's own answers make every call divergent, even a read of blockIdx, and
/// every load through a generic pointer.
class ThreadSources final : public TargetTransformInfoImplBase {
public:
  explicit ThreadSources(const DataLayout &DL)
      : TargetTransformInfoImplBase(DL) {}

  bool hasBranchDivergence(const Function *) const override { return true; }

  InstructionUniformity
  getInstructionUniformity(const Value *V) const override {
    return differs(V) ? InstructionUniformity::NeverUniform
                      : InstructionUniformity::Default;
  }

private:
  static bool differs(const Value *V) {
    if (const auto *Load = dyn_cast<LoadInst>(V))
      return !Load->isSimple() ||
             isa<AllocaInst>(getUnderlyingObject(Load->getPointerOperand(), 0));
    const auto *Call = dyn_cast<CallBase>(V);
    if (!Call)
      return isa<AtomicRMWInst, AtomicCmpXchgInst>(V);
    if (const std::optional<SpecialRegister> Read = getSpecialRegister(*Call))
      return *Read <= SpecialRegister::ThreadZ ||
             *Read == SpecialRegister::Lane;
    const Function *Callee = Call->getCalledFunction();
    if (!Callee)
      return true;
    if (Callee->isTargetIntrinsic())
      return !Call->doesNotAccessMemory() ||
             (Call->arg_empty() && !Callee->getName().ends_with("warpsize"));
    return !Callee->isIntrinsic() && !isDeviceLibrary(*Callee);
  }
};

} // namespace

DenseSet<const BasicBlock *>
kernproof::findDivergentBranches(Function &Kernel) {
  FunctionAnalysisManager FAM;
  FAM.registerPass([] { return PassInstrumentationAnalysis(); });
  FAM.registerPass([] { return DominatorTreeAnalysis(); });
  FAM.registerPass([] { return CycleAnalysis(); });
  FAM.registerPass([] { return UniformityInfoAnalysis(); });
  FAM.registerPass([] {
    return TargetIRAnalysis([](const Function &F) {
      return TargetTransformInfo(
          std::make_unique<ThreadSources>(F.getDataLayout()));
    });
  });
  UniformityInfo &Uniformity = FAM.getResult<UniformityInfoAnalysis>(Kernel);

  DenseSet<const BasicBlock *> Divergent;
  for (const BasicBlock &Block : Kernel)
    if (Block.getTerminator()->getNumSuccessors() > 1 &&
        Uniformity.hasDivergentTerminator(Block))
      Divergent.insert(&Block);
  return Divergent;
}
