//===- StreamOrder.cpp - Is a free ordered after the uses? ----------------===//

#include "kernproof/Runtime/StreamOrder.h"

#include <algorithm>

using namespace kernproof;

void StreamOrder::Knowledge::join(const Knowledge &Other) {
  OfBlocking = std::max(OfBlocking, Other.OfBlocking);
  OfAll = std::max(OfAll, Other.OfAll);
  for (auto [Id, Time] : Other.OfStream)
    OfStream[Id] = std::max(OfStream[Id], Time);
  std::erase_if(OfStream,
                [&](const auto &Seen) { return Seen.second <= OfAll; });
}

bool StreamOrder::Knowledge::covers(const Use &U) const {
  auto Seen = OfStream.find(U.In.Id);
  return U.Time <= OfAll || (U.In.Blocking && U.Time <= OfBlocking) ||
         (Seen != OfStream.end() && U.Time <= Seen->second);
}

StreamOrder::Knowledge StreamOrder::atEndOf(Stream S) {
  if (S.Id == Legacy.Id)
    legacyWork();
  Knowledge Known = Streams[S.Id];
  Known.OfStream[S.Id] = ++Clock;
  if (S.Blocking) {
    Known.OfBlocking = std::max<uint64_t>(Known.OfBlocking, LastLegacy);
    if (LastLegacy != 0)
      Known.join(AnyBlocking);
  }
  return Known;
}

StreamOrder::Knowledge StreamOrder::atEvent(uint64_t Event) {
  auto It = Events.find(Event);
  return It != Events.end() ? It->second : Knowledge{.OfAll = Clock};
}

void StreamOrder::watch(uint64_t Buffer) {
  std::lock_guard Guard(Lock);
  Uses.try_emplace(Buffer);
  Active = true;
}

void StreamOrder::use(uint64_t Buffer, Use U) {
  std::lock_guard Guard(Lock);
  auto It = Uses.find(Buffer);
  if (It == Uses.end())
    return;
  U.Time = ++Clock;
  std::erase_if(It->second, [&](const Use &Old) {
    return Old.In.Id == U.In.Id || Host.covers(Old);
  });
  It->second.push_back(U);
  if (U.In.Id == Legacy.Id)
    legacyWork();
}

void StreamOrder::record(uint64_t Event, Stream S) {
  std::lock_guard Guard(Lock);
  Events[Event] = atEndOf(S);
}

void StreamOrder::forgetEvent(uint64_t Event) {
  std::lock_guard Guard(Lock);
  Events.erase(Event);
}

void StreamOrder::wait(Stream S, uint64_t Event) {
  std::lock_guard Guard(Lock);
  Knowledge Known = atEvent(Event);
  Streams[S.Id].join(Known);
  if (S.Blocking)
    AnyBlocking.join(Known);
  if (S.Id == Legacy.Id)
    legacyWork();
}

void StreamOrder::hostWaitedForStream(Stream S) {
  std::lock_guard Guard(Lock);
  Host.join(atEndOf(S));
}

void StreamOrder::hostWaitedForEvent(uint64_t Event) {
  std::lock_guard Guard(Lock);
  Host.join(atEvent(Event));
}

void StreamOrder::hostWaitedForAll() {
  std::lock_guard Guard(Lock);
  Host = {.OfAll = Clock};
}

std::optional<StreamOrder::Use> StreamOrder::free(uint64_t Buffer,
                                                  std::optional<Stream> S) {
  std::lock_guard Guard(Lock);
  auto Watched = Uses.extract(Buffer);
  if (!Watched || !S)
    return std::nullopt;
  Knowledge Known = atEndOf(*S);
  for (const Use &U : Watched.mapped())
    if (!Known.covers(U) && !Host.covers(U))
      return U;
  return std::nullopt;
}
