//===- IndexWindow.cpp - The indices that a check lets pass ---------------===//

#include "kernproof/Model/IndexWindow.h"

#include "kernproof/Model/LinearForm.h"

#include <algorithm>

using namespace kernproof;

IndexWindow kernproof::getWindow(const WindowShape &Shape,
                                 const BufferExtent &Extent) {
  const Subscript &How = Shape.How;
  Range Type =
      How.Signed ? Range::ofSigned(How.Width) : Range::ofUnsigned(How.Width);
  Wide First = std::max(
      -floorDivide(Wide{Shape.Begin} - Extent.Begin, How.Scale), Type.Lo);
  Wide Last =
      std::min(floorDivide(Wide{Extent.End} - Shape.End, How.Scale), Type.Hi);
  if (First > Last || (Extent.Address + Shape.AlignedAt) % Shape.Align != 0)
    return {1, 0};
  return {static_cast<int64_t>(First), static_cast<int64_t>(Last)};
}

void kernproof::appendWindows(const Summary &S, const Launch &L,
                              std::vector<uint64_t> &Words) {
  for (const WindowShape &Shape : S.Windows) {
    IndexWindow Window =
        getWindow(Shape, S.Buffers[Shape.Buffer].Kind == BufferKind::Argument
                             ? L.Buffers[Shape.Buffer]
                             : BufferExtent{0, 0, L.DynamicShared});
    Words.push_back(Window.First);
    Words.push_back(Window.Last);
  }
}

int64_t kernproof::getIndexedOffset(const Subscript &How, uint64_t Index) {
  uint64_t Extended =
      How.Signed ? signExtend(Index, How.Width) : zeroExtend(Index, How.Width);
  return static_cast<int64_t>(Extended * How.Scale);
}
