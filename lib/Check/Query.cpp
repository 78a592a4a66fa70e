//===- Query.cpp - A question about some threads of a launch --------------===//

#include "kernproof/Check/Query.h"

#include "Elimination.h"
#include "Linearize.h"

#include <algorithm>
#include <utility>

using namespace kernproof;

/// Z3's steps: for one question, what each costs besides, and what a kernel has
/// in all and for each of its accesses.
static constexpr int64_t StepLimit = 60'000;
static constexpr int64_t QuestionSteps = 2'000;
static constexpr int64_t KernelSteps = 400'000;
static constexpr int64_t AccessSteps = 4'000;
/// A grant has the steps for this many accesses.
static constexpr int64_t SiteAccesses = 4;
/// What handling an expression costs, in steps of the same length.
static constexpr int64_t TermSteps = 8;
/// Once so many questions of a kernel and of its file have run into the limit,
/// those with products are not asked any more.
static constexpr int MaxGivenUp = 1, MaxGivenUpInFile = 6;
static constexpr int KernelQuickTries = 8;
/// Steps that prove nothing count this many times.
static constexpr int64_t VainCost = 3;

Solver::Solver() : Core(Context, z3::solver::simple()) {
  z3::params Options(Context);
  Options.set("rlimit", static_cast<unsigned>(StepLimit));
  // The plain simplex, whose steps are small and all count.
  Options.set("arith.solver", 2U);
  Core.set(Options);
}

void Solver::refill(const Summary &Kernel, unsigned Thrift) {
  Divisor = Thrift;
  GivenUp = 0;
  QuickTriesLeft = KernelQuickTries;
  StepsLeft = KernelSteps / Divisor + AccessSteps * std::ssize(Kernel.Accesses);
}

void Solver::grant(const Summary &Kernel) {
  StepsLeft += AccessSteps *
               std::min(std::ssize(Kernel.Accesses), SiteAccesses) / Divisor;
}

void Solver::charge(int64_t Expressions) {
  StepsLeft -= Expressions * TermSteps;
}

int64_t Solver::stepsTaken() const {
  const z3::stats Counts = Core.statistics();
  for (unsigned I = 0; I != Counts.size(); ++I)
    if (Counts.key(I) == "rlimit count")
      return Counts.is_uint(I) ? Counts.uint_value(I)
                               : static_cast<int64_t>(Counts.double_value(I));
  return 0;
}

Answer Solver::check(const z3::expr &Formula, std::optional<z3::model> *Model) {
  if (auto It = Known.find(Formula.id());
      It != Known.end() && (!Model || It->second.second != Answer::Possible))
    return It->second.second;

  if (exhausted())
    return Answer::GaveUp;
  if (GivenUp >= MaxGivenUp && GivenUpInFile >= MaxGivenUpInFile &&
      hasProduct(Formula))
    return Answer::GaveUp;
  Core.push();
  Core.add(linearize(Formula));
  const z3::check_result Result = Core.check();
  if (Result == z3::sat && Model)
    *Model = Core.get_model();
  Core.pop();
  GivenUp += Result == z3::unknown;
  GivenUpInFile += Result == z3::unknown;

  const int64_t Before = std::exchange(Taken, stepsTaken());
  // A question that ends in a proof tends to be followed by more of its kind.
  StepsLeft -=
      (Result == z3::unsat ? 1 : VainCost) * (Taken - Before) + QuestionSteps;
  const Answer Given = Result == z3::sat     ? Answer::Possible
                       : Result == z3::unsat ? Answer::Impossible
                                             : Answer::GaveUp;
  Known.insert({Formula.id(), {Formula, Given}});
  return Given;
}

std::optional<Instance> Example::launch(const Summary &S,
                                        const LaunchSite &Site) const {
  std::optional<Instance> Of = makeInstance(S, Site, Inputs);
  for (const ThreadExample &Where : Threads)
    for (unsigned Axis = 0; Of && Axis != 3; ++Axis)
      if (Where.Id.Thread[Axis] >= Of->Values.Block[Axis] ||
          Where.Id.Block[Axis] >= Of->Values.Grid[Axis])
        Of.reset();
  return Of;
}

Query::Query(Solver &Engine, const Summary &Kernel, const LaunchSite &Site,
             Arithmetic Mode, std::span<const int64_t> Fixed)
    : Engine(Engine), Kernel(Kernel), Site(Site),
      Terms(Engine.context(), Mode) {
  for (size_t I = 0; I != Site.Inputs.size(); ++I) {
    const unsigned Width = 8 * Site.Values.Scalars[I].Size;
    Inputs.push_back(Fixed.empty()
                         ? Terms.variable(Width)
                         : Terms.constant(signExtend(Fixed[I], Width)));
  }
  for (ExprId Condition : Site.Conditions) {
    const Term &Holds = hostTerm(Condition);
    Terms.assume(both(Holds.Value, negation(Holds.Undefined)));
  }

  // No valid size has its top bit set, so all can be read as signed.
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    Geometry.push_back(
        Terms.confine(hostValue(Site.Block[Axis]), 1,
                      std::min(MaxBlock[Axis], Kernel.MaxThreads)));
  for (unsigned Axis = 0; Axis != 3; ++Axis)
    Geometry.push_back(
        Terms.confine(hostValue(Site.Grid[Axis]), 1, MaxGrid[Axis]));
  Geometry.push_back(
      Terms.confine(hostValue(Site.DynamicShared), 0, INT32_MAX));
  if (std::count_if(Geometry.begin(), Geometry.begin() + 3,
                    [](const Term &T) { return T.isConstant(); }) == 2)
    Terms.confine(
        Terms.multiply(Terms.multiply(blockDim(0), blockDim(1)), blockDim(2)),
        1, Kernel.MaxThreads);
}

/// What is narrower than an int wraps at sizes that programs do reach.
static Arithmetic hostArithmetic(unsigned Width) {
  return Width < 32 ? Arithmetic::Machine : Arithmetic::Ideal;
}

const Term &Query::hostTerm(ExprId Id) {
  if (auto It = HostTerms.find(Id); It != HostTerms.end())
    return It->second;
  const Expr &E = Site.Values.Exprs[Id];
  const Arithmetic Mode = std::exchange(
      Terms.Mode,
      hostArithmetic(Site.Values.Exprs[E.isLeaf() ? Id : E.A].Width));
  const Term Result = [&] {
    if (E.isLeaf()) {
      Term Leaf =
          E.Kind == Op::Scalar ? Inputs[E.Value] : Terms.constant(E.Value);
      if (E.Width != 1)
        return Leaf;
      return Terms.apply({.Kind = Op::Trunc, .Width = 1}, 8, Leaf, Leaf);
    }
    const Term &A = hostTerm(E.A);
    const Term &B = E.B == NoId ? A : hostTerm(E.B);
    if (E.Kind == Op::Select)
      return Terms.select(A, B, hostTerm(E.C));
    return Terms.apply(E, Site.Values.Exprs[E.A].Width, A, B);
  }();
  Terms.Mode = Mode;
  return HostTerms.insert({Id, Result}).first->second;
}

Term Query::hostValue(ExprId Id) {
  const unsigned Width = Site.Values.Exprs[Id].Width;
  const Term::Wide Half = Term::Wide{1} << (Width - 1);
  const Term &Bits = hostTerm(Id);
  const Arithmetic Mode = std::exchange(Terms.Mode, hostArithmetic(Width));
  const Term Signed = Terms.asSigned(Bits, Width);
  Terms.Mode = Mode;
  return Terms.confine(Signed, -Half, Half - 1);
}

Term Query::address(BufferId Id) {
  if (auto It = Addresses.find(Id); It != Addresses.end())
    return It->second;
  const Term Address = [&] {
    if (Id >= Site.Buffers.size() || Site.Buffers[Id].Kind == Target::Unknown) {
      // An argument is null where the site may pass that.
      const bool MayBeNull = Kernel.Buffers[Id].Kind == BufferKind::Argument ||
                             Kernel.Buffers[Id].Kind == BufferKind::Loaded;
      return Terms.multiply(Terms.variable(MayBeNull ? 0 : 1, int64_t{1} << 52),
                            Terms.constant(Kernel.Buffers[Id].Align));
    }
    const SiteBuffer &B = Site.Buffers[Id];
    const Term Allocation = hostValue(B.Allocation);
    const Term Start = Terms.multiply(Terms.variable(1, int64_t{1} << 48),
                                      Terms.constant(AllocationAlign));
    for (const auto &[OtherId, Other] : Addresses)
      if (OtherId < Site.Buffers.size() &&
          Site.Buffers[OtherId].Kind != Target::Unknown)
        Terms.assume(z3::implies(
            Allocation.Value != 0 &&
                Allocation.Value ==
                    hostValue(Site.Buffers[OtherId].Allocation).Value,
            Start.Value ==
                Other.Value - hostValue(Site.Buffers[OtherId].Offset).Value));
    const Term Zero = Terms.constant(0);
    const Term IsNull = Terms.apply({Op::Eq, 1}, 64, Allocation, Zero);
    return Terms.add(Terms.select(IsNull, Zero, Start), hostValue(B.Offset));
  }();
  return Addresses.insert({Id, Address}).first->second;
}

Query::Placement Query::place(BufferId Id, const Term &Offset) {
  const Buffer &B = Kernel.Buffers[Id];
  if (B.Kind == BufferKind::DynamicShared)
    return {Offset, dynamicShared()};
  if (B.Kind != BufferKind::Argument || !Site.Buffers[Id].isLive())
    return {Offset, Terms.constant(B.Size)};
  return {Terms.add(Offset, hostValue(Site.Buffers[Id].Offset)),
          hostValue(Site.Buffers[Id].Size)};
}

SymbolicThread &Query::adopt(SymbolicThread *Thread) {
  return *Threads.emplace_back(Thread);
}

SymbolicThread &Query::addThread(LoopId Innermost) {
  return adopt(new SymbolicThread(*this, Innermost));
}

SymbolicThread &Query::addThreadAnywhere() {
  SymbolicThread &Thread = addThread(NoId);
  Thread.InEveryLoop = true;
  return Thread;
}

const z3::expr_vector &Query::facts() {
  while (!Unconstrained.empty()) {
    const auto [Thread, Id] = Unconstrained.back();
    Unconstrained.pop_back();
    Thread->constrain(Id);
  }
  return Terms.facts();
}

z3::expr Query::withFacts(const z3::expr &Goal) {
  return z3::mk_and(facts()) && Goal;
}

std::vector<z3::expr> Query::prune(std::vector<z3::expr> Goals) {
  if (!std::ranges::all_of(Goals, &z3::expr::is_false))
    Engine.charge(pruneGoals(facts(), Goals));
  return Goals;
}

Answer Query::check(const z3::expr &Goal) {
  return Goal.is_false() ? Answer::Impossible
                         : Engine.check(withFacts(Goal), nullptr);
}

std::optional<Example> Query::findExample(const z3::expr &Goal) {
  std::optional<z3::model> Model;
  if (Goal.is_false() ||
      Engine.check(withFacts(Goal), &Model) != Answer::Possible)
    return std::nullopt;
  const auto Read = [&](const Term &T) {
    int64_t Value = 0;
    Model->eval(T.Value, /*model_completion=*/true).is_numeral_i64(Value);
    return Value;
  };
  const auto ReadDim3 = [&](const Term *First) {
    return Dim3{static_cast<uint32_t>(Read(First[0])),
                static_cast<uint32_t>(Read(First[1])),
                static_cast<uint32_t>(Read(First[2]))};
  };

  Example Found;
  for (const Term &Input : Inputs)
    Found.Inputs.push_back(Read(Input));
  for (const std::unique_ptr<SymbolicThread> &Thread : Threads) {
    if (Thread->Base)
      continue;
    ThreadExample &Place = Found.Threads.emplace_back();
    Place.Id = {ReadDim3(&Thread->Ids[0]), ReadDim3(&Thread->Ids[3])};
    for (LoopId Id : Thread->Nest) {
      const auto It = Thread->Counters.find(Id);
      Place.Iterations.push_back(
          It == Thread->Counters.end() ? 0 : Read(It->second));
    }
  }
  return Found;
}

z3::expr Query::areSizes(std::span<const uint32_t> Sizes, int64_t Limit) {
  z3::expr All = Engine.context().bool_val(true);
  for (uint32_t Index : Sizes) {
    const z3::expr &Value = Inputs[Index].Value;
    if (auto It = Site.Typical.find(Index); It != Site.Typical.end()) {
      All = both(All, Value == Terms.number(It->second));
      continue;
    }
    // Flags, counters and what has no name are no sizes, and may be 0.
    const Scalar &Input = Site.Values.Scalars[Index];
    const bool IsSize = Site.Inputs[Index] == InputKind::Free &&
                        Input.Size > 1 && !Input.Name.empty();
    All = both(All, Value >= int{IsSize} && Value <= Terms.number(Limit));
  }
  return All;
}

std::optional<Example>
Query::findSmallExample(const z3::expr &Goal, std::span<const uint32_t> Sizes) {
  if (Sizes.empty())
    return findExample(Goal);
  const auto Largest = [&](const Example &Found) {
    int64_t Most = 0;
    for (uint32_t Index : Sizes)
      if (!Site.Typical.contains(Index))
        Most = std::max(Most, Found.Inputs[Index]);
    return Most;
  };

  // Tight limits are the easiest for the solver, so they come first.
  std::optional<Example> Best;
  int64_t TooSmall = 0;
  for (int64_t Limit : {int64_t{4}, int64_t{1} << 11, INT64_MAX}) {
    if ((Best = findExample(both(Goal, areSizes(Sizes, Limit)))))
      break;
    TooSmall = Limit;
  }
  while (Best && Largest(*Best) > TooSmall + 1) {
    const int64_t Limit = TooSmall + (Largest(*Best) - TooSmall) / 2;
    if (auto Smaller = findExample(both(Goal, areSizes(Sizes, Limit))))
      Best = std::move(Smaller);
    else
      TooSmall = Limit;
  }
  return Best;
}
