//===- KernelProfile.cpp - From a kernel's counters to a report -----------===//

#include "kernproof/Report/KernelProfile.h"
#include "Terminal.h"
#include "kernproof/Model/AccessPattern.h"
#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

/// A sample has at least this many warps, and this many blocks.
constexpr uint64_t SampleWarps = 4096;
constexpr uint64_t SampleBlocks = 64;
/// Beyond this, counting is a small part of the kernel's time anyway.
constexpr uint64_t WidestStratum = 32;

KernelProfile::KernelProfile(const Summary &S)
    : S(S), Tallies(S.Accesses.size() + 1) {
  for (const Buffer &B : S.Buffers)
    BufferBytes.push_back(B.Size);
}

ProfilePlan KernelProfile::plan(const Launch &L, VariantKind Body,
                                bool MaySample) {
  for (size_t Id = 0; Id < S.Buffers.size(); ++Id) {
    int64_t Bytes = Id < L.Buffers.size() ? L.Buffers[Id].End : 0;
    if (S.Buffers[Id].Kind == BufferKind::DynamicShared)
      Bytes = L.DynamicShared;
    if (Bytes > 0 && Bytes < Unbounded.Offset)
      BufferBytes[Id] = std::max<uint64_t>(BufferBytes[Id], Bytes);
  }
  uint64_t Blocks = L.Grid.volume();
  if (Launches == 0 || Blocks > Largest.Grid.volume())
    Largest = L;

  uint64_t Warps = Blocks * ((L.Block.volume() + WarpLanes - 1) / WarpLanes);
  uint64_t Stratum = std::bit_floor(
      std::clamp(std::min(Warps / SampleWarps, Blocks / SampleBlocks),
                 uint64_t{1}, MaySample ? WidestStratum : 1));
  SampledLaunches += Stratum > 1;
  LargestStratum = std::max<uint64_t>(LargestStratum, Stratum);
  return {static_cast<uint8_t>(Body),
          static_cast<uint8_t>(std::countr_zero(Stratum)),
          static_cast<uint16_t>(Launches++)};
}

void KernelProfile::add(std::span<const AccessCounters> Counters) {
  for (size_t Id = 0; Id < Tallies.size(); ++Id) {
    Tally &Sum = Tallies[Id];
    const AccessCounters &Each = Counters[Id];
    for (uint32_t Stripe = 0; Stripe < CounterStripes; ++Stripe) {
      for (unsigned Which = 0; Which < AccessCounters::TotalCount; ++Which)
        Sum.Totals[Which] += Each.Totals[Stripe][Which];
      Sum.Begin = std::max(Sum.Begin, Each.Extremes[Stripe].Begin);
      Sum.End = std::max(Sum.End, Each.Extremes[Stripe].End);
    }
    for (uint32_t Lane = 0; Lane < WarpLanes; ++Lane)
      Sum.Example[Lane] = std::max(Sum.Example[Lane], Each.Example[Lane]);
  }

  PatternModel Model(S, Largest);
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id) {
    Tally &Sum = Tallies[Id];
    if (Sum.Totals[AccessCounters::Cost] > Sum.Totals[AccessCounters::Ideal])
      Sum.Remedy = Model.remedy(Id);
    if (std::optional<AccessPattern> Predicted = Model.predict(Id))
      Sum.Stride = Predicted->Stride;
  }
}

static const char *describe(Doubt Why) {
  switch (Why) {
  case Doubt::None:
    break;
  case Doubt::MayMerge:
    return "ptxas may merge this access with its neighbours";
  case Doubt::SharedAtomic:
    return "shared atomics on one address take turns or retry";
  case Doubt::SpecialPath:
    return "the cost rules were not measured for this instruction";
  case Doubt::CheckedCode:
    return "the launch needed bounds checks, which changed this instruction";
  }
  return "";
}

/// Sets the example, and what goes with it, from the words of its lanes.
static void readExample(std::span<const uint64_t, WarpLanes> Words,
                        Traffic &T) {
  uint64_t Request = std::ranges::max(Words) >> 32;
  if (Request == 0)
    return;
  RequestForm Form = AccessCounters::formOf(Request >> AccessCounters::TagBits);
  T.LaneBytes = Form.Bytes;
  T.Approximate = describe(Form.Why);

  // Only the low halves were kept, so distances count from one of them. The
  // example starts in the first row of banks, wherever the buffer lay.
  constexpr int64_t Row = BankCount * BankBytes;
  uint32_t Anchor = std::ranges::max(Words) / Row * Row;
  auto DistanceOf = [&](uint32_t Lane) -> int64_t {
    return static_cast<int32_t>(static_cast<uint32_t>(Words[Lane]) - Anchor);
  };
  int64_t Lowest = 0;
  for (uint32_t Lane = 0; Lane < WarpLanes; ++Lane)
    if (Words[Lane] >> 32 == Request)
      Lowest = std::min(Lowest, DistanceOf(Lane) & -Row);
  for (uint32_t Lane = 0; Lane < WarpLanes; ++Lane)
    if (Words[Lane] >> 32 == Request)
      T.Example.set(Lane, DistanceOf(Lane) - Lowest);
}

std::optional<IndexRange> KernelProfile::touchedBy(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  if (Tallies[Id].End == 0)
    return std::nullopt;
  auto Begin =
      static_cast<int64_t>(AccessCounters::orderOf(~Tallies[Id].Begin));
  auto End = static_cast<int64_t>(AccessCounters::orderOf(Tallies[Id].End));
  return IndexRange{elementAt(A, Begin), elementAt(A, End - 1),
                    static_cast<uint64_t>(elementAt(
                        A, static_cast<int64_t>(BufferBytes[A.Buffer])))};
}

/// For waste that the pattern model cannot see: what the example suggests.
static std::string remedyFromExample(const AccessRecord &A, const Traffic &T) {
  if (!T.isWasteful())
    return "";
  if (A.Memory == Space::Shared)
    return "spread the lanes over the banks: pad or reorder " + A.Buffer;
  if (T.LaneBytes < A.Bytes)
    return "each element moves in pieces of " + countOf(T.LaneBytes, "byte") +
           "; use a vector type, or keep each field in an array of its own";
  return "let neighbouring threads take neighbouring elements: sort the "
         "indices, or reorder " +
         A.Buffer;
}

void KernelProfile::annotate(AccessId Id, AccessRecord &Record) const {
  const Tally &Sum = Tallies[Id];
  if (Sum.Totals[AccessCounters::Requests] == 0)
    return;
  Traffic T{.Requests = Sum.Totals[AccessCounters::Requests],
            .Lanes = Sum.Totals[AccessCounters::Lanes],
            .Cost = Sum.Totals[AccessCounters::Cost],
            .Ideal = Sum.Totals[AccessCounters::Ideal],
            .Measured = true,
            .Sampled = SampledLaunches != 0};
  readExample(Sum.Example, T);
  T.Stride = Sum.Stride;
  T.Remedy = Sum.Remedy.empty() ? remedyFromExample(Record, T) : Sum.Remedy;
  Record.Pattern = std::move(T);
  // A refused access goes to a safe address, which is no part of the buffer.
  if (Record.Bounds != Verdict::Violated)
    Record.Touched = touchedBy(Id);
}

static Finding warningOf(const AccessRecord &A) {
  Finding F{.Kind = A.Memory == Space::Shared ? FindingKind::BankConflict
                                              : FindingKind::Uncoalesced,
            .Level = Severity::Warning,
            .Message = "each request of this " + std::string(nameOf(A.Kind)) +
                       " on " + A.Buffer + " took " +
                       describeCost(*A.Pattern, A.Memory),
            .Loc = A.Loc,
            .Kernel = A.Kernel};
  if (!A.Pattern->Remedy.empty())
    F.Notes.push_back({A.Loc, A.Pattern->Remedy});
  return F;
}

std::vector<Finding> kernproof::wasteWarnings(const Report &R) {
  std::vector<Finding> Warnings;
  for (const AccessRecord *A : byWaste(R))
    if (A->Pattern->isWasteful())
      Warnings.push_back(warningOf(*A));
  return Warnings;
}

std::vector<std::string>
kernproof::noticesOn(std::span<const KernelProfile *const> Kernels) {
  uint64_t Sampled = 0;
  uint32_t Stratum = 1;
  std::vector<std::string> Notices;
  for (const KernelProfile *K : Kernels) {
    Sampled += K->SampledLaunches;
    Stratum = std::max(Stratum, K->LargestStratum);
    if (uint64_t Left = K->Tallies.back().Totals[AccessCounters::Requests])
      Notices.push_back(
          "the profile of " + K->S.Name + " leaves out " +
          countOf(Left, "request") +
          " by matrix or bulk instructions, or in library or indirect calls");
  }
  std::ranges::sort(Notices);
  if (Sampled)
    Notices.push_back(
        countOf(Sampled, "large launch") +
        " counted a sample of blocks, at least 1 in " +
        std::to_string(Stratum) +
        ", so totals and ranges are estimates; 'kernproof profile --exact' "
        "counts every block");
  return Notices;
}
