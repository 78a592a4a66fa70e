//===- CheckProject.cpp - Checking many files -----------------------------===//

#include "kernproof/Inspect/Project.h"

#include "HostSides.h"
#include "Mentions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace kernproof;

std::string kernproof::explainNoKernel(StringRef Where,
                                       ArrayRef<std::string> Names,
                                       const InspectOptions &Options) {
  constexpr size_t MaxListed = 12;
  if (Names.empty())
    return formatv("no kernels in {0}: nothing there defines or instantiates a "
                   "__global__ function",
                   Where);
  if (Options.Kernel.empty())
    return formatv("no kernels of its own in {0}; --kernel can name those of "
                   "the toolkit's headers",
                   Where);
  return formatv("no kernel named '{0}' in {1}; there {2} {3}{4}",
                 Options.Kernel, Where, Names.size() == 1 ? "is" : "are",
                 join(Names.take_front(MaxListed), ", "),
                 Names.size() > MaxListed ? " and more" : "");
}

namespace {

class ProjectCheck {
public:
  ProjectCheck(const Project &Files, const InspectOptions &Options,
               unsigned Jobs, raw_ostream &Log)
      : Files(Files), Options(Options), Log(Log), Loaded(Files.Units.size()),
        Sides(Files.Units.size() + Files.Others.size()),
        Pool(hardware_concurrency(Jobs)) {}

  ProjectOutcome run();

private:
  void fail(const Twine &Why);
  void load(size_t Index);
  void loadOthers();
  void findLaunches();

  const Project &Files;
  const InspectOptions &Options;
  raw_ostream &Log;
  ProjectOutcome Outcome;
  std::vector<std::optional<KernelFile>> Loaded;
  std::vector<HostSide> Sides; ///< Of the Units, and then of the Others.
  std::vector<std::string> Unread;
  size_t Done = 0;
  std::mutex Lock;
  DefaultThreadPool Pool;
};

} // namespace

void ProjectCheck::fail(const Twine &Why) {
  WithColor::error(Log, "kernproof") << Why << '\n';
  Outcome.Complete = false;
}

void ProjectCheck::load(size_t Index) {
  const Unit &From = Files.Units[Index];
  std::string Messages;
  Expected<KernelFile> File = KernelFile::load(From, Options, Messages);
  if (File && Sides.size() > 1)
    Sides[Index] = File->takeHostSide(Index);

  const std::scoped_lock Logging(Lock);
  if (Loaded.size() > 1)
    Log << formatv("[{0}/{1}] {2}{3}\n", ++Done, Loaded.size(),
                   From.Source.Text,
                   File && File->kernelNames().empty() ? ": no kernels" : "");
  Log << Messages;
  if (File) {
    Loaded[Index].emplace(std::move(*File));
  } else if (File.errorIsA<StepFailure>()) {
    consumeError(File.takeError());
    fail("'" + From.Source.Text + "' does not compile");
  } else {
    fail(toString(File.takeError()));
  }
}

void ProjectCheck::loadOthers() {
  StringSet<> Launchers;
  for (const HostSide &Side : Sides)
    Launchers.insert_range(Side.Launchers);
  const StringSet<> Allocators = {"cudaMalloc", "cudaMallocManaged",
                                  "cudaMallocPitch", "cudaMallocAsync"};
  for (size_t Index = Loaded.size(); Index != Sides.size(); ++Index)
    Pool.async([&, Index] {
      const Unit &From = Files.Others[Index - Loaded.size()];
      if (!seesAny(From, Launchers) &&
          (From.Source.Kind == Language::Cuda ||
           !mentionsAny(From.Source.Text, Allocators)))
        return;
      std::string Messages;
      auto File = expectedToOptional(KernelFile::load(From, Options, Messages));
      if (File)
        Sides[Index] = File->takeHostSide(Index);
      const std::scoped_lock Logging(Lock);
      Log << "[host] " << From.Source.Text << '\n';
      if (!File)
        Unread.push_back("the launches of '" + From.Source.Text +
                         "' are not known, as clang does not compile it");
    });
  Pool.wait();
  sort(Unread);
}

void ProjectCheck::findLaunches() {
  if (Sides.size() == 1) {
    if (Loaded.front())
      Loaded.front()->findOwnLaunches();
    return;
  }
  loadOthers();
  auto Found =
      findLaunchesAcross(Sides, Outcome.Complete && Unread.empty(), Pool);
  for (auto [File, Launches] : zip(Loaded, Found))
    if (File)
      File->setLaunches(std::move(Launches));
}

ProjectOutcome ProjectCheck::run() {
  for (const std::string &Why : Files.Refused)
    fail(Why);
  for (size_t Index = 0; Index != Loaded.size(); ++Index)
    Pool.async([this, Index] { load(Index); });
  Pool.wait();
  if (!Loaded.empty())
    findLaunches();

  std::vector<Report> Parts(Loaded.size());
  std::vector<std::string> Names;
  size_t Chosen = 0;
  for (size_t Index = 0; Index != Loaded.size(); ++Index) {
    if (!Loaded[Index])
      continue;
    append_range(Names, Loaded[Index]->kernelNames());
    Chosen += Loaded[Index]->chosen();
    Pool.async([&, Index] { Parts[Index] = Loaded[Index]->check(); });
  }
  Pool.wait();

  if (Outcome.Complete && Chosen == 0)
    fail(explainNoKernel(Loaded.size() == 1
                             ? "'" + Files.Units[0].Source.Text + "'"
                             : "these files",
                         Names, Options));
  Outcome.Result = mergeReports(std::move(Parts));
  Outcome.Result.Checks = Options.Checks;
  append_range(Outcome.Result.Notices, Unread);
  return std::move(Outcome);
}

ProjectOutcome kernproof::checkProject(const Project &Files,
                                       const InspectOptions &Options,
                                       unsigned Jobs, raw_ostream &Log) {
  return ProjectCheck(Files, Options, Jobs, Log).run();
}
