//===- DevicePass.h - Gives each kernel its variants ------------*- C++ -*-===//
//
// Each kernel stays as it is. Beside it go its variants, and a global that
// holds its summary, from which the runtime learns all the rest.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TRANSFORMS_DEVICEPASS_H
#define KERNPROOF_TRANSFORMS_DEVICEPASS_H

#include "kernproof/Model/Summary.h"

#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace kernproof {

struct DeviceOptions {
  uint8_t Checks = CheckMemory;
  /// Sees each kernel with its summary, once coverage is assigned.
  std::function<void(llvm::Function &, const Summary &)> Observe;
};

/// Reads a list such as "memory,race" or "all". Memory checks are always on.
llvm::Expected<uint8_t> parseChecks(llvm::StringRef List);

class DevicePass : public llvm::PassInfoMixin<DevicePass> {
public:
  explicit DevicePass(DeviceOptions Options = {})
      : Options(std::move(Options)) {}

  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &MAM);
  void printPipeline(
      llvm::raw_ostream &OS,
      llvm::function_ref<llvm::StringRef(llvm::StringRef)> MapName) const;
  static bool isRequired() { return true; }

private:
  DeviceOptions Options;
};

/// Prints the summary of each kernel, and leaves the module as it was.
class AccessPrinterPass : public llvm::PassInfoMixin<AccessPrinterPass> {
public:
  explicit AccessPrinterPass(llvm::raw_ostream &OS) : OS(OS) {}

  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &MAM);
  static bool isRequired() { return true; }

private:
  llvm::raw_ostream &OS;
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_DEVICEPASS_H
