//===- Uninitialized.cpp - Reads that no write can precede ----------------===//

#include "ThreadTrace.h"

#include "kernproof/Check/QuickChecks.h"
#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Footprint.h"

#include <map>

using namespace kernproof;

static bool isWrite(const Access &A) {
  return A.Kind == Operation::Store || A.Kind == Operation::Atomic;
}

/// Whether a kernel writes through a pointer that could be to anything.
static bool writesAnywhere(const Summary &S) {
  return std::ranges::any_of(S.Accesses, [&](const Access &A) {
    return isWrite(A) &&
           (A.Buffer == NoId || S.Buffers[A.Buffer].Kind == BufferKind::Loaded);
  });
}

static bool onlyReads(const KernelUse &Use) {
  if (!Use.Kernel || writesAnywhere(*Use.Kernel))
    return false;
  // A pointer that is not used at all may have been kept for later.
  bool Reads = false;
  for (const Access &A : Use.Kernel->Accesses) {
    if (A.Buffer == Use.Buffer && isWrite(A))
      return false;
    Reads |= A.Buffer == Use.Buffer;
  }
  return Reads;
}

static bool startsUnwritten(const Summary &S, const LaunchSite &Site,
                            BufferId Id) {
  const Buffer &B = S.Buffers[Id];
  if (B.Kind != BufferKind::Argument)
    return B.Memory == Space::Shared && !B.Symbol.empty() &&
           (B.Kind == BufferKind::Static ||
            B.Kind == BufferKind::DynamicShared);
  const SiteBuffer &Passed = Site.Buffers[Id];
  return Passed.Kind == Target::Device && !Passed.MayBeWritten &&
         std::ranges::all_of(Passed.EarlierUses, onlyReads);
}

namespace {

class UnwrittenSearch {
public:
  UnwrittenSearch(const Summary &S, const LaunchSite &Site,
                  const Instance &Sample)
      : S(S), Site(Site), L(Sample.Values), Eval(S) {
    Launches.assign(L);
    const Launch Inputs = {.Scalars = Sample.Inputs};
    Replay Host(Site.Values, Inputs);
    for (const SiteBuffer &B : Site.Buffers) {
      int64_t &Last = Filled.emplace_back();
      for (ExprId End : B.FilledTo)
        Last = std::max(Last, Host.value(End).value_or(INT64_MAX));
    }
  }

  /// Whether no write can have come before \p Read. Adds to \p Roots what that
  /// rests on.
  bool isFirst(const TracedAccess &Read, std::vector<ExprId> &Roots);

private:
  std::optional<int64_t> distance(BufferId From, BufferId To) const;

  const Summary &S;
  const LaunchSite &Site;
  const Launch &L;
  Evaluator Eval;
  LaunchRange Launches;
  std::vector<int64_t> Filled; ///< The end of what the host has written.
  std::map<const Access *, Footprint> Footprints;
};

} // namespace

/// From offset 0 of one buffer to that of another, if they may be one memory.
std::optional<int64_t> UnwrittenSearch::distance(BufferId From,
                                                 BufferId To) const {
  const BufferKind Kind = S.Buffers[From].Kind;
  if (Kind != S.Buffers[To].Kind || (Kind == BufferKind::Static && From != To))
    return std::nullopt;
  return Kind == BufferKind::Argument
             ? L.Buffers[To].Address - L.Buffers[From].Address
             : 0;
}

bool UnwrittenSearch::isFirst(const TracedAccess &Read,
                              std::vector<ExprId> &Roots) {
  const Access &Own = S.Accesses[Read.Id];
  if (Own.Buffer < Filled.size() &&
      Read.Offset - L.Buffers[Own.Buffer].Begin < Filled[Own.Buffer])
    return false;
  for (const Access &A : S.Accesses) {
    const std::optional<int64_t> Apart =
        isWrite(A) ? distance(Own.Buffer, A.Buffer) : std::nullopt;
    if (!Apart || (A.Order >= Own.Order && Read.InFirstIterations &&
                   (Own.Role != Sharing::Flag || &A == &Own)))
      continue;
    if (A.Buffer < Site.Buffers.size()) {
      if (Site.Buffers[A.Buffer].Kind == Target::Unknown)
        return false;
      // Other allocations lie far apart.
      if (std::abs(*Apart) >> 39)
        continue;
    }
    auto [Entry, IsNew] = Footprints.try_emplace(&A);
    if (IsNew)
      Entry->second = findFootprint(Eval, Launches, A);
    const Footprint &Written = Entry->second;
    if (Written.Runs && Written.Reach.Hi + *Apart >= Read.Offset &&
        Written.Reach.Lo + *Apart < Read.Offset + Read.Bytes)
      return false;
    Roots.insert(Roots.end(), {A.Offset, A.Bytes, A.Guard});
  }
  return true;
}

void kernproof::checkInitialization(const SampledLaunch &In, Report &R) {
  const auto &[S, Facts, Table, Site, Sample] = In;
  if (writesAnywhere(S) || !canCheckRaces(S))
    return;
  std::vector<bool> Unwritten;
  for (BufferId Id = 0; Id != S.Buffers.size(); ++Id)
    Unwritten.push_back(startsUnwritten(S, Site, Id));
  std::vector<AccessId> Reads;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    // The later pieces of a copy may be padding.
    const bool IsRead = A.Kind == Operation::Atomic
                            ? !Facts.Exchanges[Id]
                            : A.Kind == Operation::Load &&
                                  !(Id && S.Accesses[Id - 1].Loc == A.Loc &&
                                    S.Accesses[Id - 1].Buffer == A.Buffer);
    if (IsRead && A.Buffer != NoId && Unwritten[A.Buffer])
      Reads.push_back(Id);
  }

  const Launch &L = Sample.Values;
  UnwrittenSearch Search(S, Site, Sample);
  std::vector<bool> Reported(S.Accesses.size());
  // The edges of a block show most, and the rest would cost a hundred times
  // more.
  const uint64_t Last = L.Block.volume() - 1;
  std::vector<ThreadId> Threads;
  for (uint64_t Index : {uint64_t{0}, uint64_t{L.Block.X} - 1, Last / 2, Last})
    Threads.push_back({unflatten(Index, L.Block)});
  if (Site.InSight)
    Threads.push_back({.Block = unflatten(L.Grid.volume() - 1, L.Grid)});
  ThreadTracer Tracer(S, L, Reads, Threads.size());
  for (const ThreadId &Id : Threads) {
    for (const TracedAccess &Read : Tracer.trace(Id)) {
      const Access &A = S.Accesses[Read.Id];
      std::vector<ExprId> Roots;
      if (Reported[Read.Id] || !Search.isFirst(Read, Roots))
        continue;
      std::vector<ExprId> Fed;
      if (A.Buffer < Site.Buffers.size())
        Fed = Site.Buffers[A.Buffer].FilledTo;
      const bool IsNeverWritten = Roots.empty() && Fed.empty();
      if (!Fed.empty())
        Fed.push_back(Site.Buffers[A.Buffer].Offset);
      if (Id.Block != Dim3{0, 0, 0})
        Fed.insert(Fed.end(), Site.Grid.begin(), Site.Grid.end());
      Roots.push_back(A.Guard);
      if (!IsNeverWritten)
        Roots.push_back(A.Offset);
      std::ranges::copy(Site.feeding(Table.of(Roots, A.Loop)),
                        std::back_inserter(Fed));
      const std::vector<uint32_t> Relied = Site.inputsOf(std::move(Fed));
      if (Site.worstOf(Relied) == InputKind::Opaque ||
          (!Site.InSight && !IsNeverWritten))
        continue;
      Reported[Read.Id] = true;
      Finding F = describeUnwrittenRead(S, Read);
      if (Site.worstOf(Relied) != InputKind::Counter)
        F.Level = Severity::Warning;
      if (Site.InSight)
        F.Message += describeNeed(Site, Sample, Relied);
      addLaunchNotes(F, S, Site, L, Read.Id);
      R.add(std::move(F));
    }
  }
}
