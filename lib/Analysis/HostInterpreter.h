//===- HostInterpreter.h - Runs host code symbolically ----------*- C++ -*-===//
//
// LaunchSites.h has the method. Calls and branches are in HostInterpreter.cpp,
// loops in HostLoops.cpp, other instructions in HostInstructions.cpp, CUDA's
// calls in HostCuda.cpp, those of other libraries in HostLibrary.cpp, and calls
// that are not followed in HostEffects.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_ANALYSIS_HOSTINTERPRETER_H
#define KERNPROOF_LIB_ANALYSIS_HOSTINTERPRETER_H

#include "HostMemory.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace kernproof {

inline constexpr llvm::StringLiteral StubMark = "__device_stub__";
inline constexpr llvm::StringLiteral PushName = "__cudaPushCallConfiguration";
inline constexpr llvm::StringLiteral ThrowName = "__cxa_throw";

/// Whether \p F is the host function that launches a kernel.
bool isKernelStub(const llvm::Function &F);
/// The functions that begin a launch, and all that call them.
llvm::SetVector<llvm::Function *> findLaunching(llvm::Module &M);

inline bool startsWithAny(llvm::StringRef Name,
                          std::initializer_list<llvm::StringRef> Prefixes) {
  return llvm::any_of(Prefixes,
                      [&](llvm::StringRef P) { return Name.starts_with(P); });
}

inline bool isAnyOf(llvm::StringRef Name,
                    std::initializer_list<llvm::StringRef> Names) {
  return llvm::is_contained(Names, Name);
}

struct HostLaunch {
  llvm::Function *Stub = nullptr;
  std::array<ExprId, 3> Grid{}, Block{};
  ExprId DynamicShared = NoId;
  HostValue Arguments; ///< Points to a pointer for each parameter.
  const llvm::DILocation *Loc = nullptr;
  bool TestsLimits = false; ///< See LaunchSite.
};

class HostInterpreter {
public:
  /// Sees each launch, and tells whether it is a new one. One that is not
  /// \p Final belongs to a trial run of a loop, and counts only for what it
  /// does to memory.
  using LaunchHandler =
      std::function<bool(HostState &, const HostLaunch &, bool Final)>;

  HostInterpreter(llvm::Module &M, HostValues &Values, HostMemory &Memory,
                  LaunchHandler OnLaunch);

  /// A function without callers is run only if \p IsEntry says so.
  void run(llvm::function_ref<bool(const llvm::Function &)> IsEntry);

  /// Whether a launch of an unknown kernel may have been missed.
  bool missedLaunches() const { return Missed; }

private:
  /// What is worked out once for each function.
  struct Layout {
    llvm::LoopInfo Loops;
    std::vector<llvm::BasicBlock *> Order;
    llvm::DenseMap<const llvm::BasicBlock *, unsigned> Position;
    /// Phis live in memory, so that they merge and widen as variables do.
    llvm::DenseMap<const llvm::PHINode *, int64_t> PhiOffsets;
    int64_t ResultOffset = 0;
    bool Runnable = true, Configures = false;
    bool LaunchesAfterCatch = false, MayLaunchAfterCatch = false;
    bool ReturnsAfterCatch = false;
  };
  struct Frame {
    const Layout &Shape;
    const llvm::DILocation *CalledAt;
    ObjectId Phis;
    llvm::DenseMap<const llvm::Value *, HostValue> Registers{0};
    llvm::SmallVector<ObjectId> Locals;
    std::vector<HostState> Returns;
  };
  struct LaunchSetup {
    /// Holds the grid, block and shared size, as cudaLaunchConfig_t does.
    HostValue Geometry;
    bool Begun = false; ///< It has not reached its stub yet.
  };
  struct Edge {
    llvm::BasicBlock *To;
    HostState State;
  };
  /// How one run of a loop's body ended.
  struct Iteration {
    std::optional<HostState> Back;
    std::vector<Edge> Exits;
  };
  /// What a call may do besides changing the objects that have escaped.
  struct Effects {
    std::vector<llvm::GlobalVariable *> Written;
    bool Frees = false;
  };
  class Widening;

  // Calls and branches.
  void runRoot(llvm::Function &F, InputKind Parameters);
  void findEscapedLaunchers();
  llvm::SmallVector<llvm::Function *>
  launchersCalledBy(const llvm::CallBase &Call, llvm::Function *Callee) const;
  bool mayLaunch(llvm::BasicBlock &Block) const;
  const Layout &layoutOf(llvm::Function &F);
  /// Nothing if the function does not return.
  std::optional<HostValue> runFunction(llvm::Function &F,
                                       llvm::ArrayRef<HostValue> Arguments,
                                       const llvm::DILocation *CalledAt,
                                       HostState &S);
  Iteration runRegion(const llvm::Loop *Region, llvm::BasicBlock &Start,
                      HostState S);
  std::vector<Edge> runBlock(llvm::BasicBlock &Block, HostState S);
  void follow(llvm::BasicBlock &From, llvm::BasicBlock &To, HostState S,
              std::vector<Edge> &Edges);
  std::optional<HostValue> call(llvm::CallBase &Call, HostState &S);
  bool canEnter(llvm::Function &F, const HostState &S) const;
  std::optional<HostValue> callDirectly(llvm::CallBase &Call,
                                        llvm::Function *Callee, HostState &S);
  std::optional<HostValue> runCatching(llvm::CallBase &Call,
                                       llvm::Function &Callee,
                                       llvm::ArrayRef<HostValue> Arguments,
                                       HostState &S);
  const llvm::DILocation *locationOf(const llvm::Instruction &I) const;
  bool outOfSteps() const { return Steps > Deadline; }

  // Calls that are not followed.
  bool isLibrary(const llvm::Function &F) const;
  const Effects &effectsOf(llvm::Function *F);
  HostValue skip(llvm::CallBase &Call, llvm::Function *Callee, HostState &S);
  void forgetEffects(llvm::CallBase &Call, llvm::Function *Callee,
                     HostState &S);
  bool forgetField(llvm::Value *Address, HostState &S);
  void forgetArguments(llvm::CallBase &Call, HostState &S);

  // Loops.
  std::vector<Edge> runLoop(const llvm::Loop &L, HostState S);
  std::optional<int64_t> distanceToLimit(const llvm::Loop &L);
  std::vector<Edge> summarizeLoop(const llvm::Loop &L, const HostState &S);

  // Other instructions.
  HostValue valueOf(llvm::Value *V);
  ExprId integerOf(llvm::Value *V);
  HostValue execute(llvm::Instruction &I, HostState &S);
  std::optional<HostValue> alignment(unsigned Opcode, const HostValue &Pointer,
                                     const HostValue &By);
  HostValue arithmetic(llvm::BinaryOperator &I);
  HostValue compare(llvm::ICmpInst &I);
  HostValue convert(llvm::CastInst &I);
  HostValue address(llvm::GetElementPtrInst &I);
  HostValue rounded(const HostValue &Real, int Direction);
  std::optional<HostValue> foldReal(llvm::Instruction &I);

  // Functions without a body.
  std::optional<HostValue> callLibrary(llvm::CallBase &Call,
                                       llvm::Function &Callee, HostState &S);
  HostValue callIntrinsic(llvm::CallBase &Call, HostState &S);
  std::optional<HostValue> callString(llvm::CallBase &Call, bool HasBody,
                                      HostState &S);
  std::optional<HostValue> vectorSize(llvm::CallBase &Call, HostState &S);
  bool growVector(llvm::CallBase &Call, HostState &S);

  // CUDA's functions.
  HostValue callCuda(llvm::CallBase &Call, llvm::StringRef Name, HostState &S);
  bool callLaunch(llvm::CallBase &Call, llvm::StringRef Name, HostState &S);
  bool callAllocator(llvm::CallBase &Call, llvm::StringRef Name, HostState &S);
  unsigned storeGeometry(llvm::CallBase &Call, unsigned First, HostState &S);
  void launch(llvm::CallBase &Call, const HostValue &Kernel,
              const HostValue &Geometry, const HostValue &Arguments,
              HostState &S);
  ExprId pitchFor(ExprId Width);
  ExprId limitProperty(llvm::StringRef Name, ExprId Value);
  HostValue suggestLaunch(llvm::CallBase &Call, HostState &S);

  llvm::Module &M;
  const llvm::DataLayout &DL;
  llvm::TargetLibraryInfoImpl LibraryTable;
  llvm::TargetLibraryInfo Library;
  HostValues &Values;
  HostMemory &Memory;
  LaunchHandler OnLaunch;

  /// Those that call CUDA, directly or not, those of them that launch if calls
  /// through pointers count, and those that launch if they do not.
  llvm::SetVector<llvm::Function *> UsesCuda, MayLaunch, Launches;
  /// The functions whose address is taken, other than kernels.
  llvm::MapVector<llvm::FunctionType *, llvm::SmallVector<llvm::Function *>>
      Callbacks;
  llvm::SetVector<llvm::Function *> Entered, Skipped, Costly;
  std::map<const llvm::Function *, Layout> Layouts;
  std::map<const llvm::Function *, Effects> KnownEffects;

  /// By the pointers that a std::vector holds, where they were not followed.
  std::map<std::array<ExprId, 4>, ExprId> VectorSizes;

  /// The inputs that say which launches the GPU can make.
  llvm::DenseSet<uint32_t> Limits;

  /// The functions that are running, and the length of the path into each.
  llvm::SmallVector<std::pair<llvm::Function *, size_t>> Stack;
  const llvm::Function *Root = nullptr;
  uint64_t Throws = 0;         ///< How many paths have come to a `throw`.
  ExprId ArgumentCount = NoId; ///< Of main. It is no size, so it has no name.
  Frame *Top = nullptr;
  LaunchSetup Setup;
  uint64_t Steps = 0, Deadline = 0, CudaCalls = 0, LaunchCount = 0;
  uint64_t NewLaunches = 0;
  unsigned Trials = 0; ///< How many of the loops around are on a trial run.
  bool Missed = false;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_HOSTINTERPRETER_H
