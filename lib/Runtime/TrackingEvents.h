//===- TrackingEvents.h - What a Tracked variant has posted -----*- C++ -*-===//

#ifndef KERNPROOF_LIB_RUNTIME_TRACKINGEVENTS_H
#define KERNPROOF_LIB_RUNTIME_TRACKINGEVENTS_H

#include "WrittenMemory.h"

#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Runtime/Tool.h"

#include <map>

namespace kernproof {

/// A launch's LaunchRecord::ToolState.
struct TrackedLaunch {
  uint64_t Time = 0; ///< For WrittenMemory.
  CellFormat Format;
  std::vector<BufferExtent> Places;
  std::vector<const SourceLocation *>
      Origins; ///< Of the arguments; may be null.
};

/// What the report is to say about one kernel's accesses.
struct TrackingNotes {
  std::map<AccessId, std::string> Unchecked;
  /// A read that found Poison, where one such word could be chance.
  std::map<AccessId, uint64_t> Doubtful;
};

/// Sets Fault.Explained, or adds to \p Notes, or neither.
void explainTrackingEvent(ToolFault &Fault, const Device &Where,
                          const WrittenMemory &Written,
                          const Coincidences &Stored, TrackingNotes &Notes);

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_TRACKINGEVENTS_H
