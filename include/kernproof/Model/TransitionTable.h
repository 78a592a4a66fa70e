//===- TransitionTable.h - transition() on packed cells ---------*- C++ -*-===//
//
// A transition depends only on the cell's kind and levels, the visit's kind,
// how the two visits relate, and whether their hashes are equal. So the
// compiler tabulates transition(), and the device looks it up, with no branch
// and few registers. Freestanding.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_TRANSITIONTABLE_H
#define KERNPROOF_MODEL_TRANSITIONTABLE_H

#include "kernproof/Model/ShadowCell.h"

namespace kernproof {

/// The Relations that transition() tells apart. The lowest bit is set where the
/// lanes differ.
enum class Standing : uint32_t {
  SameTime = 0,
  WarpMet = 2,
  WarpUnmet = 4, ///< Time has passed, but the whole warp has not met.
  OtherWarp = 6,
  EarlierEpoch,
  OtherBlock,
  EarlierPhase,
};

constexpr Relation relationOf(Standing Of) {
  if (Of >= Standing::OtherBlock)
    return {Level::Grid,
            Of == Standing::OtherBlock ? Level::Thread : Level::Grid, false};
  if (Of >= Standing::OtherWarp)
    return {Level::Block,
            Of == Standing::OtherWarp ? Level::Thread : Level::Block, false};
  const bool Met = Of >= Standing::WarpMet && Of < Standing::WarpUnmet;
  return {static_cast<uint32_t>(Of) % 2 ? Level::Warp : Level::Thread,
          Met ? Level::Warp : Level::Thread, Of < Standing::WarpMet};
}

/// How the visit in \p Old stands to a thread with \p Mark, which has met its
/// warp by the tick \p WholeAt, and \p Lanes by its present one. A clock that
/// is stuck counts as later than any.
constexpr Standing standingOf(const CellFormat &Format, uint64_t Old,
                              uint64_t Mark, uint32_t WholeAt, uint32_t Lanes) {
  const bool IsStuck = Mark & CellFormat::Stuck;
  const uint64_t Differ = (Old ^ Mark) & ~CellFormat::Stuck;
  const uint32_t OtherLane = Format.laneOf(Differ) != 0;
  const auto Beside = [OtherLane](Standing Own) {
    return static_cast<Standing>(static_cast<uint32_t>(Own) + OtherLane);
  };
  Standing Of = Old < Mark && (Lanes >> Format.laneOf(Old) & 1)
                    ? Standing::WarpUnmet
                    : Beside(Standing::WarpUnmet);
  if (!(Differ >> Format.TickAt))
    Of = Beside(Standing::SameTime);
  if (IsStuck || Format.tickOf(Old) < WholeAt)
    Of = Beside(Standing::WarpMet);
  if (Differ >> Format.WarpAt)
    Of = Standing::OtherWarp;
  if (Differ >> Format.EpochAt ||
      (IsStuck && Format.epochOf(Mark) == Format.lastEpoch()))
    Of = Standing::EarlierEpoch;
  if (Differ >> Format.BlockAt)
    Of = Standing::OtherBlock;
  return Differ >> Format.PhaseAt ? Standing::EarlierPhase : Of;
}

/// Whether barriers of some lanes may have ordered what the cell \p Old takes
/// for a race. It is then certain only if a known visit still conflicts, with
/// all the lanes that were heard from taken as met.
constexpr bool mayHaveMet(const CellFormat &Format, uint64_t Old, uint64_t Mark,
                          Meetings Met) {
  return Met.Heard && !((Old ^ Mark) >> Format.WarpAt) &&
         CellFormat::unpackFixed(Old).Spread <= Level::Warp;
}

/// What a visit adds to its thread's mark: its access, hash and kind.
constexpr uint32_t packSite(const Visit &V) {
  return V.Access << CellFormat::FixedBits |
         CellFormat::packFixed(freshCell(V));
}

/// One entry of the table.
class PackedTransition {
public:
  constexpr PackedTransition() = default;
  /// The hashes in \p From are 0, OldHash or NewHash.
  constexpr PackedTransition(Touch Last, Touch Kind, const Transition &From)
      : Bits(CellFormat::packFixed(From.Next) | From.Result << ResultAt) {
    const bool Unlike =
        Last != Touch::None && Last != Kind && Kind != Touch::Write;
    if (From.Result == Transition::Spreads ||
        From.Result == Transition::SameValue ||
        (From.Result == Transition::Follows && Unlike))
      Bits |= Drops;
  }

  constexpr Transition::Outcome result() const {
    return static_cast<Transition::Outcome>(Bits >> ResultAt);
  }
  /// Whether the visit that the cell drops may yet be one side of a race.
  constexpr bool dropsWitness() const { return Bits & Drops; }

  /// The cell after \p Old, unless the result is Covered.
  constexpr uint64_t next(uint32_t Old, uint64_t Mark, uint32_t Site) const {
    constexpr uint32_t Levels = CellFormat::ones(CellFormat::HashAt);
    constexpr uint32_t Fixed = CellFormat::ones(CellFormat::FixedBits);
    const uint32_t Hash = (Bits >> CellFormat::HashAt & OldHash ? Old : 0) |
                          (Bits >> CellFormat::HashAt & NewHash ? Site : 0);
    return Mark | (Site & ~Fixed) | (Hash & Fixed & ~Levels) | (Bits & Levels);
  }

  static constexpr uint32_t OldHash = 1, NewHash = 2;

private:
  static constexpr unsigned ResultAt = 12, Drops = 1 << 10;
  uint16_t Bits = 0;
};

class TransitionTable {
public:
  constexpr TransitionTable() {
    for (uint32_t Index = 0; Index != Kinds * Standings * States; ++Index) {
      ShadowCell Old = CellFormat::unpackFixed(Index % States);
      Old.Last.Hash = PackedTransition::OldHash;
      const uint32_t Row = Index / States / Standings;
      const Visit New = {Row ? static_cast<Touch>(Row) : Touch::Write,
                         Row ? PackedTransition::NewHash : Old.Last.Hash};
      Entries[Index] = {Old.Last.Kind, New.Kind,
                        transition(Old, New,
                                   relationOf(static_cast<Standing>(
                                       Index / States % Standings)))};
    }
  }

  constexpr PackedTransition find(uint32_t Old, uint32_t Site,
                                  Standing Between) const {
    const Visit Was = CellFormat::unpackFixed(Old).Last;
    const Visit New = CellFormat::unpackFixed(Site).Last;
    const bool IsSame = New.Hash && New.Hash == Was.Hash;
    const uint32_t Row = IsSame ? 0 : static_cast<uint32_t>(New.Kind);
    return Entries[(Row * Standings + static_cast<uint32_t>(Between)) * States +
                   Old % States];
  }

private:
  /// Row 0 is for a write of the value that the cell has.
  static constexpr uint32_t Kinds = 5, Standings = 10;
  static constexpr uint32_t States = 1 << CellFormat::HashAt;

  PackedTransition Entries[Kinds * Standings * States];
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_TRANSITIONTABLE_H
