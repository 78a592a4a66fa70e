//===- WrittenMemory.cpp - Which bytes may still hold Poison --------------===//

#include "WrittenMemory.h"

#include <boost/icl/interval_map.hpp>
#include <boost/icl/interval_set.hpp>

using namespace kernproof;
namespace icl = boost::icl;

using Interval = icl::right_open_interval<uint64_t>;
using Earliest =
    icl::interval_map<uint64_t, uint64_t, icl::partial_enricher, std::less,
                      icl::inplace_min, icl::inter_section, Interval>;

static constexpr uint64_t Never = UINT64_MAX;

struct WrittenMemory::Sets {
  icl::interval_set<uint64_t, std::less, Interval> Unwritten;
  /// Both cover only what was poisoned.
  Earliest WrittenAt, TouchedAt;

  /// Calls \p Visit with a copy of each unwritten part of \p Of.
  template <typename Function> void forUnwritten(Addresses Of, Function Visit) {
    const Interval Whole(Of.Begin, Of.End);
    if (icl::is_empty(Whole))
      return;
    for (auto [Part, End] = Unwritten.equal_range(Whole); Part != End; ++Part)
      Visit(*Part & Whole);
  }
};

WrittenMemory::WrittenMemory() : Self(std::make_unique<Sets>()) {}
WrittenMemory::~WrittenMemory() = default;

void WrittenMemory::poison(Addresses Fresh) {
  const Interval Whole(Fresh.Begin, Fresh.End);
  Self->Unwritten.add(Whole);
  Self->WrittenAt.set({Whole, Never});
  Self->TouchedAt.erase(Whole);
}

void WrittenMemory::release(Addresses Freed) {
  Self->Unwritten.erase(Interval(Freed.Begin, Freed.End));
}

void WrittenMemory::write(Addresses To, uint64_t Time) {
  Self->forUnwritten(To,
                     [&](Interval Part) { Self->WrittenAt.add({Part, Time}); });
  release(To);
}

void WrittenMemory::touch(Addresses To, uint64_t Time) {
  Self->forUnwritten(To,
                     [&](Interval Part) { Self->TouchedAt.add({Part, Time}); });
}

bool WrittenMemory::mayHoldPoison(Addresses In) const {
  return In.Begin < In.End &&
         Self->Unwritten.find(Interval(In.Begin, In.End)) !=
             Self->Unwritten.end();
}

bool WrittenMemory::mayHoldPoison() const { return !Self->Unwritten.empty(); }

std::vector<Addresses> WrittenMemory::unwrittenIn(Addresses In) const {
  std::vector<Addresses> Parts;
  Self->forUnwritten(In, [&](Interval Part) {
    Parts.push_back({Part.lower(), Part.upper()});
  });
  return Parts;
}

WrittenMemory::History WrittenMemory::historyOf(uint64_t Address,
                                                uint64_t Time) const {
  const auto Written = Self->WrittenAt.find(Address);
  if (Written == Self->WrittenAt.end() || Written->second < Time)
    return {};
  const auto Touched = Self->TouchedAt.find(Address);
  const bool IsTouched = Touched != Self->TouchedAt.end();
  return {icl::length(Written->first), IsTouched && Touched->second < Time,
          IsTouched};
}
