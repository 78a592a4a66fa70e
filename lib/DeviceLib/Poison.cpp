//===- Poison.cpp - Marking shared memory as unwritten --------------------===//

#include "Faults.h"
#include "Thread.h"

#include "kernproof/Model/TrackingABI.h"

using namespace kernproof;

void __kernproof_poison(void *Array, uint32_t Bytes) {
  auto *First = static_cast<unsigned char *>(Array);
  const uint32_t Phase = reinterpret_cast<uintptr_t>(Array) % 4;
  const uint32_t Words = Phase ? 0 : Bytes / 4;
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t I = threadInBlock(); I < Words; I += threadsInBlock())
    __builtin_memcpy(__builtin_assume_aligned(First + 4 * I, 4), &Poison, 4);
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t I = 4 * Words + threadInBlock(); I < Bytes;
       I += threadsInBlock())
    First[I] = Poison >> (Phase + I) % 4 * 8;
}

void __kernproof_poison_stored(const TrackingState *State, uint32_t Word,
                               uint32_t Part) {
  if (__builtin_expect(!Word && !Part, true))
    return;
  auto *Stored = shared(global(State)->Stored);
  if (Word)
    Stored->Word = 1;
  if (Part)
    Stored->Part = 1;
}

[[gnu::noinline]] static void reportRead(FaultLog *Log, uint32_t LaunchId,
                                         uint32_t Access, uint64_t Address) {
  const TrackingEvent Event = __builtin_popcountll(Address) % 2
                                  ? TrackingEvent::PoisonOdd
                                  : TrackingEvent::PoisonEven;
  __kernproof_report(Log, LaunchId, trackingSite(Event, Access), Address, 0);
}

void __kernproof_poison_report(FaultLog *Log, uint32_t LaunchId,
                               uint32_t AccessPlusOne, uint64_t Address) {
  if (__builtin_expect(AccessPlusOne != 0, false))
    reportRead(Log, LaunchId, AccessPlusOne - 1, Address);
}
