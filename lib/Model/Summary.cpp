//===- Summary.cpp - What a kernel does to memory -------------------------===//

#include "kernproof/Model/Summary.h"

#include <algorithm>

using namespace kernproof;

bool Access::isCounted(const Summary &S) const {
  return Kind != Operation::Reference &&
         (Buffer == NoId || (S.Buffers[Buffer].Kind != BufferKind::Member &&
                             S.Buffers[Buffer].Name != WorkspaceName));
}

uint32_t Summary::argumentBuffers() const {
  return std::ranges::count(Buffers, BufferKind::Argument, &Buffer::Kind);
}

const Variant *Summary::findVariant(VariantKind Kind) const {
  auto It = std::ranges::find(Variants, Kind, &Variant::Kind);
  return It == Variants.end() ? nullptr : &*It;
}
