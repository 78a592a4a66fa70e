//===- Tool.cpp - The tools that the runtime has --------------------------===//

#include "kernproof/Runtime/Tool.h"
#include "Profiler.h"
#include "Tracker.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"

using namespace kernproof;

std::span<Tool *const> kernproof::tools() {
  if ((builtChecks() & ~CheckMemory) == 0)
    return {};
  static const auto &All = *[] {
    auto *List = new std::vector<Tool *>;
    if (options().allows(CheckProfile))
      List->push_back(&profiler());
    if (options().allows(CheckRace | CheckInit))
      List->push_back(&tracker());
    return List;
  }();
  return All;
}
