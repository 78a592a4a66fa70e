//===- Patterns.cpp - Warnings about wasted traffic and threads -----------===//

#include "kernproof/Check/QuickChecks.h"

#include "kernproof/Model/AccessPattern.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <map>

using namespace kernproof;

static Finding describeWaste(const Summary &S, AccessId Id, const Traffic &T) {
  const Access &A = S.Accesses[Id];
  const bool IsShared = S.Buffers[A.Buffer].Memory == Space::Shared;
  std::string Text = A.Kind == Operation::Load    ? "read of "
                     : A.Kind == Operation::Store ? "write to "
                                                  : "atomic update of ";
  Text += quotedBufferName(S, A.Buffer) + (IsShared ? " takes " : " touches ") +
          describeCost(T, S.Buffers[A.Buffer].Memory) + " per request";
  if (T.Stride)
    Text +=
        ", as its lanes are " + countOf(std::abs(*T.Stride), "byte") + " apart";
  if (!T.Remedy.empty())
    Text += "; " + T.Remedy;
  return makeFinding(
      S, A.Loc, IsShared ? FindingKind::BankConflict : FindingKind::Uncoalesced,
      Text);
}

std::vector<std::optional<Traffic>>
kernproof::checkPatterns(const Summary &S, const LaunchSite &Site,
                         const Launch &L, std::vector<bool> Copies, Report &R) {
  PatternModel Model(S, L, std::move(Copies));
  const bool IsGuess = !Site.inputsOf({Site.Block[0], Site.Block[1]}).empty();
  const std::string Shape = "a block of " + std::to_string(L.Block.X) + " x " +
                            std::to_string(L.Block.Y) + " threads";

  std::vector<std::optional<Traffic>> Predicted(S.Accesses.size());
  std::vector<AccessId> Wasteful;
  // Unrolled code repeats one line of the source many times.
  std::map<std::pair<LocationId, BufferId>, std::string> Remedies;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
    const std::optional<AccessPattern> P = Model.predict(Id);
    if (!P)
      continue;
    Predicted[Id] = {.Requests = P->Requests,
                     .Lanes = P->Lanes,
                     .Cost = P->Cost,
                     .Ideal = P->Ideal,
                     .Approximate =
                         IsGuess ? "it assumes " + Shape : P->Approximate,
                     .Stride = P->Stride,
                     .Example = P->Example,
                     .LaneBytes = P->LaneBytes};
    if (!P->IsWasteful)
      continue;
    const Access &A = S.Accesses[Id];
    const auto [It, New] = Remedies.try_emplace({A.Loc, A.Buffer});
    if (New || A.Loc == NoId)
      It->second = Model.remedy(Id);
    Predicted[Id]->Remedy = It->second;
    Wasteful.push_back(Id);
  }

  std::ranges::sort(Wasteful, std::greater(), [&](AccessId Id) {
    return std::pair(Predicted[Id]->perRequest(Predicted[Id]->wasted()), ~Id);
  });
  for (AccessId Id : Wasteful) {
    Finding F = describeWaste(S, Id, *Predicted[Id]);
    if (IsGuess)
      F.Notes.push_back({sourceLocation(S, S.Loc), "assuming " + Shape});
    R.add(std::move(F));
  }
  return Predicted;
}

void kernproof::checkRedundantThreads(const Summary &S, const LaunchSite &Site,
                                      const Launch &L, uint32_t Registers,
                                      Report &R) {
  const auto Reads = [&](SpecialRegister First, unsigned Axis = 0) {
    return (Registers >> (static_cast<unsigned>(First) + Axis) & 1) != 0;
  };
  if (!Reads(SpecialRegister::ThreadX) && !Reads(SpecialRegister::BlockX))
    return;

  std::string Ignored;
  uint64_t Copies = 1;
  for (const bool IsGrid : {false, true})
    for (unsigned Axis = 1; Axis != 3; ++Axis) {
      const uint32_t Size = (IsGrid ? L.Grid : L.Block)[Axis];
      const ExprId Given = (IsGrid ? Site.Grid : Site.Block)[Axis];
      const bool IsRead = IsGrid ? Reads(SpecialRegister::BlockX, Axis)
                                 : Reads(SpecialRegister::ThreadX, Axis) ||
                                       Reads(SpecialRegister::Lane);
      const std::vector<uint32_t> Relied = Site.inputsOf({Given});
      const bool IsChosen = Site.Values.Exprs[Given].Kind == Op::Scalar;
      if (Size == 1 || IsRead || IsChosen ||
          Site.worstOf(Relied) == InputKind::Opaque)
        continue;
      Ignored += (Ignored.empty() ? "" : " or ") +
                 std::string(IsGrid ? "blockIdx." : "threadIdx.") + "xyz"[Axis];
      Copies *= Size;
    }
  if (Ignored.empty())
    return;

  Finding F = makeFinding(S, S.Loc, FindingKind::RedundantThreads,
                          "the kernel never reads " + Ignored + ", so " +
                              std::to_string(Copies) +
                              " threads do each piece of its work");
  if (Site.Loc != NoId) {
    F.Notes.push_back({F.Loc, "the kernel is defined here"});
    F.Loc = sourceLocation(Site.Values, Site.Loc);
  }
  F.Message = "launch with " +
              describeGeometry(L.Grid, L.Block, L.DynamicShared) + ": " +
              F.Message;
  R.add(std::move(F));
}
