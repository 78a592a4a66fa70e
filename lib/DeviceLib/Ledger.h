//===- Ledger.h - Ordering by fences and flags ------------------*- C++ -*-===//
//
// Without a barrier, an access is ordered before another only if a fence
// *released* it, a thread that it was ordered before then *signalled* with a
// store to an atomic or a flag, and the later thread *acquired*: it read one.
// The ledger holds, for each thread, warp and block, the clock up to which its
// accesses are released. A stamp that grows with each fence tells whether the
// release came before the acquire.
//
// Channels.h tells whether a flag may lead from the signal to the acquire. All
// this takes too many pairs as ordered, never too few; Receipts.h confirms
// them. Where a kernel's only fences are those of grid barriers, the stamp is
// their count.
//
// Whoever records something must fence before the program goes on.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_DEVICELIB_LEDGER_H
#define KERNPROOF_LIB_DEVICELIB_LEDGER_H

#include "Channels.h"
#include "Visitor.h"

namespace kernproof {

/// The last two fences of a thread, a warp or a block.
struct Release {
  uint64_t Latest : LedgerClockBits;
  uint64_t Earlier : LedgerClockBits;
  uint64_t Stamp : 64 - 2 * LedgerClockBits; ///< Of the latest.

  static constexpr uint32_t MaxStamp = (1U << (64 - 2 * LedgerClockBits)) - 1;

  static Release at(const uint64_t *Entry) {
    return __builtin_bit_cast(Release, uint64_t{*shared(Entry)});
  }

  /// A stamp no later than that of the first fence after \p Clock, or one later
  /// than all.
  uint32_t stampAfter(uint64_t Clock) const {
    if (Clock < Earlier)
      return 1;
    return Clock < Latest ? Stamp : ~0U;
  }
};

inline void release(uint64_t *Entry, uint64_t Clock, uint32_t Stamp) {
  uint64_t Word = *shared(Entry);
  while (true) {
    const auto Old = __builtin_bit_cast(Release, Word);
    if (Old.Latest >= Clock ||
        __atomic_compare_exchange_n(
            global(Entry), &Word,
            __builtin_bit_cast(uint64_t, Release{Clock, Old.Latest, Stamp}),
            false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return;
  }
}

inline uint32_t nextStamp(const TrackingState &S) {
  uint32_t Stamp = *shared(&S.Board->Stamp);
  Stamp += Stamp < Release::MaxStamp;
  raise(&S.Board->Stamp, Stamp);
  return Stamp;
}

/// \p T has already counted the fence in its tick.
inline void recordFence(const Visitor &T, Level Scope, uint32_t Stamp) {
  const TrackingState &S = *T.State;
  release(&S.Threads[T.Id].Release, T.Format.clock(T.Epoch, T.Tick), Stamp);
  if (T.HasMet)
    release(&S.Warps[T.Id / 32].Release, T.Format.clock(T.Epoch, T.Tick - 1),
            Stamp);
  BlockLedger &Block = S.Blocks[T.Id >> T.Format.BlockShift];
  if (Scope == Level::Grid) {
    release(&Block.Release, T.Format.clock(T.Epoch, 0), Stamp);
    raise(&Block.Fenced, Stamp);
  } else {
    addBits(&Block.HasBlockFence, 1);
  }
}

/// The widest group from which barriers may have brought the thread news.
inline Level informant(const Visitor &T) {
  if (~*shared(&T.State->Blocks[T.Id >> T.Format.BlockShift].FirstAcquire) <
      T.Epoch)
    return Level::Block;
  return T.HasMet ? Level::Warp : Level::Thread;
}

inline uint32_t mayHaveHeard(const Visitor &T) {
  return *shared(&T.ledger(informant(T)).Heard.Channels);
}

/// What the thread's \p Group has heard, unless some of that came after they
/// met.
inline FlagSet surelyHeard(const Visitor &T, Level Group) {
  const GroupLedger &Of = T.ledger(Group);
  const FlagSet Heard = loadFlags(Of.Heard);
  return Group == Level::Thread || *shared(&Of.Listened) < T.metAt(Group)
             ? Heard
             : FlagSet{};
}

inline void recordSignal(const Visitor &T, FlagSet Flag) {
  uint32_t Sure = 0;
  const auto Record = [&](Level Group, uint32_t Tick) {
    raise(&T.ledger(Group).Signal, T.Format.clock(T.Epoch, Tick));
    addBits(&T.ledger(Group).Told, Flag.Channels);
    Sure |= surelyHeard(T, Group).Channels;
  };
  Record(Level::Thread, T.Tick);
  if (T.HasMet)
    Record(Level::Warp, T.Tick);
  if (T.Epoch)
    Record(Level::Block, 0);
  const uint32_t Heard = mayHaveHeard(T);
  addBits(&T.State->Board->IsBlurred, (Heard & ~Sure & ~Flag.Channels) != 0);
  tell(*T.State->Board, Flag, Heard);
}

inline void recordAcquire(const Visitor &T, uint32_t Acquired, FlagSet News) {
#pragma nounroll
  for (uint32_t Group = 0; Group != 3; ++Group) {
    GroupLedger &Of = T.ledger(static_cast<Level>(Group));
    raise(&Of.Listened, T.Format.clock(T.Epoch, T.Tick));
    raise(&Of.Acquired, Acquired);
    addBits(&Of.Heard.Channels, News.Channels);
    *shared(&Of.Heard.Latest) = News.Latest;
  }
  raise(&T.State->Blocks[T.Id >> T.Format.BlockShift].FirstAcquire, ~T.Epoch);
}

/// What the thread has acquired, itself or by way of a barrier.
inline uint32_t acquired(const Visitor &T) {
  const Level From = informant(T);
  return From == Level::Thread ? T.Acquired : *shared(&T.ledger(From).Acquired);
}

/// Whether a signal that followed \p Old may lead to the calling thread.
inline bool isSignalled(const Visitor &T, const Visit &Old) {
  const TrackingState &S = *T.State;
  const auto ToldSince = [&](const GroupLedger &Of) {
    return T.Format.clock(Old.Epoch, Old.Tick) < *shared(&Of.Signal)
               ? *shared(&Of.Told)
               : 0;
  };
  return mayConnect(*S.Board,
                    ToldSince(S.Threads[Old.Thread]) |
                        ToldSince(S.Warps[Old.Thread / 32]) |
                        ToldSince(S.Blocks[Old.Thread >> T.Format.BlockShift]),
                    mayHaveHeard(T));
}

// A thread's Lock is 0, or has the low bits of the lock's address and these.
/// The Level that it has fenced since it took the lock.
inline constexpr uint32_t LockScopeMask = 3;
inline constexpr uint32_t LockOnlyExcludes = 1U << 30, LockIsHeld = 1U << 31;

/// Notes that the thread makes an access while it holds a lock.
inline void recordLocked(const Visitor &T) {
  *shared(&T.State->Threads[T.Id].Lock) =
      T.Format.clock(T.Epoch, T.Tick) << 32 | T.Lock;
}

/// Whether both accesses were under locks, and race in one order of the two:
/// either thread took its lock without a fence that reaches the other, or the
/// locks differ.
inline bool isLockTooWeak(const Visitor &T, const Visit &Old) {
  const uint64_t Other = *shared(&T.State->Threads[Old.Thread].Lock);
  if (Other >> 32 != T.Format.clock(Old.Epoch, Old.Tick) ||
      !(Other & LockIsHeld))
    return false;
  if ((static_cast<uint32_t>(Other) ^ T.Lock) > LockScopeMask)
    return Other & T.Lock & LockOnlyExcludes;
  const auto Needed = static_cast<uint32_t>(
      T.Format.distance(Old.Thread, T.Id) == Level::Grid ? Level::Grid
                                                         : Level::Block);
  return (T.Lock & LockScopeMask) < Needed || (Other & LockScopeMask) < Needed;
}

/// Whether a fence released \p Old to the calling thread before \p Acquired.
inline bool isReleased(const Visitor &T, const Visit &Old, uint32_t Acquired) {
  const TrackingState &S = *T.State;
  const uint64_t Clock = T.Format.clock(Old.Epoch, Old.Tick);
  const uint32_t ByThread =
      Release::at(&S.Threads[Old.Thread].Release).stampAfter(Clock);
  const uint32_t ByWarp =
      Release::at(&S.Warps[Old.Thread / 32].Release).stampAfter(Clock);
  const uint32_t ToBlock = ByThread < ByWarp ? ByThread : ByWarp;
  if (T.Format.distance(Old.Thread, T.Id) != Level::Grid)
    return ToBlock < Acquired;
  BlockLedger &Block = S.Blocks[Old.Thread >> T.Format.BlockShift];
  return (ToBlock < Acquired && ToBlock <= *shared(&Block.Fenced)) ||
         Release::at(&Block.Release).stampAfter(Clock) < Acquired;
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_LEDGER_H
