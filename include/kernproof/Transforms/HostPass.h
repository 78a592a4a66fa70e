//===- HostPass.h - Routes CUDA calls through the runtime -------*- C++ -*-===//
//
// Each call in HostCalls.def becomes a call into the runtime, which is told the
// source line and the function that the source named.
//
// Many such calls stand in a kernel's stub or in a header of the toolkit, whose
// lines mean little to the user. So a call that leads from the user's code to
// one of them announces its own line first.
//
// A kernel argument such as `d - 1` may point into another allocation than the
// one it came from. Where the arithmetic is in sight, the runtime is given `d`.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_HOSTPASS_H
#define KERNPROOF_TRANSFORMS_HOSTPASS_H

#include "kernproof/Model/Summary.h"

#include "llvm/IR/PassManager.h"

namespace kernproof {

/// Leaves alone device code, code that makes no CUDA call, and its own output.
class HostPass : public llvm::PassInfoMixin<HostPass> {
public:
  /// \p Checks are the Check bits that the device code is built with.
  explicit HostPass(uint8_t Checks = CheckMemory) : Checks(Checks) {}

  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &Analyses) const;
  static bool isRequired() { return true; }

private:
  uint8_t Checks;
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_HOSTPASS_H
