//===- CountTraffic.h - Counting sectors and wavefronts ---------*- C++ -*-===//
//
// A profile is of use only if it counts the instructions that the program runs
// without it. So counters go in after the optimiser, into a copy of whichever
// version of the kernel a launch would have run: the original if the launch is
// proved, else the residual or the checked variant.
//
// The device pass makes the Profiled variant as a copy of the checked one. This
// pass gives it a new body, which picks one of those versions for the launch,
// and for each block a copy of it with or without counters.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_COUNTTRAFFIC_H
#define KERNPROOF_TRANSFORMS_COUNTTRAFFIC_H

#include "llvm/IR/PassManager.h"

namespace kernproof {

class CountTrafficPass : public llvm::PassInfoMixin<CountTrafficPass> {
public:
  static llvm::PreservedAnalyses run(llvm::Module &M,
                                     llvm::ModuleAnalysisManager &MAM);
  static bool isRequired() { return true; }
};

/// Lists the memory instructions that each kernel of optimised IR will have.
class MachineAccessPrinterPass
    : public llvm::PassInfoMixin<MachineAccessPrinterPass> {
public:
  explicit MachineAccessPrinterPass(llvm::raw_ostream &OS) : OS(OS) {}
  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &MAM);
  static bool isRequired() { return true; }

private:
  llvm::raw_ostream &OS;
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_COUNTTRAFFIC_H
