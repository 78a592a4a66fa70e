//===- KernelFile.cpp - The kernels of one file, analysed -----------------===//

#include "kernproof/Inspect/KernelFile.h"

#include "ControlFlow.h"
#include "HostSides.h"
#include "NoLint.h"
#include "kernproof/Analysis/FindFacts.h"
#include "kernproof/Check/KernelCheck.h"
#include "kernproof/Driver/FrontEnd.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Transforms/ForeignKernels.h"
#include "kernproof/Transforms/Normalize.h"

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

namespace {

struct OwnedIR {
  LLVMContext Context;
  std::unique_ptr<Module> M;
};

struct AnalysedIR : OwnedIR {
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
};

} // namespace

class KernelFile::Impl {
public:
  Impl(const Unit &From, const InspectOptions &Options)
      : From(From), Options(Options) {}

  Error load(std::string &Messages);
  HostSide takeHostSide(size_t Number);
  void setLaunches(std::vector<KernelLaunches> Found);
  void findOwnLaunches();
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
  Error describeKernels();
  std::vector<const Summary *> summaries() const;

  const Unit From;
  const InspectOptions Options;
  std::optional<AnalysedIR> Device;
  std::optional<OwnedIR> Host;
  std::vector<Function *> Clones;
  std::vector<KernelAccesses> Analysed;
  size_t OfLibraries = 0;
};

Error KernelFile::Impl::compile(std::string &Messages) {
  Expected<Toolchain> Tools = Toolchain::find(From.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  const auto Compile = [&](Side Which, OwnedIR &Into, std::string *Said) {
    return compileToIR(*Tools, From.Options, From.Source, Which, Into.Context,
                       Said)
        .moveInto(Into.M);
  };
  if (From.OnlyHost)
    return Compile(Side::Host, Host.emplace(), &Messages);
  if (From.Source.Kind != Language::Cuda || !Options.Described.empty())
    return Compile(Side::Device, Device.emplace(), &Messages);

  std::string HostMessages;
  std::future<Error> OfHost =
      std::async(std::launch::async, Compile, Side::Host,
                 std::ref(Host.emplace()), &HostMessages);
  Error Failure = Compile(Side::Device, Device.emplace(), &Messages);

  // Both sides read the same text, and mostly say the same about it.
  Error HostFailure = OfHost.get();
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
  Device.emplace();
  if (Error E = readIR(Path, Device->Context).moveInto(Device->M))
    return E;
  if (const Triple &Target = Device->M->getTargetTriple(); !Target.isNVPTX()) {
    if (Device->M->getFunction("cudaLaunchKernel"))
      return createStringError(
          "'" + Path + "' is the host side of a CUDA file (" + Target.str() +
          "); the kernels are in the IR of --cuda-device-only");
    return createStringError(
        "'" + Path + "' is IR for " +
        (Target.empty() ? "no target" : Target.str()) +
        ", not for an NVIDIA GPU (nvptx64); host-only IR has no kernels");
  }
  if (From.HostIR.empty() || !Options.Described.empty())
    return Error::success();
  Host.emplace();
  return readIR(From.HostIR, Host->Context).moveInto(Host->M);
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
    KernelAccesses Result =
        summarize(*Kernel.Clone, Device->FAM, /*WithValues=*/true);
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

/// Gives each kernel the launch that the command line describes, or any at all.
Error KernelFile::Impl::describeKernels() {
  const DescribedLaunch &Described = Options.Described;
  if (Options.Kernel.empty() && Analysed.size() > 1 &&
      (!Described.Scalars.empty() || !Described.Buffers.empty()))
    return createStringError("'" + From.Source.Text +
                             "' has several kernels; say with --kernel which "
                             "one --arg and --buffer are for");
  for (auto [Clone, Result] : zip(Clones, Analysed)) {
    Expected<LaunchSite> Site = Described.siteFor(Result.Kernel);
    if (!Site)
      return Site.takeError();
    Checked.push_back(
        {&Result.Kernel, {{std::move(*Site)}}, findFacts(*Clone, Result)});
  }
  return Error::success();
}

std::vector<const Summary *> KernelFile::Impl::summaries() const {
  std::vector<const Summary *> All;
  for (const CheckedKernel &K : Checked)
    All.push_back(K.Kernel);
  return All;
}

HostSide KernelFile::Impl::takeHostSide(size_t Number) {
  HostSide Taken = Host ? HostSide(*Host->M, Number, summaries()) : HostSide();
  Host.reset();
  if (!Options.Draw)
    Device.reset();
  return Taken;
}

void KernelFile::Impl::setLaunches(std::vector<KernelLaunches> Found) {
  for (auto [K, Launches] : zip(Checked, Found)) {
    if (!Launches.Sites.empty() && !Launches.Incomplete)
      K.Sites.clear();
    K.Sites.insert(K.Sites.begin(), std::move_iterator(Launches.Sites.begin()),
                   std::move_iterator(Launches.Sites.end()));
  }
}

void KernelFile::Impl::findOwnLaunches() {
  if (!Host)
    return;
  setLaunches(findLaunchSites(*Host->M, findStubs(*Host->M, summaries()),
                              [](const Function &) { return true; }));
}

Error KernelFile::Impl::load(std::string &Messages) {
  if (Error E =
          From.Source.Kind == Language::IR ? readModules() : compile(Messages))
    return E;
  if (!Device)
    return Error::success();
  PassBuilder Builder;
  Builder.registerModuleAnalyses(Device->MAM);
  Builder.registerCGSCCAnalyses(Device->CGAM);
  Builder.registerFunctionAnalyses(Device->FAM);
  Builder.registerLoopAnalyses(Device->LAM);
  Builder.crossRegisterProxies(Device->LAM, Device->FAM, Device->CGAM,
                               Device->MAM);
  Device->MAM.getResult<FunctionAnalysisManagerModuleProxy>(*Device->M);

  rewriteForeignKernels(*Device->M);
  choose(normalizeKernels(*Device->M, Device->FAM));
  return describeKernels();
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

HostSide KernelFile::takeHostSide(size_t Number) {
  return Self->takeHostSide(Number);
}

void KernelFile::setLaunches(std::vector<KernelLaunches> Found) {
  Self->setLaunches(std::move(Found));
}

void KernelFile::findOwnLaunches() { Self->findOwnLaunches(); }

Report KernelFile::check() { return Self->check(); }

std::string KernelFile::draw() {
  findOwnLaunches();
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
