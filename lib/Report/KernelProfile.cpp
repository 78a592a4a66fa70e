//===- KernelProfile.cpp - From a kernel's counters to a report -----------===//

#include "kernproof/Report/KernelProfile.h"
#include "Terminal.h"
#include "kernproof/Model/AccessPattern.h"
#include "kernproof/Model/Dependence.h"
#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

/// A sample has at least this many blocks, and this many warps. Where requests
/// depend on data, warps differ more.
constexpr uint64_t SampleBlocks = 64;
constexpr uint64_t SampleWarps = 1024, SampleWarpsWithData = 4096;
/// Beyond this, counting is a small part of the kernel's time anyway.
constexpr uint64_t WidestStratum = 32;
/// The device memory that a kernel's sets for repeated launches may take.
constexpr uint64_t ReuseBytes = 1 << 20;

KernelProfile::KernelProfile(const Summary &S)
    : S(S), ReadsScalar(S.Scalars.size()), ReadsAddress(S.Buffers.size()),
      Sets(1), Shapes(slots()) {
  for (const Buffer &B : S.Buffers)
    BufferBytes.push_back(B.Size);

  std::vector<ExprId> Roots;
  for (const Access &A : S.Accesses) {
    if (A.Covered == Coverage::Unchecked ||
        S.Buffers[A.Buffer].Kind == BufferKind::Loaded) {
      DependsOnData = true;
      return;
    }
    Space Memory = S.Buffers[A.Buffer].Memory;
    if (Memory != Space::Global && Memory != Space::Shared)
      continue;
    Roots.insert(Roots.end(), {A.Offset, A.Bytes, A.Guard});
    for (LoopId L = A.Loop; L != NoId; L = S.Loops[L].Parent)
      Roots.insert(Roots.end(), {S.Loops[L].Guard, S.Loops[L].Continue});
  }
  Dependence On(S, std::move(Roots));
  DependsOnData = !On.Unknowns.empty();
  for (uint32_t Index : On.Scalars)
    ReadsScalar[Index] = true;
  for (uint32_t Index : On.Addresses)
    ReadsAddress[Index] = true;
}

std::vector<int64_t> KernelProfile::keyOf(const Launch &L,
                                          VariantKind Body) const {
  std::vector<int64_t> Key{
      L.Grid.X,  L.Grid.Y,  L.Grid.Z,        L.Block.X,
      L.Block.Y, L.Block.Z, L.DynamicShared, static_cast<int64_t>(Body)};
  for (size_t I = 0; I < L.Scalars.size(); ++I)
    if (ReadsScalar[I])
      Key.push_back(L.Scalars[I]);
  for (size_t I = 0; I < L.Buffers.size(); ++I)
    Key.push_back(ReadsAddress[I] ? L.Buffers[I].Address
                                  : L.Buffers[I].Address % SectorBytes);
  return Key;
}

std::optional<size_t> KernelProfile::admit(const Launch &L, VariantKind Body,
                                           bool MayReuse) {
  for (size_t Id = 0; Id < S.Buffers.size(); ++Id) {
    int64_t Bytes = Id < L.Buffers.size() ? L.Buffers[Id].End : 0;
    if (S.Buffers[Id].Kind == BufferKind::DynamicShared)
      Bytes = L.DynamicShared;
    if (Bytes > 0 && Bytes < Unbounded.Offset)
      BufferBytes[Id] = std::max<uint64_t>(BufferBytes[Id], Bytes);
  }
  if (!Largest || L.Grid.volume() > Largest->Grid.volume())
    Largest = L;
  if (DependsOnData || !MayReuse)
    return 0;

  std::vector<int64_t> Key = keyOf(L, Body);
  if (auto Known = SetByKey.find(Key); Known != SetByKey.end()) {
    ++Sets[Known->second].Times;
    return std::nullopt;
  }
  if ((Sets.size() - 1) * slots() * CounterSet::BytesPerSlot >= ReuseBytes)
    return 0;
  SetByKey.emplace(std::move(Key), Sets.size());
  Sets.emplace_back();
  return Sets.size() - 1;
}

void KernelProfile::withdraw(size_t Set) {
  std::erase_if(SetByKey,
                [=](const auto &Entry) { return Entry.second == Set; });
}

ProfilePlan KernelProfile::plan(const Launch &L, VariantKind Body,
                                bool MaySample) {
  uint64_t Blocks = L.Grid.volume();
  uint64_t Warps = Blocks * ((L.Block.volume() + WarpLanes - 1) / WarpLanes);
  uint64_t Widest =
      std::min(Warps / (DependsOnData ? SampleWarpsWithData : SampleWarps),
               Blocks / SampleBlocks);
  uint64_t Stratum = std::bit_floor(
      std::clamp(Widest, uint64_t{1}, MaySample ? WidestStratum : 1));
  LargestStratum = std::max<uint64_t>(LargestStratum, Stratum);
  return {static_cast<uint8_t>(Body),
          static_cast<uint8_t>(std::countr_zero(Stratum)),
          static_cast<uint16_t>(CountedLaunches++)};
}

void KernelProfile::add(size_t Set, CounterSet Counted) {
  Sets[Set].BySlot.resize(slots());
  for (uint32_t Slot = 0; Slot < slots(); ++Slot) {
    Shape &Known = Shapes[Slot];
    for (uint32_t Stripe = 0; Stripe < CounterSet::Stripes; ++Stripe) {
      const Counters &Each = *Counted.counters(Slot, Stripe);
      for (unsigned Which = 0; Which < Counters::TotalCount; ++Which)
        Sets[Set].BySlot[Slot][Which] += Each.Totals[Which];
      Known.Begin = std::max(Known.Begin, Each.Begin);
      Known.End = std::max(Known.End, Each.End);
    }
    for (uint32_t Lane = 0; Lane < WarpLanes; ++Lane)
      Known.Example.Words[Lane] = std::max(Known.Example.Words[Lane],
                                           Counted.example(Slot)->Words[Lane]);
  }
}

KernelProfile::Totals KernelProfile::totalsOf(uint32_t Slot) const {
  Totals Sum{};
  for (const Repeated &Set : Sets)
    for (unsigned Which = 0; Which < Sum.size() && !Set.BySlot.empty(); ++Which)
      Sum[Which] += Set.Times * Set.BySlot[Slot][Which];
  return Sum;
}

void KernelProfile::advise() {
  PatternModel Model(S, *Largest);
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id) {
    if (Totals Sum = totalsOf(Id); Sum[Counters::Cost] > Sum[Counters::Ideal])
      Shapes[Id].Remedy = Model.remedy(Id);
    if (std::optional<AccessPattern> Predicted = Model.predict(Id))
      Shapes[Id].Stride = Predicted->Stride;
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
  RequestForm Form = ExampleRequest::formOf(Request >> ExampleRequest::TagBits);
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
  if (Shapes[Id].End == 0)
    return std::nullopt;
  auto Begin = static_cast<int64_t>(Counters::orderOf(~Shapes[Id].Begin));
  auto End = static_cast<int64_t>(Counters::orderOf(Shapes[Id].End));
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
  Totals Sum = totalsOf(Id);
  const Shape &Known = Shapes[Id];
  if (Sum[Counters::Requests] == 0)
    return;
  Traffic T{.Requests = Sum[Counters::Requests],
            .Lanes = Sum[Counters::Lanes],
            .Cost = Sum[Counters::Cost],
            .Ideal = Sum[Counters::Ideal],
            .Measured = true,
            .Sampled = LargestStratum > 1};
  readExample(Known.Example.Words, T);
  T.Stride = Known.Stride;
  T.Remedy = Known.Remedy.empty() ? remedyFromExample(Record, T) : Known.Remedy;
  Record.Pattern = std::move(T);
  Record.Touched = touchedBy(Id);
}

static Finding warningOf(const AccessRecord &A) {
  const Traffic &T = *A.Pattern;
  return {.Kind = A.Memory == Space::Shared ? FindingKind::BankConflict
                                            : FindingKind::Uncoalesced,
          .Level = Severity::Warning,
          .Message = verbOf(A.Kind) + A.Buffer + " took " +
                     describeCost(T, A.Memory) + " per request; " + T.Remedy,
          .Loc = A.Loc,
          .Kernel = A.Kernel};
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
    Sampled += K->LargestStratum > 1;
    Stratum = std::max(Stratum, K->LargestStratum);
    if (uint64_t Left = K->totalsOf(K->slots() - 1)[Counters::Requests])
      Notices.push_back(
          "the profile of " + K->S.Name + " leaves out " +
          countOf(Left, "request") +
          " by matrix or bulk instructions, or in library or indirect calls");
  }
  std::ranges::sort(Notices);
  if (Sampled)
    Notices.push_back(
        "large launches of " + countOf(Sampled, "kernel") +
        " counted a sample of blocks, at least 1 in " +
        std::to_string(Stratum) +
        ", so totals and ranges are estimates; 'kernproof profile --exact' "
        "counts every block");
  return Notices;
}
