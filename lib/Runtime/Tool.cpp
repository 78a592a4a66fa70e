//===- Tool.cpp - The tools that the runtime has --------------------------===//

#include "kernproof/Runtime/Tool.h"

using namespace kernproof;

std::span<Tool *const> kernproof::tools() {
  static const auto &All = *[] {
    auto *List = new std::vector<Tool *>;
    return List;
  }();
  return All;
}
