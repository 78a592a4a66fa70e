//===- HostLoops.cpp - Loops of host code ---------------------------------===//

#include "HostInterpreter.h"

#include "kernproof/Model/Dependence.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace kernproof;

/// Enough for a size that doubles from 1 up to the largest int.
static constexpr unsigned MaxUnrolled = 34;
static constexpr unsigned MaxUnrolledOnTrial = 9;
/// The instructions that unrolling may take: without CUDA calls, with them, and
/// while each iteration makes a new launch.
static constexpr uint64_t PlainLoopSteps = 1'000;
static constexpr uint64_t CudaLoopSteps = 20'000;
static constexpr uint64_t NewLaunchSteps = 150'000;
/// After this many trial runs, an object that still changes is forgotten whole.
static constexpr unsigned MaxPreciseTrials = 6;
static constexpr int64_t MaxIterations = 1 << 30;

/// What a loop changes, as far as its trial runs have shown.
class HostInterpreter::Widening {
public:
  Widening(HostValues &Values, HostMemory &Memory, const HostState &Entry)
      : Values(Values), Memory(Memory), Entry(Entry), FirstNew(Memory.size()) {}

  /// A state that covers the start of every iteration seen so far.
  HostState anyIteration();
  /// Takes in what became of anyIteration(). Returns whether that was news.
  bool learn(const HostState &Start, const HostState &Back);
  /// The state at the start of an iteration whose number is a new input, given
  /// that the last anyIteration() led to \p Back and was stable.
  HostState countedIteration(HostState Start, const HostState &Back,
                             bool OneExit);
  /// Gives the cells that are lines their last values, if \p Exit is the only
  /// one, and comes when a counter reaches its limit.
  void finish(HostState &Exit, const HostState &Back);

private:
  /// A cell that changes.
  struct Slot {
    Cell Like;
    bool Followed = true; ///< It always holds an integer, or always a pointer.
    bool Moves = false;   ///< Its integer or its offset changes.
    /// Whether it only ever takes what the user gives, as an option does.
    std::optional<bool> IsGiven;
    SmallSetVector<ObjectId, 2> Targets;
    ExprId Input = NoId; ///< What anyIteration() put in its place.
  };

  bool learn(ObjectId Id, int64_t Offset, const Cell &After,
             const Contents &Before, ArrayRef<ExprId> Tested);
  bool isGiven(ExprId Id, const Slot &Old, ArrayRef<ExprId> Tested) const;
  ExprId stepOf(ExprId Input, ExprId Next);
  DenseMap<ExprId, ExprId> findSteps(const HostState &Back);
  ExprId countIterations(ExprId Test, const DenseMap<ExprId, ExprId> &Steps);
  bool isMonotone(ExprId Id, const DenseMap<ExprId, ExprId> &Lines) const;

  HostValues &Values;
  HostMemory &Memory;
  const HostState &Entry;
  const ObjectId FirstNew;
  ExprId FirstVarying = NoId, FirstOfBody = NoId;
  unsigned Trials = 0;
  SetVector<ObjectId> Forgotten;
  std::map<std::pair<ObjectId, int64_t>, Slot> Slots;
  std::map<ObjectId, History> Pasts;
};

HostState HostInterpreter::Widening::anyIteration() {
  HostState S = Entry;
  FirstVarying = Values.mark();
  for (const auto &[Id, Past] : Pasts)
    Memory.edit(S, Id).Past = Past;
  for (auto &[Place, Changing] : Slots) {
    const auto [Id, Offset] = Place;
    Changing.Input = NoId;
    if (!Changing.Followed) {
      Memory.forget(S, Id, Offset, Changing.Like.Size);
      continue;
    }
    HostValue V = {Changing.Like.Value.Bits};
    if (Changing.Moves)
      V.Bits = Changing.Input = Values.input(
          8 * Changing.Like.Size,
          Changing.IsGiven == true ? InputKind::Free : InputKind::Opaque);
    for (ObjectId Target : Changing.Targets)
      V.Object = !V.isPointer()
                     ? Values.constant(Target, 64)
                     : Values.select(Values.input(1, InputKind::Opaque),
                                     Values.constant(Target, 64), V.Object);
    Memory.write(Memory.edit(S, Id), Offset, {Changing.Like.Size, V});
  }
  for (ObjectId Id : Forgotten)
    Memory.forget(S, Id);
  FirstOfBody = Values.mark();
  return S;
}

/// Whether \p Id chooses between the \p Old value and new free inputs, and
/// neither that choice nor the conditions \p Tested look at any of them.
bool HostInterpreter::Widening::isGiven(ExprId Id, const Slot &Old,
                                        ArrayRef<ExprId> Tested) const {
  std::vector<ExprId> Conditions = Tested;
  SmallVector<uint32_t> Chosen;
  SmallSetVector<ExprId, 8> Choices;
  Choices.insert(Id);
  bool HasNew = false;
  for (size_t I = 0; I != Choices.size(); ++I) {
    const Expr E = Values[Choices[I]];
    const bool IsOld =
        is_contained({Old.Input, Old.Like.Value.Bits}, Choices[I]);
    if (E.Kind == Op::Scalar)
      Chosen.push_back(E.Value);
    if (IsOld)
      continue;
    if (E.Kind == Op::Select) {
      Conditions.push_back(E.A);
      Choices.insert_range(std::array{E.B, E.C});
    } else if (!E.isLeaf() && E.B == NoId) {
      Choices.insert(E.A);
    } else if (E.Kind == Op::Scalar && Choices[I] >= FirstOfBody &&
               Values.kindOf(E.Value) == InputKind::Free) {
      HasNew = true;
    } else {
      return false;
    }
  }
  const Dependence Looked(Values.graph(), std::move(Conditions));
  return HasNew && none_of(Chosen, [&](uint32_t Input) {
           return is_contained(Looked.Scalars, Input);
         });
}

bool HostInterpreter::Widening::learn(ObjectId Id, int64_t Offset,
                                      const Cell &After, const Contents &Before,
                                      ArrayRef<ExprId> Tested) {
  auto [It, News] = Slots.try_emplace({Id, Offset});
  Slot &Changing = It->second;
  if (News) {
    Changing.Like = {After.Size, Memory.readLike(Before, Offset, After)};
    if (After.Value.isPointer())
      Changing.Like.Value = Values.asPointer(Changing.Like.Value);
    Changing.Targets.insert_range(Values.objectsOf(Changing.Like.Value));
  }
  if (Changing.Like.Size != After.Size || (News && Trials > MaxPreciseTrials))
    return Forgotten.insert(Id);

  const HostValue &First = Changing.Like.Value;
  if (!(First.isInteger() && After.Value.isInteger()) &&
      !(First.isPointer() && After.Value.isPointer())) {
    Memory.escape(After.Value);
    return std::exchange(Changing.Followed, false);
  }
  if (After.Value.Bits != First.Bits)
    News |= !std::exchange(Changing.Moves, true);
  if (Changing.IsGiven != false) {
    const bool IsGiven =
        First.isInteger() && isGiven(After.Value.Bits, Changing, Tested);
    News |= Changing.IsGiven == true && !IsGiven;
    Changing.IsGiven = IsGiven;
  }
  for (ObjectId Target : Values.objectsOf(After.Value)) {
    // Each trial makes objects of its own.
    const bool IsNew = Target >= FirstNew && !Memory[Target].Global;
    if (IsNew) {
      Memory.escape(Values.pointer(Target));
      News |= !std::exchange(Changing.Moves, true);
    }
    News |= Changing.Targets.insert(IsNew ? Anywhere : Target);
  }
  return News;
}

bool HostInterpreter::Widening::learn(const HostState &Start,
                                      const HostState &Back) {
  ++Trials;
  const ArrayRef Tested = ArrayRef(Back.Path).drop_front(Entry.Path.size());
  bool News = false;
  for (ObjectId Id : Back.Objects.differing(Start.Objects)) {
    if (!Back.Objects.find(Id) || (Id >= FirstNew && !Memory[Id].Initial))
      continue;
    const Contents &Before = Memory.contents(Start, Id);
    const Contents &After = Memory.contents(Back, Id);
    History Past = Before.Past;
    Past.merge(After.Past);
    if (Past != Before.Past) {
      Pasts[Id] = Past;
      // Whether host memory was written matters to no launch.
      News |= Memory[Id].Kind == Target::Device;
    }

    if (After.Fill != Before.Fill)
      News |= Forgotten.insert(Id);
    for (const auto &[Offset, Held] : After.Cells) {
      const auto Old = Before.Cells.find(Offset);
      if (Forgotten.contains(Id))
        Memory.escape(Held.Value);
      else if (Old == Before.Cells.end() || Old->second != Held)
        News |= learn(Id, Offset, Held, Before, Tested);
    }
  }
  return News;
}

/// What \p Next adds to \p Input, if the loop does not change that.
ExprId HostInterpreter::Widening::stepOf(ExprId Input, ExprId Next) {
  Expr E = Values[Next];
  if (E.Kind == Op::Add && E.B == Input)
    std::swap(E.A, E.B);
  if ((E.Kind != Op::Add && E.Kind != Op::Sub) || E.A != Input ||
      (E.B >= FirstVarying && !Values.asConstant(E.B)))
    return NoId;
  return E.Kind == Op::Add
             ? E.B
             : Values.binary(Op::Sub, Values.constant(0, E.Width), E.B);
}

/// Whether \p Id is a line in the iteration's number, or orders two of those.
bool HostInterpreter::Widening::isMonotone(
    ExprId Id, const DenseMap<ExprId, ExprId> &Lines) const {
  const Expr E = Values[Id];
  if (Id < FirstVarying || E.Kind == Op::Constant || Lines.contains(Id))
    return true;
  const bool Keeps = E.Kind == Op::SExt || E.Kind == Op::ZExt ||
                     E.Kind == Op::Add || E.Kind == Op::Sub ||
                     (E.Kind >= Op::SLT && E.Kind <= Op::ULE);
  return Keeps && isMonotone(E.A, Lines) &&
         (E.B == NoId || isMonotone(E.B, Lines));
}

/// For each Input that is a line, its step.
DenseMap<ExprId, ExprId>
HostInterpreter::Widening::findSteps(const HostState &Back) {
  DenseMap<ExprId, ExprId> Steps;
  for (const auto &[Place, Changing] : Slots)
    if (Changing.Input != NoId && !Forgotten.contains(Place.first)) {
      const HostValue Next = Memory.readLike(Memory.contents(Back, Place.first),
                                             Place.second, Changing.Like);
      if (Next.Bits == NoId)
        continue;
      if (const ExprId Step = stepOf(Changing.Input, Next.Bits); Step != NoId)
        Steps[Changing.Input] = Step;
    }
  return Steps;
}

/// For how many iterations \p Test holds, if it compares a counter with a limit
/// that it steps towards. It has 64 bits.
ExprId HostInterpreter::Widening::countIterations(
    ExprId Test, const DenseMap<ExprId, ExprId> &Steps) {
  const Expr E = Values[Test];
  if (!E.isComparison() || E.Kind == Op::Eq)
    return NoId;
  const bool IsLeft = Steps.contains(E.A);
  const ExprId Counter = IsLeft ? E.A : E.B, Limit = IsLeft ? E.B : E.A;
  if (!Steps.contains(Counter) ||
      (Limit >= FirstVarying && !Values.asConstant(Limit)))
    return NoId;
  const int64_t Step = Values.asConstant(Steps.at(Counter)).value_or(0);
  const uint64_t Stride = AbsoluteValue(Step);
  // With any other step, a test for inequality may fail only after a wrap.
  if (Step == 0 ||
      (E.Kind == Op::Ne ? !isPowerOf2_64(Stride) : IsLeft != (Step > 0)))
    return NoId;

  const ExprId First = find_if(Slots, [&](const auto &Entry) {
                         return Entry.second.Input == Counter;
                       })->second.Like.Value.Bits;
  const ExprId Low = Step > 0 ? First : Limit, High = Step > 0 ? Limit : First;
  const ExprId Distance =
      Values.resize(Op::ZExt, Values.binary(Op::Sub, High, Low), 64);
  const bool IsInclusive = E.Kind == Op::SLE || E.Kind == Op::ULE;
  const ExprId Count =
      Values.binary(Op::UDiv,
                    Values.binary(Op::Add, Distance,
                                  Values.constant(Stride - !IsInclusive, 64)),
                    Values.constant(Stride, 64));
  return Values.select(Values.binary(E.Kind, Low, High), Count,
                       Values.constant(0, 64));
}

void HostInterpreter::Widening::finish(HostState &Exit, const HostState &Back) {
  if (Exit.Path.size() != Entry.Path.size() + 1)
    return;
  const DenseMap<ExprId, ExprId> Steps = findSteps(Back);
  const ExprId Count = countIterations(Values.negate(Exit.Path.back()), Steps);
  for (const auto &[Place, Changing] : Slots) {
    if (Count == NoId || Changing.Input == NoId ||
        !Steps.contains(Changing.Input))
      continue;
    const std::map<int64_t, Cell> &Cells =
        Memory.contents(Exit, Place.first).Cells;
    if (auto It = Cells.find(Place.second);
        It == Cells.end() || It->second.Value.Bits != Changing.Input)
      continue;
    const ExprId Gained = Values.binary(
        Op::Mul, Values.resize(Op::SExt, Count, 8 * Changing.Like.Size),
        Steps.at(Changing.Input));
    Memory.edit(Exit, Place.first).Cells.at(Place.second).Value.Bits =
        Values.binary(Op::Add, Changing.Like.Value.Bits, Gained);
  }
}

HostState HostInterpreter::Widening::countedIteration(HostState Start,
                                                      const HostState &Back,
                                                      bool OneExit) {
  const DenseMap<ExprId, ExprId> Steps = findSteps(Back);
  // Iteration k is reached if k - 1 continued, and for a loop that counts
  // towards its only bound, only then.
  const ArrayRef Continued = ArrayRef(Back.Path).drop_front(Entry.Path.size());
  const bool Counts = OneExit && all_of(Continued, [&](ExprId Condition) {
                        return isMonotone(Condition, Steps);
                      });
  const ExprId Count =
      Values.input(32, Counts ? InputKind::Counter : InputKind::Opaque);
  const auto Number = [&](int64_t N) { return Values.constant(N, 32); };

  DenseMap<ExprId, ExprId> Earlier;
  for (const auto &[Place, Changing] : Slots) {
    const auto Step = Steps.find(Changing.Input);
    if (Changing.Input == NoId || Step == Steps.end())
      continue;
    const auto Exactly = [&](Op Kind, ExprId A, ExprId B) {
      // A counter narrower than an int may well wrap.
      return Values.binary({.Kind = Kind,
                            .NoSignedWrap = Changing.Like.Size >= 4,
                            .A = A,
                            .B = B});
    };
    const ExprId K = Values.resize(Op::SExt, Count, 8 * Changing.Like.Size);
    const ExprId Line = Exactly(Op::Add, Changing.Like.Value.Bits,
                                Exactly(Op::Mul, K, Step->second));
    Memory.edit(Start, Place.first).Cells.at(Place.second).Value.Bits = Line;
    Earlier[Changing.Input] = Values.binary(Op::Sub, Line, Step->second);
  }
  Start.Path.push_back(Values.binary(Op::SLE, Number(0), Count));
  Start.Path.push_back(Values.binary(Op::SLE, Count, Number(MaxIterations)));
  for (ExprId Condition : Continued)
    Start.Path.push_back(Values.binary(Op::Or,
                                       Values.binary(Op::Eq, Count, Number(0)),
                                       Values.substitute(Condition, Earlier)));
  return Start;
}

std::vector<HostInterpreter::Edge>
HostInterpreter::summarizeLoop(const llvm::Loop &L, const HostState &S) {
  Widening Changes(Values, Memory, S);
  const uint64_t LaunchesBefore = LaunchCount;
  HostState Start;
  Iteration Trial;
  do {
    const SaveAndRestore OnTrial(Trials, Trials + 1);
    Start = Changes.anyIteration();
    Trial = runRegion(&L, *L.getHeader(), Start);
  } while (Trial.Back && Changes.learn(Start, *Trial.Back));

  if (Trials == 0 && LaunchCount != LaunchesBefore && !outOfSteps())
    runRegion(&L, *L.getHeader(),
              Trial.Back ? Changes.countedIteration(Start, *Trial.Back,
                                                    Trial.Exits.size() == 1)
                         : Start);
  if (Trial.Back && Trial.Exits.size() == 1)
    Changes.finish(Trial.Exits.front().State, *Trial.Back);
  return std::move(Trial.Exits);
}

/// How far apart the two values were that the header of \p L last compared.
std::optional<int64_t> HostInterpreter::distanceToLimit(const llvm::Loop &L) {
  const auto *If = dyn_cast<BranchInst>(L.getHeader()->getTerminator());
  const auto *Test = If && If->isConditional()
                         ? dyn_cast<ICmpInst>(If->getCondition())
                         : nullptr;
  if (!Test)
    return std::nullopt;
  const ExprId A = valueOf(Test->getOperand(0)).Bits;
  const ExprId B = valueOf(Test->getOperand(1)).Bits;
  if (A == NoId || B == NoId || Values[A].Width != Values[B].Width)
    return std::nullopt;
  return Values.asConstant(Values.binary(Op::Sub, A, B));
}

/// Whether a counter that has had these \p Distances from its limit takes even
/// steps, and more than \p Iterations of them.
static bool willOutlast(ArrayRef<int64_t> Distances, unsigned Iterations) {
  if (Distances.size() < 3)
    return false;
  const ArrayRef Last = Distances.take_back(3);
  const __int128 Step = __int128{Last[1]} - Last[2];
  return Step != 0 && Last[0] - Step == Last[1] &&
         Last[2] / Step + Distances.size() > Iterations;
}

std::vector<HostInterpreter::Edge> HostInterpreter::runLoop(const llvm::Loop &L,
                                                            HostState S) {
  const HostPath Entered = S.Path;
  const uint64_t StepsBefore = Steps, CallsBefore = CudaCalls;
  std::optional<HostState> Next = std::move(S);
  std::vector<Edge> Exits;
  // A trial must not lose the objects that a short loop launches kernels for.
  const unsigned Limit =
      Trials == 0 ? MaxUnrolled
      : any_of(L.blocks(), [&](BasicBlock *B) { return mayLaunch(*B); })
          ? MaxUnrolledOnTrial
          : 0;
  SmallVector<int64_t> Distances;
  while (Next && Exits.empty() && Distances.size() != Limit) {
    const uint64_t Seen = NewLaunches;
    Iteration Done = runRegion(&L, *L.getHeader(), std::move(*Next));
    Next = std::move(Done.Back);
    Exits = std::move(Done.Exits);
    Distances.push_back(distanceToLimit(L).value_or(0));
    const bool IsNew = NewLaunches != Seen;
    const uint64_t Budget = IsNew                      ? NewLaunchSteps
                            : CudaCalls == CallsBefore ? PlainLoopSteps
                                                       : CudaLoopSteps;
    if (Steps - StepsBefore > Budget ||
        (!IsNew && willOutlast(Distances, Limit)))
      break;
  }
  if (Next) {
    for (Edge &Exit : summarizeLoop(L, *Next))
      Exits.push_back(std::move(Exit));
    // Registers hold the values of the last run, which is not the last
    // iteration.
    for (BasicBlock *Block : L.blocks())
      for (Instruction &I : *Block)
        Top->Registers.erase(&I);
  }

  // If there is only one way on, the conditions for leaving say nothing new.
  if (Exits.empty() || any_of(Exits, [&](const Edge &Exit) {
        return Exit.To != Exits.front().To;
      }))
    return Exits;
  std::vector<HostState> States;
  for (Edge &Exit : Exits)
    States.push_back(std::move(Exit.State));
  Exits.resize(1);
  Exits.front().State = Memory.merge(std::move(States));
  Exits.front().State.Path = Entered;
  return Exits;
}
