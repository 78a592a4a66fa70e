//===- Plant.cpp - A fault that the test has to notice --------------------===//
//
// The linker sends the runtime's calls of LaunchDecider::decide() here. With
// SOUNDNESS_PLANT set, every proof is off by one element at a buffer's end.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/LaunchDecider.h"

#include <cstdlib>

using namespace kernproof;

VariantKind decide(LaunchDecider *Self, const Launch &L) asm(
    "__real__ZN9kernproof13LaunchDecider6decideERKNS_6LaunchE");
VariantKind decidePlanted(LaunchDecider *Self, const Launch &L) asm(
    "__wrap__ZN9kernproof13LaunchDecider6decideERKNS_6LaunchE");

VariantKind decidePlanted(LaunchDecider *Self, const Launch &L) {
  static const bool Planted = std::getenv("SOUNDNESS_PLANT");
  Launch Believed = L;
  for (BufferExtent &Buffer : Believed.Buffers)
    Buffer.End += Planted ? sizeof(int) : 0;
  return decide(Self, Believed);
}
