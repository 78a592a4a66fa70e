//===- Diagnostics.cpp - Findings as the compiler's own messages ----------===//

#include "kernproof/Check/Diagnostics.h"

#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Report/Describe.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;
using namespace kernproof;

static constexpr char PassName[] = "kernproof";

static DiagnosticLocation locate(const Function &Kernel,
                                 const SourceLocation &Loc) {
  DISubprogram *Scope = Kernel.getSubprogram();
  if (!Scope || Loc.Line == 0)
    return {};
  LLVMContext &Context = Kernel.getContext();
  return DebugLoc(DILocation::get(
      Context, Loc.Line, Loc.Column,
      DILexicalBlockFile::get(Context, Scope,
                              DIFile::get(Context, Loc.File, ""),
                              /*Discriminator=*/0)));
}

static std::string describe(const AccessRecord &A) {
  std::string Text = std::string(nameOf(A.Kind)) + " of " +
                     std::string(nameOf(A.Memory)) + " " + A.Buffer + ": ";
  if (A.Bounds == Verdict::Proved)
    Text += "proved in bounds";
  else if (A.Reason.empty())
    Text += "proved or checked at each launch";
  else
    Text += std::string(nameOf(A.Bounds)) + " (" + A.Reason + ")";
  if (A.Pattern)
    Text += "; " + describeCost(*A.Pattern, A.Memory) + " per request";
  return Text;
}

void kernproof::emitDiagnostics(Function &Kernel, const Summary &S) {
  LLVMContext &Context = Kernel.getContext();
  const bool WantsRemarks =
      Context.getLLVMRemarkStreamer() ||
      Context.getDiagHandlerPtr()->isAnalysisRemarkEnabled(PassName);
  const auto Remark = [&](StringRef Name, const SourceLocation &Loc,
                          const std::string &Text) {
    Context.diagnose(OptimizationRemarkAnalysis(PassName, Name,
                                                locate(Kernel, Loc),
                                                &Kernel.getEntryBlock())
                     << Text);
  };
  const auto Tagged = [](const Finding &F) {
    return F.Message + " [" + std::string(nameOf(F.Kind)) + "]";
  };

  for (const Finding &F : findFaultsWithoutLaunch(S).Findings)
    Context.diagnose(DiagnosticInfoOptimizationFailure(PassName, nameOf(F.Kind),
                                                       locate(Kernel, F.Loc),
                                                       &Kernel.getEntryBlock())
                     << "kernproof: " + Tagged(F));
  if (!WantsRemarks)
    return;

  const Report R = describeWithoutLaunch(S);
  for (const AccessRecord &A : R.Accesses)
    Remark("Access", A.Loc, describe(A));
  for (const Finding &F : R.Findings)
    Remark(nameOf(F.Kind), F.Loc, Tagged(F));
  for (const KernelRecord &K : R.Kernels)
    for (const std::string &Line : K.Remarks)
      Remark("Requirement", K.Loc, Line);
}
