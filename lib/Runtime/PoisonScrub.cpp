//===- PoisonScrub.cpp - Keeps Poison from the host -----------------------===//

#include "PoisonScrub.h"

#include "kernproof/Model/TrackingABI.h"

#include <algorithm>
#include <cstring>

using namespace kernproof;

static constexpr uint64_t Word = sizeof Poison;

PoisonScrub::PoisonScrub(const HostWrite &Copy, const WrittenMemory &Written) {
  for (uint64_t Row = 0; Row != Copy.Rows; ++Row) {
    const uint64_t From = Copy.From + Row * Copy.FromPitch;
    for (auto [Begin, End] : Written.unwrittenIn({From, From + Copy.Bytes})) {
      Begin = (Begin + Word - 1) / Word * Word;
      End = End / Word * Word;
      if (Begin < End)
        Parts.push_back(
            {{Begin, End}, Copy.To + Row * Copy.Pitch + Begin - From});
    }
  }
}

bool PoisonScrub::reaches(Addresses Host) const {
  return std::ranges::any_of(Parts, [&](const Part &P) {
    return P.To >= Host.Begin && P.To < Host.End;
  });
}

std::vector<Addresses> PoisonScrub::run(bool MayBeOwn) const {
  std::vector<Addresses> Clean;
  for (const auto &[From, To] : Parts) {
    char *At = pointerTo<char>(To), *const End = At + (From.End - From.Begin);
    const auto IsPoison = [End](const char *Place) {
      return Place != End && std::memcmp(Place, &Poison, Word) == 0;
    };
    bool IsClean = true;
    for (; At != End; At += Word) {
      if (!IsPoison(At))
        continue;
      IsClean = false;
      char *const First = At;
      while (IsPoison(At + Word))
        At += Word;
      if (At != First && !MayBeOwn)
        std::fill(First, At + Word, 0);
    }
    if (IsClean)
      Clean.push_back(From);
  }
  return Clean;
}
