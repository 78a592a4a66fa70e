//===- HostMerge.cpp - Where paths of host code meet ----------------------===//

#include "HostMemory.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace kernproof;

void History::merge(const History &Other) {
  Written |= Other.Written;
  if (!Other.Freed)
    Freed = nullptr;
  for (const KernelUse &Use : Other.Uses)
    if (!is_contained(Uses, Use))
      Uses.push_back(Use);
}

void HostMemory::mergeInto(Contents &Then, ExprId Condition,
                           const Contents &Else) {
  const Contents Before = Then;
  Then.Past.merge(Else.Past);
  if (Then.Fill != Else.Fill)
    Then.Fill = addFill({});

  // Each cell that is written holds for both sides, so overlaps do no harm.
  // Values come last, as they say more than fills.
  for (const bool WantValues : {false, true})
    for (const Contents *Side : {&Before, &Else})
      for (const auto &[Offset, Held] : Side->Cells) {
        const Contents &Other = Side == &Else ? Before : Else;
        const auto Twin = Other.Cells.find(Offset);
        const bool HasTwin = Twin != Other.Cells.end();
        if (Held.Fill.has_value() == WantValues ||
            (HasTwin && Twin->second == Held))
          continue;
        if (Held.Fill) {
          // Input that was read on one path only is still input.
          const InputKind Kind = Fills[*Held.Fill].Kind;
          write(Then, Offset, {Held.Size, {}, addFill({Kind})});
          continue;
        }
        const HostValue Ours = readLike(Before, Offset, Held);
        const HostValue Theirs = readLike(Else, Offset, Held);
        write(Then, Offset,
              {Held.Size, Values.choose(Condition, Ours, Theirs)});
      }
}

static size_t commonLength(const HostPath &A, const HostPath &B) {
  return std::mismatch(A.begin(), A.end(), B.begin(), B.end()).first -
         A.begin();
}

void HostMemory::mergeInto(HostState &Then, const HostState &Else) {
  const size_t Common = commonLength(Then.Path, Else.Path);
  const ExprId Ours =
      Values.conjunction(ArrayRef(Then.Path).drop_front(Common));
  const ExprId Theirs =
      Values.conjunction(ArrayRef(Else.Path).drop_front(Common));
  const bool Apart = Then.Path.size() != Common && Else.Path.size() != Common;
  const ExprId Condition = Apart ? Ours : Values.input(1, InputKind::Opaque);
  Then.Path.truncate(Common);
  if (Apart && Values.negate(Ours) != Theirs)
    Then.Path.push_back(Values.binary(Op::Or, Ours, Theirs));

  SmallVector<ObjectId> Differing;
  for (const auto &[Id, Held] : Then.Objects)
    if (Objects[Id].Initial && !Else.Objects.contains(Id))
      Differing.push_back(Id);
  for (const auto &[Id, Held] : Else.Objects) {
    // An object that only one path made cannot be reached on the other.
    const auto Twin = Then.Objects.find(Id);
    if (Twin == Then.Objects.end() && !Objects[Id].Initial)
      Then.Objects[Id] = Held;
    else if (Twin == Then.Objects.end() || Twin->second != Held)
      Differing.push_back(Id);
  }
  sort(Differing);
  for (ObjectId Id : Differing)
    mergeInto(edit(Then, Id), Condition, contents(Else, Id));
}

HostState HostMemory::merge(std::vector<HostState> States) {
  // Undoing the latest branch first lets conditions cancel.
  sort(States,
       [](const HostState &A, const HostState &B) { return A.Path < B.Path; });
  while (States.size() > 1) {
    size_t Closest = 0;
    for (size_t I = 1; I + 1 != States.size(); ++I)
      if (commonLength(States[I].Path, States[I + 1].Path) >
          commonLength(States[Closest].Path, States[Closest + 1].Path))
        Closest = I;
    mergeInto(States[Closest], States[Closest + 1]);
    States.erase(States.begin() + Closest + 1);
  }
  return std::move(States.front());
}
