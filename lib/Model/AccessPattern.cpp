//===- AccessPattern.cpp - What an access will cost, and why --------------===//

#include "kernproof/Model/AccessPattern.h"

#include "kernproof/Model/Dependence.h"

#include <algorithm>
#include <bit>
#include <map>

using namespace kernproof;

static constexpr uint32_t MaxWarps = 8;
static constexpr uint64_t ThreadBudget = 1 << 15;
/// A longer copy becomes a loop.
static constexpr int64_t MaxBytes = 128;

static bool isModelled(const Summary &S, const Access &A) {
  return A.Buffer != NoId && A.isCounted(S) &&
         S.Buffers[A.Buffer].Memory <= Space::Shared &&
         S.Exprs[A.Bytes].Kind == Op::Constant &&
         S.Exprs[A.Bytes].Value <= MaxBytes;
}

class PatternModel::Sampler {
public:
  /// With \p Exchange, threadIdx.y is the id that changes from lane to lane.
  Sampler(const Summary &S, const Launch &L, bool Exchange);

  Samples Result;
  std::vector<bool> Guessed;

private:
  /// What is directly inside a loop. The kernel's body comes last.
  struct Body {
    std::vector<AccessId> Accesses;
    std::vector<LoopId> Loops;
    bool IsGeometric = false;
  };

  void sampleBlock(Dim3 Block);
  void visit(const Body &In, uint64_t Visit, unsigned Depth);

  const Summary &S;
  const Launch &L;
  const bool Exchange;
  Replay Thread;
  std::vector<Body> Bodies;
  uint32_t Lane = 0;
  /// By access and by the iterations of its loops.
  std::map<std::pair<AccessId, uint64_t>, WarpRequest> Warp;
};

PatternModel::Sampler::Sampler(const Summary &S, const Launch &L, bool Exchange)
    : Result(S.Accesses.size()), Guessed(S.Accesses.size()), S(S), L(L),
      Exchange(Exchange), Thread(S, L, ThreadBudget) {
  // Data that all lanes share moves a request, but does not change its shape.
  std::vector<bool> Uniform(S.Unknowns.size());
  for (uint32_t Index = 0; Index != Uniform.size(); ++Index)
    if (const AccessId From = S.Unknowns[Index].From; From != NoId) {
      const Access &Load = S.Accesses[From];
      const Dependence Reads(S, {Load.Offset});
      Uniform[Index] = Load.Kind == Operation::Load && Load.Buffer != NoId &&
                       S.Buffers[Load.Buffer].Memory != Space::Local &&
                       !Reads.readsThread() && Reads.Unknowns.empty();
    }

  std::vector<AccessId> Wanted;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    if (!isModelled(S, A))
      continue;
    Wanted.push_back(Id);
    if (S.Unknowns.empty())
      continue;
    for (uint32_t Index : Dependence(S, {A.Offset}).Unknowns) {
      Guessed[Id] = true;
      // Bounds that are loaded one after another should enclose something.
      if (Uniform[Index])
        Thread.bind(Index, int64_t{WarpLanes} * (Index + 1));
    }
  }

  // The middle block shows what is usual; the others may be all that work.
  const Dim3 &Grid = L.Grid;
  for (const Dim3 Block : {Dim3{(Grid.X - 1) / 2, (Grid.Y - 1) / 2, 0},
                           Dim3{0, 0, 0}, unflatten(Grid.volume() - 1, Grid)}) {
    Bodies.assign(S.Loops.size() + 1, {});
    for (const Recurrence &R : S.Recurrences)
      Bodies[R.Loop].IsGeometric |= R.Step == NoId;
    for (AccessId Id : Wanted)
      Bodies[std::min<size_t>(S.Accesses[Id].Loop, S.Loops.size())]
          .Accesses.push_back(Id);
    for (LoopId Id = S.Loops.size(); Id-- != 0;)
      if (!Bodies[Id].Accesses.empty() || !Bodies[Id].Loops.empty())
        Bodies[std::min<size_t>(S.Loops[Id].Parent, S.Loops.size())]
            .Loops.push_back(Id);
    sampleBlock(Block);
    std::erase_if(Wanted, [&](AccessId Id) {
      return !Result[Id].empty() || Guessed[Id];
    });
    if (Wanted.empty() || Grid.volume() == 1)
      break;
  }
}

void PatternModel::Sampler::sampleBlock(Dim3 Block) {
  const uint64_t Threads = L.Block.volume();
  const uint64_t Warps = (Threads + WarpLanes - 1) / WarpLanes;
  const Dim3 Shape = Exchange ? Dim3{L.Block.Y, L.Block.X, L.Block.Z} : L.Block;
  const uint64_t Step = (Warps + MaxWarps - 1) / MaxWarps;
  for (uint64_t First = 0; First < Threads; First += Step * WarpLanes) {
    for (Lane = 0; Lane != WarpLanes && First + Lane < Threads; ++Lane) {
      Dim3 Id = unflatten(First + Lane, Shape);
      if (Exchange)
        std::swap(Id.X, Id.Y);
      Thread.setThread({Id, Block});
      visit(Bodies.back(), 0, 0);
    }
    for (const auto &[Key, Request] : Warp)
      Result[Key.first].push_back(Request);
    Warp.clear();
  }
}

void PatternModel::Sampler::visit(const Body &In, uint64_t Visit,
                                  unsigned Depth) {
  for (AccessId Id : In.Accesses) {
    const std::optional<bool> Runs = Thread.holds(S.Accesses[Id].Guard);
    if (Runs == false)
      continue;
    if (const std::optional<int64_t> Offset =
            Thread.value(S.Accesses[Id].Offset)) {
      Warp[{Id, Visit}].set(Lane, *Offset);
      Guessed[Id] = Guessed[Id] || !Runs;
    }
  }

  // A loop that halves or doubles has another pattern in each iteration.
  constexpr uint64_t MostIterations = 10;
  for (LoopId Id : In.Loops) {
    if (Thread.holds(S.Loops[Id].Guard) == false)
      continue;
    const uint64_t Iterations = Depth > 2 ? 1
                                : Bodies[Id].IsGeometric && Depth < 2
                                    ? MostIterations
                                : Bodies[Id].Loops.empty() && Depth == 0 ? 4
                                                                         : 2;
    Thread.enter(Id);
    for (uint64_t K = 0; K != Iterations; ++K, Thread.advance(Id)) {
      visit(Bodies[Id], Visit * MostIterations + K, Depth + 1);
      if (Thread.holds(S.Loops[Id].Continue) == false)
        break;
    }
    Thread.leave(Id);
  }
}

PatternModel::PatternModel(const Summary &S, const Launch &L,
                           std::vector<bool> Copies)
    : S(S), L(L), Copies(std::move(Copies)), Thread(S, L),
      Instructions(S.Accesses.size()) {
  this->Copies.resize(S.Accesses.size());
  Sampled = sample(/*Exchange=*/false);
  formInstructions();
}

PatternModel::Samples PatternModel::sample(bool Exchange) {
  Sampler Warps(S, L, Exchange);
  if (!Exchange)
    Guessed = std::move(Warps.Guessed);
  return std::move(Warps.Result);
}

bool PatternModel::isShared(AccessId Id) const {
  return S.Buffers[S.Accesses[Id].Buffer].Memory == Space::Shared;
}

/// How far \p B is from \p A, if that is the same for each lane of each
/// request.
static std::optional<int64_t> distance(const std::vector<WarpRequest> &A,
                                       const std::vector<WarpRequest> &B) {
  if (A.size() != B.size())
    return std::nullopt;
  const unsigned First = std::countr_zero(A.front().Active);
  const uint64_t Gap = B.front().Address[First] - A.front().Address[First];
  for (size_t I = 0; I != A.size(); ++I)
    for (uint32_t Lane = 0; Lane != WarpLanes; ++Lane)
      if (A[I].Active != B[I].Active ||
          (A[I].has(Lane) && B[I].Address[Lane] - A[I].Address[Lane] != Gap))
        return std::nullopt;
  return Gap;
}

void PatternModel::formInstructions() {
  constexpr size_t LookAhead = 32;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    if (Sampled[Id].empty() || !Instructions[Id].empty())
      continue;
    const Access &A = S.Accesses[Id];
    const auto Split = [&](AccessId Of, int64_t At) {
      const Access &Whole = S.Accesses[Of];
      return splitAccess(
          {At, static_cast<uint32_t>(S.Exprs[Whole.Bytes].Value), Of},
          Whole.Align, Copies[Of]);
    };
    Instructions[Id] = Split(Id, 0);
    if (A.Volatile || A.Kind == Operation::Atomic ||
        (Copies[Id] && !isShared(Id)))
      continue;

    // ptxas knows where shared memory lies. For global memory, LLVM merges only
    // what the types promise to be aligned.
    uint64_t LowBits = isShared(Id) ? WidestAccess : A.Align;
    if (isShared(Id))
      for (const WarpRequest &Request : Sampled[Id])
        for (uint64_t Offset : Request.Address)
          LowBits |= Offset;
    const uint32_t Align = std::min<uint64_t>(LowBits & -LowBits, WidestAccess);

    const auto NextSync =
        std::ranges::upper_bound(S.Syncs, A.Order, {}, &Sync::Order);
    std::vector<Piece> Run = Instructions[Id];
    std::map<AccessId, int64_t> Members = {{Id, 0}};
    for (AccessId Next = Id + 1;
         Next != S.Accesses.size() && Next - Id != LookAhead; ++Next) {
      const Access &B = S.Accesses[Next];
      if (NextSync != S.Syncs.end() && NextSync->Order < B.Order)
        break;
      if (B.Buffer != A.Buffer || Sampled[Next].empty())
        continue;
      if (B.Kind != A.Kind || B.Guard != A.Guard || B.Loop != A.Loop)
        break;
      const std::optional<int64_t> Gap = distance(Sampled[Id], Sampled[Next]);
      if (Gap > 0 && Gap < Align && !B.Volatile && Copies[Next] == Copies[Id]) {
        std::ranges::copy(Split(Next, *Gap), std::back_inserter(Run));
        Members[Next] = *Gap;
      }
    }
    if (Run.size() == 1)
      continue;

    Instructions[Id].clear();
    for (const Piece &Merged :
         mergeNeighbours(Run, Align, A.Kind == Operation::Load))
      for (const auto [Member, At] : Members)
        if (At < Merged.Offset + Merged.Bytes &&
            Merged.Offset < At + S.Exprs[S.Accesses[Member].Bytes].Value)
          Instructions[Member].push_back({Merged.Offset - At, Merged.Bytes});
  }
}

AccessPattern PatternModel::price(AccessId Id,
                                  std::span<const WarpRequest> From,
                                  const Layout &Place) const {
  const Access &A = S.Accesses[Id];
  const uint64_t Base =
      A.Buffer < L.Buffers.size() ? L.Buffers[A.Buffer].Address : 0;
  AccessPattern Total;
  int64_t WorstWaste = -1;
  for (const WarpRequest &Offsets : From)
    for (const Piece &Part : Instructions[Id]) {
      WarpRequest Request = Offsets;
      for (uint64_t &Address : Request.Address)
        Address = Base + (Place ? Place(Address) : Address) + Part.Offset;
      const WarpCost Cost = isShared(Id) ? sharedCost(Request, Part.Bytes,
                                                      A.Kind == Operation::Load)
                                         : globalCost(Request, Part.Bytes);
      ++Total.Requests;
      Total.Lanes += std::popcount(Request.Active);
      Total.Cost += Cost.Actual;
      Total.Ideal += Cost.Ideal;
      if (const int64_t Waste = int64_t{Cost.Actual} - Cost.Ideal;
          Waste > WorstWaste) {
        WorstWaste = Waste;
        Total.Example = Request;
        Total.LaneBytes = Part.Bytes;
      }
    }
  return Total;
}

/// The distance between neighbouring lanes in a row of \p Width, if it is even.
static std::optional<int64_t> strideOf(const WarpRequest &Request,
                                       uint32_t Width) {
  std::optional<int64_t> Stride;
  for (uint32_t Lane = 1; Lane != WarpLanes; ++Lane) {
    if (!Request.has(Lane) || !Request.has(Lane - 1) || Lane % Width == 0)
      continue;
    const auto Gap =
        static_cast<int64_t>(Request.Address[Lane] - Request.Address[Lane - 1]);
    if (Stride.value_or(Gap) != Gap)
      return std::nullopt;
    Stride = Gap;
  }
  return Stride;
}

std::optional<AccessPattern> PatternModel::predict(AccessId Id) const {
  AccessPattern P = price(Id, Sampled[Id]);
  if (P.Requests == 0)
    return std::nullopt;
  P.Stride = strideOf(P.Example, L.Block.X > 1 ? L.Block.X : WarpLanes);

  // The pieces of one wide access fill each other's gaps, and a request that is
  // only shifted wastes a single sector.
  const bool FillsGaps =
      P.Stride && Instructions[Id].size() > 1 &&
      std::abs(*P.Stride) == S.Exprs[S.Accesses[Id].Bytes].Value;
  P.IsWasteful = isShared(Id) ? 2 * P.Cost >= 3 * P.Ideal && !FillsGaps
                              : P.Cost >= 2 * P.Ideal && !FillsGaps &&
                                    P.Cost - P.Ideal > 2 * P.Requests;
  if (Guessed[Id])
    P.Approximate = "it depends on data";
  return P;
}
