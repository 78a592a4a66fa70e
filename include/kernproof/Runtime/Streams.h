//===- Streams.h - What the program does in its streams ---------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_STREAMS_H
#define KERNPROOF_RUNTIME_STREAMS_H

#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/HostCall.h"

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

/// The host has waited for \p Stream, or with null for the whole device, and
/// got \p Status. Returns that.
cudaError_t noteWait(const HostCall &Call, CUstream Stream, cudaError_t Status);

/// Whether a patched call has begun a capture that has not ended.
bool captureInProgress();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_STREAMS_H
