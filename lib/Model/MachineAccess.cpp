//===- MachineAccess.cpp - The instructions of an access ------------------===//

#include "kernproof/Model/MachineAccess.h"
#include "kernproof/Model/WarpCost.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

constexpr uint32_t WidestCopy = 8;

std::vector<Piece> kernproof::splitAccess(Piece Whole, uint32_t Align,
                                          bool IsCopy) {
  uint32_t Widest = std::clamp(Align, 1U, IsCopy ? WidestCopy : WidestAccess);
  std::vector<Piece> Pieces;
  for (uint32_t Done = 0; Done < Whole.Bytes; Done += Pieces.back().Bytes)
    Pieces.push_back({Whole.Offset + Done,
                      std::bit_floor(std::min(Widest, Whole.Bytes - Done)),
                      Whole.Tag});
  return Pieces;
}

/// Joins the pieces of each aligned window of \p Width bytes that has at least
/// \p Needed of its words in use.
static std::vector<Piece> joinWindows(const std::vector<Piece> &Pieces,
                                      uint32_t Width, int Needed) {
  auto WindowOf = [=](const Piece &P) { return P.Offset & -int64_t{Width}; };
  auto Joins = [=](const Piece &P) {
    return P.Bytes >= BankBytes && P.Bytes <= Width && P.Offset % P.Bytes == 0;
  };
  std::vector<Piece> Joined;
  for (auto First = Pieces.begin(); First != Pieces.end();) {
    Piece Window{WindowOf(*First), Width, UINT32_MAX};
    uint32_t Words = 0;
    auto Last = First;
    for (; Last != Pieces.end() && WindowOf(*Last) == Window.Offset; ++Last) {
      if (!Joins(*Last))
        continue;
      Words |= ((1U << Last->Bytes / BankBytes) - 1)
               << (Last->Offset - Window.Offset) / BankBytes;
      Window.Tag = std::min(Window.Tag, Last->Tag);
    }
    bool Full = std::popcount(Words) >= Needed;
    if (Full)
      Joined.push_back(Window);
    for (; First != Last; ++First)
      if (!Full || !Joins(*First))
        Joined.push_back(*First);
  }
  return Joined;
}

std::vector<Piece> kernproof::mergeNeighbours(std::vector<Piece> Pieces,
                                              uint32_t BaseAlign, bool IsLoad) {
  std::ranges::sort(Pieces, {}, &Piece::Offset);
  if (BaseAlign >= 16)
    Pieces = joinWindows(Pieces, 16, IsLoad ? 3 : 4);
  if (BaseAlign >= 8)
    Pieces = joinWindows(Pieces, 8, 2);
  return Pieces;
}
