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
// keeps a Lamport clock, the tick, which is exact while its barriers name all
// lanes. After one that names fewer, a doubtful pair is taken as ordered, so a
// race is never invented.
//
// A packed cell spells out the path through that tree, from the top:
//
//   block | epoch | warp | tick | lane | access | hash, levels and kind
//
// So the first field in which two cells differ says how their visits relate,
// and one shift says whether a visit adds anything to a cell.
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

/// How a launch divides a cell's bits. Clocks that outgrow theirs stick at the
/// top, where they look older than they are.
struct alignas(8) CellFormat {
  /// Kind, the two levels and Hash.
  static constexpr unsigned KindBits = 3, HashAt = 7, HashBits = 7;
  static constexpr unsigned FixedBits = HashAt + HashBits;
  /// The top bit stays clear, so that no shift is by 64.
  static constexpr unsigned Bits = 63, LaneBits = 5;

  // Where the fields start. The first four are by Level: the threads of such a
  // group, between two of its barriers, agree from there on.
  uint8_t LaneAt = 0, TickAt = 0, EpochAt = 0, End = 0;
  uint8_t WarpAt = 0, BlockAt = 0;
  uint8_t BlockShift = LaneBits; ///< No less, so that warps are aligned.
  uint8_t TickBits = 0;

  static constexpr CellFormat withBits(unsigned Access, unsigned BlockShift,
                                       unsigned Epoch, unsigned Tick) {
    CellFormat F;
    F.LaneAt = FixedBits + Access;
    F.TickAt = F.LaneAt + LaneBits;
    F.WarpAt = F.TickAt + Tick;
    F.EpochAt = F.WarpAt + BlockShift - LaneBits;
    F.BlockAt = F.EpochAt + Epoch;
    F.End = Bits;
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
  /// \p Word after a barrier of its block.
  constexpr uint64_t nextEpoch(uint64_t Word) const {
    return withTick(Word, 0) +
           (uint64_t{epochOf(Word) != lastEpoch()} << EpochAt);
  }
  constexpr uint64_t withTick(uint64_t Word, uint32_t Tick) const {
    return Word ^ uint64_t{tickOf(Word) ^ atMost(Tick, lastTick())} << TickAt;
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
    C.Last.Thread = Word >> BlockAt << BlockShift |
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

  /// \p Peers are the lanes that the later visit has heard from in its epoch.
  constexpr Relation relate(const Visit &Old, const Visit &New,
                            uint32_t Peers) const {
    const Level Apart = distance(Old.Thread, New.Thread);
    if (Apart <= Level::Block && Old.Epoch < New.Epoch)
      return {Apart, Level::Block, false};
    const bool Met = Apart <= Level::Warp && Old.Tick < New.Tick &&
                     (Peers >> Old.Thread % 32 & 1);
    return {Apart, Met ? Level::Warp : Level::Thread, Old.Tick == New.Tick};
  }

  /// As good for transition(), from packed cells whose clocks are not stuck.
  constexpr Relation relate(uint64_t Old, uint64_t New, uint32_t Peers) const {
    const uint64_t Differ = Old ^ New;
    if (Differ >> EpochAt)
      return Differ >> BlockAt ? Relation{Level::Grid, Level::Thread, false}
                               : Relation{Level::Block, Level::Block, false};
    if (Differ >> WarpAt)
      return {Level::Block, Level::Thread, false};
    const bool SameTime = Differ >> TickAt == 0;
    const bool Met = !SameTime && Old < New && (Peers >> laneOf(Old) & 1);
    return {laneOf(Differ) ? Level::Warp : Level::Thread,
            Met ? Level::Warp : Level::Thread, SameTime};
  }

  /// Whether the cell \p Old says all that the visit in \p Fresh would add. It
  /// may be an old copy: what races with the visit races with that history too.
  constexpr bool covers(uint64_t Old, uint64_t Fresh) const;

  /// Whether two visits race, as far as barriers can tell.
  constexpr bool conflict(const Visit &Old, const Visit &New,
                          uint32_t Peers) const;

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

constexpr bool CellFormat::conflict(const Visit &Old, const Visit &New,
                                    uint32_t Peers) const {
  const auto [Apart, Ordered, SameTime] = relate(Old, New, Peers);
  return Apart > Ordered &&
         (!areAlike(Old.Kind, New.Kind) || exclusiveFrom(Old.Kind) <= Apart ||
          exclusiveFrom(New.Kind) <= Apart);
}

constexpr bool CellFormat::covers(uint64_t Old, uint64_t Fresh) const {
  const auto Bit = [](Touch Kind) { return 1U << static_cast<unsigned>(Kind); };
  const ShadowCell Was = unpackFixed(Old);
  const Visit New = unpackFixed(Fresh).Last;
  const uint32_t Starts = LaneAt | TickAt << 8 | EpochAt << 16 | End << 24;
  const uint32_t From = Starts >> 8 * static_cast<unsigned>(Was.Spread) & 63;
  const uint32_t Enough = Bit(New.Kind) | Bit(Touch::Raced) |
                          (New.Kind == Touch::Read ? Bit(Touch::Write) : 0);
  const bool Within = (Old ^ Fresh) >> From == 0;
  const bool Subsumes = Enough & Bit(Was.Last.Kind);
  const bool NoNewValue =
      New.Kind != Touch::Write || !Was.Last.Hash || Was.Last.Hash == New.Hash;
  return Within & Subsumes & NoNewValue;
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
                                const Visit &New, uint32_t Peers) {
  return transition(Old, New, Format.relate(Old.Last, New, Peers));
}

/// A Transition between packed cells.
struct PackedTransition {
  Transition::Outcome Result;
  uint64_t Next;
};

/// \p Fresh is the freshCell() of the visit, whose clock is not stuck.
constexpr PackedTransition transition(const CellFormat &Format, uint64_t Old,
                                      uint64_t Fresh, uint32_t Peers) {
  const auto [Result, Next] = transition(CellFormat::unpackFixed(Old),
                                         CellFormat::unpackFixed(Fresh).Last,
                                         Format.relate(Old, Fresh, Peers));
  if (Result == Transition::Covered)
    return {Result, Old};
  return {Result, Fresh >> CellFormat::FixedBits << CellFormat::FixedBits |
                      CellFormat::packFixed(Next)};
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_SHADOWCELL_H
