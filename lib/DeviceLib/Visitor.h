//===- Visitor.h - A tracked thread, off the fast path ----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_DEVICELIB_VISITOR_H
#define KERNPROOF_LIB_DEVICELIB_VISITOR_H

#include "kernproof/Model/TrackingABI.h"

namespace kernproof {

/// A TrackedThread with its Mark spelled out. A clock that is stuck reads as
/// later than any in a cell.
struct Visitor {
  const TrackingState *State;
  CellFormat Format;
  uint32_t Id, Epoch, Tick;
  bool HasMet; ///< It has passed a warp barrier in this epoch.
  uint32_t WholeAt, Acquired, Lock;

  /// It takes its members one by one, so that calls pass them in registers.
  Visitor(const TrackingState *State, uint64_t FormatBits, uint64_t Mark,
          bool HasMet, uint32_t WholeAt = 0, uint32_t Acquired = 0,
          uint32_t Lock = 0)
      : State(State), Format(__builtin_bit_cast(CellFormat, FormatBits)),
        HasMet(HasMet), WholeAt(WholeAt), Acquired(Acquired), Lock(Lock) {
    const Visit Now = Format.unpack(Mark).Last;
    Id = Now.Thread;
    Epoch = Now.Epoch == Format.lastEpoch() ? UINT32_MAX : Now.Epoch;
    Tick = Now.Tick == Format.lastTick() ? UINT32_MAX : Now.Tick;
  }

  /// The clock at which it last met all of its warp, or of its block.
  uint64_t metAt(Level Group) const {
    return Format.clock(Epoch, Group == Level::Warp ? WholeAt : 0);
  }
  GroupLedger &ledger(Level Group) const {
    if (Group == Level::Block)
      return State->Blocks[Id >> Format.BlockShift];
    return Group == Level::Warp ? State->Warps[Id / 32] : State->Threads[Id];
  }
};

inline uint64_t bitsOf(CellFormat Format) {
  return __builtin_bit_cast(uint64_t, Format);
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_VISITOR_H
