//===- Profiler.cpp - The runtime's half of a profile ---------------------===//

#include "Profiler.h"
#include "kernproof/Model/IndexWindow.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/KernelProfile.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"

#include <map>
#include <mutex>

using namespace kernproof;

namespace {

class Profiler final : public Tool {
public:
  VariantKind variant() const override { return VariantKind::Profiled; }
  bool prepare(ToolLaunch &L) override;
  void launched(const ToolLaunch &L, bool Ran) override;
  void bypassed(const Summary *S, const LaunchRecord *Record,
                CUstream Stream) override;
  void collect(Device &Where) override;
  void annotate(const Summary &S, AccessId Id, AccessRecord &Record) override;
  void annotate(Report &R) override;

private:
  std::mutex Lock;
  std::map<const Summary *, KernelProfile> Profiles;
  std::map<Device *, std::map<const Summary *, std::map<size_t, CUdeviceptr>>>
      Sets;
  /// Launches that ran without counters, and those of them that needed none.
  std::atomic<uint64_t> Bypassed = 0;
  uint64_t Reused = 0;
};

} // namespace

bool Profiler::prepare(ToolLaunch &L) {
  std::scoped_lock Guard(Lock);
  KernelProfile &Profile = Profiles.try_emplace(&L.S, L.S).first->second;
  const Launch &Values = L.Record.Values;
  // Nobody tells us how often a graph runs each node.
  std::optional<size_t> Set =
      Profile.admit(Values, L.Record.Verdict, options().Reuse && !L.InGraph);
  if (!Set) {
    ++Reused;
    return false;
  }

  CUdeviceptr &Memory = Sets[&L.Where][&L.S][*Set];
  if (!Memory)
    Memory = L.Where.allocate(Profile.slots() * CounterSet::BytesPerSlot);
  if (!Memory) {
    Profile.withdraw(*Set);
    addNotice("there was no device memory for the counters of " + L.S.Name);
    return false;
  }
  appendWindows(L.S, Values, L.ExtraWords);
  L.Context.Tool = reinterpret_cast<void *>(Memory);
  L.Context.ToolArgument =
      Profile.plan(Values, L.Record.Verdict, options().Sample).pack();
  return true;
}

void Profiler::launched(const ToolLaunch &L, bool Ran) {
  if (Ran)
    return;
  std::scoped_lock Guard(Lock);
  for (auto [Set, Memory] : Sets[&L.Where][&L.S])
    if (reinterpret_cast<void *>(Memory) == L.Context.Tool)
      Profiles.at(&L.S).withdraw(Set);
}

void Profiler::bypassed(const Summary *, const LaunchRecord *, CUstream) {
  if (builtChecks() & CheckProfile)
    ++Bypassed;
}

void Profiler::collect(Device &Where) {
  std::scoped_lock Guard(Lock);
  for (const auto &[S, BySet] : Sets[&Where]) {
    KernelProfile &Profile = Profiles.at(S);
    size_t Bytes = Profile.slots() * CounterSet::BytesPerSlot;
    std::vector<Counters> Copy(Bytes / sizeof(Counters) + 1);
    for (auto [Set, Memory] : BySet) {
      if (Memory && Where.read(Copy.data(), Memory, Bytes) &&
          Where.fill(Memory, 0, Bytes))
        Profile.add(Set,
                    {reinterpret_cast<char *>(Copy.data()), Profile.slots()});
      else if (Memory)
        addNotice("the device failed, and the profile was lost with it");
    }
    Profile.advise();
  }
}

void Profiler::annotate(const Summary &S, AccessId Id, AccessRecord &Record) {
  std::scoped_lock Guard(Lock);
  if (auto It = Profiles.find(&S); It != Profiles.end())
    It->second.annotate(Id, Record);
}

void Profiler::annotate(Report &R) {
  std::scoped_lock Guard(Lock);
  std::vector<const KernelProfile *> All;
  for (const auto &[S, Profile] : Profiles)
    All.push_back(&Profile);
  for (std::string &Notice : noticesOn(All))
    R.Notices.push_back(std::move(Notice));
  for (Finding &Warning : wasteWarnings(R)) {
    if (isSuppressed(Warning))
      ++R.Suppressed;
    else
      R.add(std::move(Warning));
  }
  if (Bypassed > Reused)
    R.Notices.push_back("the profile leaves out " +
                        countOf(Bypassed - Reused, "launch") +
                        " without counters");
}

Tool &kernproof::profiler() {
  static auto *Only = new Profiler;
  return *Only;
}
