//===- torch.h - Bounds for PyTorch's tensors -------------------*- C++ -*-===//
//
// PyTorch carves tensors out of large blocks. Including this header in one .cu
// file of an extension gives each tensor's storage bounds of its own, in every
// checked kernel of the process. Without Kernproof's runtime it does nothing.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TORCH_H
#define KERNPROOF_TORCH_H

#include "pool.h"

#include <c10/cuda/CUDACachingAllocator.h>

namespace kernproof {

/// False while PyTorch has not started CUDA.
inline bool followTorchAllocator() {
  auto *Allocator = c10::cuda::CUDACachingAllocator::get();
  if (!Allocator->initialized())
    return false;
  // The other back ends make one CUDA allocation for each tensor.
  if (Allocator->name() != "native")
    return true;

  auto Declare = [](size_t Address, size_t Bytes) {
    kernproof_pool()->Declare(reinterpret_cast<void *>(Address), Bytes, nullptr,
                              0);
  };
  Allocator->attachAllocatorTraceTracker([Declare](const auto &Event) {
    if (Event.action_ == Event.ALLOC)
      Declare(Event.addr_, Event.size_);
    else if (Event.action_ == Event.FREE_COMPLETED)
      kernproof_pool()->Retract(reinterpret_cast<void *>(Event.addr_), nullptr,
                                0);
  });
  for (const auto &Segment : Allocator->snapshot().segments) {
    size_t Address = Segment.address;
    for (const auto &Block : Segment.blocks) {
      if (Block.active)
        Declare(Address, Block.requested_size);
      Address += Block.size;
    }
  }
  return true;
}

/// Loading the extension must not start CUDA, so the first launch does this.
inline const bool FollowsTorchAllocator =
    kernproof_pool() &&
    (kernproof_pool()->WhenLaunching(followTorchAllocator), true);

} // namespace kernproof

#endif // KERNPROOF_TORCH_H
