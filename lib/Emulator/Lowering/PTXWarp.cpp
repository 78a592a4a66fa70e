//===- PTXWarp.cpp - PTX's warp and barrier instructions ------------------===//

#include "PTXTranslator.h"

using namespace llvm;
using namespace kernproof::cpu;

/// Requests answer with two sets of lanes, or two counts.
static std::pair<Value *, Value *> halves(IRBuilderBase &B, Value *Answer) {
  return {B.CreateTrunc(Answer, B.getInt32Ty()),
          B.CreateTrunc(B.CreateLShr(Answer, 32), B.getInt32Ty())};
}

/// Finds the source lane as the PTX manual does.
void PTXTranslator::translateShuffle() {
  Value *Lane = B.lane(), *Delta = B.CreateAnd(in(2), 31);
  Value *Segment = B.CreateAnd(B.CreateLShr(in(3), 8), 31);
  Value *Within = B.CreateXor(Segment, 31);
  Value *First = B.CreateAnd(Lane, Segment);
  Value *Limit = B.CreateOr(First, B.CreateAnd(in(3), Within));
  Value *Source = has("up")     ? B.CreateSub(Lane, Delta)
                  : has("down") ? B.CreateAdd(Lane, Delta)
                  : has("bfly") ? B.CreateXor(Lane, Delta)
                                : B.CreateOr(First, B.CreateAnd(Delta, Within));
  Value *InRange = has("up") ? B.CreateICmpSGE(Source, Limit)
                             : B.CreateICmpSLE(Source, Limit);
  out(B.request(Service::Shuffle,
                {in(4), in(1), B.CreateSelect(InRange, Source, Lane)}),
      InRange);
}

bool PTXTranslator::translateWarp() {
  Type *Int = B.getInt32Ty();
  if (is("activemask")) {
    out(B.request(Service::Converge));
    return true;
  }
  if (!has("sync"))
    return false;
  if (is("shfl") && Types.back().Ty == Int) {
    translateShuffle();
    return true;
  }
  if (is("vote")) {
    auto [Yes, No] = halves(
        B, B.request(Service::Ballot, {in(2, Int), in(1, B.getInt1Ty())}));
    out(has("ballot") ? Yes
        : has("any")  ? B.CreateIsNotNull(Yes)
        : has("all")  ? B.CreateIsNull(No)
                      : B.CreateOr(B.CreateIsNull(Yes), B.CreateIsNull(No)));
    return true;
  }
  if (is("match")) {
    auto [Same, Others] =
        halves(B, B.request(Service::Match, {in(2, Int), in(1)}));
    Value *All = B.CreateIsNull(Others);
    out(has("any") ? Same : B.CreateSelect(All, Same, B.getInt32(0)), All);
    return true;
  }
  if (!is("redux") || Types.back().Ty != Int)
    return false;
  bool Signed = Types.back().Signed;
  Reduction Kind = has("add")   ? Reduction::Add
                   : has("min") ? (Signed ? Reduction::Min : Reduction::UMin)
                   : has("max") ? (Signed ? Reduction::Max : Reduction::UMax)
                   : has("and") ? Reduction::And
                   : has("or")  ? Reduction::Or
                                : Reduction::Xor;
  out(B.request(Service::Reduce,
                {in(2), in(1), B.getInt32(static_cast<uint32_t>(Kind))}));
  return true;
}

bool PTXTranslator::translateBarrier() {
  Type *Int = B.getInt32Ty();
  if (is("exit") || is("trap") || is("brkpt")) {
    B.request(is("exit") ? Service::Exit : Service::Trap);
    return true;
  }
  // Launches do not overlap, and a loop that waits is made to yield anyway.
  if (is("griddepcontrol") || is("nanosleep"))
    return true;
  if (is("elect")) {
    Value *Lanes =
        halves(B, B.request(Service::Ballot, {in(1, Int), B.getTrue()})).first;
    Value *Leader =
        B.CreateBinaryIntrinsic(Intrinsic::cttz, Lanes, B.getFalse());
    out(Leader, B.CreateICmpEQ(Leader, B.lane()));
    return true;
  }
  if ((!is("bar") && !is("barrier")) || has("cluster"))
    return false;
  if (has("warp")) {
    B.request(Service::Ballot, {in(0, Int)});
    return true;
  }

  // A reduction has its result first and its predicate last.
  unsigned Reduces = has("red");
  bool Counted = S->Operands.size() == 2 + 2 * Reduces;
  Value *Answer = B.request(
      has("arrive") ? Service::Arrive : Service::Barrier,
      {in(Reduces, Int), Counted ? in(Reduces + 1, Int) : B.getInt32(0),
       Reduces ? in(2 + Counted, B.getInt1Ty()) : B.getFalse()});
  if (Reduces) {
    auto [Yes, No] = halves(B, Answer);
    out(has("popc") ? Yes
        : has("or") ? B.CreateIsNotNull(Yes)
                    : B.CreateIsNull(No));
  }
  return true;
}
