//===- PublishedParts.cpp - Parts of pools as kernels see them ------------===//

#include "kernproof/Runtime/PublishedParts.h"

#include <utility>

using namespace kernproof;

void PublishedParts::add(uint64_t Start, uint64_t Size) {
  HasPools = true;
  if (LostTrack)
    return;
  Waiting[Start] = Size;
  // The end of one part may be the start of the next, which may so use both.
  if (auto Above = Shown.extract(Start + Size)) {
    Tree.dropPart(Above.key(), Above.mapped());
    Waiting.insert(std::move(Above));
  }
}

void PublishedParts::remove(uint64_t Begin, uint64_t End) {
  Waiting.erase(Waiting.lower_bound(Begin), Waiting.lower_bound(End));
  for (auto It = Shown.lower_bound(Begin); It != Shown.end() && It->first < End;
       It = Shown.erase(It))
    Tree.dropPart(It->first, It->second);
}

bool PublishedParts::isIdle() {
  RelaxedCapture Relaxed;
  for (; !Running.empty(); Running.pop_front()) {
    auto [Where, Done] = Running.front();
    if (!Where->isAlive())
      continue;
    if (driver().cuEventQuery(Done) == CUDA_ERROR_NOT_READY)
      return false;
    driver().cuEventDestroy(Done);
  }
  return true;
}

void PublishedParts::update() {
  if (!HasPools || !isIdle() || Waiting.empty())
    return;
  std::map<uint64_t, uint64_t> New = std::exchange(Waiting, {});
  Shown.insert(New.begin(), New.end());
  for (auto [Start, Size] : New) {
    auto Part = Shown.find(Start);
    auto [Lower, Below] = Part == Shown.begin() ? *Part : *std::prev(Part);
    Tree.addPart(Start, Size, Lower + Below == Start ? Below : 0);
  }
}

void PublishedParts::launched(const Device &Where, CUstream Stream) {
  if (LostTrack)
    return;
  if (CUevent Done = HasPools && Stream ? markPlace(Stream) : nullptr) {
    Running.emplace_back(&Where, Done);
    return;
  }
  LostTrack = true;
  remove(0, UINT64_MAX);
}
