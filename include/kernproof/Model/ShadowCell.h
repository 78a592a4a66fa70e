//===- ShadowCell.h - One element's history in 64 bits ----------*- C++ -*-===//
//
// Barriers order threads in a tree: grid, block, warp, thread. As long as an
// element has had no race, the accesses to it that are still unordered are all
// reads or all atomics. So its history comes down to one of them, Last, and two
// levels of that tree:
//
//   Spread     how far apart the unordered accesses are;
//   Exclusive  from how far away even another such access would race, because
//              of something older, such as a write before the latest barrier.
//
// Whether the next access races follows from these, in any order of arrival
// that the barriers allow. A block counts its barriers in an epoch. A warp
// keeps a Lamport clock, the tick. A barrier that names only some lanes is no
// level of the tree: it orders two visits as if one thread had made both. So no
// race is missed, but one within a warp must then be confirmed; see
// mayHaveMet().
//
// A packed cell spells out the path through that tree, from the top:
//
//   phase | block | epoch | warp | tick | lane | access | hash, levels, kind
//
// So the first field in which two cells differ says how their visits relate,
// and one shift says whether a visit adds anything to a cell. The phase has the
// low bits of the count of grid barriers. Where they are equal, the ledger
// knows more.
//
// The device library runs this, so it uses nothing beyond a freestanding C++.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_SHADOWCELL_H
#define KERNPROOF_MODEL_SHADOWCELL_H

#include <stdint.h>

namespace kernproof {

/// The smallest group that holds two threads.
enum class Level : uint8_t { Thread, Warp, Block, Grid, Beyond };

enum class Touch : uint8_t {
  None,
  Read,
  Write,
  BlockAtomic,
  DeviceAtomic,
  Raced, ///< The cell has had its report.
};

/// One access by one thread.
struct Visit {
  Touch Kind = Touch::None;
  uint32_t Hash = 0;   ///< Of the value written; 0 if there is no one value.
  uint32_t Access = 0; ///< Into Summary::Accesses.
  uint32_t Thread =
      0; ///< The block's number, then CellFormat::BlockShift bits.
  uint32_t Epoch = 0;
  uint32_t Tick = 0;
};

struct ShadowCell {
  Visit Last;
  Level Spread = Level::Thread;
  Level Exclusive = Level::Warp;
};

/// How a visit stands to an earlier one.
struct Relation {
  Level Apart;
  Level Ordered; ///< The widest group that has met at a barrier between them.
  bool SameTime; ///< For one thread: no barrier of any kind lies between them.
};

/// The warp barriers that a thread has passed in its epoch.
struct Meetings {
  /// Its tick after the latest that named all lanes.
  uint32_t WholeAt = 0;
  /// The lanes of one since then, if that set its present tick.
  uint32_t Latest = 0;
  /// The lanes that it has heard from since then, also by way of others.
  uint32_t Heard = 0;

  constexpr bool any() const { return WholeAt | Heard; }
};

/// How a launch divides a cell's bits. Clocks that outgrow theirs stick at the
/// top, where they look older than they are.
struct alignas(8) CellFormat {
  /// Kind, the two levels and Hash.
  static constexpr unsigned KindBits = 3, HashAt = 7, HashBits = 7;
  static constexpr unsigned FixedBits = HashAt + HashBits;
  static constexpr unsigned Bits = 63, LaneBits = 5;
  /// Never in a cell, but in the *mark* of a thread whose clock is stuck. A
  /// mark is a cell with a thread and its clocks, and nothing else.
  static constexpr uint64_t Stuck = uint64_t{1} << Bits;

  // Where the fields start. The first four are by Level: the threads of such a
  // group, between two of its barriers, agree from there on.
  uint8_t LaneAt = 0, TickAt = 0, EpochAt = 0, PhaseAt = 0;
  uint8_t WarpAt = 0, BlockAt = 0;
  uint8_t BlockShift = LaneBits; ///< No less, so that warps are aligned.
  uint8_t TickBits = 0;

  static constexpr CellFormat withBits(unsigned Access, unsigned BlockShift,
                                       unsigned Epoch, unsigned Tick,
                                       unsigned Phase = 0) {
    CellFormat F;
    F.LaneAt = FixedBits + Access;
    F.TickAt = F.LaneAt + LaneBits;
    F.WarpAt = F.TickAt + Tick;
    F.EpochAt = F.WarpAt + BlockShift - LaneBits;
    F.BlockAt = F.EpochAt + Epoch;
    F.PhaseAt = Bits - Phase;
    F.BlockShift = BlockShift;
    F.TickBits = Tick;
    return F;
  }

  bool operator==(const CellFormat &) const = default;

  static constexpr uint32_t ones(unsigned Count) { return (1U << Count) - 1; }
  static constexpr uint32_t hash(uint64_t Value) {
    const uint32_t Top = Value * 0x9e3779b97f4a7c15 >> (64 - HashBits);
    return Top ? Top : 1;
  }

  constexpr uint32_t lastEpoch() const { return ones(BlockAt - EpochAt); }
  constexpr uint32_t lastTick() const { return ones(TickBits); }
  constexpr uint32_t epochOf(uint64_t Word) const {
    return Word >> EpochAt & lastEpoch();
  }
  constexpr uint32_t tickOf(uint64_t Word) const {
    return Word >> TickAt & lastTick();
  }
  constexpr uint32_t laneOf(uint64_t Word) const {
    return Word >> LaneAt & ones(LaneBits);
  }
  constexpr uint32_t blockOf(uint64_t Word) const {
    return Word << (64 - PhaseAt) >> (64 - PhaseAt) >> BlockAt;
  }
  constexpr uint64_t nextPhase(uint64_t Mark) const {
    return ((Mark + (uint64_t{1} << PhaseAt)) & ~Stuck) | (Mark & Stuck);
  }
  /// \p Mark after a barrier of its block.
  constexpr uint64_t nextEpoch(uint64_t Mark) const {
    const uint32_t Epoch = epochOf(Mark);
    Mark = (Mark & ~Stuck) ^ uint64_t { tickOf(Mark) } << TickAt;
    Mark += uint64_t{Epoch != lastEpoch()} << EpochAt;
    return Epoch + 1 >= lastEpoch() ? Mark | Stuck : Mark;
  }
  constexpr uint64_t withTick(uint64_t Mark, uint32_t Tick) const {
    Mark ^= uint64_t{tickOf(Mark) ^ atMost(Tick, lastTick())} << TickAt;
    return Tick >= lastTick() ? Mark | Stuck : Mark;
  }

  /// Epoch and Tick as one number that grows with time.
  constexpr uint64_t clock(uint32_t Epoch, uint32_t Tick) const {
    return uint64_t{atMost(Epoch, lastEpoch())} << TickBits |
           atMost(Tick, lastTick());
  }
  constexpr bool isStuck(uint32_t Epoch, uint32_t Tick) const {
    return Epoch >= lastEpoch() || Tick >= lastTick();
  }

  /// The FixedBits of a cell, which are the same in any format.
  static constexpr uint32_t packFixed(const ShadowCell &C) {
    return C.Last.Hash << HashAt |
           (static_cast<uint32_t>(C.Exclusive) - 1) << 5 |
           static_cast<uint32_t>(C.Spread) << KindBits |
           static_cast<uint32_t>(C.Last.Kind);
  }
  static constexpr ShadowCell unpackFixed(uint32_t Word) {
    return {{static_cast<Touch>(Word & ones(KindBits)),
             Word >> HashAt & ones(HashBits)},
            static_cast<Level>(Word >> KindBits & 3),
            static_cast<Level>((Word >> 5 & 3) + 1)};
  }

  constexpr uint64_t pack(const ShadowCell &C) const {
    const Visit &V = C.Last;
    return uint64_t{V.Thread >> BlockShift} << BlockAt |
           uint64_t{atMost(V.Epoch, lastEpoch())} << EpochAt |
           uint64_t{(V.Thread & ones(BlockShift)) >> LaneBits} << WarpAt |
           uint64_t{atMost(V.Tick, lastTick())} << TickAt |
           uint64_t{V.Thread & ones(LaneBits)} << LaneAt |
           uint64_t{V.Access} << FixedBits | packFixed(C);
  }

  constexpr ShadowCell unpack(uint64_t Word) const {
    ShadowCell C = unpackFixed(Word);
    C.Last.Access = Word >> FixedBits & ones(LaneAt - FixedBits);
    C.Last.Thread = blockOf(Word) << BlockShift |
                    (Word >> WarpAt & ones(EpochAt - WarpAt)) << LaneBits |
                    laneOf(Word);
    C.Last.Epoch = epochOf(Word);
    C.Last.Tick = tickOf(Word);
    return C;
  }

  constexpr Level distance(uint32_t A, uint32_t B) const {
    const uint32_t Differ = A ^ B;
    if (Differ >> BlockShift)
      return Level::Grid;
    if (Differ >> 5)
      return Level::Block;
    return Differ ? Level::Warp : Level::Thread;
  }

  /// Where each warp barrier names all lanes.
  constexpr Relation relate(const Visit &Old, const Visit &New) const {
    const Level Apart = distance(Old.Thread, New.Thread);
    if (Apart <= Level::Block && Old.Epoch < New.Epoch)
      return {Apart, Level::Block, false};
    const bool Met = Apart <= Level::Warp && Old.Tick < New.Tick;
    return {Apart, Met ? Level::Warp : Level::Thread, Old.Tick == New.Tick};
  }

  /// Whether the cell \p Old says all that a visit would add. It
  /// may be an old copy: what races with the visit races with that history too.
  constexpr bool covers(uint64_t Old, uint64_t Mark, Touch Kind,
                        uint32_t Hash) const;

private:
  static constexpr uint32_t atMost(uint32_t Value, uint32_t Limit) {
    return Value < Limit ? Value : Limit;
  }
};

constexpr bool isAtomic(Touch Kind) {
  return Kind == Touch::BlockAtomic || Kind == Touch::DeviceAtomic;
}

constexpr bool areAlike(Touch A, Touch B) {
  return A == B || (isAtomic(A) && isAtomic(B));
}

/// From how far away an access races with others like it.
constexpr Level exclusiveFrom(Touch Kind) {
  if (Kind == Touch::Write)
    return Level::Warp;
  return Kind == Touch::BlockAtomic ? Level::Grid : Level::Beyond;
}

/// Whether two visits race, as far as barriers can tell.
constexpr bool conflict(Touch Old, Touch New, Relation Between) {
  return Between.Apart > Between.Ordered &&
         (!areAlike(Old, New) || exclusiveFrom(Old) <= Between.Apart ||
          exclusiveFrom(New) <= Between.Apart);
}

constexpr bool CellFormat::covers(uint64_t Old, uint64_t Mark, Touch Kind,
                                  uint32_t Hash) const {
  const auto Bit = [](Touch Of) { return 1U << static_cast<unsigned>(Of); };
  const ShadowCell Was = unpackFixed(Old);
  const uint32_t Starts = LaneAt | TickAt << 8 | EpochAt << 16 | PhaseAt << 24;
  const uint32_t From = Starts >> 8 * static_cast<unsigned>(Was.Spread) & 63;
  const uint32_t Enough = Bit(Kind) | Bit(Touch::Raced) |
                          (Kind == Touch::Read ? Bit(Touch::Write) : 0);
  return (Old ^ Mark) >> From == 0 && (Enough & Bit(Was.Last.Kind)) &&
         (Kind != Touch::Write || !Was.Last.Hash || Was.Last.Hash == Hash);
}

/// What a visit does to a cell.
struct Transition {
  enum Outcome : uint8_t {
    Covered,   ///< The cell says it all already, and stays as it is.
    Follows,   ///< The visit is ordered after the whole history, or joins it.
    Spreads,   ///< It is further from Last than any before.
    SameValue, ///< As Spreads, but both write, and the same value.
    Race,
  };
  Outcome Result;
  ShadowCell Next;
};

/// The cell of an element whose history is all ordered before \p New.
constexpr ShadowCell freshCell(const Visit &New) {
  return {New, Level::Thread, exclusiveFrom(New.Kind)};
}

/// Reads no more of the visits than their Kind and Hash.
constexpr Transition transition(const ShadowCell &Old, Visit New,
                                Relation Between) {
  const Visit &Last = Old.Last;
  if (Last.Kind == Touch::None)
    return {Transition::Follows, freshCell(New)};
  if (Last.Kind == Touch::Raced)
    return {Transition::Covered, Old};

  const auto [Apart, Ordered, SameTime] = Between;
  const Level Reach = Apart > Old.Spread ? Apart : Old.Spread;
  const Level Own = exclusiveFrom(New.Kind);
  const bool Alike = areAlike(Last.Kind, New.Kind);
  if (New.Kind != Touch::Write)
    New.Hash = Last.Hash;

  if (Reach <= Ordered) {
    if (Last.Kind == Touch::Write && SameTime) {
      if (New.Kind == Touch::Read)
        return {Transition::Covered, Old};
      // Another thread's store may land between the two.
      if (New.Hash != Last.Hash)
        New.Hash = 0;
    }
    auto Exclusive = static_cast<Level>(static_cast<uint8_t>(Ordered) + 1);
    if (Alike && Old.Exclusive > Exclusive)
      Exclusive = Old.Exclusive;
    return {Transition::Follows,
            {New, Level::Thread, Own < Exclusive ? Own : Exclusive}};
  }

  if (Alike && Old.Exclusive > Reach && Own > Reach) {
    const ShadowCell Next = {New, Reach,
                             Own < Old.Exclusive ? Own : Old.Exclusive};
    if (Reach > Old.Spread)
      return {Transition::Spreads, Next};
    return {Own < Old.Exclusive ? Transition::Follows : Transition::Covered,
            Next};
  }

  // Once several threads have stored one value, a reader may be among them.
  if (Last.Kind == Touch::Write && New.Kind == Touch::Read &&
      Old.Spread > Level::Thread)
    return {Transition::Covered, Old};
  if (New.Kind == Touch::Write && New.Hash && New.Hash == Last.Hash &&
      !isAtomic(Last.Kind) && Old.Exclusive <= Reach) {
    if (Last.Kind == Touch::Write && Reach == Old.Spread)
      return {Transition::Covered, Old};
    return {Transition::SameValue, {New, Reach, Level::Warp}};
  }

  New.Kind = Touch::Raced;
  New.Hash = 0;
  return {Transition::Race, {New, Level::Block}};
}

constexpr Transition transition(const CellFormat &Format, const ShadowCell &Old,
                                const Visit &New) {
  return transition(Old, New, Format.relate(Old.Last, New));
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_SHADOWCELL_H
