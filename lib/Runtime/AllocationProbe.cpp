//===- AllocationProbe.cpp - Has other code allocated? --------------------===//

#include "kernproof/Runtime/AllocationProbe.h"

#include <utility>

using namespace kernproof;

/// What a probe costs, in questions to the driver.
static constexpr size_t ProbeCost = 16;
/// A program that asks fewer questions than this in all does without the pool.
static constexpr size_t WorthAPool = 1000;

/// A pool takes 32 MiB at least, so it is in host memory.
static CUmemoryPool createPool() {
  CUmemPoolProps Properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                            .location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}};
  CUmemoryPool Pool = nullptr;
  cuuint64_t KeepAll = UINT64_MAX;
  if (driver().cuMemPoolCreate(&Pool, &Properties) != CUDA_SUCCESS)
    return nullptr;
  driver().cuMemPoolSetAttribute(Pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                 &KeepAll);
  return Pool;
}

uint64_t AllocationProbe::newId(const Device &Where) {
  RelaxedCapture Relaxed;
  auto [Pool, IsNew] = Pools.try_emplace(&Where);
  if (IsNew)
    Pool->second = createPool();
  CUdeviceptr Byte = 0;
  if (!Pool->second ||
      driver().cuMemAllocFromPoolAsync(&Byte, 1, Pool->second,
                                       Where.ownStream()) != CUDA_SUCCESS)
    return 0;
  uint64_t Id = pointerAttribute(Byte, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  driver().cuMemFreeAsync(Byte, Where.ownStream());
  return Id;
}

bool AllocationProbe::mayHaveMissedOne(const Device &Where, size_t Questions) {
  if (Questions <= ProbeCost || (Asked += Questions) < WorthAPool)
    return true;
  uint64_t Expected = LastId + std::exchange(Seen, 0) + 1;
  LastId = newId(Where);
  return LastId != Expected;
}
