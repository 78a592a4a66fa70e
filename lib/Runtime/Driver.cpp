//===- Driver.cpp - The CUDA driver's functions ---------------------------===//

#include "kernproof/Runtime/Driver.h"
#include "kernproof/Runtime/HostCall.h"

#include <atomic>
#include <mutex>
#include <set>

using namespace kernproof;

/// The version whose signatures are those of the plain names in cuda.h.
static constexpr unsigned DriverVersion = 12050;

static constinit const Driver Absent;
static constinit Driver Found;
static constinit std::atomic<const Driver *> Current = &Absent;

const Driver &kernproof::driver() {
  return *Current.load(std::memory_order_acquire);
}

void kernproof::loadDriver(const HostModule &Module) {
  static std::once_flag Once;
  std::call_once(Once, [&] {
    auto Find = [&]<typename T>(const char *Name, T &Function) {
      void *Address = nullptr;
      cudaDriverEntryPointQueryResult Why{};
      KERNPROOF_CUDART(Module, cudaGetDriverEntryPointByVersion)
      (Name, &Address, DriverVersion, cudaEnableLegacyStream, &Why);
      if (Address)
        Function = reinterpret_cast<T>(Address);
    };
#define KERNPROOF_FIND(Name) Find(#Name, Found.Name);
    KERNPROOF_DRIVER_FUNCTIONS(KERNPROOF_FIND)
#undef KERNPROOF_FIND
    Current.store(&Found, std::memory_order_release);
  });
}

static std::mutex ModulesLock;

static std::set<const HostModule *> &modules() {
  static auto &All = *new std::set<const HostModule *>;
  return All;
}

void kernproof::loadDriverOfAnyModule() {
  if (&driver() != &Absent)
    return;
  std::lock_guard Guard(ModulesLock);
  if (!modules().empty())
    loadDriver(**modules().begin());
}

void kernproof::setModuleLoaded(const HostModule &Module, bool IsLoaded) {
  std::lock_guard Guard(ModulesLock);
  if (IsLoaded)
    modules().insert(&Module);
  else
    modules().erase(&Module);
}

bool kernproof::isCapturing(CUstream Stream) {
  CUstreamCaptureStatus Status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (Stream != CU_STREAM_LEGACY)
    driver().cuStreamIsCapturing(Stream, &Status);
  return Status != CU_STREAM_CAPTURE_STATUS_NONE;
}

int kernproof::attributeOf(CUfunction Function, CUfunction_attribute Which) {
  int Value = 0;
  driver().cuFuncGetAttribute(&Value, Which, Function);
  return Value;
}

uint64_t kernproof::pointerAttribute(uint64_t Address,
                                     CUpointer_attribute Which) {
  uint64_t Value = 0;
  void *Place = &Value;
  driver().cuPointerGetAttributes(1, &Which, &Place, Address);
  return Value;
}

CUevent kernproof::markPlace(CUstream Stream) {
  CUevent Event = nullptr;
  if (driver().cuEventCreate(&Event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
    return nullptr;
  if (driver().cuEventRecord(Event, Stream) == CUDA_SUCCESS)
    return Event;
  driver().cuEventDestroy(Event);
  return nullptr;
}
