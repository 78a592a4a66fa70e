//===- LaunchDecider.cpp - Which variant a launch needs -------------------===//
//
// A verdict is remembered with all that its proof read: the launch's shape, its
// scalars and its buffers' alignments. Of the buffers' sizes it keeps only how
// much the proof needed, so it also serves launches on other buffers.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/LaunchDecider.h"

#include "kernproof/Model/Prover.h"
#include "kernproof/Model/WarpCost.h"

#include <algorithm>

using namespace kernproof;

class LaunchDecider::Impl {
public:
  explicit Impl(const Summary &S);
  VariantKind decide(const Launch &L);

  std::vector<bool> EverUnproved;

private:
  struct Verdict {
    std::vector<uint64_t> Key;
    /// What the proof needed; or for Checked, what was not enough.
    std::vector<BufferExtent> Buffers;
    VariantKind Kind = VariantKind::Checked;

    bool appliesTo(const Launch &L) const;
  };

  uint64_t makeKey(const Launch &L);
  VariantKind prove(const Launch &L);
  bool proveOptional();

  static constexpr size_t Remembered = 256;

  const Summary &S;
  Prover Proofs;
  /// The accesses that the residual variant does not check, and the others.
  std::vector<AccessId> Required, Optional;
  /// Whether an expression reads the address of each buffer.
  std::vector<bool> AddressMatters;
  std::vector<Verdict> Verdicts; ///< By the hash of their keys.
  std::vector<uint64_t> Key;
  unsigned OptionalFailures = 0;
};

LaunchDecider::Impl::Impl(const Summary &S)
    : EverUnproved(S.Accesses.size()), S(S), Proofs(S),
      AddressMatters(S.Buffers.size()), Verdicts(Remembered) {
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id) {
    const Access &A = S.Accesses[Id];
    if (A.Covered == Coverage::Unchecked)
      EverUnproved[Id] = true;
    else if (A.Covered == Coverage::Residual || A.Kind == Operation::Reference)
      Optional.push_back(Id);
    else if (A.Covered == Coverage::Launch)
      Required.push_back(Id);
  }
  for (const Expr &E : S.Exprs)
    if (E.Kind == Op::Address)
      AddressMatters[E.Value] = true;
}

bool LaunchDecider::Impl::Verdict::appliesTo(const Launch &L) const {
  return std::ranges::equal(
      Buffers, L.Buffers,
      [&](const BufferExtent &Old, const BufferExtent &New) {
        return Kind == VariantKind::Checked
                   ? Old.Begin == New.Begin && Old.End == New.End
                   : New.Begin <= Old.Begin && Old.End <= New.End;
      });
}

/// Fills Key and returns its hash.
uint64_t LaunchDecider::Impl::makeKey(const Launch &L) {
  auto Pair = [](uint64_t High, uint32_t Low) { return High << 32 | Low; };
  Key.assign({Pair(L.Grid.X, L.Block.X), Pair(L.Grid.Y, L.Block.Y),
              Pair(L.Grid.Z, L.Block.Z), L.DynamicShared});
  Key.insert(Key.end(), L.Scalars.begin(), L.Scalars.end());
  for (size_t Id = 0; Id < L.Buffers.size(); ++Id) {
    uint64_t Address = L.Buffers[Id].Address;
    Key.push_back(AddressMatters[Id] ? Evaluator::classifyAddress(Address)
                                     : Address % WidestAccess);
  }
  uint64_t Hash = 0;
  for (uint64_t Word : Key)
    Hash = (Hash + Word) * 0x9E3779B97F4A7C15 ^ Hash >> 29;
  return Hash >> 40;
}

/// Proves what the original kernel needs beyond what the residual one does.
bool LaunchDecider::Impl::proveOptional() {
  // Data that defeated a few launches will most likely defeat the next.
  constexpr unsigned Patience = 4, RetryEvery = 256;
  bool Try = OptionalFailures < Patience || OptionalFailures % RetryEvery == 0;
  bool Proved =
      Try &&
      std::ranges::all_of(
          Optional, [&](AccessId Id) { return Proofs.proveAccess(Id); }) &&
      std::ranges::all_of(S.Assumptions, [&](const Assumption &A) {
        return Proofs.proveAssumption(A);
      });
  OptionalFailures = Proved || !S.findVariant(VariantKind::Residual)
                         ? 0
                         : OptionalFailures + 1;
  if (!Proved && OptionalFailures <= 1)
    for (AccessId Id : Optional)
      EverUnproved[Id] = true;
  return Proved;
}

VariantKind LaunchDecider::Impl::prove(const Launch &L) {
  Proofs.start(L);
  bool Proved = true;
  for (AccessId Id : Required) {
    // After one failure the variant is settled; the rest is for the report.
    if (!Proved && EverUnproved[Id])
      continue;
    if (!Proofs.proveAccess(Id, Proved ? Effort::Thorough : Effort::Quick)) {
      EverUnproved[Id] = true;
      Proved = false;
    }
  }
  if (!Proved) {
    for (AccessId Id : Optional)
      EverUnproved[Id] = true;
    return VariantKind::Checked;
  }
  if (proveOptional())
    return VariantKind::Original;
  return S.findVariant(VariantKind::Residual) ? VariantKind::Residual
                                              : VariantKind::Checked;
}

VariantKind LaunchDecider::Impl::decide(const Launch &L) {
  if (!S.findVariant(VariantKind::Checked))
    return VariantKind::Original;
  Verdict &Slot = Verdicts[makeKey(L) % Remembered];
  if (Slot.Key == Key && Slot.appliesTo(L))
    return Slot.Kind;

  Slot.Kind = prove(L);
  Slot.Key = Key;
  if (Slot.Kind == VariantKind::Checked)
    Slot.Buffers = L.Buffers;
  else
    Slot.Buffers.assign(Proofs.needed().begin(), Proofs.needed().end());
  return Slot.Kind;
}

LaunchDecider::LaunchDecider(const Summary &S)
    : Self(std::make_unique<Impl>(S)) {}

LaunchDecider::~LaunchDecider() = default;

VariantKind LaunchDecider::decide(const Launch &L) { return Self->decide(L); }

bool LaunchDecider::alwaysProved(AccessId Id) const {
  return !Self->EverUnproved[Id];
}
