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
  uint32_t Hash = 0;   ///< Of the latest value written; 0 if there is none.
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

/// How a launch divides a cell's bits. Clocks that outgrow theirs stick at the
/// top, where they look older than they are.
struct CellFormat {
  /// Kind, the two levels and Hash.
  static constexpr unsigned KindBits = 3, HashBits = 7, FixedBits = 14;

  uint8_t AccessBits = 0, ThreadBits = 0, EpochBits = 0, TickBits = 0;
  uint8_t BlockShift = 5; ///< At least 5, so that warps are aligned.

  bool operator==(const CellFormat &) const = default;

  static constexpr uint64_t ones(unsigned Bits) {
    return (uint64_t{1} << Bits) - 1;
  }
  static constexpr uint32_t hash(uint64_t Value) {
    const uint32_t Top = Value * 0x9e3779b97f4a7c15 >> (64 - HashBits);
    return Top ? Top : 1;
  }

  /// Epoch and Tick as one number that grows with time.
  constexpr uint64_t clock(uint32_t Epoch, uint32_t Tick) const {
    return (Epoch < ones(EpochBits) ? Epoch : ones(EpochBits)) << TickBits |
           (Tick < ones(TickBits) ? Tick : ones(TickBits));
  }
  constexpr bool isStuck(const Visit &V) const {
    return (EpochBits && V.Epoch >= ones(EpochBits)) ||
           (TickBits && V.Tick >= ones(TickBits));
  }

  constexpr uint64_t pack(const ShadowCell &C) const {
    uint64_t Word = clock(C.Last.Epoch, C.Last.Tick);
    Word = Word << ThreadBits | C.Last.Thread;
    Word = Word << AccessBits | C.Last.Access;
    return Word << FixedBits | C.Last.Hash << 7 |
           (static_cast<uint32_t>(C.Exclusive) - 1) << 5 |
           static_cast<uint32_t>(C.Spread) << KindBits |
           static_cast<uint32_t>(C.Last.Kind);
  }

  constexpr ShadowCell unpack(uint64_t Word) const {
    const auto Take = [&Word](unsigned Bits) {
      const auto Field = static_cast<uint32_t>(Word & ones(Bits));
      Word >>= Bits;
      return Field;
    };
    ShadowCell C;
    C.Last.Kind = static_cast<Touch>(Take(KindBits));
    C.Spread = static_cast<Level>(Take(2));
    C.Exclusive = static_cast<Level>(Take(2) + 1);
    C.Last.Hash = Take(HashBits);
    C.Last.Access = Take(AccessBits);
    C.Last.Thread = Take(ThreadBits);
    C.Last.Tick = Take(TickBits);
    C.Last.Epoch = Take(EpochBits);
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

  /// The widest group that has met at a barrier between two visits. \p Peers
  /// are the lanes that the later one has heard from in its epoch.
  constexpr Level ordered(const Visit &Old, const Visit &New,
                          uint32_t Peers) const {
    const Level Apart = distance(Old.Thread, New.Thread);
    if (Apart <= Level::Block && Old.Epoch < New.Epoch)
      return Level::Block;
    if (Apart <= Level::Warp && Old.Tick < New.Tick &&
        (Peers >> Old.Thread % 32 & 1))
      return Level::Warp;
    return Level::Thread;
  }

  /// Whether two visits race, as far as barriers can tell.
  constexpr bool conflict(const Visit &Old, const Visit &New,
                          uint32_t Peers) const;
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
  const Level Apart = distance(Old.Thread, New.Thread);
  return Apart > ordered(Old, New, Peers) &&
         (!areAlike(Old.Kind, New.Kind) || exclusiveFrom(Old.Kind) <= Apart ||
          exclusiveFrom(New.Kind) <= Apart);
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

constexpr Transition transition(const CellFormat &Format, const ShadowCell &Old,
                                Visit New, uint32_t Peers) {
  const Visit &Last = Old.Last;
  if (Last.Kind == Touch::None)
    return {Transition::Follows, freshCell(New)};
  if (Last.Kind == Touch::Raced)
    return {Transition::Covered, Old};

  const Level Apart = Format.distance(Last.Thread, New.Thread);
  const Level Ordered = Format.ordered(Last, New, Peers);
  const Level Reach = Apart > Old.Spread ? Apart : Old.Spread;
  const Level Own = exclusiveFrom(New.Kind);
  const bool Alike = areAlike(Last.Kind, New.Kind);
  if (New.Kind != Touch::Write)
    New.Hash = Last.Hash;

  if (Reach <= Ordered) {
    if (Last.Kind == Touch::Write && New.Kind == Touch::Read &&
        Last.Epoch == New.Epoch && Last.Tick == New.Tick)
      return {Transition::Covered, Old};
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
  if (New.Kind == Touch::Write && New.Hash == Last.Hash &&
      !isAtomic(Last.Kind) && Old.Exclusive <= Reach) {
    if (Last.Kind == Touch::Write && Reach == Old.Spread)
      return {Transition::Covered, Old};
    return {Transition::SameValue, {New, Reach, Level::Warp}};
  }

  New.Kind = Touch::Raced;
  return {Transition::Race, {New}};
}

/// The commonest transitions, on packed cells. \p Fresh is the freshCell() of
/// the visit. Returns the next cell, or 0 if it takes transition() to tell.
///
/// A cell of shared memory is its block's alone, so it forgets all at a
/// barrier.
constexpr uint64_t shortcut(const CellFormat &Format, uint64_t Old,
                            uint64_t Fresh, bool IsShared) {
  if (!Old)
    return Fresh;
  const auto KindOf = [](uint64_t Word) {
    return static_cast<Touch>(Word & CellFormat::ones(CellFormat::KindBits));
  };
  const unsigned Owner = CellFormat::FixedBits + Format.AccessBits;
  const auto ThreadOf = [&](uint64_t Word) {
    return static_cast<uint32_t>(Word >> Owner &
                                 CellFormat::ones(Format.ThreadBits));
  };
  const Touch Last = KindOf(Old), Kind = KindOf(Fresh);
  const auto Spread = static_cast<Level>(Old >> CellFormat::KindBits & 3);
  const Level Apart = Format.distance(ThreadOf(Old), ThreadOf(Fresh));
  const uint64_t ClockChange = (Old ^ Fresh) >> Owner >> Format.ThreadBits;
  const bool SameEpoch = ClockChange >> Format.TickBits == 0;

  if (IsShared && Apart == Level::Grid)
    return ThreadOf(Old) < ThreadOf(Fresh) ? Fresh : 0;
  if (IsShared && !SameEpoch)
    return Fresh;
  if (Last == Touch::Raced)
    return Old;
  if (Apart > Spread ||
      (Spread == Level::Block ? !SameEpoch
                              : Spread != Level::Grid && ClockChange))
    return 0;
  if (Spread == Level::Thread && Kind == Touch::Write)
    return Fresh;
  const bool Subsumed = Last == Touch::Write && Kind == Touch::Read;
  return Subsumed || (Last == Kind && Kind != Touch::Write) ? Old : 0;
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_SHADOWCELL_H
