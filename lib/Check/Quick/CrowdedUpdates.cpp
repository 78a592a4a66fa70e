//===- CrowdedUpdates.cpp - More threads than places to update ------------===//
//
// Whatever the data is, two threads meet if more of them update a buffer than
// it has elements. No barrier can come between them if none is in a loop around
// the update.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Check/QuickChecks.h"

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Footprint.h"
#include "kernproof/Report/Describe.h"

#include <set>

using namespace kernproof;

static constexpr int64_t MaxPlaces = 1 << 16;
static constexpr unsigned MaxUpdates = 8;

/// How many elements \p A can reach within its buffer.
static Wide countPlaces(const Summary &S, const Launch &L, const Access &A) {
  const BufferExtent Extent = extentOf(S, L, A).value_or(BufferExtent());
  LaunchRange Launches;
  Launches.assign(L);
  Evaluator Eval(S);
  const Range Reach = findFootprint(Eval, Launches, A).Reach;
  return (std::min<Wide>(Reach.Hi + 1, Extent.End) -
          std::max<Wide>(Reach.Lo, Extent.Begin)) /
         S.Exprs[A.Bytes].Value;
}

/// How many of the first \p Among threads make \p A at their first chance.
static int64_t countThreads(const Summary &S, const Launch &L, const Access &A,
                            uint64_t Among) {
  Replay Thread(S, L, /*Budget=*/1 << 8);
  const std::vector<LoopId> Nest = loopNest(S, A.Loop);
  const uint64_t Width = L.Block.volume();
  int64_t Count = 0;
  for (uint64_t Index = 0; Index != Among; ++Index) {
    Thread.setThread(
        {unflatten(Index % Width, L.Block), unflatten(Index / Width, L.Grid)});
    for (LoopId Around : Nest)
      Thread.enter(Around);
    Count += Thread.holds(A.Guard) == true;
  }
  return Count;
}

static void checkUpdate(const SampledLaunch &In, AccessId Id, Report &R) {
  const auto &[S, Facts, Reads, Site, Sample] = In;
  const Launch &L = Sample.Values;
  const Access &A = S.Accesses[Id];
  const Wide Places = countPlaces(S, L, A);
  if (Places <= 0 || Places > MaxPlaces)
    return;
  const bool IsShared = S.Buffers[A.Buffer].Memory == Space::Shared;
  const Wide Launched =
      Wide{L.Block.volume()} * (IsShared ? 1 : L.Grid.volume());
  const int64_t Threads = countThreads(S, L, A, std::min(Launched, 2 * Places));
  // With as many places as threads, only a permutation would do. That is likely
  // enough for a whole launch, but not for a block.
  if (Threads < std::max<Wide>(Places + !IsShared, 2))
    return;

  std::vector<ExprId> Fed = Site.feeding(Reads.of(A));
  Fed.insert(Fed.end(), Site.Block.begin(), Site.Block.end());
  if (IsShared)
    Fed.push_back(Site.DynamicShared);
  else
    Fed.insert(Fed.end(), Site.Grid.begin(), Site.Grid.end());
  if (A.Buffer < Site.Buffers.size())
    Fed.push_back(Site.Buffers[A.Buffer].Size);
  const std::vector<uint32_t> Relied = Site.inputsOf(std::move(Fed));
  if (Site.worstOf(Relied) == InputKind::Opaque)
    return;

  Finding F = makeFinding(
      S, A.Loc, FindingKind::Race,
      "update of " + quotedBufferName(S, A.Buffer) + " is not atomic, and " +
          (Threads > Places ? "more than " : "") +
          std::to_string(static_cast<int64_t>(Places)) +
          " threads pick one of " + countOf(Places, "element") +
          " by their data" + describeNeed(Site, Sample, Relied));
  if (Threads == Places || Site.worstOf(Relied) != InputKind::Counter)
    F.Level = Severity::Warning;
  addLaunchNotes(F, S, Site, L, Id);
  R.add(std::move(F));
}

void kernproof::checkCrowdedUpdates(const SampledLaunch &In, Report &R) {
  const Summary &S = In.S;
  if (!In.Site.InSight)
    return;
  // In a loop with a barrier, the threads may be taking turns.
  std::vector<bool> HasSync(S.Loops.size());
  for (const Sync &Op : S.Syncs)
    for (LoopId Around : loopNest(S, Op.Loop))
      HasSync[Around] = true;

  unsigned Updates = 0;
  std::set<std::tuple<BufferId, ExprId, ExprId>> Loaded;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    const Touch Kind = touchOf(S, A);
    if (Kind == Touch::None || !In.Reads.readsData(A.Offset) ||
        S.Buffers[A.Buffer].Kind == BufferKind::Loaded ||
        S.Exprs[A.Bytes].Kind != Op::Constant ||
        S.Exprs[A.Bytes].Value != A.Align ||
        (A.Loop != NoId && HasSync[loopNest(S, A.Loop).front()]))
      continue;
    if (Kind == Touch::Read)
      Loaded.insert({A.Buffer, A.Offset, A.Guard});
    else if (Kind == Touch::Write &&
             Loaded.contains({A.Buffer, A.Offset, A.Guard}) &&
             ++Updates <= MaxUpdates)
      checkUpdate(In, Id, R);
  }
}
