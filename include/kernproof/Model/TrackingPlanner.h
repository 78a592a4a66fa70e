//===- TrackingPlanner.h - What a launch must track -------------*- C++ -*-===//
//
// Only accesses that are in some pair which may race are tracked. A pair cannot
// race if its kinds allow it, its buffers are apart, barriers separate it, or
// no two threads can meet on it (Overlap.h, BlockSimulation.h). Fences, flags
// and locks prove nothing here; the device sorts those out.
//
// Where the arguments keep changing, global memory is cleared for a range of
// launches at once: those seen lately, and more on either side.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_TRACKINGPLANNER_H
#define KERNPROOF_MODEL_TRACKINGPLANNER_H

#include "kernproof/Model/BlockSimulation.h"
#include "kernproof/Model/Footprint.h"

#include <map>
#include <memory>

namespace kernproof {

/// Some bytes, as offsets from a buffer's pointer.
struct AccessReach {
  AccessId Id;
  Range Bytes;
};

struct TrackingPlan {
  std::vector<AccessReach> MayRace;
  bool MayDiverge = false;
  /// The shared arrays that may be read before they are written.
  std::vector<BufferId> MayBeUnwritten;
};

/// What a launch does to the global memory that its arguments point to.
struct GlobalEffects {
  std::vector<AccessReach> MayRead, MayWrite, MustWrite;
};

/// Plans the launches of one kernel, and remembers recent plans. One thread may
/// use it at a time.
class TrackingPlanner {
public:
  /// The boxes that the overlap search may look at for one launch.
  static constexpr int64_t OverlapSteps = 100'000;
  /// The times that one shared array is simulated.
  static constexpr size_t MaxSimulations = 32;

  /// \p S must outlive the planner. Plans cover the Check bits \p Checks.
  TrackingPlanner(const Summary &S, uint8_t Checks);

  /// \p Places has an entry for each buffer, in which those for arguments and
  /// global variables are set.
  std::shared_ptr<const TrackingPlan>
  plan(const Launch &L, std::span<const BufferExtent> Places);
  std::shared_ptr<const GlobalEffects> effects(const Launch &L);

private:
  using Key = std::vector<int64_t>;
  struct Simulated {
    Key For;
    SimulatedArray Result;
  };
  /// All dynamic shared memory is one array.
  struct SharedArray {
    std::vector<AccessId> Accesses;
    std::vector<Simulated> Runs;
  };
  class PairSearch;

  Key keyOf(const Launch &L, std::span<const uint32_t> Scalars) const;
  SimulatedArray simulate(SharedArray &Array, const Launch &L) const;
  bool isCleared(const Launch &L) const;
  void widen(const Launch &L, std::span<const BufferExtent> Places);
  TrackingPlan makePlan(const Launch &L, std::span<const BufferExtent> Places,
                        bool IsCleared);

  const Summary &S;
  uint8_t Checks;
  Evaluator Eval;
  std::vector<AccessId> Global; ///< With all that go through Loaded pointers.
  /// Where those may reach shared arrays: the accesses and buffers of both.
  std::vector<AccessId> Mixed;
  std::vector<BufferId> MixedBuffers;
  std::vector<BufferId> Placed; ///< The buffers of Global that have addresses.
  std::vector<SharedArray> Arrays;
  bool HasDivergentSyncs;
  /// What plans depend on: while no two buffers overlap, and at worst.
  std::vector<uint32_t> FewScalars, AllScalars;
  std::vector<ExprId> LaunchValues; ///< The scalars and the grid's size.
  /// Launches whose buffers do not overlap: some without a race in global
  /// memory, and the Misses since those were last tried for.
  std::optional<LaunchRange> Cleared;
  LaunchRange Missed;
  uint64_t Misses = 0, Patience = 4;
  std::shared_ptr<const TrackingPlan> Nothing =
      std::make_shared<const TrackingPlan>();
  std::map<Key, std::shared_ptr<const TrackingPlan>> Plans;
  std::map<Key, std::shared_ptr<const GlobalEffects>> Effects;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_TRACKINGPLANNER_H
