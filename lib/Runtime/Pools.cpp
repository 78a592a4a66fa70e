//===- Pools.cpp - Parts of pools, from pool.h and from NVTX --------------===//

#include "kernproof/Runtime/Pools.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/HostCall.h"
#include "kernproof/pool.h"

#include <set>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtMem.h>

using namespace kernproof;

namespace {

/// The driver can be asked about the pool's block once a checked file has
/// loaded.
void addPart(const void *Part, size_t Bytes, const SourceLocation *At) {
  loadDriverOfAnyModule();
  allocations().addPooled(addressOf(Part), Bytes, At);
}

void freePart(const void *Part, const SourceLocation *At) {
  allocations().freePooled(addressOf(Part), addressOf(Part) + 1, At);
}

// In NVTX a region's handle is here its address, and a heap's is its range.
using Range = nvtxMemVirtualRangeDesc_t;

/// Entry \p Index of an array whose entries may have grown since NVTX 3.3.
template <typename T>
const T &entry(const void *Array, size_t Stride, size_t Index) {
  return *pointerTo<const T>(addressOf(Array) + Stride * Index);
}

nvtxMemHeapHandle_t registerHeap(nvtxDomainHandle_t /*Domain*/,
                                 const nvtxMemHeapDesc_t *Heap) {
  if (Heap->type != NVTX_MEM_TYPE_VIRTUAL_ADDRESS)
    return NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE;
  return reinterpret_cast<nvtxMemHeapHandle_t>(
      new Range(*static_cast<const Range *>(Heap->typeSpecificDesc)));
}

void resetHeap(nvtxDomainHandle_t /*Domain*/, nvtxMemHeapHandle_t Handle) {
  if (auto *Heap = reinterpret_cast<Range *>(Handle))
    allocations().freePooled(addressOf(Heap->ptr),
                             addressOf(Heap->ptr) + Heap->size, nullptr);
}

void unregisterHeap(nvtxDomainHandle_t /*Domain*/, nvtxMemHeapHandle_t Handle) {
  if (std::unique_ptr<Range> Heap{reinterpret_cast<Range *>(Handle)})
    allocations().forgetPooled(addressOf(Heap->ptr),
                               addressOf(Heap->ptr) + Heap->size);
}

void registerRegions(nvtxDomainHandle_t /*Domain*/,
                     const nvtxMemRegionsRegisterBatch_t *Batch) {
  if (Batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS)
    return;
  for (size_t I = 0; I < Batch->regionCount; ++I) {
    const auto &Region = entry<Range>(Batch->regionDescElements,
                                      Batch->regionDescElementSize, I);
    addPart(Region.ptr, Region.size, nullptr);
    if (Batch->regionHandleElementsOut)
      Batch->regionHandleElementsOut[I] =
          pointerTo<nvtxMemRegion_t>(addressOf(Region.ptr));
  }
}

void resizeRegions(nvtxDomainHandle_t /*Domain*/,
                   const nvtxMemRegionsResizeBatch_t *Batch) {
  if (Batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS)
    return;
  for (size_t I = 0; I < Batch->regionDescCount; ++I) {
    const auto &Region = entry<Range>(Batch->regionDescElements,
                                      Batch->regionDescElementSize, I);
    addPart(Region.ptr, Region.size, nullptr);
  }
}

void unregisterRegions(nvtxDomainHandle_t /*Domain*/,
                       const nvtxMemRegionsUnregisterBatch_t *Batch) {
  for (size_t I = 0; I < Batch->refCount; ++I)
    freePart(
        entry<nvtxMemRegionRef_t>(Batch->refElements, Batch->refElementSize, I)
            .pointer,
        nullptr);
}

struct Waiting {
  std::mutex Lock;
  std::set<bool (*)()> Pools;
};

std::atomic<bool> AnyWaiting = false;

Waiting &waiting() {
  static auto &All = *new Waiting;
  return All;
}

} // namespace

void kernproof::attachPools() {
  if (!AnyWaiting)
    return;
  std::lock_guard Guard(waiting().Lock);
  std::erase_if(waiting().Pools, [](auto Attach) { return Attach(); });
  AnyWaiting = !waiting().Pools.empty();
}

KERNPROOF_EXPORT const kernproof_pool_calls __kernproof_pool = {
    .Declare =
        [](const void *Part, size_t Bytes, const char *File, unsigned Line) {
          addPart(Part, Bytes, internPlace(File, Line));
        },
    .Retract = [](const void *Part, const char *File,
                  unsigned Line) { freePart(Part, internPlace(File, Line)); },
    .WhenLaunching =
        [](bool (*Attach)()) {
          std::lock_guard Guard(waiting().Lock);
          waiting().Pools.insert(Attach);
          AnyWaiting = true;
        }};

// NVTX looks for these two in the library that NVTX_INJECTION64_PATH names.
// NOLINTBEGIN(readability-identifier-naming)
KERNPROOF_EXPORT int InitializeInjectionNvtx2(void * /*ExportTable*/) {
  return 1;
}

KERNPROOF_EXPORT int
InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *Extension) {
  if (Extension->moduleId != NVTX_EXT_MODULEID_MEM ||
      Extension->segmentsCount == 0)
    return 0;
  auto Set = [&](size_t Slot, auto *Handler) {
    if (Slot < Extension->segments->slotCount)
      Extension->segments->functionSlots[Slot] =
          reinterpret_cast<intptr_t>(Handler);
  };
  Set(NVTX3EXT_CBID_nvtxMemHeapRegister, registerHeap);
  Set(NVTX3EXT_CBID_nvtxMemHeapUnregister, unregisterHeap);
  Set(NVTX3EXT_CBID_nvtxMemHeapReset, resetHeap);
  Set(NVTX3EXT_CBID_nvtxMemRegionsRegister, registerRegions);
  Set(NVTX3EXT_CBID_nvtxMemRegionsResize, resizeRegions);
  Set(NVTX3EXT_CBID_nvtxMemRegionsUnregister, unregisterRegions);
  return 1;
}
// NOLINTEND(readability-identifier-naming)

KERNPROOF_EXPORT void __kernproof_attach_nvtx(void **Hook) {
  if (!*Hook)
    *Hook = reinterpret_cast<void *>(&InitializeInjectionNvtxExtension);
}
