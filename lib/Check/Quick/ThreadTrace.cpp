//===- ThreadTrace.cpp - What one thread is certain to do -----------------===//

#include "ThreadTrace.h"

#include "kernproof/Check/Witness.h"
#include "kernproof/Model/Barriers.h"

using namespace kernproof;

/// The last iteration that is traced, of a loop without and with barriers.
static constexpr uint64_t MaxIterations = 40, MaxRounds = 12;
/// More barriers than a trace can hold.
static constexpr uint32_t ManyBarriers = 1 << 16;

ThreadTracer::ThreadTracer(const Summary &S, const Launch &L,
                           std::span<const AccessId> Of, uint64_t Threads,
                           std::span<const Premise> Premises)
    : S(S), L(L), Premises(Premises),
      Steps(S, Of,
            [](const Summary &, const Sync &Op) {
              return Op.Kind != SyncKind::Fence;
            }),
      Thread(S, L, Budget / std::max<uint64_t>(Threads, 32)) {
  for (const Premise &P : Premises)
    if (P.Kind == Premise::Ticket)
      Counters[P.Subject.front()] = 0;
}

void ThreadTracer::drawTickets() {
  for (auto &[Ticket, Count] : Counters) {
    const Access &Addition = S.Accesses[S.Unknowns[Ticket].From];
    const std::optional<int64_t> Added = Thread.holds(Addition.Guard) == true
                                             ? Thread.value(Addition.Value)
                                             : std::nullopt;
    Thread.bind(Ticket, Added ? std::optional(Count) : std::nullopt);
    Count += static_cast<int32_t>(Added.value_or(0));
  }
}

bool ThreadTracer::runs(AccessId Id) {
  const Access &A = S.Accesses[Id];
  if (Premises.empty() || !Premises[Id].isTest())
    return Thread.holds(A.Guard) == true;
  return Thread.holds(A.Guard) != false &&
         std::ranges::all_of(Premises[Id].Rest, [&](ExprId Condition) {
           return Thread.holds(Condition) == true;
         });
}

std::span<const TracedAccess> ThreadTracer::trace(const ThreadId &Id) {
  Thread.setThread(Id);
  Trace.clear();
  Now = {};
  Now.By = Id;
  Now.Epoch = Now.Tick = 0;
  drawTickets();
  traceBody(NoId);
  return Trace;
}

void ThreadTracer::traceBody(LoopId Id) {
  for (const Outline::Step &Next : Steps.body(Id)) {
    if (Thread.exhausted())
      return;
    if (Next.Loop != NoId)
      traceLoop(Next.Loop);
    else if (Next.Meeting)
      traceMeeting(*Next.Meeting);
    else
      traceAccess(Next.Access);
  }
}

void ThreadTracer::traceLoop(LoopId Id) {
  const bool WasFirst = Now.InFirstIterations;
  std::optional<bool> Goes = Thread.holds(S.Loops[Id].Guard);
  if (Goes == true)
    Thread.enter(Id);
  while (Goes == true && !Thread.exhausted()) {
    traceBody(Id);
    Goes = Thread.holds(S.Loops[Id].Continue);
    if (Goes != true || Thread.iteration(Id) ==
                            (Steps.hasMeeting(Id) ? MaxRounds : MaxIterations))
      break;
    Thread.advance(Id);
    Now.InFirstIterations = false;
  }
  Now.InFirstIterations = WasFirst;
  if (Goes == false)
    return;
  Thread.leave(Id);
  if (!Steps.hasMeeting(Id))
    return;
  // The threads of a block pass the barriers that were left out equally often.
  if (Goes && Now.Epoch && Skips.size() + 2 < ManyBarriers)
    Now.Epoch =
        Skips.try_emplace({*Now.Epoch, Id}, ManyBarriers * (Skips.size() + 1))
            .first->second;
  else
    Now.Epoch = std::nullopt;
  Now.Tick = std::nullopt;
}

void ThreadTracer::traceMeeting(const Sync &Op) {
  const std::optional<bool> Runs = Thread.holds(Op.Guard);
  if (Runs == false)
    return;
  if (Op.Kind != SyncKind::BlockBarrier) {
    Now.Tick = Runs && Now.Tick && namesAllLanes(S, Op)
                   ? std::optional(*Now.Tick + 1)
                   : std::nullopt;
    return;
  }
  Now.Epoch = Runs && Now.Epoch ? std::optional(*Now.Epoch + 1) : std::nullopt;
  Now.Tick = 0;
}

void ThreadTracer::traceAccess(AccessId Id) {
  const Access &A = S.Accesses[Id];
  if (!runs(Id))
    return;
  const std::optional<int64_t> Offset = Thread.value(A.Offset);
  const std::optional<int64_t> Bytes = Thread.value(A.Bytes);
  const BufferExtent Allowed = extentOf(S, L, A).value_or(BufferExtent());
  if (!Offset || !Bytes || *Offset < Allowed.Begin || *Offset > Allowed.End ||
      *Bytes <= 0 || *Bytes > Allowed.End - *Offset)
    return;
  Now.Id = Id;
  Now.Offset = *Offset;
  Now.Bytes = *Bytes;
  Now.Value = Thread.value(A.Value);
  Trace.push_back(Now);
}
