//===- BlockRunner.cpp - Running blocks on one core -----------------------===//

#include "BlockRunner.h"
#include "Console.h"
#include "Failure.h"
#include "FaultHandler.h"
#include "Memory.h"
#include "Rounding.h"

#include <sys/mman.h>

#include <bit>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

using namespace kernproof::cpu;
using namespace std::chrono_literals;
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;

static thread_local BlockRunner *RunnerOfThread = nullptr;

/// Reserves addresses between two guards. Only pages in use cost memory.
static char *reserve(uint64_t Size) {
  constexpr uint64_t Guard = 1 << 20;
  void *Start =
      mmap(nullptr, Size + 2 * Guard, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  char *Usable = static_cast<char *>(Start) + Guard;
  if (Start == MAP_FAILED || mprotect(Usable, Size, PROT_READ | PROT_WRITE))
    refuse("kernels with so little virtual memory (see ulimit -v)");
  return Usable;
}

static std::string join(const uint32_t *Index) {
  return std::to_string(Index[0]) + "," + std::to_string(Index[1]) + "," +
         std::to_string(Index[2]);
}

BlockRunner::BlockRunner(unsigned Worker) : BlockState{} {
  Multiprocessor = Worker % Multiprocessors;
  Shared = reserve(SharedWindowSize);
  Stacks = reserve(MaxBlockThreads * StackSize);
  Request = serve;
}

void BlockRunner::run(Grid &Launch) {
  G = &Launch;
  for (auto [Out, In] :
       {std::pair{GridDim, G->GridDim}, {BlockDim, G->BlockDim}}) {
    Out[0] = In.x;
    Out[1] = In.y;
    Out[2] = In.z;
  }
  DynamicSharedSize = G->DynamicShared;
  DynamicShared = G->Kernel->DynamicShared;
  GridWorkspace = G->Workspace;
  NextBlock = EndBlock = UsedStacks = Split = 0;
  FreeStacks.clear();

  RunnerOfThread = this;
  FaultHandler Handler(abortOnFault);
  switchTo(makeFiber(), &Host);
}

void BlockRunner::abortOnFault() {
  RunnerOfThread->leave(cudaErrorIllegalAddress);
}

BlockRunner::Context BlockRunner::makeFiber() {
  if (FreeStacks.empty()) {
    // Stagger the tops, which would otherwise all fall into one cache set.
    size_t Index = UsedStacks++;
    CurrentStack = Stacks + (Index + 1) * StackSize - Index % 64 * 576;
  } else {
    CurrentStack = FreeStacks.back();
    FreeStacks.pop_back();
  }
  return make_fcontext(CurrentStack, MaxLocalSize, fiberMain);
}

void BlockRunner::switchTo(Context Target, Context *Saved) {
  Saving = Saved;
  Transfer From = jump_fcontext(Target, this);
  if (Saving)
    *Saving = From.fctx;
}

void BlockRunner::fiberMain(Transfer From) {
  auto *Self = static_cast<BlockRunner *>(From.data);
  if (Self->Saving)
    *Self->Saving = From.fctx;
  Self->runThreads();
}

void BlockRunner::leave(cudaError_t Error) {
  cudaError_t None = cudaSuccess;
  G->Error.compare_exchange_strong(None, Error);
  switchTo(Host, nullptr);
  std::abort();
}

bool BlockRunner::claimBlock() {
  if (G->Error.load(std::memory_order_relaxed))
    return false;
  if (NextBlock != EndBlock) {
    for (int Axis = 0; ++BlockIdx[Axis] == GridDim[Axis]; ++Axis)
      BlockIdx[Axis] = 0;
  } else {
    NextBlock = G->NextBlock.fetch_add(G->Batch, std::memory_order_relaxed);
    if (NextBlock >= G->blocks())
      return false;
    EndBlock = std::min(NextBlock + G->Batch, G->blocks());
    BlockIdx[0] = NextBlock % GridDim[0];
    BlockIdx[1] = NextBlock / GridDim[0] % GridDim[1];
    BlockIdx[2] = NextBlock / GridDim[0] / GridDim[1];
  }
  ++NextBlock;
  return true;
}

std::array<uint32_t, 3> BlockRunner::threadIdx(uint32_t Thread) const {
  if (Thread < BlockDim[0])
    return {Thread, 0, 0};
  uint32_t Row = Thread / BlockDim[0];
  return {Thread % BlockDim[0], Row % BlockDim[1], Row / BlockDim[1]};
}

void BlockRunner::runThreads() {
  while (Split || claimBlock()) {
    auto [X, Y, Z] = threadIdx(Split ? Running : 0);
    G->Kernel->Entry(this, G->Parameters, X, Y, Z);
    if (Split)
      retire();
  }
  leave(cudaSuccess);
}

void BlockRunner::retire() {
  Stalled.Progressed = true;
  Threads.exit(Running);
  if (Threads.finished()) {
    Split = 0;
    return;
  }
  Running = pickThread();
  if (Context Waiting = Contexts[Running]) {
    FreeStacks.push_back(CurrentStack);
    switchTo(Waiting, nullptr);
  }
}

void BlockRunner::split(uint32_t Thread) {
  uint32_t Count = BlockDim[0] * BlockDim[1] * BlockDim[2];
  Threads.start(Count, Thread);
  std::fill_n(Contexts.begin(), Count, nullptr);
  Running = Thread;
  Split = 1;
}

uint32_t BlockRunner::pickThread() {
  while (true) {
    if (std::optional<uint32_t> Thread = Threads.next())
      return *Thread;
    if (G->Error)
      leave(cudaSuccess);
    if (!Threads.wakePolling()) {
      Scheduler::Deadlock Stuck = Threads.describeDeadlock();
      reportDeadlock(Stuck.Message + "; " + describeThread(Stuck.Thread) +
                         " waits here",
                     G->Kernel->Name, *Stuck.Where);
    }
    spin();
  }
}

void BlockRunner::spin() {
  // Only a kernel's own blocks can complete its barrier. Other memory may yet
  // be written by another thread of the host.
  bool AtGridBarrier =
      GridWorkspace &&
      LastPoll.B - std::bit_cast<uint64_t>(GridWorkspace) < GridWorkspaceSize;
  if (!waitForOtherBlocks(Stalled, AtGridBarrier ? 100ms : 5000ms))
    return;
  if (AtGridBarrier)
    reportDeadlock("grid barrier can never complete: block (" + join(BlockIdx) +
                       ") waits here, and others have ended without it",
                   G->Kernel->Name, *LastPoll.Where);
  refuse("a kernel that waits for ever, or for the host or another kernel: "
         "every thread has been spinning for 5 seconds",
         G->Kernel->Name, LastPoll.Where);
}

uint64_t BlockRunner::wait(uint32_t Thread, const Scheduler::Request &R) {
  if (!Split)
    split(Thread);
  if (R.Where->Kind == Service::Poll)
    LastPoll = R;
  if (R.Where->Kind != Service::Converge &&
      (R.Where->Kind != Service::Poll || R.A == PollInterval || !R.B))
    Stalled.Progressed = true;
  Threads.wait(Thread, R);
  Running = pickThread();
  if (Running != Thread) {
    char *Stack = CurrentStack;
    switchTo(Contexts[Running] ? Contexts[Running] : makeFiber(),
             &Contexts[Thread]);
    CurrentStack = Stack;
  }
  return Threads.result(Thread);
}

std::string BlockRunner::describeThread(uint32_t Thread) const {
  return "thread (" + join(threadIdx(Thread).data()) + ") of block (" +
         join(BlockIdx) + ")";
}

void BlockRunner::printAssertion(uint32_t Thread, const Site &Where,
                                 const char *Expression,
                                 const char *Function) const {
  std::fprintf(stderr,
               "%s:%u: %s: block: [%s], thread: [%s] Assertion `%s` failed.\n",
               Where.File, Where.Line, Function, join(BlockIdx).c_str(),
               join(threadIdx(Thread).data()).c_str(), Expression);
}

uint64_t BlockRunner::serve(BlockState *Block, const Site *Where,
                            uint32_t Thread, uint64_t A, uint64_t B,
                            uint64_t C) {
  auto &Self = *static_cast<BlockRunner *>(Block);
  auto Text = [](uint64_t Address) {
    return std::bit_cast<const char *>(Address);
  };
  switch (Where->Kind) {
  case Service::Exit:
    if (!Self.Split)
      Self.split(Thread);
    Self.retire();
    // The kernel's frames are still on this stack, so start it afresh.
    Self.FreeStacks.push_back(Self.CurrentStack);
    Self.switchTo(Self.makeFiber(), nullptr);
    std::abort();
  case Service::Trap:
    Self.leave(cudaErrorLaunchFailure);
  case Service::Refuse:
    refuse(Where->Text, Self.G->Kernel->Name, Where);
  case Service::Print:
    return printFromDevice(Text(A), Text(B));
  case Service::FailAssert:
    Self.printAssertion(Thread, *std::bit_cast<const Site *>(C), Text(A),
                        Text(B));
    Self.leave(cudaErrorAssert);
  case Service::Allocate:
    return std::bit_cast<uint64_t>(allocateOnHeap(A, *Self.G->Owner));
  case Service::Free:
    freeOnHeap(Text(A));
    return 0;
  case Service::Nanoseconds:
    return std::chrono::steady_clock::now().time_since_epoch() /
           std::chrono::nanoseconds(1);
  case Service::Round:
    return computeRounded(Where->Text, static_cast<Rounding>(Where->Order), A,
                          B, C);
  default:
    return Self.wait(Thread, {Where, A, B, C});
  }
}
