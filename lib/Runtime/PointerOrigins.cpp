//===- PointerOrigins.cpp - Where a launch's pointers were made -----------===//

#include "PointerOrigins.h"

#include <array>

using namespace kernproof;

namespace {
struct Origins {
  std::array<std::pair<uint64_t, const SourceLocation *>, 16> Ring;
  size_t Count;
};
} // namespace

static constinit thread_local Origins Recent{};

const SourceLocation *kernproof::originOf(uint64_t Pointer) {
  for (size_t Age = 1; Age <= Recent.Ring.size(); ++Age)
    if (auto [Made, At] =
            Recent.Ring[(Recent.Count - Age) % Recent.Ring.size()];
        Made == Pointer)
      return At;
  return nullptr;
}

/// The coming launch has an argument \p Pointer that was computed at \p Site.
KERNPROOF_EXPORT void __kernproof_origin(const void *Pointer, HostSite *Site) {
  Recent.Ring[Recent.Count++ % Recent.Ring.size()] = {addressOf(Pointer),
                                                      HostCall(Site).place()};
}
