//===- Grid.h - One launch, shared among workers ----------------*- C++ -*-===//
//
// Workers take blocks in order, so a block that waits for an earlier one always
// makes progress. A block that spins may instead be waiting for a later one, as
// at a grid-wide barrier. Then one more worker starts, up to the number of
// blocks that the device claims to hold at once.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_GRID_H
#define KERNPROOF_EMULATOR_RUNTIME_GRID_H

#include "Device.h"

#include "kernproof/Emulator/ImageABI.h"

#include <atomic>
#include <chrono>

namespace kernproof::cpu {

inline constexpr uint32_t MaxBlocksPerMultiprocessor = 32;
inline constexpr uint32_t MaxResidentBlocks =
    Multiprocessors * MaxBlocksPerMultiprocessor;

inline constexpr uint32_t GridWorkspaceSize = 8;

struct Grid {
  Device *Owner = nullptr;
  const KernelInfo *Kernel = nullptr;
  const void *Parameters = nullptr;
  dim3 GridDim, BlockDim;
  uint32_t DynamicShared = 0;
  void *Workspace = nullptr;

  uint64_t Batch = 1; ///< How many blocks a worker takes at a time.
  std::atomic<cudaError_t> Error = cudaSuccess;
  alignas(64) std::atomic<uint64_t> NextBlock = 0;

  uint64_t blocks() const {
    return uint64_t{GridDim.x} * GridDim.y * GridDim.z;
  }
  bool hasBlocksLeft() const { return NextBlock < blocks() && !Error; }
};

/// Runs all blocks of \p G, on the calling thread and on every other core.
/// Grids run one at a time.
cudaError_t runGrid(Grid &G);

/// What one worker has seen of a block in which no thread can run but to spin.
struct Stall {
  bool Progressed =
      true; ///< The block has done more than wait since last time.
  uint64_t Confirmed = 0; ///< For the pool's use.
};

/// Gives other blocks a chance. Returns true once every block that can be
/// resident has only waited for \p Patience, so that no wait will ever end.
bool waitForOtherBlocks(Stall &Seen, std::chrono::milliseconds Patience);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_GRID_H
