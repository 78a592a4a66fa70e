//===- LaunchDecider.cpp - Which variant a launch needs -------------------===//
//
// A proof takes longer than a launch may, so two kinds are remembered.
//
// A *verdict* is kept with all that its proof read: the launch's shape, its
// scalars and its buffers' alignments. Of the buffers' sizes it keeps only how
// much the proof needed, so it also serves launches on other buffers.
//
// When values keep changing, the accesses are proved for a *region*, a range of
// each value that reaches somewhat past those seen so far. A launch inside it
// has to prove only what could not be proved for the whole region.
//
// Some values move together, like a diagonal and its length, and fit no region.
// If such launches are also tiny, checking them is quicker than proving them.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/LaunchDecider.h"

#include "kernproof/Model/Prover.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

using namespace kernproof;

static constexpr size_t RememberedVerdicts = 256;
/// A new region is tried after this many launches that were proved without one.
static constexpr unsigned LaunchesPerRegion = 16;

/// After this many proofs in a row, one tiny launch in so many is proved.
static constexpr uint64_t ProofsInARow = 256, TinyLaunchesPerProof = 64;
static constexpr uint64_t TinyThreads = 8192;

static bool covers(std::span<const BufferExtent> Have,
                   std::span<const BufferExtent> Need) {
  return std::ranges::equal(Have, Need, [](const auto &H, const auto &N) {
    return H.Begin <= N.Begin && N.End <= H.End;
  });
}

/// Whether an effort that failed this often in a row is worth making again.
static bool isWorthRetrying(uint32_t Failures) {
  return Failures < 8 || std::has_single_bit(Failures);
}

/// Ties the pointers that a kernel compares or subtracts, such as the two ends
/// of a range. See Evaluator::Anchors.
static std::vector<ExprId> findAnchors(const Summary &S) {
  auto BaseOf = [&](ExprId Id) {
    while (S.Exprs[Id].Kind == Op::Add)
      Id = S.Exprs[Id].A;
    const Expr &E = S.Exprs[Id];
    return E.Kind == Op::Address &&
                   S.Buffers[E.Value].Kind == BufferKind::Argument
               ? Id
               : NoId;
  };
  std::vector<ExprId> Anchors(S.Buffers.size(), NoId);
  for (const Expr &E : S.Exprs) {
    if (E.Kind != Op::Sub && !E.isComparison())
      continue;
    ExprId A = BaseOf(E.A), B = BaseOf(E.B);
    if (A == NoId || B == NoId || A == B)
      continue;
    if (S.Exprs[A].Value > S.Exprs[B].Value)
      std::swap(A, B);
    Anchors[S.Exprs[B].Value] = A;
  }
  return Anchors;
}

namespace {

/// The values of a launch that a proof reads, in one array.
struct Point {
  static constexpr size_t FirstScalar = 7;
  std::vector<int64_t> Values;
  std::vector<uint64_t> Alignments; ///< What matters of each buffer's address.

  bool operator==(const Point &) const = default;
};

struct Verdict {
  Point At;
  /// What the proof needed; or for Checked, what was not enough.
  std::vector<BufferExtent> Buffers;
  VariantKind Kind = VariantKind::Checked;

  bool appliesTo(const Launch &L) const {
    if (Kind != VariantKind::Checked)
      return covers(L.Buffers, Buffers);
    return covers(L.Buffers, Buffers) && covers(Buffers, L.Buffers);
  }
};

/// What is left to prove.
struct Obligations {
  std::vector<AccessId> Required; ///< For the residual variant.
  std::vector<AccessId> Optional; ///< For the original, beyond those,
  bool Assumptions = false;       ///< and with Summary::Assumptions.

  size_t size() const {
    return Required.size() + Optional.size() + Assumptions;
  }
};

struct Box {
  std::vector<int64_t> Lo, Hi; ///< Empty, or one for each of Point::Values.

  bool contains(const Point &P) const {
    bool Inside = !Lo.empty();
    for (size_t I = 0; I < Lo.size(); ++I)
      Inside &= Lo[I] <= P.Values[I] && P.Values[I] <= Hi[I];
    return Inside;
  }
  void include(std::span<const int64_t> Values) {
    if (Lo.empty()) {
      Lo.assign(Values.begin(), Values.end());
      Hi = Lo;
    }
    for (size_t I = 0; I < Values.size(); ++I) {
      Lo[I] = std::min(Lo[I], Values[I]);
      Hi[I] = std::max(Hi[I], Values[I]);
    }
  }
};

struct Region {
  Box Values;
  std::vector<uint64_t> Alignments;
  std::vector<BufferExtent> Needed;
  Obligations Left;

  bool suits(const Point &P, const Launch &L) const {
    return Alignments == P.Alignments && covers(L.Buffers, Needed);
  }
};

} // namespace

class LaunchDecider::Impl {
public:
  explicit Impl(const Summary &S);
  VariantKind decide(const Launch &L);

  std::vector<bool> EverUnproved;

private:
  size_t locate(const Launch &L);
  bool isTiny(const Launch &L) const {
    return S.Loops.empty() &&
           L.Grid.volume() <=
               TinyThreads / std::max<uint64_t>(L.Block.volume(), 1);
  }
  bool prove(AccessId Id);
  bool proveAssumptions();
  bool triesOptional() const {
    return !HasResidual || isWorthRetrying(OptionalFailures);
  }
  VariantKind prove(const Launch &L, const Obligations &Left);
  Region proveRegion(const Launch &L, unsigned Shrink);
  void growRegion(const Launch &L);

  const Summary &S;
  const bool HasVariants, HasResidual;
  const std::vector<ExprId> Anchors;
  Prover Proofs;
  Obligations All;
  /// For each buffer: its accesses' alignment, or 0 if its address is read.
  std::vector<uint32_t> Moduli;
  /// How often in a row each access, and the optional part, was not proved.
  std::vector<uint32_t> Failures;
  uint32_t OptionalFailures = 0;
  std::vector<bool> IsHard; ///< Only a thorough try proved the access.

  uint64_t Misses = 0; ///< Launches in a row that nothing remembered settled.
  Point Here;
  std::vector<Verdict> Verdicts; ///< By the hash of their points.
  Region Proved;
  Box Outside; ///< Of the launches since the last region.
  unsigned LaunchesOutside = 0, Patience = LaunchesPerRegion;
};

LaunchDecider::Impl::Impl(const Summary &S)
    : EverUnproved(S.Accesses.size()), S(S),
      HasVariants(S.findVariant(VariantKind::Checked)),
      HasResidual(S.findVariant(VariantKind::Residual)),
      Anchors(findAnchors(S)), Proofs(S, Anchors), Moduli(S.Buffers.size(), 1),
      Failures(S.Accesses.size()), IsHard(S.Accesses.size()),
      Verdicts(RememberedVerdicts) {
  All.Assumptions = !S.Assumptions.empty();
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    if (A.Buffer != NoId)
      Moduli[A.Buffer] = std::max(Moduli[A.Buffer], A.Align);
    if (A.Covered == Coverage::Unchecked)
      EverUnproved[Id] = true;
    else if (A.Covered == Coverage::Static)
      continue;
    else if (A.Covered == Coverage::Residual || A.Kind == Operation::Reference)
      All.Optional.push_back(Id);
    else
      All.Required.push_back(Id);
  }
  for (const Expr &E : S.Exprs)
    if (E.Kind == Op::Address)
      Moduli[E.Value] = 0;
}

/// Sets Here, and returns its hash.
size_t LaunchDecider::Impl::locate(const Launch &L) {
  Here.Values.assign({L.Grid.X, L.Grid.Y, L.Grid.Z, L.Block.X, L.Block.Y,
                      L.Block.Z, L.DynamicShared});
  Here.Values.insert(Here.Values.end(), L.Scalars.begin(), L.Scalars.end());
  Here.Alignments.resize(L.Buffers.size());
  for (size_t Id = 0; Id < L.Buffers.size(); ++Id) {
    uint64_t Address = L.Buffers[Id].Address;
    Here.Alignments[Id] = Moduli[Id] ? Address & (Moduli[Id] - 1)
                                     : Evaluator::classifyAddress(Address);
    if (Anchors[Id] != NoId)
      Here.Alignments.push_back(Address -
                                L.Buffers[S.Exprs[Anchors[Id]].Value].Address);
  }
  uint64_t Hash = 0;
  auto Mix = [&](uint64_t Word) { Hash = (Hash + Word) * 0x9E3779B97F4A7C15; };
  std::ranges::for_each(Here.Values, Mix);
  std::ranges::for_each(Here.Alignments, Mix);
  return Hash >> 40;
}

bool LaunchDecider::Impl::prove(AccessId Id) {
  bool Holds = Proofs.proveAccess(Id, Effort::Quick);
  bool IsOnData = S.Accesses[Id].Covered == Coverage::Residual;
  if (!Holds && (IsOnData ? Failures[Id] == 0 : isWorthRetrying(Failures[Id])))
    IsHard[Id] = Holds = Proofs.proveAccess(Id, Effort::Thorough);
  Failures[Id] = Holds ? 0 : Failures[Id] + 1;
  return Holds;
}

bool LaunchDecider::Impl::proveAssumptions() {
  return std::ranges::all_of(S.Assumptions, [&](const Assumption &A) {
    return Proofs.proveAssumption(A);
  });
}

VariantKind LaunchDecider::Impl::prove(const Launch &L,
                                       const Obligations &Left) {
  Proofs.start(L);
  bool Safe = true;
  for (AccessId Id : Left.Required) {
    // After one failure the variant is settled; the rest is for the report.
    if (Safe ? prove(Id)
             : EverUnproved[Id] || Proofs.proveAccess(Id, Effort::Quick))
      continue;
    EverUnproved[Id] = true;
    Safe = false;
  }

  bool NeedsNoChecks =
      Safe && triesOptional() &&
      std::ranges::all_of(Left.Optional,
                          [&](AccessId Id) { return prove(Id); }) &&
      (!Left.Assumptions || proveAssumptions());
  if (NeedsNoChecks) {
    OptionalFailures = 0;
    return VariantKind::Original;
  }
  if (OptionalFailures == 0)
    for (AccessId Id : All.Optional)
      EverUnproved[Id] = true;
  OptionalFailures += Safe;
  return Safe && HasResidual ? VariantKind::Residual : VariantKind::Checked;
}

/// Proves what it can for the values in Outside, and for 2^-Shrink of their
/// spread beyond them.
Region LaunchDecider::Impl::proveRegion(const Launch &L, unsigned Shrink) {
  Region R{Outside, Here.Alignments};
  LaunchRange Launches = LaunchRange::any(S);
  for (size_t I = 0; I < Here.Values.size(); ++I) {
    Range &Values = I < 3   ? Launches.Grid[I]
                    : I < 6 ? Launches.Block[I - 3]
                    : I < Point::FirstScalar
                        ? Launches.DynamicShared
                        : Launches.Scalars[I - Point::FirstScalar];
    // Only a side that moved is extended, and not across zero.
    Wide Lo = Outside.Lo[I], Hi = Outside.Hi[I], More = (Hi - Lo) >> Shrink;
    const Box &Old = Proved.Values;
    if (!Old.Lo.empty() && Lo < Old.Lo[I])
      Lo = std::max(Lo - More, std::min(Lo, Lo >= 0 ? 1 : Values.Lo));
    if (!Old.Lo.empty() && Hi > Old.Hi[I])
      Hi = std::min(Hi + More, std::max(Hi, Values.Hi));
    Values = {Lo, Hi};
    R.Values.Lo[I] = static_cast<int64_t>(Lo);
    R.Values.Hi[I] = static_cast<int64_t>(Hi);
  }
  for (const BufferExtent &Buffer : L.Buffers)
    Launches.Addresses.push_back(Buffer.Address);

  Proofs.start(Launches, L.Buffers);
  R.Left = All;
  auto Holds = [&](AccessId Id) {
    return Proofs.proveAccess(Id,
                              IsHard[Id] ? Effort::Thorough : Effort::Quick);
  };
  std::erase_if(R.Left.Required, Holds);
  if (OptionalFailures == 0) {
    std::erase_if(R.Left.Optional, Holds);
    R.Left.Assumptions = All.Assumptions && !proveAssumptions();
  }
  R.Needed.assign(Proofs.needed().begin(), Proofs.needed().end());
  return R;
}

void LaunchDecider::Impl::growRegion(const Launch &L) {
  if (!Proved.Values.Lo.empty() && Proved.suits(Here, L)) {
    Outside.include(Proved.Values.Lo);
    Outside.include(Proved.Values.Hi);
  }
  // The widest region may reach past a buffer's end.
  size_t Unavoidable = OptionalFailures ? All.size() - All.Required.size() : 0;
  Region Best = proveRegion(L, 0);
  for (unsigned Shrink : {2, 4, 8, 64}) {
    if (Best.Left.size() == Unavoidable)
      break;
    if (Region R = proveRegion(L, Shrink); R.Left.size() < Best.Left.size())
      Best = std::move(R);
  }
  // Regions that leave work undone come ever more rarely.
  Patience = Best.Left.size() == Unavoidable ? LaunchesPerRegion
                                             : std::min(2 * Patience, 1024U);
  Proved = std::move(Best);
  Outside = {};
  LaunchesOutside = 0;
}

VariantKind LaunchDecider::Impl::decide(const Launch &L) {
  if (!HasVariants)
    return VariantKind::Original;
  // The region comes first: a verdict is seldom in the processor's cache.
  size_t Hash = locate(L);
  bool InRegion = Proved.Values.contains(Here) && Proved.suits(Here, L);
  uint64_t Streak = std::exchange(Misses, 0);
  if (InRegion && Proved.Left.size() == 0)
    return VariantKind::Original;
  if (InRegion && Proved.Left.Required.empty() && !triesOptional()) {
    ++OptionalFailures;
    return VariantKind::Residual;
  }

  Verdict &Slot = Verdicts[Hash % RememberedVerdicts];
  if (Slot.At == Here && Slot.appliesTo(L))
    return Slot.Kind;

  Misses = Streak + 1;
  if (Misses > ProofsInARow && Misses % TinyLaunchesPerProof != 0 &&
      isTiny(L)) {
    for (const auto *Skipped : {&All.Required, &All.Optional})
      for (AccessId Id : *Skipped)
        EverUnproved[Id] = true;
    return VariantKind::Checked;
  }

  Slot.Kind = prove(L, InRegion ? Proved.Left : All);
  Slot.At = Here;
  Slot.Buffers = L.Buffers;
  if (Slot.Kind == VariantKind::Checked)
    return Slot.Kind;
  for (size_t Id = 0; Id < L.Buffers.size(); ++Id) {
    const BufferExtent &Now = Proofs.needed()[Id];
    const BufferExtent &Before = InRegion ? Proved.Needed[Id] : Now;
    Slot.Buffers[Id].Begin = std::min(Now.Begin, Before.Begin);
    Slot.Buffers[Id].End = std::max(Now.End, Before.End);
  }

  if (!InRegion) {
    Outside.include(Here.Values);
    if (++LaunchesOutside == Patience)
      growRegion(L);
  }
  return Slot.Kind;
}

LaunchDecider::LaunchDecider(const Summary &S)
    : Self(std::make_unique<Impl>(S)) {}

LaunchDecider::~LaunchDecider() = default;

VariantKind LaunchDecider::decide(const Launch &L) { return Self->decide(L); }

bool LaunchDecider::alwaysProved(AccessId Id) const {
  return !Self->EverUnproved[Id];
}
