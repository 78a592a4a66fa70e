//===- Report.cpp - What Kernproof tells its user, as values --------------===//

#include "kernproof/Report/Report.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

using namespace kernproof;

LaunchCounts &LaunchCounts::operator+=(const LaunchCounts &Other) {
  Proved += Other.Proved;
  Residual += Other.Residual;
  Checked += Other.Checked;
  Unchecked += Other.Unchecked;
  return *this;
}

static std::string keyOf(const SourceLocation &Loc) {
  return Loc.File + '\0' + std::to_string(Loc.Line) + ':' +
         std::to_string(Loc.Column) + '\0';
}

static std::string keyOf(const Finding &F) {
  std::string Key = keyOf({F.Loc.File, F.Loc.Line, 0}).append(nameOf(F.Kind));
  // Without lines, the words before the index tell accesses apart.
  if (F.Loc.Line == 0)
    Key += F.Kernel + '\0' + F.Message.substr(0, F.Message.find('['));
  return Key;
}

static std::string keyOf(const AccessRecord &A) {
  std::string Key = A.Kernel + '\0' + A.Buffer + '\0' + keyOf(A.Loc);
  for (const SourceLocation &Call : A.CalledFrom)
    Key += keyOf(Call);
  return Key.append(nameOf(A.Kind)).append(nameOf(A.Memory)) +
         std::to_string(A.Bytes);
}

static void appendNew(std::vector<std::string> &To,
                      std::vector<std::string> From) {
  for (std::string &Text : From)
    if (std::ranges::find(To, Text) == To.end())
      To.push_back(std::move(Text));
}

static void combine(Finding &Into, Finding From) {
  if (From.Level > Into.Level)
    std::swap(Into, From);
  Into.Count += From.Count;
}

static void combine(Traffic &Into, Traffic From) {
  // A measurement replaces a prediction. Else the costlier one explains.
  bool Comparable = Into.Measured == From.Measured;
  if (Comparable ? From.wasted() > Into.wasted() : From.Measured)
    std::swap(Into, From);
  if (!Comparable)
    return;
  Into.Sampled |= From.Sampled;
  Into.Requests += From.Requests;
  Into.Lanes += From.Lanes;
  Into.Cost += From.Cost;
  Into.Ideal += From.Ideal;
  if (Into.Approximate.empty())
    Into.Approximate = std::move(From.Approximate);
}

static void combine(IndexRange &Into, IndexRange From) {
  Into = {std::min(Into.First, From.First), std::max(Into.Last, From.Last),
          std::max(Into.Elements, From.Elements)};
}

template <typename T>
static void combine(std::optional<T> &Into, std::optional<T> From) {
  if (Into && From)
    combine(*Into, std::move(*From));
  else if (From)
    Into = std::move(From);
}

static void combine(AccessRecord &Into, AccessRecord From) {
  if (From.Bounds > Into.Bounds) {
    Into.Bounds = From.Bounds;
    Into.Reason = std::move(From.Reason);
  }
  combine(Into.Pattern, std::move(From.Pattern));
  combine(Into.Touched, From.Touched);
}

static void combine(KernelRecord &Into, KernelRecord From) {
  Into.Launches += From.Launches;
  appendNew(Into.Remarks, std::move(From.Remarks));
  if (Into.ControlFlow.empty())
    Into.ControlFlow = std::move(From.ControlFlow);
}

bool Report::add(Finding F) {
  std::string Key = keyOf(F);
  auto Same = std::ranges::find_if(Findings, [&](const Finding &Old) {
    return Old.Loc.Line == F.Loc.Line && keyOf(Old) == Key;
  });
  if (Same == Findings.end()) {
    Findings.push_back(std::move(F));
    return true;
  }
  bool Worse = F.Level > Same->Level;
  combine(*Same, std::move(F));
  return Worse;
}

namespace {

/// Fills a list in which each key stands once.
template <typename T> class KeyedList {
public:
  explicit KeyedList(std::vector<T> &Items) : Items(Items) {}

  void add(std::string Key, T &Item) {
    auto [It, IsNew] = Index.try_emplace(std::move(Key), Items.size());
    if (IsNew)
      Items.push_back(std::move(Item));
    else
      combine(Items[It->second], std::move(Item));
  }

private:
  std::vector<T> &Items;
  std::unordered_map<std::string, size_t> Index;
};

} // namespace

Report kernproof::mergeReports(std::vector<Report> Parts) {
  Report All;
  All.Checks = 0;
  KeyedList Findings(All.Findings);
  KeyedList Accesses(All.Accesses);
  KeyedList Kernels(All.Kernels);
  for (Report &Part : Parts) {
    for (Finding &F : Part.Findings)
      Findings.add(keyOf(F), F);
    // A macro puts several accesses in one place. They pair off in order.
    std::unordered_map<std::string, unsigned> Seen;
    for (AccessRecord &A : Part.Accesses) {
      std::string Key = keyOf(A);
      Accesses.add(Key + '#' + std::to_string(Seen[Key]++), A);
    }
    for (KernelRecord &K : Part.Kernels)
      Kernels.add(keyOf(K.Loc) + K.Name, K);
    All.Launches += Part.Launches;
    All.Checks |= Part.Checks;
    All.Suppressed += Part.Suppressed;
    appendNew(All.Notices, std::move(Part.Notices));
    if (Part.Changes) {
      auto &Changes = All.Changes ? *All.Changes : All.Changes.emplace();
      Changes.insert(Changes.end(), Part.Changes->begin(), Part.Changes->end());
    }
    if (All.Device.find(Part.Device) == std::string::npos)
      All.Device += (All.Device.empty() ? "" : ", ") + Part.Device;
  }
  return All;
}

void Report::merge(Report Other) {
  std::vector<Report> Parts(2);
  Parts[0] = std::move(*this);
  Parts[1] = std::move(Other);
  *this = mergeReports(std::move(Parts));
}

size_t Report::count(Severity Level) const {
  return std::ranges::count(Findings, Level, &Finding::Level);
}

size_t Report::count(Verdict Bounds) const {
  return std::ranges::count(Accesses, Bounds, &AccessRecord::Bounds);
}

std::vector<const AccessRecord *> kernproof::byWaste(const Report &R) {
  std::vector<const AccessRecord *> Measured;
  for (const AccessRecord &A : R.Accesses)
    if (A.isMeasured())
      Measured.push_back(&A);
  std::ranges::sort(Measured, {}, [](const AccessRecord *A) {
    return std::tuple(~A->Pattern->wasted(), ~A->Pattern->Cost, A);
  });
  return Measured;
}

std::string_view kernproof::nameOf(Severity Level) {
  return Level == Severity::Error ? "error" : "warning";
}

std::string_view kernproof::nameOf(Verdict Bounds) {
  constexpr std::array Names{"proved", "checked", "unchecked", "violated"};
  return Names[static_cast<size_t>(Bounds)];
}

std::string_view kernproof::nameOf(Operation Kind) {
  constexpr std::array Names{"load", "store", "atomic", "reference"};
  return Names[static_cast<size_t>(Kind)];
}

std::string_view kernproof::nameOf(Space Memory) {
  constexpr std::array Names{"global", "shared", "local", "constant"};
  return Names[static_cast<size_t>(Memory)];
}

std::vector<std::string_view> kernproof::namesOfChecks(uint8_t Checks) {
  constexpr std::array All{
      std::pair{CheckMemory, "memory"}, std::pair{CheckRace, "race"},
      std::pair{CheckInit, "init"}, std::pair{CheckProfile, "profile"}};
  std::vector<std::string_view> Names;
  for (auto [Bit, Name] : All)
    if (Checks & Bit)
      Names.emplace_back(Name);
  return Names;
}

std::string_view kernproof::costUnit(Space Memory) {
  return Memory == Space::Shared ? "wavefront" : "sector";
}
