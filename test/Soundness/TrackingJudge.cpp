//===- TrackingJudge.cpp - Races and unwritten reads against the oracle ---===//
//
// soundness-tracking LIBRARY SEED LAUNCHES
//
// Prints what soundness-judge does. The oracle compares every two accesses to a
// word. Each launch without a fault leaves its buffers to another kernel, so
// that what the runtime believes a launch has written is tested too.
//
//===----------------------------------------------------------------------===//

#include "Launches.h"

#include "kernproof/Runtime/Faults.h"
#include "kernproof/Runtime/Findings.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>
#include <tuple>
#include <utility>

using namespace soundness;
using kernproof::FindingKind;

namespace {

constexpr int64_t Word = 4, GlobalBytes = 1 << 16, SharedBytes = 1 << 14;

bool isHandedOver(const Trace &Made, const Access &From, const Access &To) {
  if (From.Block >= To.Block || From.IsAfterHandOver || !To.IsAfterHandOver)
    return false;
  const HandOver &Sent = Made.HandOvers[From.Block];
  return Sent.Fenced && (From.Thread == 0 || From.Barriers < Sent.Barriers) &&
         (To.Thread == 0 || To.Barriers > Made.HandOvers[To.Block].Barriers);
}

bool race(const Trace &Made, const Access &A, const Access &B) {
  if ((A.Kind == B.Kind && A.Kind != Operation::Store) ||
      isHandedOver(Made, A, B) || isHandedOver(Made, B, A))
    return false;
  return A.Block != B.Block ||
         (A.Thread != B.Thread && A.Barriers == B.Barriers &&
          (A.Thread / 32 != B.Thread / 32 || A.WarpBarriers == B.WarpBarriers));
}

/// Two buffers in one allocation or in two, and which of their words are
/// written.
struct Memory {
  Layout Sizes;
  std::array<char *, BufferCount> Pointers{};
  std::set<int64_t> Written;

  bool isGlobal(const Access &A) const { return A.In <= Second; }
  /// Each array of each block has numbers of its own.
  int64_t wordOf(const Access &A) const {
    if (isGlobal(A))
      return (Pointers[A.In] - Pointers[First] + A.Offset) / Word;
    return (int64_t{A.Block + 1} << 1 | (A.In == DynamicShared)) << 50 |
           A.Offset / Word;
  }
};

struct Expected {
  bool Race = false, Unwritten = false;
  /// It races only on words whose accesses a run may leave unchecked.
  bool MayHide = true;
};

/// After a flag, a word that has atomics or several readers may be unchecked.
bool mayHide(const std::vector<const Access *> &OfWord) {
  std::set<std::pair<unsigned, unsigned>> Readers;
  for (const Access *A : OfWord) {
    if (A->Kind == Operation::Atomic)
      return true;
    if (A->Kind == Operation::Load)
      Readers.emplace(A->Block, A->Thread);
  }
  return Readers.size() > 1;
}

Expected consult(Trace &Made, Memory &M) {
  std::erase_if(Made.Accesses, [](const Access &A) { return A.In == Indices; });
  std::multimap<std::tuple<bool, unsigned, unsigned>, const Access *> InOrder;
  for (const Access &A : Made.Accesses)
    InOrder.emplace(std::tuple(A.IsAfterHandOver, A.Barriers, A.WarpBarriers),
                    &A);

  Expected Is;
  std::map<int64_t, std::vector<const Access *>> Earlier;
  std::set<int64_t> WrittenShared, Raced;
  for (const auto &[Time, A] : InOrder) {
    std::set<int64_t> &Written = M.isGlobal(*A) ? M.Written : WrittenShared;
    const int64_t First = M.wordOf(*A);
    Is.Unwritten |= A->Kind != Operation::Store && !Written.contains(First);
    for (int64_t At = First; At != First + int64_t(A->Bytes) / Word; ++At) {
      if (std::ranges::any_of(Earlier[At],
                              [&](auto *B) { return race(Made, *A, *B); }))
        Raced.insert(At);
      if (!Raced.empty() && Made.HandOvers.empty())
        return {.Race = true, .MayHide = false};
      Earlier[At].push_back(A);
      if (A->Kind != Operation::Load)
        Written.insert(At);
    }
  }
  Is.Race = !Raced.empty();
  for (int64_t At : Raced)
    Is.MayHide &= mayHide(Earlier[At]);
  return Is;
}

/// The kinds that the runtime has reported since it was last asked.
std::set<FindingKind> takeReported() {
  static std::map<FindingKind, uint64_t> Before;
  kernproof::takeFaults();
  kernproof::reportFaults();
  std::map<FindingKind, uint64_t> Now;
  for (const kernproof::Finding &F : kernproof::findingsSoFar().Findings)
    Now[F.Kind] += F.Count;
  std::set<FindingKind> Kinds;
  for (auto [Kind, Count] : Now)
    if (std::exchange(Before[Kind], Count) != Count)
      Kinds.insert(Kind);
  return Kinds;
}

class TrackingJudge {
public:
  TrackingJudge(const Program &P, uint64_t Seed)
      : P(P), Source(Seed), Tallies(P.Kernels) {}

  void run(unsigned Launches);

private:
  struct Tally {
    unsigned Launches = 0, Correct = 0, Proved = 0;
    bool Wrong = false;
    Arguments Latest = {{1, 1, 1}, {1, 1, 1}};
  };

  Memory allocate();
  /// Returns whether the launch was made, and is correct.
  bool judge(unsigned Kernel, Memory &M);

  const Program &P;
  LaunchSource Source;
  std::vector<Tally> Tallies;
  Trace Made;
};

Memory TrackingJudge::allocate() {
  static char *const IndexMemory = P.Allocate(64 * Word);
  Memory M;
  M.Sizes.Extents.fill({0, GlobalBytes});
  M.Sizes.Extents[DynamicShared].End = SharedBytes;
  M.Pointers.fill(IndexMemory);
  M.Sizes.Aliased = Source.below(4) == 0;
  M.Sizes.Distance = 8 * (Source.below(2) ? Source.below(40) : 2048);
  for (Buffer B : {First, Second}) {
    if (B == Second && M.Sizes.Aliased) {
      M.Pointers[Second] = M.Pointers[First] + M.Sizes.Distance;
      break;
    }
    const int64_t Cleared = Source.below(2)
                                ? GlobalBytes
                                : Word * Source.below(3) * Source.below(40);
    M.Pointers[B] = P.AllocateFresh(GlobalBytes, Cleared);
    for (int64_t At = 0; At != Cleared; At += Word)
      M.Written.insert(M.Written.end(), M.wordOf({.In = B, .Offset = At}));
  }
  return M;
}

bool TrackingJudge::judge(unsigned Kernel, Memory &M) {
  Arguments A = Source.arguments();
  Tally &Own = Tallies[Kernel];
  // Runs of launches that differ in little get proofs for whole ranges.
  if (Own.Launches % 16 >= 6) {
    const Arguments Drawn = std::exchange(A, Own.Latest);
    (Own.Launches / 16 % 2 ? A.M : A.N) += Source.below(5) - 2;
    A.Grid[0] = Drawn.Grid[0];
  }
  if (std::abs(int64_t{A.N}) + std::abs(int64_t{A.M}) < INT32_MAX / 2)
    Own.Latest = A;
  if (Own.Wrong || !P.Enumerate(Kernel, A, Made) ||
      std::ranges::any_of(Made.Accesses, [&](const Access &Each) {
        return M.Sizes.refuses(Each);
      }))
    return false;
  for (int I = 0; I != 64; ++I)
    reinterpret_cast<int *>(M.Pointers[Indices])[I] = indexAt(I, A.Salt);
  const Expected Is = consult(Made, M);

  Watch Seen{.StepsLeft = 1 << 24};
  // This test is not about bounds.
  Seen.End.fill(reinterpret_cast<const char *>(INTPTR_MAX));
  std::fprintf(stderr, "launch k%u %s\n", Kernel, describe(A, M.Sizes).c_str());
  alarm(60);
  const bool Ran = P.Launch(Kernel, A, M.Pointers, SharedBytes, Seen);
  std::set<FindingKind> Kinds = takeReported();
  const bool Race = Kinds.erase(FindingKind::Race);
  const bool Unwritten = Kinds.erase(FindingKind::Uninitialized);

  const char *Complaint = nullptr;
  if (!Ran || !Kinds.empty())
    Complaint = "the kernel failed, or got a finding of another kind";
  else if (Race ? !Is.Race : Is.Race && !Is.MayHide)
    Complaint = Race ? "a race was invented" : "a race was missed";
  // What a racing read sees depends on the schedule.
  else if (!Is.Race && Unwritten != Is.Unwritten)
    Complaint = Unwritten ? "written memory was reported"
                          : "an unwritten read was missed";
  if (Complaint)
    std::printf("wrong k%u %s%s: %s\n", Kernel, Complaint,
                Seen.OriginalRan ? ", by a proof" : "",
                describe(A, M.Sizes).c_str());
  const bool Correct = !Is.Race && !Is.Unwritten;
  Own = {Own.Launches + 1, Own.Correct + Correct,
         Own.Proved + (Correct && Seen.OriginalRan), Complaint != nullptr,
         Own.Latest};
  return Correct;
}

void TrackingJudge::run(unsigned Launches) {
  for (unsigned Kernel = 0; Kernel != P.Kernels; ++Kernel)
    for (unsigned Try = 0; Try != Launches; ++Try) {
      Memory M = allocate();
      if (judge(Kernel, M))
        judge(Source.below(P.Kernels), M);
      P.Release(M.Pointers[First]);
      if (!M.Sizes.Aliased)
        P.Release(M.Pointers[Second]);
    }
  for (unsigned Kernel = 0; Kernel != P.Kernels; ++Kernel)
    std::printf("tally k%u %u %u %u\n", Kernel, Tallies[Kernel].Launches,
                Tallies[Kernel].Correct, Tallies[Kernel].Proved);
}

} // namespace

int main(int, char **Arguments) {
  TrackingJudge(loadProgram(Arguments[1]), std::stoull(Arguments[2]))
      .run(std::stoul(Arguments[3]));
  // The runtime's exit handler would take the faults for a failure.
  _exit(0);
}
