//===- Channels.h - Which flag carried the news -----------------*- C++ -*-===//
//
// A flag's address picks one of a few channels. A thread notes those that it
// has *told*, by storing to a flag, and those that it has *heard*, by reading
// one. A channel carries on whatever its tellers had heard, and the stamp of
// the latest fence before them. So if news can have gone from one thread to
// another, the first has told a channel that the second has heard.
//
// Once a channel has two flags, or carries what its teller may not have heard,
// the board is *blurred*: a channel no longer stands for its first flag.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_DEVICELIB_CHANNELS_H
#define KERNPROOF_LIB_DEVICELIB_CHANNELS_H

#include "Faults.h"

#include "kernproof/Model/TrackingABI.h"

namespace kernproof {

inline constexpr uint32_t AllChannels = CellFormat::ones(Switchboard::Count);

/// Where a flag is. One of no \p Bytes may be anywhere.
inline FlagSet flagAt(uint64_t Address, uint32_t Bytes) {
  if (!Bytes)
    return {AllChannels, 0};
  const auto Word = static_cast<uint32_t>(Address / 4);
  const uint64_t Run = uint64_t{CellFormat::ones((Bytes + 3) / 4)}
                       << Word % Switchboard::Count;
  return {static_cast<uint32_t>(Run | Run >> Switchboard::Count) & AllChannels,
          Word};
}

inline FlagSet loadFlags(const FlagSet &From) {
  return {*shared(&From.Channels), *shared(&From.Latest)};
}

inline void raise(uint32_t *Word, uint32_t Value) {
  __atomic_fetch_max(global(Word), Value, __ATOMIC_RELAXED);
}

inline void addBits(uint32_t *Word, uint32_t Bits) {
  if (Bits & ~*shared(Word))
    __atomic_fetch_or(global(Word), Bits, __ATOMIC_RELAXED);
}

/// Calls \p Visit with each channel of \p Flag.
template <typename Function>
void useChannels(Switchboard &Board, FlagSet Flag, Function Visit) {
#pragma nounroll
  for (uint32_t Left = Flag.Channels; Left; Left &= Left - 1) {
    Channel &Used = Board.Channels[__builtin_ctz(Left)];
    uint32_t Owner = *shared(&Used.Owner);
    if (!Owner)
      __atomic_compare_exchange_n(global(&Used.Owner), &Owner, Flag.Latest,
                                  false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (!Flag.Latest || (Owner && Owner != Flag.Latest))
      addBits(&Board.IsBlurred, 1);
    Visit(Used);
  }
}

/// For a thread that stores to \p Flag, and has \p Heard those channels.
inline void tell(Switchboard &Board, FlagSet Flag, uint32_t Heard) {
  addBits(&Board.Told, Flag.Channels);
  useChannels(Board, Flag, [&](Channel &Used) {
    addBits(&Used.Carries, Heard);
    if (const uint32_t Now = *shared(&Board.Stamp); Now > *shared(&Used.Stamp))
      raise(&Used.Stamp, Now);
  });
}

/// All that a thread hears by reading \p Flag. Raises \p Acquired above the
/// stamps of the fences that this can bring news of.
inline FlagSet listen(Switchboard &Board, FlagSet Flag, uint32_t &Acquired) {
  FlagSet News = Flag;
  const bool IsForeign = Flag.Channels & ~*shared(&Board.Told);
  useChannels(Board, Flag, [&](Channel &Used) {
    News.Channels |= *shared(&Used.Carries);
    const uint32_t Stamp = *shared(IsForeign ? &Board.Stamp : &Used.Stamp);
    Acquired = Stamp < Acquired ? Acquired : Stamp + 1;
  });
  return News;
}

inline bool mayConnect(const Switchboard &Board, uint32_t Told,
                       uint32_t Heard) {
  // The host or another kernel may pass news on through a flag of its own.
  return (Told & Heard) || (Told && (Heard & ~*shared(&Board.Told)));
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_CHANNELS_H
