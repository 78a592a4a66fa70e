//===- Streams.h - What the program does in its streams ---------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_STREAMS_H
#define KERNPROOF_RUNTIME_STREAMS_H

#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/HostCall.h"

#include <functional>
#include <span>

namespace kernproof {

/// Starts to follow the uses of \p A, which came from cudaMallocAsync.
void watchStreamOrder(const Allocation &A);

/// Work that uses \p Buffers has gone into \p Stream. \p Kernel must stay
/// valid, and is empty for other work.
void noteWork(const HostCall &Call, CUstream Stream,
              std::span<const Pointee> Buffers = {},
              std::string_view Kernel = {});

/// Reports a use of \p A that its free in \p Stream may overtake. \p Stream is
/// null for cudaFree.
void checkStreamOrder(const HostCall &Call, const Allocation &A,
                      CUstream Stream);

/// The host may have waited for \p Stream, or with null for the whole device,
/// and got \p Status. Returns that.
cudaError_t noteWait(const HostCall &Call, CUstream Stream, cudaError_t Status);

/// Runs \p Wait, which waits for \p Stream of \p Where or with null for all of
/// it, and notes that.
cudaError_t waitFor(const HostCall &Call, Device *Where, CUstream Stream,
                    const std::function<cudaError_t()> &Wait);

/// Whether noteWork has anything to do.
bool followsStreamOrder();

/// Whether a patched call has begun a capture that has not ended.
bool captureInProgress();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_STREAMS_H
