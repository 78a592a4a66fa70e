//===- KernelFile.cpp - The kernels of one file, analysed -----------------===//

#include "kernproof/Inspect/KernelFile.h"

#include "ControlFlow.h"
#include "NoLint.h"
#include "kernproof/Analysis/LaunchSites.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Check/KernelCheck.h"
#include "kernproof/Driver/FrontEnd.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Transforms/ForeignKernels.h"
#include "kernproof/Transforms/Normalize.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <future>

using namespace llvm;
using namespace kernproof;

/// Graphviz is slow, so an HTML report has only so many drawings.
static constexpr size_t MaxDrawings = 64;
static constexpr size_t MaxDrawnBlocks = 400;

class KernelFile::Impl {
public:
  Impl(const Unit &From, const InspectOptions &Options)
      : From(From), Options(Options) {}

  Error load(std::string &Messages);
  Report check();
  std::vector<Report> checkEach();
  DrawnKernel drawn(size_t Index, const Report &R) {
    return {*Clones[Index], Analysed[Index], R};
  }

  std::vector<std::string> Names;
  std::vector<CheckedKernel> Checked;

private:
  Error compile(std::string &Messages);
  Error readModules();
  void choose(ArrayRef<NormalKernel> Kernels);
  Error findSites();

  const Unit From;
  const InspectOptions Options;
  LLVMContext DeviceContext, HostContext;
  std::unique_ptr<Module> Device, Host;
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  std::vector<Function *> Clones;
  std::vector<KernelAccesses> Analysed;
  size_t OfLibraries = 0;
};

Error KernelFile::Impl::compile(std::string &Messages) {
  Expected<Toolchain> Tools = Toolchain::find(From.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  std::string HostMessages;
  std::future<Error> HostSide;
  if (From.Source.Kind == Language::Cuda && Options.Described.empty())
    HostSide = std::async(std::launch::async, [&] {
      return compileToIR(*Tools, From.Options, From.Source, Side::Host,
                         HostContext, &HostMessages)
          .moveInto(Host);
    });
  Error Failure = compileToIR(*Tools, From.Options, From.Source, Side::Device,
                              DeviceContext, &Messages)
                      .moveInto(Device);
  if (!HostSide.valid())
    return Failure;

  // Both sides read the same text, and mostly say the same about it.
  Error HostFailure = HostSide.get();
  if (Failure) {
    consumeError(std::move(HostFailure));
    return Failure;
  }
  if (HostFailure)
    Messages = HostMessages;
  return HostFailure;
}

Error KernelFile::Impl::readModules() {
  const std::string &Path = From.Source.Text;
  if (Error E = readIR(Path, DeviceContext).moveInto(Device))
    return E;
  if (const Triple &Target = Device->getTargetTriple(); !Target.isNVPTX()) {
    if (Device->getFunction("cudaLaunchKernel"))
      return createStringError(
          "'" + Path + "' is the host side of a CUDA file (" + Target.str() +
          "); the kernels are in the IR of --cuda-device-only");
    return createStringError(
        "'" + Path + "' is IR for " +
        (Target.empty() ? "no target" : Target.str()) +
        ", not for an NVIDIA GPU (nvptx64); host-only IR has no kernels");
  }
  if (From.HostIR.empty())
    return Error::success();
  return readIR(From.HostIR, HostContext).moveInto(Host);
}

/// How well \p Wanted names \p S, from 0 for not at all.
static int matchName(StringRef Wanted, const Summary &S) {
  if (Wanted.empty() || Wanted == S.Name || Wanted == S.Symbol)
    return 3;
  const StringRef Plain = StringRef(S.Name).split('<').first;
  if (Wanted == Plain || Plain.ends_with(("::" + Wanted).str()))
    return 2;
  // A functor, or the function around a lambda, is in the template's arguments.
  return StringRef(S.Name)
      .drop_front(Plain.starts_with("lambda in ") ? 0 : Plain.size())
      .contains(Wanted);
}

/// Turns "each<run(int)::'lambda0'(int)>" into "each<lambda 2 in run>".
static std::string shortenLambdas(std::string Name) {
  const Regex Mark("::('lambda([0-9]*)'|\\$_([0-9]+))");
  for (SmallVector<StringRef> Parts; Mark.match(Name, &Parts);) {
    // The template argument around the mark.
    const auto Edge = [&](size_t At, int Step) {
      for (int Depth = 0; At < Name.size(); At += Step) {
        const char C = Name[At];
        Depth += Step * ((C == '<' || C == '(') - (C == '>' || C == ')'));
        if (Depth < 0 || (Depth == 0 && C == ','))
          break;
      }
      return At;
    };
    const size_t At = Parts[0].data() - Name.data();
    const size_t Begin = Edge(At, -1) + 1, End = Edge(At, 1);
    const StringRef Scope = StringRef(Name).slice(Begin, At);
    // The first is 'lambda' or $_0, and the second 'lambda0' or $_1.
    unsigned Number = 0;
    if (!Parts[2].getAsInteger(10, Number))
      ++Number;
    else
      Parts[3].getAsInteger(10, Number);
    Name.replace(Begin, End - Begin,
                 (Scope.take_while([](char C) { return C == ' '; }) +
                  "lambda " + (Number ? Twine(Number + 1) + " " : Twine()) +
                  "in " + Scope.split('(').first.trim())
                     .str());
  }
  return Name;
}

static bool isLibraryKernel(const Summary &S) {
  return !S.Files.empty() && all_of(S.Files, isSystemHeader);
}

void KernelFile::Impl::choose(ArrayRef<NormalKernel> Kernels) {
  int Best = 1;
  for (const NormalKernel &Kernel : Kernels) {
    // An instrumented module holds each kernel's variants beside it.
    if (Kernel.Original->getName().contains("__kernproof_"))
      continue;
    KernelAccesses Result = summarize(*Kernel.Clone, FAM, /*WithValues=*/true);
    describeForeignKernel(*Kernel.Original, Result.Kernel);
    Result.Kernel.Name = shortenLambdas(std::move(Result.Kernel.Name));
    Names.push_back(Result.Kernel.Name);
    if (Options.Kernel.empty() && isLibraryKernel(Result.Kernel)) {
      ++OfLibraries;
      continue;
    }
    const int Match = matchName(Options.Kernel, Result.Kernel);
    if (Match > Best) {
      Best = Match;
      Clones.clear();
      Analysed.clear();
    }
    if (Match == Best) {
      Clones.push_back(Kernel.Clone);
      Analysed.push_back(std::move(Result));
    }
  }
}

/// A bit for each SpecialRegister that \p Kernel may read.
static uint32_t registersReadBy(Function &Kernel) {
  uint32_t Registers = 0;
  for (Instruction &I : instructions(Kernel)) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (!Call)
      continue;
    const Function *Callee = Call->getCalledFunction();
    const auto *Asm = dyn_cast<InlineAsm>(Call->getCalledOperand());
    if (const auto Register = getSpecialRegister(*Call))
      Registers |= 1U << static_cast<unsigned>(*Register);
    else if (Asm ? StringRef(Asm->getAsmString()).contains("id")
                 : !Callee ||
                       !(Callee->isIntrinsic() || isDeviceLibrary(*Callee)))
      return ~0U;
  }
  return Registers;
}

Error KernelFile::Impl::findSites() {
  std::vector<const Summary *> Summaries;
  for (const KernelAccesses &Result : Analysed)
    Summaries.push_back(&Result.Kernel);
  std::vector<std::vector<LaunchSite>> Sites(Summaries.size());
  if (Host && Options.Described.empty())
    Sites = findLaunchSites(*Host, Summaries);

  const DescribedLaunch &Described = Options.Described;
  if (Options.Kernel.empty() && Summaries.size() > 1 &&
      (!Described.Scalars.empty() || !Described.Buffers.empty()))
    return createStringError("'" + From.Source.Text +
                             "' has several kernels; say with --kernel which "
                             "one --arg and --buffer are for");
  for (auto [Clone, Result, Found] : zip(Clones, Analysed, Sites)) {
    if (Found.empty())
      if (Error E =
              Described.siteFor(Result.Kernel).moveInto(Found.emplace_back()))
        return E;
    Checked.push_back(
        {&Result.Kernel, std::move(Found), registersReadBy(*Clone)});
    for (const AccessOperand &Operand : Result.Operands)
      Checked.back().Copies.push_back(isa<MemIntrinsic>(Operand.Inst));
  }
  return Error::success();
}

Error KernelFile::Impl::load(std::string &Messages) {
  if (Error E =
          From.Source.Kind == Language::IR ? readModules() : compile(Messages))
    return E;
  PassBuilder Builder;
  Builder.registerModuleAnalyses(MAM);
  Builder.registerCGSCCAnalyses(CGAM);
  Builder.registerFunctionAnalyses(FAM);
  Builder.registerLoopAnalyses(LAM);
  Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  MAM.getResult<FunctionAnalysisManagerModuleProxy>(*Device);

  rewriteForeignKernels(*Device);
  choose(normalizeKernels(*Device, FAM));
  return findSites();
}

std::vector<Report> KernelFile::Impl::checkEach() {
  return checkKernels(Checked, Options.Checks);
}

/// Normalisation takes the copy of a float4 apart, and the machine joins it
/// again. For the user it is one access.
static void joinFields(std::vector<AccessRecord> &Records) {
  const auto Place = [](const AccessRecord &A) {
    return std::tie(A.Loc, A.CalledFrom, A.Kind, A.Buffer);
  };
  std::vector<AccessRecord> Joined;
  for (AccessRecord &A : Records) {
    AccessRecord *Last = Joined.empty() ? nullptr : &Joined.back();
    if (!Last || A.Loc.Line == 0 || Place(A) != Place(*Last) ||
        !Last->Pattern || Last->Bytes + A.Bytes > Last->Pattern->LaneBytes) {
      Joined.push_back(std::move(A));
      continue;
    }
    Last->Bytes += A.Bytes;
    if (A.Bounds > Last->Bounds) {
      Last->Bounds = A.Bounds;
      Last->Reason = std::move(A.Reason);
    }
  }
  Records = std::move(Joined);
}

Report KernelFile::Impl::check() {
  std::vector<Report> Parts = checkEach();
  for (auto [Index, Part] : enumerate(Parts)) {
    if (!Options.Draw || Index >= MaxDrawings ||
        Clones[Index]->size() > MaxDrawnBlocks)
      continue;
    const DrawnKernel Kernel = drawn(Index, Part);
    if (Error E = renderSVG(drawControlFlow(Kernel))
                      .moveInto(Part.Kernels.front().ControlFlow))
      Part.Notices.push_back("no control flow is drawn: " +
                             toString(std::move(E)));
  }
  for (Report &Part : Parts)
    joinFields(Part.Accesses);
  Report All = mergeReports(std::move(Parts));
  All.Checks = Options.Checks;
  if (OfLibraries)
    All.Notices.push_back(
        "'" + From.Source.Text + "': left out " +
        countOf(OfLibraries, "kernel") +
        " of the toolkit's own headers, which --kernel can name");
  applyNoLint(All);
  return All;
}

KernelFile::KernelFile(std::unique_ptr<Impl> Self) : Self(std::move(Self)) {}
KernelFile::KernelFile(KernelFile &&) noexcept = default;
KernelFile::~KernelFile() = default;

Expected<KernelFile> KernelFile::load(const Unit &From,
                                      const InspectOptions &Options,
                                      std::string &Messages) {
  auto Self = std::make_unique<Impl>(From, Options);
  if (Error E = Self->load(Messages))
    return E;
  return KernelFile(std::move(Self));
}

const std::vector<std::string> &KernelFile::kernelNames() const {
  return Self->Names;
}

size_t KernelFile::chosen() const { return Self->Checked.size(); }

Report KernelFile::check() { return Self->check(); }

std::string KernelFile::draw() {
  const std::vector<Report> Parts = Self->checkEach();
  std::vector<DrawnKernel> Kernels;
  for (auto [Index, Part] : enumerate(Parts))
    Kernels.push_back(Self->drawn(Index, Part));
  return drawControlFlow(Kernels);
}

Expected<std::string> kernproof::renderSVG(StringRef Dot) {
  const ErrorOr<std::string> Program = sys::findProgramByName("dot");
  if (!Program)
    return createStringError(
        "SVG needs Graphviz, and its 'dot' is not in PATH");
  StepRunner Steps;
  Expected<std::string> Source = Steps.temporary("dot", Dot);
  if (!Source)
    return Source.takeError();
  Expected<std::string> Drawing =
      Steps.make({*Program, "-Tsvg", *Source, "-o"}, "svg");
  if (!Drawing)
    return Drawing.takeError();
  return readFile(*Drawing);
}
