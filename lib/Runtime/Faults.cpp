//===- Faults.cpp - Takes the records that kernels post -------------------===//

#include "kernproof/Runtime/Faults.h"
#include "kernproof/Model/CheckedCallee.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Findings.h"

#include <algorithm>
#include <bitset>
#include <deque>
#include <driver_types.h>
#include <utility>

using namespace kernproof;

namespace {

/// What has been made of one slot of a device's log.
struct Taken {
  uint32_t Slot;
  Finding Found;
  uint32_t Reported = 0; ///< How much of the slot's count.
};

struct Inbox {
  std::bitset<FaultSlots> Seen;
  std::vector<Taken> Entries;
};

struct Inboxes {
  std::mutex Lock;
  std::map<Device *, Inbox> OfDevice;
  bool HasFatal = false;
};

/// Set from when a mailbox's flag is cleared until its findings are reported.
std::atomic<bool> Unreported = false;

Inboxes &inboxes() {
  static auto &All = *new Inboxes;
  return All;
}

/// The records that have newly arrived from one device, on their way to
/// findings.
class Delivery {
public:
  Delivery(Device &Where, Inbox &Box) : Where(Where), Box(Box) {}

  void take(uint32_t Slot, const FaultRecord &Posted) {
    Kernel *K = Kernel::ofLaunch(Posted.LaunchId);
    const Summary *S = K ? K->summary() : nullptr;
    uint32_t Site = Posted.What.Site;
    if (!S)
      return;
    std::optional<LaunchRecord> &Known =
        Records.emplace_back(K->recall(Posted.LaunchId));
    const LaunchRecord *Record = Known ? &*Known : nullptr;

    if (Site & ToolSite) {
      ForTools.push_back({*S, Record, Posted});
      ToolSlots.push_back(Slot);
    } else if (Site & UnknownPointerSite) {
      BufferId Id = Site & ~UnknownPointerSite;
      K->setUnchecked(
          Id,
          "a loaded pointer is not from an allocation that Kernproof knew of");
      allocations().findBlock(Posted.What.Object); // For later launches.
      // A GPU has shown the pointer to be good by letting the thread finish.
      if (!Where.isGPU())
        if (std::optional<Finding> F = explainSuspect(
                {Posted.What.Object, Posted.LaunchId, Id}, Where))
          add(Slot, std::move(*F));
    } else if (Site & InvalidFreeSite) {
      if (std::optional<Finding> F = explainInvalidFree(*S, Record, Posted))
        add(Slot, std::move(*F));
    } else if (Site & StrayCallSite) {
      K->setVerdict(Site & ~StrayCallSite, Verdict::Unchecked, StrayCallReason);
    } else if (Site < S->Sites.size()) {
      add(Slot, explainFault(*K, Record, Posted, Where));
    }
  }

  void askTools() {
    if (ForTools.empty())
      return;
    for (Tool *T : tools())
      T->explain(Where, ForTools);
    for (size_t I = 0; I < ForTools.size(); ++I) {
      auto &[S, Record, Posted, F] = ForTools[I];
      if (!F)
        continue;
      if (F->Thread.empty())
        F->Thread = describeThread(
            {Posted.Thread[0], Posted.Thread[1], Posted.Thread[2]},
            {Posted.Block[0], Posted.Block[1], Posted.Block[2]});
      if (Record)
        F->Notes.push_back(launchNote(S, *Record));
      add(ToolSlots[I], std::move(*F));
    }
  }

private:
  void add(uint32_t Slot, Finding F) {
    inboxes().HasFatal |= isFatal(F);
    Box.Entries.push_back({Slot, std::move(F)});
  }

  Device &Where;
  Inbox &Box;
  std::deque<std::optional<LaunchRecord>> Records;
  std::vector<ToolFault> ForTools;
  std::vector<uint32_t> ToolSlots;
};

} // namespace

bool kernproof::faultsArrived() {
  for (Device *D = Device::newest(); D; D = D->older())
    if (std::atomic_ref(D->mailbox().HasNews).load() != 0)
      return true;
  return Unreported;
}

bool kernproof::takeFaults() {
  Inboxes &All = inboxes();
  std::lock_guard Guard(All.Lock);
  Unreported = true;
  for (Device *D = Device::newest(); D; D = D->older()) {
    FaultMailbox &Mailbox = D->mailbox();
    if (std::atomic_ref(Mailbox.HasNews).exchange(0) == 0)
      continue;
    Inbox &Box = All.OfDevice[D];
    Delivery Arrived(*D, Box);
    for (uint32_t Slot = 0; Slot < FaultSlots; ++Slot) {
      FaultRecord &Posted = Mailbox.Records[Slot];
      if (!Box.Seen[Slot] && std::atomic_ref(Posted.Ready).load() != 0) {
        Box.Seen[Slot] = true;
        Arrived.take(Slot, Posted);
      }
    }
    Arrived.askTools();
    if (std::atomic_ref(Mailbox.Overflowed).load() != 0)
      addNotice("the fault log is full; further faults were refused, but are "
                "not listed");
  }
  return All.HasFatal;
}

void kernproof::reportFaults() {
  Inboxes &All = inboxes();
  std::lock_guard Guard(All.Lock);
  for (auto &[D, Box] : All.OfDevice) {
    if (Box.Entries.empty())
      continue;
    // They stay 0 if the context has died.
    std::vector<uint32_t> Counts(FaultSlots);
    D->read(Counts.data(), addressOf(D->log()) + offsetof(FaultLog, Counts),
            sizeof FaultLog::Counts);
    // The first fault of a line should be the one that is printed.
    std::ranges::sort(Box.Entries, {}, [](const Taken &T) {
      return std::tie(T.Found.Loc, T.Slot);
    });
    for (Taken &T : Box.Entries) {
      uint32_t Count = std::clamp(Counts[T.Slot], 1U, FaultLog::MaxCount);
      if (Count <= T.Reported)
        continue;
      if (Count == FaultLog::MaxCount)
        T.Found.Notes.push_back(
            {T.Found.Loc,
             "counting stopped there; more threads may have done this"});
      T.Found.Count = Count - std::exchange(T.Reported, Count);
      report(T.Found);
    }
  }
  Unreported = false;
}

void kernproof::reportHardwareFault(int Status,
                                    const SourceLocation &NoticedAt) {
  if (Status != cudaErrorIllegalAddress && Status != cudaErrorMisalignedAddress)
    return;
  // The error is sticky: each later call returns it too.
  static std::atomic<bool> Reported = false;
  if (Reported.exchange(true))
    return;
  if (takeFaults())
    return;
  for (Device *D = Device::newest(); D; D = D->older())
    for (const Suspect &Noted : D->mailbox().Suspects)
      if (Noted.Address != 0 && Status == cudaErrorIllegalAddress)
        if (std::optional<Finding> F = explainSuspect(Noted, *D))
          return report(std::move(*F));

  Finding F{.Kind = Status == cudaErrorIllegalAddress ? FindingKind::OutOfBounds
                                                      : FindingKind::Misaligned,
            .Message = "the GPU stopped a kernel for a bad address, in an "
                       "access that Kernproof did not check",
            .Loc = NoticedAt};
  if (NoticedAt.Line != 0)
    F.Message += "; the program learnt of it here";
  report(std::move(F));
}
