//===- DevicePass.cpp - Gives each kernel its variants --------------------===//

#include "kernproof/Transforms/DevicePass.h"
#include "CheckedCallees.h"
#include "Promises.h"
#include "QuietVariants.h"
#include "RepeatedAccesses.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Model/Coverage.h"
#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Model/Encoding.h"
#include "kernproof/Model/SummaryPrinter.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Transforms/BoundsChecks.h"
#include "kernproof/Transforms/DeviceLibrary.h"
#include "kernproof/Transforms/Normalize.h"
#include "kernproof/Transforms/Tracking.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace kernproof;

/// With this many checks, ptxas takes a minute or more.
static constexpr size_t HugeCount = 1500;
static constexpr StringLiteral DoneFlag = "kernproof";
static constexpr std::pair<StringLiteral, uint8_t> CheckNames[] = {
    {"memory", CheckMemory},
    {"race", CheckRace},
    {"init", CheckInit},
    {"profile", CheckProfile},
    {"all", CheckMemory | CheckRace | CheckInit}};

Expected<uint8_t> kernproof::parseChecks(StringRef List) {
  SmallVector<StringRef> Names;
  SplitString(List, Names, ",;");
  uint8_t Checks = CheckMemory;
  for (StringRef Name : Names) {
    const auto *Known =
        find_if(CheckNames, [&](auto &Entry) { return Entry.first == Name; });
    if (Known == std::end(CheckNames))
      return createStringError(
          "unknown check '" + Name +
          "'; there are memory, race, init, profile and all");
    Checks |= Known->second;
  }
  return Checks;
}

namespace {

/// How a variant is built.
struct Recipe {
  VariantKind Bounds; ///< The kind whose bounds checks it has.
  enum class Tracking : uint8_t { None, WithoutRaces, WithRaces };
  Tracking Tracks = Tracking::None;
  /// It is to be quick to compile rather than to run.
  bool IsCompact = false;
};

/// Adds to a module what one kernel needs.
class KernelInstrumenter {
public:
  KernelInstrumenter(const NormalKernel &Kernel, FunctionAnalysisManager &FAM,
                     const DeviceOptions &Options)
      : Original(*Kernel.Original), Normal(*Kernel.Clone), FAM(FAM),
        Options(Options),
        // Only memory checks reach into callees.
        Callees(Normal, FAM, /*Vouch=*/Options.Checks == CheckMemory),
        Accesses(summarize(Normal, FAM)), S(Accesses.Kernel),
        IsSmall(isSmall()), LaunchChecks(count(Coverage::Launch)),
        ResidualChecks(count(Coverage::Residual)) {}

  void run(SmallVectorImpl<GlobalValue *> &Added);

private:
  size_t count(Coverage Covered) const;
  bool isSmall() const;
  bool has(Coverage Covered) const {
    return is_contained(map_range(S.Accesses, std::mem_fn(&Access::Covered)),
                        Covered);
  }
  void addMemoryVariants();
  void addToolVariants();
  Function &build(Recipe How);
  void add(VariantKind Kind, StringRef Name, Function &F);
  void addTightCopy(VariantKind Kind, StringRef Name, Function &F);
  void addForLargestBlock(VariantKind Kind, StringRef Name, Function &F);
  void addForEveryBlockSize(VariantKind Kind, StringRef Name, Function &F);
  void linkLikeOriginal(GlobalObject &Sibling) const;

  Function &Original, &Normal;
  FunctionAnalysisManager &FAM;
  const DeviceOptions &Options;
  CheckedCallees Callees;
  KernelAccesses Accesses;
  Summary &S;
  const bool IsSmall;
  const size_t LaunchChecks, ResidualChecks;
  std::string Hash;
  SmallVector<Function *> Siblings;
};

} // namespace

/// Whether the kernel needs few registers and little time to compile.
bool KernelInstrumenter::isSmall() const {
  constexpr unsigned MaxInstructions = 300;
  return Normal.getInstructionCount() <= MaxInstructions &&
         none_of(S.Buffers, [](const Buffer &B) {
           return B.Memory == Space::Local && !B.Extents.empty();
         });
}

static void keepLoopsRolled(Function &F) {
  DominatorTree DT(F);
  LoopInfo LI(DT);
  for (llvm::Loop *L : LI.getLoopsInPreorder())
    L->setLoopAlreadyUnrolled();
}

/// The accesses with this coverage, once loops are unrolled as the source asks.
size_t KernelInstrumenter::count(Coverage Covered) const {
  auto &LI = FAM.getResult<LoopAnalysis>(Normal);
  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(Normal);
  size_t Total = 0;
  for (auto [A, Operand] : zip(S.Accesses, Accesses.Operands)) {
    if (A.Covered != Covered || A.Kind == Operation::Reference)
      continue;
    size_t Copies = 1;
    for (llvm::Loop *L = LI.getLoopFor(Operand.Inst->getParent()); L;
         L = L->getParentLoop())
      if (hasUnrollTransformation(L) & TM_Enable)
        Copies = std::min(
            Copies * std::max(SE.getSmallConstantTripCount(L), 1U), HugeCount);
    Total += Copies;
  }
  return Total;
}

void KernelInstrumenter::linkLikeOriginal(GlobalObject &Sibling) const {
  Sibling.setLinkage(Original.isWeakForLinker() ? GlobalValue::WeakODRLinkage
                                                : GlobalValue::ExternalLinkage);
  Sibling.setVisibility(Original.getVisibility());
  Sibling.setDSOLocal(Original.isDSOLocal());
}

Function &KernelInstrumenter::build(Recipe How) {
  KernelVariant Variant(Normal, Accesses, S, How.Bounds);
  bool Tracks = How.Tracks != Recipe::Tracking::None;
  if (Tracks)
    Variant.forgoWindows();
  else if (How.IsCompact)
    mergeRepeatedAccesses(Variant, FAM);
  Callees.prepareCalls(Variant);
  insertBoundsChecks(Variant, FAM,
                     /*MayMove=*/!Tracks && !How.IsCompact &&
                         !Original.hasOptNone());
  if (Tracks)
    insertTracking(Variant, How.Tracks == Recipe::Tracking::WithRaces);
  if (How.IsCompact)
    keepLoopsRolled(Variant.function());
  return Variant.function();
}

void KernelInstrumenter::add(VariantKind Kind, StringRef Name, Function &F) {
  F.setName(VariantPrefix + Name + "_" + Hash + "_" + Original.getName());
  linkLikeOriginal(F);
  Siblings.push_back(&F);
  S.Variants.push_back({Kind, F.getName().str()});
}

/// With large blocks, a few more registers can halve the blocks that run at
/// once. The runtime takes this copy if it avoids that without spilling much.
void KernelInstrumenter::addTightCopy(VariantKind Kind, StringRef Name,
                                      Function &F) {
  constexpr size_t ManyChecks = 12;
  if (IsSmall || ResidualChecks < ManyChecks || !canTightenRegisters(Original))
    return;
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(&F, Map);
  tightenRegisters(*Copy);
  add(Kind, (Name + "_tight").str(), *Copy);
}

/// Checks take registers, and a block has only so many.
void KernelInstrumenter::addForLargestBlock(VariantKind Kind, StringRef Name,
                                            Function &F) {
  if (hasRegisterLimit(Original))
    return add(Kind, Name, F);
  limitRegistersToLargestBlock(F);
  add(Kind, (Name + "_wide").str(), F);
}

/// Where fitting the largest block could cost much, a free copy comes first,
/// and the one that stands in for it is made quick to compile.
void KernelInstrumenter::addForEveryBlockSize(VariantKind Kind, StringRef Name,
                                              Function &F) {
  if (!IsSmall && !hasRegisterLimit(Original)) {
    ValueToValueMapTy Map;
    add(Kind, Name, *CloneFunction(&F, Map));
    keepLoopsRolled(F);
  }
  addForLargestBlock(Kind, Name, F);
}

/// A variant takes several times as long to compile as its kernel. So only one
/// that correct programs run is built for speed.
void KernelInstrumenter::addMemoryVariants() {
  ProofOutlook Outlook = predictProofs(S);
  bool ProofsAreLikely = Outlook.Accesses || LaunchChecks >= HugeCount;
  bool HasResidual = has(Coverage::Residual) || Callees.needChecks() ||
                     (!IsSmall && ProofsAreLikely && !Outlook.Promises);
  size_t WorthSaving = IsSmall || ProofsAreLikely ? 0 : ResidualChecks / 4;
  bool IsResidualApart = HasResidual && LaunchChecks > WorthSaving;
  if (IsResidualApart) {
    Function &F = build({VariantKind::Residual});
    if (IsSmall)
      addForLargestBlock(VariantKind::Residual, "residual", F);
    else
      add(VariantKind::Residual, "residual", F);
    addTightCopy(VariantKind::Residual, "residual", F);
  }
  if (!HasResidual && S.Assumptions.empty() && !has(Coverage::Launch))
    return;

  if (!IsSmall && ProofsAreLikely && (IsResidualApart || !HasResidual)) {
    addForLargestBlock(
        VariantKind::Checked, "checked",
        build({.Bounds = VariantKind::Checked, .IsCompact = true}));
  } else {
    Function &F = build({VariantKind::Checked});
    addForEveryBlockSize(VariantKind::Checked, "checked", F);
    if (!IsResidualApart)
      addTightCopy(VariantKind::Checked, "checked", F);
  }
  // A checked variant does all that a residual one does, so it can stand in.
  if (IsResidualApart ? !IsSmall && !hasRegisterLimit(Original) : HasResidual)
    for (const Variant &V : std::vector(S.Variants))
      if (V.Kind == VariantKind::Checked)
        S.Variants.push_back({VariantKind::Residual, V.Symbol});
}

void KernelInstrumenter::addToolVariants() {
  using enum Recipe::Tracking;
  bool TracksRaces = (S.Checks & CheckRace) && canTrackRaces(Normal, S);
  bool HasLight = (S.Checks & CheckInit) ||
                  ((S.Checks & CheckRace) &&
                   (!TracksRaces || !findDivergentSyncs(S).empty()));
  if (HasLight)
    addForEveryBlockSize(VariantKind::Tracked, LightVariant,
                         build({VariantKind::Residual, WithoutRaces}));
  if (TracksRaces) {
    addForEveryBlockSize(VariantKind::Tracked, "tracked",
                         build({VariantKind::Tracked, WithRaces}));
  } else if (HasLight) {
    addForLargestBlock(
        VariantKind::Tracked, RacelessVariant,
        build({VariantKind::Tracked, WithoutRaces, /*IsCompact=*/true}));
  }
  if (S.Checks & CheckProfile)
    addForEveryBlockSize(VariantKind::Profiled, "profiled",
                         build({VariantKind::Profiled}));
}

void KernelInstrumenter::run(SmallVectorImpl<GlobalValue *> &Added) {
  S.Symbol = Original.getName();
  S.Checks = Options.Checks;
  S.UsesHeap = Callees.useHeap();
  if (Options.Observe)
    Options.Observe(Original, S);

  // A linker may keep one file's summary and another file's variants.
  Hash = utohexstr(xxh3_64bits(encodeSummary(S)) >> 32, true, 8);
  bool HasRoom = getParameterRoom(Original) >= int64_t{sizeof(LaunchContext)};
  if (HasRoom) {
    addMemoryVariants();
    addToolVariants();
  }
  Callees.attach(S, Siblings);
  if (!HasRoom) {
    for (Access &A : S.Accesses) {
      if (A.Covered == Coverage::Static)
        continue;
      A.Covered = Coverage::Unchecked;
      A.Reason = "the kernel's parameters leave no room for bounds";
    }
  }

  Constant *Bytes = ConstantDataArray::getString(Original.getContext(),
                                                 encodeSummary(S), false);
  auto *Global = new GlobalVariable(
      *Original.getParent(), Bytes->getType(), /*isConstant=*/true,
      GlobalValue::ExternalLinkage, Bytes, SummaryPrefix + Original.getName(),
      nullptr, GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
  linkLikeOriginal(*Global);
  Added.push_back(Global);
  append_range(Added, Siblings);
}

static void erase(Function &Clone, FunctionAnalysisManager &FAM) {
  FAM.clear(Clone, Clone.getName());
  Clone.eraseFromParent();
}

PreservedAnalyses DevicePass::run(Module &M, ModuleAnalysisManager &MAM) {
  if (!M.getTargetTriple().isNVPTX() || M.getModuleFlag(DoneFlag))
    return PreservedAnalyses::all();
  M.addModuleFlag(Module::Max, DoneFlag, ABIVersion);
  allowUnsetValues(M);
  allowBackwardSubscripts(M);

  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  SmallVector<GlobalValue *> Added;
  for (const NormalKernel &Kernel : normalizeKernels(M, FAM)) {
    KernelInstrumenter(Kernel, FAM, Options).run(Added);
    erase(*Kernel.Clone, FAM);
  }
  linkDeviceLibrary(M);
  quietVariants(M.getContext());
  appendToCompilerUsed(M, Added);
  return PreservedAnalyses::none();
}

void DevicePass::printPipeline(
    raw_ostream &OS, function_ref<StringRef(StringRef)> MapName) const {
  OS << MapName(name()) << "<checks=";
  ListSeparator Separator(";");
  for (auto [Name, Bit] : drop_end(CheckNames))
    if (Options.Checks & Bit)
      OS << Separator << Name;
  OS << '>';
}

PreservedAnalyses AccessPrinterPass::run(Module &M,
                                         ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (const NormalKernel &Kernel : normalizeKernels(M, FAM)) {
    OS << printSummary(summarize(*Kernel.Clone, FAM).Kernel);
    erase(*Kernel.Clone, FAM);
  }
  return PreservedAnalyses::none();
}
