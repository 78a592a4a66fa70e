//===- Launcher.cpp - Runs the variant that a launch needs ----------------===//

#include "kernproof/Runtime/Launcher.h"
#include "kernproof/Model/IndexWindow.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/Heap.h"
#include "kernproof/Runtime/PointerScan.h"
#include "kernproof/Runtime/Pools.h"
#include "kernproof/Runtime/Streams.h"

#include <cstring>
#include <pthread.h>

using namespace kernproof;

/// Up to here, no kernel needs an attribute set, whatever its static arrays.
static constexpr size_t SmallDynamicShared = 1024;
static constexpr uint64_t MaxBlockThreads = 1024;

/// Without a write where possible, since all threads share the flag.
static void setFlag(std::atomic<bool> &Flag) {
  if (!Flag)
    Flag = true;
}

/// Lets \p V have the \p Own bytes that the program asks for, if the original
/// may have them, and \p Extra more.
static bool allowDynamicShared(const LoadedKernel &Code, const LoadedVariant &V,
                               size_t Own, size_t Extra) {
  constexpr auto Limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  auto Fits = [](size_t Bytes, CUfunction Function) {
    return Bytes <= SmallDynamicShared ||
           Bytes <= static_cast<size_t>(attributeOf(Function, Limit));
  };
  // A tool may have raised the limit of its variant.
  if (V.Kind == VariantKind::Tracked && !Fits(Own, Code.Original))
    return false;
  // Code that was not patched may have raised the original's limit.
  if (!Fits(Own, V.Function))
    Code.copyAttributes();
  return !Extra || Fits(Own + Extra, V.Function) ||
         driver().cuFuncSetAttribute(
             V.Function, Limit, static_cast<int>(Own + Extra)) == CUDA_SUCCESS;
}

/// Each thread keeps its vectors, so that a launch allocates nothing.
struct LaunchRequest::Scratch {
  LaunchRecord Record;
  LaunchContext Context;
  std::vector<uint64_t> ExtraWords, Parameter;
  std::vector<void *> Extended;

  /// Not a thread_local object, which would die before static destructors that
  /// launch kernels.
  static Scratch &get() {
    static const pthread_key_t Key = [] {
      pthread_key_t Made = 0;
      pthread_key_create(&Made,
                         [](void *Old) { delete static_cast<Scratch *>(Old); });
      return Made;
    }();
    auto *Own = static_cast<Scratch *>(pthread_getspecific(Key));
    if (!Own)
      pthread_setspecific(Key, Own = new Scratch);
    return *Own;
  }
};

cudaError_t LaunchRequest::submit() {
  Where = Device::current(Call);
  if (!Where)
    return submitOriginal();
  Kernel &K = Kernel::get(Call, Function, *Where);
  const Summary *S = K.summary();
  setFlag(Where->MayBeBusy);
  // A proved launch is the same in a capture, so mostly nobody needs to ask.
  bool CaptureMatters =
      captureInProgress() || followsStreamOrder() || !tools().empty();
  InGraph = !Stream || (CaptureMatters && isCapturing(Stream));
  if (InGraph)
    K.loadedIn(*Where); // Lets the graph's node be traced back to the kernel.
  const bool IsUpdated = isUpdatedOnDevice();
  if (IsUpdated)
    setFlag(K.IsUpdatedOnDevice);
  if (!S || (!Arguments && !S->Parameters.empty()) || Grid.volume() == 0 ||
      Block.volume() == 0 || Block.volume() > MaxBlockThreads ||
      DynamicShared > INT32_MAX || IsUpdated) {
    for (Tool *T : tools())
      T->bypassed(S, nullptr, Stream);
    if (!InGraph)
      noteWork(Call, Stream);
    if (S)
      K.setUnchecked(NoId, IsUpdated
                               ? "a kernel may change the launch's arguments"
                               : "the launch's arguments could not be read");
    return runOriginal(K, &LaunchCounts::Unchecked);
  }

  attachPools();
  Scratch &Room = Scratch::get();
  LaunchRecord &Record = Room.Record;
  Record.Values.Grid = Grid;
  Record.Values.Block = Block;
  Record.Values.DynamicShared = DynamicShared;
  Record.Site = Call.place();
  Record.IsUnchecked = false;
  Record.ToolState = nullptr;
  bindArguments(K, Arguments, Call, *Where, Record);
  if (!InGraph)
    noteWork(Call, Stream, Record.Buffers, K.name());

  bool RanTool = runTool(K, Room);
  Kernel::Tally How = K.tallyOf(Record);
  if (!RanTool) {
    if (Record.Verdict == VariantKind::Original) {
      if (!submitDirectly(K.originalIn(*Where), Arguments))
        return runOriginal(K, How);
      K.count(How, InGraph);
      return cudaSuccess;
    }
    InGraph = InGraph || (!CaptureMatters && isCapturing(Stream));
    Room.Context = {};
    Room.ExtraWords.clear();
    appendWindows(*S, Record.Values, Room.ExtraWords);
    if (!runVariant(K, Record.Verdict, Room)) {
      cudaError_t Status = runOriginal(K, &LaunchCounts::Unchecked);
      if (Status == cudaSuccess)
        K.setUnchecked(NoId, "the GPU had no room for the checked variant");
      return Status;
    }
  }
  K.count(How, InGraph);
  return cudaSuccess;
}

bool LaunchRequest::runTool(Kernel &K, Scratch &Room) {
  const Summary &S = *K.summary();
  Tool *Chosen = nullptr;
  for (Tool *T : tools()) {
    if (Chosen || !S.findVariant(T->variant()))
      continue;
    Room.Context = {};
    Room.ExtraWords.clear();
    ToolLaunch Offer{S,      Room.Record, *Where,       K.library(),
                     Stream, InGraph,     Room.Context, Room.ExtraWords};
    if (!T->prepare(Offer))
      continue;
    bool Ran = runVariant(K, T->variant(), Room, Offer.ExtraShared);
    T->launched(Offer, Ran);
    Chosen = Ran ? T : nullptr;
  }
  for (Tool *T : tools())
    if (T != Chosen)
      T->bypassed(&S, &Room.Record, Stream);
  return Chosen != nullptr;
}

bool LaunchRequest::runVariant(Kernel &K, VariantKind Kind, Scratch &Room,
                               size_t ExtraShared) {
  const LoadedKernel &Code = K.loadedIn(*Where);
  bool MayWait = !captureInProgress() && !(InGraph && Stream);
  if (!Where->log() || Block.volume() > Code.MaxThreads ||
      (K.hasCallees() && !Where->enlargeStacks(MayWait)))
    return false;

  if (K.summary()->UsesHeap)
    Where->heap().open();

  LaunchContext &Context = Room.Context;
  Context.Log = Where->log();
  Context.LaunchId = K.remember(Room.Record, InGraph);
  Context.DynamicShared = DynamicShared;
  if (K.loadsPointers()) {
    Context.Table = tableFor(K, Arguments, Room.Record, *Where);
    if (!Context.Table)
      Context.Table = Where->emptyTable();
  }
  std::vector<uint64_t> &Words = Room.Parameter;
  Words.resize(sizeof Context / sizeof(uint64_t));
  std::memcpy(Words.data(), &Context, sizeof Context);
  for (const BufferExtent &Extent : Room.Record.Values.Buffers) {
    Words.push_back(-Extent.Begin);
    Words.push_back(Extent.End - Extent.Begin);
  }
  Words.insert(Words.end(), Room.ExtraWords.begin(), Room.ExtraWords.end());
  Room.Extended.assign(Arguments, Arguments + K.summary()->Parameters.size());
  Room.Extended.push_back(Words.data());

  for (const LoadedVariant &V : Code.Variants) {
    if (V.Kind != Kind || Block.volume() > V.MaxThreads ||
        (V.IsLight && ((Context.ToolArgument & AnyRacy) ||
                       Room.Record.Verdict == VariantKind::Checked)))
      continue;
    if (!allowDynamicShared(Code, V, DynamicShared, ExtraShared))
      continue;
    setFlag(Where->RanVariant);
    DynamicShared += ExtraShared;
    bool Ran = submitVariant(V, Room.Extended.data());
    DynamicShared -= ExtraShared;
    if (Ran && K.loadsPointers())
      allocations().tableUsed(*Where, InGraph ? nullptr : Stream);
    if (Ran)
      return true;
  }
  return false;
}

cudaError_t LaunchRequest::runOriginal(Kernel &K, Kernel::Tally How) {
  if (!K.summary() || K.summary()->UsesHeap)
    Where->heap().close();
  cudaError_t Status = submitOriginal();
  if (Status == cudaSuccess)
    K.count(How, InGraph);
  else
    reportBadLaunch(K, *Where, Grid, Block, DynamicShared, Status,
                    *Call.place());
  return Status;
}
