//===- HostMerge.cpp - Where paths of host code meet ----------------------===//

#include "HostMemory.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace kernproof;

void History::merge(const History &Other) {
  Written |= Other.Written;
  MayBeFreed |= Other.MayBeFreed;
  if (!Other.Freed)
    Freed = nullptr;
  for (const KernelUse &Use : Other.Uses)
    if (!is_contained(Uses, Use))
      Uses.push_back(Use);
  for (ExprId End : Other.FilledTo)
    if (!is_contained(FilledTo, End))
      FilledTo.push_back(End);
  // A loop that copies piece by piece adds one more in each trial.
  constexpr size_t MaxFills = 3;
  Written |= FilledTo.size() > MaxFills;
  if (Written)
    FilledTo.clear();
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
  // The branch at which they parted tells them apart, and reads the least.
  const bool Forked =
      Apart && Values.negate(Then.Path[Common]) == Else.Path[Common];
  const ExprId Condition = Forked  ? Then.Path[Common]
                           : Apart ? Ours
                                   : Values.input(1, InputKind::Opaque);
  Then.Path.truncate(Common);
  if (Apart && Values.negate(Ours) != Theirs)
    Then.Path.push_back(Values.binary(Op::Or, Ours, Theirs));

  for (ObjectId Id : Then.Objects.differing(Else.Objects)) {
    // An object that only one path made cannot be reached on the other.
    const std::shared_ptr<Contents> &OfElse = Else.Objects.find(Id);
    if (Objects[Id].Initial || (OfElse && Then.Objects.find(Id)))
      mergeInto(edit(Then, Id), Condition, contents(Else, Id));
    else if (OfElse)
      Then.Objects[Id] = OfElse;
  }
}

HostState HostMemory::merge(std::vector<HostState> States) {
  // Undoing the latest branch first lets conditions cancel.
  sort(States,
       [](const HostState &A, const HostState &B) { return A.Path < B.Path; });
  std::vector<HostState> Waiting;
  // Merges those that have at least \p Length conditions in common.
  const auto MergeFrom = [&](size_t Length) {
    for (; Waiting.size() > 1 &&
           commonLength(Waiting.end()[-2].Path, Waiting.back().Path) >= Length;
         Waiting.pop_back())
      mergeInto(Waiting.end()[-2], Waiting.back());
  };
  for (HostState &Next : States) {
    if (!Waiting.empty())
      MergeFrom(commonLength(Waiting.back().Path, Next.Path));
    Waiting.push_back(std::move(Next));
  }
  MergeFrom(0);
  return std::move(Waiting.front());
}
