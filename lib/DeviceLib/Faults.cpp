//===- Faults.cpp - Recording a thread's fault ----------------------------===//

#include "Faults.h"

using namespace kernproof;

/// Each poll crosses the bus, so this is about a second on a GPU.
static constexpr uint32_t MaxPolls = 1U << 20;

void __kernproof_report(FaultLog *Log, uint32_t LaunchId, uint32_t Site,
                        int64_t Offset, uint64_t Object) {
  ClaimedSlot Slot = postOnce(Log, LaunchId, Site, Offset, Object);
  count(Log, Slot);
  if (!Slot.IsFirst)
    return;
  auto *MayFinish = shared(&(*global(&Log->Mailbox))->MayFinish);
#pragma nounroll
  for (uint32_t Polls = 0; Polls < MaxPolls && *MayFinish == 0; ++Polls) {
  }
}
