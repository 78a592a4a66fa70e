//===- QuietVariants.cpp - One warning for each kernel --------------------===//

#include "QuietVariants.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LLVMContext.h"

using namespace llvm;
using namespace kernproof;

namespace {

class VariantFilter : public DiagnosticHandler {
public:
  explicit VariantFilter(std::unique_ptr<DiagnosticHandler> Next)
      : Next(std::move(Next)) {
    HasErrors = this->Next->HasErrors;
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    return (Remark &&
            Remark->getFunction().getName().starts_with(VariantPrefix)) ||
           Next->handleDiagnostics(Info);
  }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Next->isAnalysisRemarkEnabled(Pass);
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return Next->isMissedOptRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return Next->isPassedOptRemarkEnabled(Pass);
  }
  bool isAnyRemarkEnabled() const override {
    return Next->isAnyRemarkEnabled();
  }

private:
  std::unique_ptr<DiagnosticHandler> Next;
};

} // namespace

void kernproof::quietVariants(LLVMContext &Context) {
  Context.setDiagnosticHandler(
      std::make_unique<VariantFilter>(Context.getDiagnosticHandler()));
}
