//===- StreamOrder.h - Is a free ordered after the uses? --------*- C++ -*-===//
//
// Each call gets a time from one clock. A stream, an event and the host each
// know, for other streams, up to which time their work comes first: a vector
// clock, which recording, waiting and synchronising pass on. A cudaFreeAsync is
// safe if its stream or the host knows of each use of the buffer.
//
// Whatever is in doubt counts as ordered: an event that was recorded out of
// sight comes after everything, and all devices share one legacy stream.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_STREAMORDER_H
#define KERNPROOF_RUNTIME_STREAMORDER_H

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace kernproof {

struct SourceLocation;

/// Safe in any thread.
class StreamOrder {
public:
  struct Stream {
    uint64_t Id;
    bool Blocking; ///< It is the legacy stream, or synchronises with it.
  };
  static constexpr Stream Legacy{1, true};

  struct Use {
    Stream In;
    std::string_view Kernel; ///< Empty for a copy. Must stay valid.
    const SourceLocation *At = nullptr;
    const void *Module = nullptr;
    uint64_t Time = 0;
  };

  /// Until there is a buffer to watch, callers may skip all other methods.
  bool isActive() const { return Active; }
  void watch(uint64_t Buffer);

  void use(uint64_t Buffer, Use U);
  /// Any work in the legacy stream orders all blocking streams.
  void legacyWork() { LastLegacy = ++Clock; }
  void record(uint64_t Event, Stream S);
  void forgetEvent(uint64_t Event);
  void wait(Stream S, uint64_t Event);
  void hostWaitedForStream(Stream S);
  void hostWaitedForEvent(uint64_t Event);
  void hostWaitedForAll();

  /// Stops watching \p Buffer. Returns a use that may come after a free in \p
  /// S.
  std::optional<Use> free(uint64_t Buffer, std::optional<Stream> S);

private:
  struct Knowledge {
    std::unordered_map<uint64_t, uint64_t> OfStream;
    uint64_t OfBlocking = 0, OfAll = 0;

    void join(const Knowledge &Other);
    bool covers(const Use &U) const;
  };

  Knowledge atEndOf(Stream S);
  Knowledge atEvent(uint64_t Event);

  std::atomic<bool> Active = false;
  std::atomic<uint64_t> Clock = 0, LastLegacy = 0;
  std::mutex Lock;
  std::unordered_map<uint64_t, Knowledge> Streams, Events;
  Knowledge Host;
  Knowledge AnyBlocking; ///< What any blocking stream has waited for.
  /// The last use in each stream.
  std::unordered_map<uint64_t, std::vector<Use>> Uses;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_STREAMORDER_H
