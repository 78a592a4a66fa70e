//===- DescribeRace.cpp - Races and unwritten memory, in words ------------===//

#include "kernproof/Report/DescribeRace.h"

#include "kernproof/Report/Describe.h"

using namespace kernproof;

uint32_t kernproof::warpOf(Dim3 Thread, Dim3 Shape) {
  return (Thread.X + Shape.X * (Thread.Y + Shape.Y * Thread.Z)) / WarpLanes;
}

static std::string nounOf(const Access &A) {
  if (A.Kind == Operation::Atomic)
    return "an atomic update";
  return A.Kind == Operation::Load ? "a read" : "a write";
}

/// What would have ordered the two, or why what is there does not.
static std::string explain(const Summary &S, const MadeAccess &Own,
                           const MadeAccess &Other, Dim3 Shape) {
  const Access &A = S.Accesses[Own.Id], &B = S.Accesses[Other.Id];
  if (A.Role != Sharing::Plain && B.Role != Sharing::Plain)
    return "an atomic of block scope is not atomic for other blocks";
  if (S.Releases)
    return "no barrier lies between them, and no fence reaches both threads "
           "through a flag or a lock";
  if (Own.By.Block != Other.By.Block)
    return "nothing orders the blocks of a launch";
  if (warpOf(Own.By.Thread, Shape) == warpOf(Other.By.Thread, Shape))
    return "no __syncwarp lies between them, and lanes need not run in step";
  return "no __syncthreads lies between them";
}

Finding kernproof::describeRace(const Summary &S, const MadeAccess &Own,
                                const MadeAccess &Other, Dim3 Shape,
                                bool SameValue) {
  const Access &A = S.Accesses[Own.Id], &B = S.Accesses[Other.Id];
  const std::string Text = describeAccess(S, Own.Id, Own.Offset);
  Finding F = makeFinding(
      S, A.Loc, FindingKind::Race,
      SameValue ? Text + " races with another thread's write of the same value"
                : Text + " races with " + nounOf(B) + " by another thread");
  F.Level = SameValue ? Severity::Warning : Severity::Error;
  F.Thread = describeThread(Own.By.Thread, Own.By.Block);
  F.Notes.insert(F.Notes.begin(),
                 {sourceLocation(S, B.Loc),
                  "the other is the " +
                      describeAccess(S, Other.Id, Other.Offset) + " by " +
                      describeThread(Other.By.Thread, Other.By.Block) + "; " +
                      explain(S, Own, Other, Shape)});
  if (quotedBufferName(S, A.Buffer) != quotedBufferName(S, B.Buffer))
    F.Notes.insert(F.Notes.begin() + 1,
                   {F.Loc, quotedBufferName(S, A.Buffer) + " and " +
                               quotedBufferName(S, B.Buffer) + " overlap"});
  return F;
}

Finding kernproof::describeUnwrittenRead(const Summary &S,
                                         const MadeAccess &Read) {
  Finding F =
      makeFinding(S, S.Accesses[Read.Id].Loc, FindingKind::Uninitialized,
                  describeAccess(S, Read.Id, Read.Offset) +
                      " uses memory that has not been initialised");
  F.Thread = describeThread(Read.By.Thread, Read.By.Block);
  return F;
}
