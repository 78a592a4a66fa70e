//===- Streams.cpp - What the program does in its streams -----------------===//

#include "kernproof/Runtime/Streams.h"
#include "kernproof/Runtime/Faults.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Quarantine.h"
#include "kernproof/Runtime/StreamOrder.h"

#include <pthread.h>

using namespace kernproof;

namespace {

std::atomic<int> Captures = 0;

StreamOrder &order() {
  static auto &All = *new StreamOrder;
  return All;
}

StreamOrder::Stream identify(CUstream Stream) {
  if (Stream == CU_STREAM_LEGACY)
    return StreamOrder::Legacy;
  if (Stream == CU_STREAM_PER_THREAD)
    return {pthread_self(), true};
  unsigned Flags = 0;
  driver().cuStreamGetFlags(Stream, &Flags);
  return {addressOf(Stream), (Flags & CU_STREAM_NON_BLOCKING) == 0};
}

/// What happens in a capture orders the graph's nodes, not the streams.
bool isFollowed(CUstream Stream) {
  return order().isActive() && !isCapturing(Stream);
}

cudaError_t afterWait(const HostCall &Call, cudaError_t Status) {
  if (Status != cudaSuccess)
    reportHardwareFault(Status, *Call.place());
  else if (Device *Where = tools().empty() ? nullptr : Device::current(Call))
    for (Tool *T : tools())
      T->synchronized(*Where);
  return Status;
}

cudaError_t noteEventWait(const HostCall &Call, cudaEvent_t Event) {
  cudaError_t Status = Call.forward(Event);
  if (Status == cudaSuccess && order().isActive())
    order().hostWaitedForEvent(addressOf(Event));
  return afterWait(Call, Status);
}

cudaError_t noteRecord(cudaEvent_t Event, CUstream Stream, cudaError_t Status) {
  if (Status == cudaSuccess && isFollowed(Stream))
    order().record(addressOf(Event), identify(Stream));
  return Status;
}

/// A host function may tell the host how far its stream has come.
cudaError_t noteCallback(CUstream Stream, cudaError_t Status) {
  if (Status == cudaSuccess && isFollowed(Stream))
    order().hostWaitedForStream(identify(Stream));
  return Status;
}

cudaError_t noteCapture(cudaError_t Status) {
  Captures += Status == cudaSuccess;
  return Status;
}

} // namespace

void kernproof::watchStreamOrder(const Allocation &A) {
  order().watch(A.Serial);
}

void kernproof::noteWork(const HostCall &Call, CUstream Stream,
                         std::span<const Pointee> Buffers,
                         std::string_view Kernel) {
  if (!order().isActive())
    return;
  if (Stream == CU_STREAM_LEGACY)
    order().legacyWork();
  std::optional<StreamOrder::Stream> In;
  for (const Pointee &P : Buffers) {
    if (!P.isLive() || P.Memory.Kind != AllocationKind::Async)
      continue;
    In = In ? In : identify(Stream);
    order().use(P.Memory.Serial, {*In, Kernel, Call.place(), &Call.module()});
  }
}

void kernproof::checkStreamOrder(const HostCall &Call, const Allocation &A,
                                 CUstream Stream) {
  std::optional<StreamOrder::Use> Late = order().free(
      A.Serial, Stream ? std::optional(identify(Stream)) : std::nullopt);
  if (!Late)
    return;
  std::string User =
      Late->Kernel.empty() ? "a copy" : "kernel " + std::string(Late->Kernel);
  Finding F{.Kind = FindingKind::UseAfterFree,
            .Message = "this free is not ordered after " + User +
                       ", which uses the buffer in another stream",
            .Loc = *Call.place(),
            .Kernel = std::string(Late->Kernel),
            .Notes = {{*Late->At, User + " was issued here"}}};
  noteHistory(F, "the buffer", A);
  // Between two files there may be code whose waits were not seen.
  if (Late->Module != &Call.module())
    F.Level = Severity::Warning;
  report(std::move(F));
}

cudaError_t kernproof::noteWait(const HostCall &Call, CUstream Stream,
                                cudaError_t Status) {
  if (Status == cudaSuccess && order().isActive()) {
    if (Stream)
      order().hostWaitedForStream(identify(Stream));
    else
      order().hostWaitedForAll();
  }
  return afterWait(Call, Status);
}

cudaError_t kernproof::waitFor(const HostCall &Call, Device *Where,
                               CUstream Stream,
                               const std::function<cudaError_t()> &Wait) {
  uint64_t Since = Where ? Where->quarantine().now() : 0;
  if (Where && !Stream)
    Where->MayBeBusy = false;
  cudaError_t Status = Wait();
  if (Where && Status == cudaSuccess)
    Where->quarantine().waitedFor(Stream, Since);
  return noteWait(Call, Stream, Status);
}

bool kernproof::followsStreamOrder() { return order().isActive(); }

bool kernproof::captureInProgress() { return Captures > 0; }

KERNPROOF_ENTRY(cudaDeviceSynchronize) {
  HostCall Call(Site);
  return waitFor(Call, Device::current(Call), nullptr,
                 [&] { return Call.forward(); });
}

KERNPROOF_ENTRY(cudaStreamSynchronize, cudaStream_t Stream) {
  HostCall Call(Site);
  Device *Where = order().isActive() ? Device::current(Call) : nullptr;
  return waitFor(Call, Where, Call.stream(Stream),
                 [&] { return Call.forward(Stream); });
}

KERNPROOF_ENTRY(cudaStreamQuery, cudaStream_t Stream) {
  HostCall Call(Site);
  return noteWait(Call, Call.stream(Stream), Call.forward(Stream));
}

KERNPROOF_ENTRY(cudaStreamWaitEvent, cudaStream_t Stream, cudaEvent_t Event,
                unsigned Flags) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Stream, Event, Flags);
  if (Status == cudaSuccess && isFollowed(Call.stream(Stream)))
    order().wait(identify(Call.stream(Stream)), addressOf(Event));
  return Status;
}

KERNPROOF_ENTRY(cudaEventRecord, cudaEvent_t Event, cudaStream_t Stream) {
  HostCall Call(Site);
  return noteRecord(Event, Call.stream(Stream), Call.forward(Event, Stream));
}

KERNPROOF_ENTRY(cudaEventRecordWithFlags, cudaEvent_t Event,
                cudaStream_t Stream, unsigned Flags) {
  HostCall Call(Site);
  return noteRecord(Event, Call.stream(Stream),
                    Call.forward(Event, Stream, Flags));
}

KERNPROOF_ENTRY(cudaEventSynchronize, cudaEvent_t Event) {
  return noteEventWait(HostCall(Site), Event);
}

KERNPROOF_ENTRY(cudaEventQuery, cudaEvent_t Event) {
  return noteEventWait(HostCall(Site), Event);
}

KERNPROOF_ENTRY(cudaEventDestroy, cudaEvent_t Event) {
  if (order().isActive())
    order().forgetEvent(addressOf(Event));
  return HostCall(Site).forward(Event);
}

KERNPROOF_ENTRY(cudaLaunchHostFunc, cudaStream_t Stream, cudaHostFn_t Function,
                void *Data) {
  HostCall Call(Site);
  return noteCallback(Call.stream(Stream),
                      Call.forward(Stream, Function, Data));
}

KERNPROOF_ENTRY(cudaStreamAddCallback, cudaStream_t Stream,
                cudaStreamCallback_t Function, void *Data, unsigned Flags) {
  HostCall Call(Site);
  return noteCallback(Call.stream(Stream),
                      Call.forward(Stream, Function, Data, Flags));
}

KERNPROOF_ENTRY(cudaStreamBeginCapture, cudaStream_t Stream,
                cudaStreamCaptureMode Mode) {
  return noteCapture(HostCall(Site).forward(Stream, Mode));
}

KERNPROOF_ENTRY(cudaStreamBeginCaptureToGraph, cudaStream_t Stream,
                cudaGraph_t Graph, const cudaGraphNode_t *Dependencies,
                const cudaGraphEdgeData *Edges, size_t Count,
                cudaStreamCaptureMode Mode) {
  return noteCapture(
      HostCall(Site).forward(Stream, Graph, Dependencies, Edges, Count, Mode));
}

KERNPROOF_ENTRY(cudaStreamEndCapture, cudaStream_t Stream, cudaGraph_t *Graph) {
  HostCall Call(Site);
  cudaError_t Status = Call.forward(Stream, Graph);
  if ((Status == cudaSuccess || Status == cudaErrorStreamCaptureInvalidated ||
       Status == cudaErrorStreamCaptureUnjoined) &&
      captureInProgress())
    --Captures;
  return Status;
}
