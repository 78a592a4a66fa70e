//===- Receipts.h - Proof that a flag carried an access ---------*- C++ -*-===//
//
// The ledger merges what the threads of a group have done, so it can rule an
// order out but not confirm it. For that, each signal leaves receipts in a
// cache: under its flag and its thread, warp and block, the clock up to which
// it speaks for that group. An order that has no receipt counts as unchecked.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_DEVICELIB_RECEIPTS_H
#define KERNPROOF_LIB_DEVICELIB_RECEIPTS_H

#include "Ledger.h"

namespace kernproof {

struct Receipt {
  /// The group's accesses before this clock came before the signal.
  uint64_t Met : LedgerClockBits;
  uint64_t IsFenced : 1; ///< The sender has fenced since then.
  uint64_t Tag : 63 - LedgerClockBits;
};

/// The few places for the flag at \p Word and the \p Group of \p Thread.
class ReceiptSlots {
public:
  ReceiptSlots(const Visitor &T, uint32_t Word, uint32_t Thread, Level Group) {
    constexpr uint64_t Mixer = 0x9e3779b97f4a7c15;
    const uint32_t Shift = Group == Level::Block  ? T.Format.BlockShift
                           : Group == Level::Warp ? CellFormat::LaneBits
                                                  : 0;
    uint64_t Hash = (uint64_t{Word} << 32 | Thread >> Shift) * Mixer + Shift;
    Hash = (Hash ^ Hash >> 32) * Mixer;
    First =
        T.State->Receipts + (Hash >> 32 & T.State->ReceiptMask) / Ways * Ways;
    Tag = Hash >> (LedgerClockBits + 1);
  }

  /// One that speaks for nothing, if there is none.
  Receipt find() const {
#pragma nounroll
    for (uint32_t Way = 0; Way != Ways; ++Way) {
      const uint64_t Found = *shared(First + Way);
      if (!Found || isOwn(Found))
        return __builtin_bit_cast(Receipt, Found);
    }
    return {};
  }

  /// Where all places are taken, another receipt is lost.
  void store(uint64_t Met, bool IsFenced) const {
    const auto New = __builtin_bit_cast(uint64_t, Receipt{Met, IsFenced, Tag});
    uint32_t Way = 0;
#pragma nounroll
    for (uint64_t Found = 0; Way != Ways; ++Way, Found = 0) {
      if (__atomic_compare_exchange_n(global(First + Way), &Found, New, false,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;
      if (isOwn(Found))
        break;
    }
    *shared(First + (Way == Ways ? Tag % Ways : Way)) = New;
  }

private:
  static constexpr uint32_t Ways = 8;

  bool isOwn(uint64_t Word) const {
    return __builtin_bit_cast(Receipt, Word).Tag == Tag;
  }

  uint64_t *First;
  uint64_t Tag;
};

inline void leaveReceipts(const Visitor &T, uint32_t Word) {
  const uint64_t Fenced = Release::at(&T.State->Threads[T.Id].Release).Latest;
  const auto Leave = [&](Level Group, uint64_t Met) {
    if (Met)
      ReceiptSlots(T, Word, T.Id, Group).store(Met, Met <= Fenced);
  };
  Leave(Level::Thread, Fenced);
  Leave(Level::Warp, T.WholeAt ? T.metAt(Level::Warp) : 0);
  Leave(Level::Block, T.metAt(Level::Block));
}

/// Whether a signal to the flag at \p Word came after a fence after \p Old.
inline bool hasReceipt(const Visitor &T, const Visit &Old, uint32_t Word) {
  const TrackingState &S = *T.State;
  const uint64_t Clock = T.Format.clock(Old.Epoch, Old.Tick);
#pragma nounroll
  for (uint32_t Each = 0; Word && Each != 3; ++Each) {
    const auto Group = static_cast<Level>(Each);
    const Receipt Found = ReceiptSlots(T, Word, Old.Thread, Group).find();
    const auto FencedBetween = [&](const GroupLedger &Of) {
      const Release Fences = Release::at(&Of.Release);
      return (Clock < Fences.Earlier ? Fences.Earlier : Fences.Latest) <
                 Found.Met &&
             Clock < Fences.Latest;
    };
    if (Clock < Found.Met &&
        (Found.IsFenced || FencedBetween(S.Threads[Old.Thread]) ||
         (Group == Level::Block &&
          FencedBetween(S.Blocks[Old.Thread >> T.Format.BlockShift]))))
      return true;
  }
  return false;
}

/// Whether a flag that the calling thread has surely heard carried \p Old.
inline bool isVouchedFor(const Visitor &T, const Visit &Old) {
  // A receipt does not say how far its fence reached.
  if (T.Format.distance(Old.Thread, T.Id) == Level::Grid &&
      *shared(
          &T.State->Blocks[Old.Thread >> T.Format.BlockShift].HasBlockFence))
    return false;
  uint32_t Channels = 0;
#pragma nounroll
  for (uint32_t Group = 0; Group != 3; ++Group) {
    const FlagSet Heard = surelyHeard(T, static_cast<Level>(Group));
    if (hasReceipt(T, Old, Heard.Latest))
      return true;
    Channels |= Heard.Channels;
  }
  const Switchboard &Board = *T.State->Board;
#pragma nounroll
  for (; Channels && !*shared(&Board.IsBlurred); Channels &= Channels - 1)
    if (hasReceipt(T, Old,
                   *shared(&Board.Channels[__builtin_ctz(Channels)].Owner)))
      return true;
  return false;
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_RECEIPTS_H
