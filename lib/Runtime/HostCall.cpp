//===- HostCall.cpp - One patched CUDA call -------------------------------===//

#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Report/Report.h"

#include <atomic>
#include <mutex>
#include <set>

using namespace kernproof;

/// What the thread has said of the library call that it is in.
struct kernproof::Announcement {
  struct Derived {
    uint64_t Pointer, Base;
  };

  HostSite *Site;
  unsigned Pointers;
  std::array<Derived, 32> Bases;
};

static constinit thread_local Announcement Announced{};

const SourceLocation *kernproof::internPlace(const char *File, uint32_t Line,
                                             uint32_t Column) {
  if (!File)
    return nullptr;
  static std::mutex Lock;
  static auto &Places = *new std::set<SourceLocation>;
  std::lock_guard Guard(Lock);
  return &*Places.insert({File, Line, Column}).first;
}

HostCall::HostCall(HostSite *Site) : Site(*Site), Caller(Announced) {}

const SourceLocation *HostCall::place() const {
  HostSite &Shown =
      Site.Flags & HostSite::InLibrary && Caller.Site ? *Caller.Site : Site;
  std::atomic_ref Cache(Shown.Cache);
  if (void *Known = Cache.load(std::memory_order_acquire))
    return static_cast<const SourceLocation *>(Known);

  const SourceLocation *Place =
      internPlace(Shown.File, Shown.Line, Shown.Column);
  Cache.store(const_cast<SourceLocation *>(Place), std::memory_order_release);
  return Place;
}

uint64_t HostCall::baseOf(uint64_t Pointer) const {
  for (unsigned I = 0; I < Caller.Pointers; ++I)
    if (Caller.Bases[I].Pointer == Pointer)
      return Caller.Bases[I].Base;
  return Pointer;
}

KERNPROOF_EXPORT void __kernproof_enter(HostSite *Site) {
  Announced.Site = Site;
  Announced.Pointers = 0;
}

KERNPROOF_EXPORT void __kernproof_derived(const void *Pointer,
                                          const void *Base) {
  if (Announced.Pointers < Announced.Bases.size())
    Announced.Bases[Announced.Pointers++] = {addressOf(Pointer),
                                             addressOf(Base)};
}
