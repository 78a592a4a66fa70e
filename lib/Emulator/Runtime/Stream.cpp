//===- Stream.cpp - Streams, and the work put into them -------------------===//

#include "Stream.h"
#include "Console.h"
#include "Device.h"
#include "Graph.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

using namespace kernproof::cpu;

namespace {

/// One capture, which events may spread over several streams.
struct Capture {
  cudaGraph_t Graph; ///< Null once it has ended.
  cudaStream_t Origin;
  uint64_t Id;
  bool Invalid = false;
};

/// A place in a capture: the nodes that the next one will follow.
struct CapturePoint {
  bool isLive() const { return Of && Of->Graph; }

  std::shared_ptr<Capture> Of;
  std::vector<cudaGraphNode_t> After;
};

} // namespace

/// For streams and captures.
static std::atomic<uint64_t> LastId = 0;

struct CUstream_st {
  uint64_t Id = ++LastId;
  unsigned Flags = 0;
  int Priority = 0;
  int Ordinal = 0;
  CapturePoint Point;
};

struct CUevent_st {
  unsigned Flags = 0;
  std::optional<std::chrono::steady_clock::time_point> Time;
  CapturePoint Point;
};

namespace {

struct Handles {
  std::recursive_mutex Lock;
  std::set<cudaStream_t> Streams;
  std::set<cudaEvent_t> Events;
  CUstream_st Legacy;
};

} // namespace

/// Calls \p Use on the stream behind a handle, under the lock.
template <typename Fn>
static cudaError_t withStream(cudaStream_t Handle, Fn Use) {
  auto &All = immortal<Handles>();
  std::scoped_lock Guard(All.Lock);
  if (!Handle || Handle == cudaStreamLegacy)
    return record(Use(All.Legacy));
  if (Handle == cudaStreamPerThread)
    return record(Use(perThread<CUstream_st>()));
  return record(All.Streams.contains(Handle) ? Use(*Handle)
                                             : cudaErrorInvalidResourceHandle);
}

template <typename Fn>
static cudaError_t withEvent(cudaEvent_t Handle, Fn Use) {
  auto &All = immortal<Handles>();
  std::scoped_lock Guard(All.Lock);
  return record(All.Events.contains(Handle) ? Use(*Handle)
                                            : cudaErrorInvalidResourceHandle);
}

cudaError_t kernproof::cpu::enqueue(cudaStream_t Stream, Operation Op) {
  bool Captured = false;
  cudaError_t Error = withStream(Stream, [&](CUstream_st &S) {
    Captured = S.Point.isLive();
    if (!Captured)
      return cudaSuccess;
    if (S.Point.Of->Invalid)
      return cudaErrorStreamCaptureInvalidated;
    S.Point.After = {S.Point.Of->Graph->add(Op, S.Point.After)};
    return cudaSuccess;
  });
  if (Error || Captured)
    return Error;
  Device &D = currentDevice();
  if (D.Fault)
    return record(D.Fault);
  if (cudaError_t Fault = Op.Run ? Op.Run() : cudaSuccess)
    D.Fault = Fault;
  return cudaSuccess;
}

Operation kernproof::cpu::hostCall(cudaHostFn_t Function, void *Data) {
  return {.Type = cudaGraphNodeTypeHost, .Run = [=] {
            flushConsole();
            Function(Data);
            return cudaSuccess;
          }};
}

cudaError_t cudaLaunchHostFunc(cudaStream_t Stream, cudaHostFn_t Function,
                               void *Data) {
  return enqueue(Stream, hostCall(Function, Data));
}

cudaError_t cudaStreamAddCallback(cudaStream_t Stream,
                                  cudaStreamCallback_t Callback, void *Data,
                                  unsigned) {
  cudaError_t Status = cudaStreamSynchronize(Stream);
  if (Status != currentDevice().Fault)
    return Status;
  Callback(Stream, Status, Data);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *Stream, unsigned Flags,
                                         int Priority) {
  if (!Stream)
    return record(cudaErrorInvalidValue);
  auto &All = immortal<Handles>();
  std::scoped_lock Guard(All.Lock);
  *Stream = new CUstream_st{++LastId, Flags, std::clamp(Priority, -1, 0),
                            currentDevice().Ordinal};
  All.Streams.insert(*Stream);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *Stream, unsigned Flags) {
  return cudaStreamCreateWithPriority(Stream, Flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *Stream) {
  return cudaStreamCreateWithFlags(Stream, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t Stream) {
  return withStream(Stream, [&](CUstream_st &) {
    if (!immortal<Handles>().Streams.erase(Stream))
      return cudaErrorInvalidResourceHandle;
    delete Stream;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *Least, int *Greatest) {
  if (Least)
    *Least = 0;
  if (Greatest)
    *Greatest = -1;
  return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t Stream, unsigned *Flags) {
  return withStream(Stream,
                    [&](CUstream_st &S) { return answer(Flags, S.Flags); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t Stream, int *Priority) {
  return withStream(
      Stream, [&](CUstream_st &S) { return answer(Priority, S.Priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t Stream, unsigned long long *Id) {
  return withStream(Stream, [&](CUstream_st &S) { return answer(Id, S.Id); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t Stream, int *Ordinal) {
  return withStream(Stream, [&](CUstream_st &S) {
    return answer(Ordinal, &S == Stream ? S.Ordinal : currentDevice().Ordinal);
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t Stream, cudaStreamAttrID,
                                   const cudaStreamAttrValue *) {
  return withStream(Stream, [](CUstream_st &) { return cudaSuccess; });
}

/// Waiting for captured work is an error, and spoils the capture.
static cudaError_t waitFor(const CapturePoint &Point) {
  if (!Point.isLive())
    return synchronize();
  Point.Of->Invalid = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t cudaStreamSynchronize(cudaStream_t Stream) {
  return withStream(Stream, [](CUstream_st &S) { return waitFor(S.Point); });
}

cudaError_t cudaStreamQuery(cudaStream_t Stream) {
  return cudaStreamSynchronize(Stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t Stream, cudaEvent_t Event,
                                unsigned) {
  return withEvent(Event, [&](CUevent_st &E) {
    return withStream(Stream, [&](CUstream_st &S) {
      if (!E.Point.isLive())
        return cudaSuccess;
      if (!S.Point.isLive())
        S.Point = {E.Point.Of};
      if (S.Point.Of != E.Point.Of)
        return cudaErrorStreamCaptureMerge;
      for (cudaGraphNode_t Node : E.Point.After)
        if (!std::ranges::count(S.Point.After, Node))
          S.Point.After.push_back(Node);
      return cudaSuccess;
    });
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t Stream, cudaStreamCaptureMode) {
  return withStream(Stream, [](CUstream_st &S) {
    auto &All = immortal<Handles>();
    if (&S == &All.Legacy)
      return cudaErrorStreamCaptureUnsupported;
    if (S.Point.isLive())
      return cudaErrorIllegalState;
    S.Point = {std::make_shared<Capture>(new CUgraph_st, &S, ++LastId)};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t Stream, cudaGraph_t *Graph) {
  return withStream(Stream, [&](CUstream_st &S) {
    if (!S.Point.isLive())
      return cudaErrorIllegalState;
    Capture &C = *S.Point.Of;
    if (C.Origin != &S)
      return cudaErrorStreamCaptureUnmatched;
    if (!C.Invalid)
      return answer(Graph, std::exchange(C.Graph, nullptr));
    delete std::exchange(C.Graph, nullptr);
    answer(Graph, nullptr);
    return cudaErrorStreamCaptureInvalidated;
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t Stream,
                                     cudaStreamCaptureStatus *Status,
                                     unsigned long long *Id, cudaGraph_t *Graph,
                                     const cudaGraphNode_t **After,
                                     const cudaGraphEdgeData **Edges,
                                     size_t *Count) {
  return withStream(Stream, [&](CUstream_st &S) {
    if (!S.Point.isLive())
      return answer(Status, cudaStreamCaptureStatusNone);
    if (Id)
      *Id = S.Point.Of->Id;
    if (Graph)
      *Graph = S.Point.Of->Graph;
    if (After)
      *After = S.Point.After.data();
    if (Edges)
      *Edges = nullptr;
    if (Count)
      *Count = S.Point.After.size();
    return answer(Status, S.Point.Of->Invalid
                              ? cudaStreamCaptureStatusInvalidated
                              : cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t Stream,
                                  cudaStreamCaptureStatus *Status) {
  return cudaStreamGetCaptureInfo(Stream, Status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *Mode) {
  static thread_local cudaStreamCaptureMode Current =
      cudaStreamCaptureModeGlobal;
  if (!Mode)
    return record(cudaErrorInvalidValue);
  std::swap(*Mode, Current);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *Event, unsigned Flags) {
  if (!Event)
    return record(cudaErrorInvalidValue);
  auto &All = immortal<Handles>();
  std::scoped_lock Guard(All.Lock);
  *Event = new CUevent_st{Flags};
  All.Events.insert(*Event);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *Event) {
  return cudaEventCreateWithFlags(Event, 0);
}

cudaError_t cudaEventDestroy(cudaEvent_t Event) {
  return withEvent(Event, [](CUevent_st &E) {
    immortal<Handles>().Events.erase(&E);
    delete &E;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t Event, cudaStream_t Stream) {
  return withEvent(Event, [&](CUevent_st &E) {
    return withStream(Stream, [&](CUstream_st &S) {
      E.Point = S.Point;
      E.Time = std::chrono::steady_clock::now();
      return cudaSuccess;
    });
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t Event, cudaStream_t Stream,
                                     unsigned) {
  return cudaEventRecord(Event, Stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t Event) {
  return withEvent(Event, [](CUevent_st &E) { return waitFor(E.Point); });
}

cudaError_t cudaEventQuery(cudaEvent_t Event) {
  return cudaEventSynchronize(Event);
}

cudaError_t cudaEventElapsedTime(float *Milliseconds, cudaEvent_t Start,
                                 cudaEvent_t End) {
  return withEvent(Start, [&](CUevent_st &From) {
    return withEvent(End, [&](CUevent_st &To) {
      if (!From.Time || !To.Time ||
          (From.Flags | To.Flags) & cudaEventDisableTiming)
        return cudaErrorInvalidResourceHandle;
      std::chrono::duration<float, std::milli> Elapsed = *To.Time - *From.Time;
      return answer(Milliseconds, Elapsed.count());
    });
  });
}
