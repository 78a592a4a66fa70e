//===- Profiler.cpp - The runtime's half of a profile ---------------------===//

#include "Profiler.h"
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
  void bypassed(const Summary *S, const LaunchRecord *Record,
                CUstream Stream) override;
  void collect(Device &Where) override;
  void annotate(const Summary &S, AccessId Id, AccessRecord &Record) override;
  void annotate(Report &R) override;

private:
  std::mutex Lock;
  std::map<const Summary *, KernelProfile> Profiles;
  std::map<Device *, std::map<const Summary *, CUdeviceptr>> Counters;
  std::atomic<uint64_t> Bypassed = 0;
};

} // namespace

static size_t counterBytes(const Summary &S) {
  return (S.Accesses.size() + 1) * sizeof(AccessCounters);
}

bool Profiler::prepare(ToolLaunch &L) {
  std::scoped_lock Guard(Lock);
  CUdeviceptr &Memory = Counters[&L.Where][&L.S];
  if (!Memory)
    Memory = L.Where.allocate(counterBytes(L.S));
  if (!Memory) {
    addNotice("there was no device memory for the counters of " + L.S.Name);
    return false;
  }
  KernelProfile &Profile = Profiles.try_emplace(&L.S, L.S).first->second;
  L.Context.Tool = reinterpret_cast<void *>(Memory);
  L.Context.ToolArgument =
      Profile.plan(L.Record.Values, L.Record.Verdict, options().Sample).pack();
  return true;
}

void Profiler::bypassed(const Summary *, const LaunchRecord *, CUstream) {
  if (builtChecks() & CheckProfile)
    ++Bypassed;
}

void Profiler::collect(Device &Where) {
  std::scoped_lock Guard(Lock);
  for (auto [S, Memory] : Counters[&Where]) {
    if (!Memory)
      continue;
    std::vector<AccessCounters> Copy(S->Accesses.size() + 1);
    if (Where.read(Copy.data(), Memory, counterBytes(*S)) &&
        Where.fill(Memory, 0, counterBytes(*S)))
      Profiles.at(S).add(Copy);
    else
      addNotice("the device failed, and the profile was lost with it");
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
  if (Bypassed)
    R.Notices.push_back("the profile leaves out " +
                        countOf(Bypassed, "launch") + " without counters");
}

Tool &kernproof::profiler() {
  static auto *Only = new Profiler;
  return *Only;
}
