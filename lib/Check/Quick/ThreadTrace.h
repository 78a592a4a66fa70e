//===- ThreadTrace.h - What one thread is certain to do ---------*- C++ -*-===//

#ifndef KERNPROOF_LIB_CHECK_QUICK_THREADTRACE_H
#define KERNPROOF_LIB_CHECK_QUICK_THREADTRACE_H

#include "Premises.h"
#include "kernproof/Model/Outline.h"
#include "kernproof/Report/DescribeRace.h"

namespace kernproof {

struct TracedAccess : MadeAccess {
  int64_t Bytes = 0;
  std::optional<int64_t> Value; ///< Of Access::Value.
  /// The block barriers so far, and the warp's meetings since the last of them.
  std::optional<uint32_t> Epoch, Tick;
  bool InFirstIterations = true;
};

/// Lists accesses that are in bounds and do not depend on data, or that do by
/// their Premise. It leaves out the later iterations of long loops, and stops
/// when its budget is spent.
class ThreadTracer {
public:
  /// The budget is shared out among the threads that are traced.
  static constexpr uint64_t Budget = 1'500'000;

  /// \p Premises is empty, or has an entry for each access.
  ThreadTracer(const Summary &S, const Launch &L, std::span<const AccessId> Of,
               uint64_t Threads, std::span<const Premise> Premises = {});

  /// Valid until the next call.
  std::span<const TracedAccess> trace(const ThreadId &Id);

private:
  void drawTickets();
  bool runs(AccessId Id);
  void traceBody(LoopId Id);
  void traceLoop(LoopId Id);
  void traceMeeting(const Sync &Op);
  void traceAccess(AccessId Id);

  const Summary &S;
  const Launch &L;
  std::span<const Premise> Premises;
  /// For the Unknown of each ticket, what has been added to its counter.
  std::map<uint32_t, int64_t> Counters;
  /// By the epoch at which a loop was cut short, the one that follows it.
  std::map<std::pair<uint32_t, LoopId>, uint32_t> Skips;
  Outline Steps;
  Replay Thread;
  TracedAccess Now;
  std::vector<TracedAccess> Trace;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_QUICK_THREADTRACE_H
