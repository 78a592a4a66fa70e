//===- ArgumentRaces.cpp - Races that need certain arguments --------------===//

#include "ArgumentRaces.h"

#include "kernproof/Model/Barriers.h"

#include <set>

using namespace kernproof;

/// Distinct accesses that are paired, and pairs that the solver is asked about.
static constexpr size_t MaxAccesses = 32;
static constexpr size_t MaxPairs = 6;
static constexpr int64_t LargestInput = 1 << 12;
/// A replay for races goes no further in a loop.
static constexpr int LastIteration = 32;

static bool mayShareMemory(const SampledLaunch &In, BufferId A, BufferId B) {
  const std::vector<SiteBuffer> &Passed = In.Site.Buffers;
  return A == B || (std::max(A, B) < Passed.size() && Passed[A].isLive() &&
                    Passed[A].Allocation == Passed[B].Allocation);
}

/// The inputs to vary for \p A and \p B, or none.
static std::vector<uint32_t> inputsToVary(const SampledLaunch &In,
                                          const Access &A, const Access &B) {
  const LaunchSite &Site = In.Site;
  std::vector<ExprId> Roots;
  for (uint32_t Index : In.Reads.of({A.Offset, B.Offset}).Scalars)
    Roots.push_back(Site.Scalars[Index]);
  if (A.Buffer != B.Buffer)
    for (BufferId Id : {A.Buffer, B.Buffer})
      Roots.push_back(Site.Buffers[Id].Offset);
  if (Site.worstOf(Site.inputsOf(Roots)) != InputKind::Free)
    return {};

  for (const Access *Made : {&A, &B})
    std::ranges::copy(Site.feeding(In.Reads.of(*Made)),
                      std::back_inserter(Roots));
  const bool IsSized =
      A.Buffer < Site.Buffers.size() && Site.Buffers[A.Buffer].isLive();
  if (IsSized)
    Roots.push_back(Site.Buffers[A.Buffer].Size);
  std::vector<uint32_t> Inputs = Site.inputsOf(std::move(Roots));
  if (Site.worstOf(Inputs) != InputKind::Free ||
      (!IsSized && Inputs.size() > 1))
    Inputs.clear();
  return Inputs;
}

static std::optional<Example> findMeeting(Solver &Engine,
                                          const SampledLaunch &In,
                                          const Access &A, const Access &B,
                                          std::span<const uint32_t> Varied) {
  const Summary &S = In.S;
  std::map<uint32_t, int64_t> Fixed = In.Site.Typical;
  for (uint32_t Input = 0; Input != In.Site.Inputs.size(); ++Input)
    if (std::ranges::count(Varied, Input) == 0)
      Fixed[Input] = In.Sample.Inputs[Input];
  const LaunchSite Site = In.Site.with(Fixed);
  Query Q(Engine, S, Site, Arithmetic::Ideal);
  TermBuilder &Terms = Q.terms();
  Terms.assume(Q.areSizes(Varied, LargestInput));

  struct Made {
    SymbolicThread &By;
    z3::expr Begin, End;
  };
  const auto Make = [&](const Access &Which) -> Made {
    SymbolicThread &Thread = Q.addThread(Which.Loop);
    const Term Offset = Thread.value(Which.Offset);
    const Term Bytes = Thread.value(Which.Bytes);
    const auto [Start, Size] = Q.place(Which.Buffer, Offset);
    Terms.assume(Thread.holds(Which.Guard));
    if (Which.Buffer >= Site.Buffers.size() ||
        Site.Buffers[Which.Buffer].isLive())
      Terms.assume(Start.Value >= 0 && Start.Value + Bytes.Value <= Size.Value);
    for (LoopId Around : loopNest(S, Which.Loop))
      Terms.assume(Thread.iteration(Around) <= LastIteration);
    return {Thread, Start.Value, Start.Value + Bytes.Value};
  };
  const Made One = Make(A), Other = Make(B);

  z3::expr InOneBlock = Engine.context().bool_val(true), Alike = InOneBlock;
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    InOneBlock =
        both(InOneBlock, One.By.blockIdx(Axis) == Other.By.blockIdx(Axis));
    Alike = both(Alike, One.By.threadIdx(Axis) == Other.By.threadIdx(Axis));
  }
  z3::expr Unordered = Engine.context().bool_val(false);
  if (!areSeparated(S, A, B))
    Unordered = InOneBlock && !Alike;
  if (S.Buffers[A.Buffer].Memory != Space::Shared)
    Unordered = either(Unordered, !InOneBlock);

  std::optional<Example> Found = Q.findExample(
      both(Unordered, One.Begin < Other.End && Other.Begin < One.End));
  for (const auto [Input, Value] : Fixed)
    if (Found)
      Found->Inputs[Input] = Value;
  return Found;
}

void kernproof::checkArgumentRaces(Solver &Engine, const SampledLaunch &In,
                                   Report &R) {
  const Summary &S = In.S;
  if (!In.Site.InSight || In.Site.Inputs.empty())
    return;
  std::vector<AccessId> Candidates;
  std::set<std::tuple<BufferId, ExprId, ExprId, Touch>> Seen;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id)
    if (const Access &A = S.Accesses[Id];
        Candidates.size() < MaxAccesses && touchOf(S, A) != Touch::None &&
        S.Buffers[A.Buffer].Kind != BufferKind::Loaded &&
        In.Reads.of(A).Unknowns.empty() &&
        Seen.insert({A.Buffer, A.Offset, A.Guard, touchOf(S, A)}).second)
      Candidates.push_back(Id);

  std::set<std::array<uint32_t, 6>> Paired;
  for (auto Later = Candidates.begin(); Later != Candidates.end(); ++Later)
    for (auto Earlier = Candidates.begin(); Earlier <= Later; ++Earlier) {
      const Access &A = S.Accesses[*Earlier], &B = S.Accesses[*Later];
      if (!kindsConflict(touchOf(S, A), touchOf(S, B), Level::Grid) ||
          !mayShareMemory(In, A.Buffer, B.Buffer))
        continue;
      const std::vector<uint32_t> Varied = inputsToVary(In, A, B);
      if (Varied.empty() || !Paired
                                 .insert({A.Buffer, A.Offset, A.Guard, B.Buffer,
                                          B.Offset, B.Guard})
                                 .second)
        continue;
      if (Paired.size() > MaxPairs || Engine.exhausted())
        return;
      const std::optional<Example> Found =
          findMeeting(Engine, In, A, B, Varied);
      if (const std::optional<Instance> Racing =
              Found ? Found->launch(S, In.Site) : std::nullopt)
        checkRaces({S, In.Facts, In.Reads, In.Site, *Racing},
                   Earlier == Later ? std::vector{*Later}
                                    : std::vector{*Earlier, *Later},
                   std::array{Found->Threads[0].Id, Found->Threads[1].Id}, R);
    }
}
