//===- Device.cpp - The runtime's state in one CUDA context ---------------===//

#include "kernproof/Runtime/Device.h"
#include "kernproof/Runtime/Heap.h"
#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Quarantine.h"
#include "kernproof/Runtime/Streams.h"

#include <mutex>
#include <new>
#include <optional>
#include <sys/mman.h>

using namespace kernproof;

namespace {

constexpr uint64_t SpareBytes = 8 << 20, MuchMemory = 1 << 30;

std::atomic<Device *> Newest = nullptr;

/// Guards changes to the list, and these.
std::mutex ListLock;
struct History {
  std::string Names;
  std::vector<Device *> Retired;
};
History &history() {
  static auto &All = *new History;
  return All;
}

} // namespace

Device *Device::newest() { return Newest.load(std::memory_order_acquire); }

Device *Device::current(const HostCall &Call) {
  unsigned long long Id = 0;
  auto Find = [&]() -> Device * {
    if (driver().cuCtxGetId(nullptr, &Id) == CUDA_SUCCESS)
      for (Device *D = newest(); D; D = D->older())
        if (D->Id == Id)
          return D;
    return nullptr;
  };
  if (Device *Known = Find())
    return Known;

  // The thread may have no context yet, or one that was reset.
  const HostModule &Module = Call.module();
  int Ordinal = 0;
  if (!Call.quietly(
          [&] { return KERNPROOF_CUDART(Module, cudaGetDevice)(&Ordinal); }))
    return nullptr;
  loadDriver(Module);
  size_t Free = 0, Total = 0;
  bool IsUsable = driver().cuCtxGetId(nullptr, &Id) == CUDA_SUCCESS &&
                  driver().cuMemGetInfo(&Free, &Total) == CUDA_SUCCESS;
  if (!IsUsable && !Call.quietly([&] {
        return KERNPROOF_CUDART(Module, cudaSetDevice)(Ordinal);
      }))
    return nullptr;

  std::lock_guard Guard(ListLock);
  if (Device *Known = Find())
    return Known;
  if (driver().cuCtxGetId(nullptr, &Id) != CUDA_SUCCESS)
    return nullptr;
  auto *Made = new Device(Id);
  Newest.store(Made, std::memory_order_release);
  watchProcess();
  return Made;
}

Device::Device(unsigned long long Id)
    : Id(Id), Older(newest()), Freed(new Quarantine), Blocks(new Heap(*this)) {
  RelaxedCapture Relaxed;
  driver().cuCtxGetCurrent(&Context);
  driver().cuCtxGetDevice(&Ordinal);
  driver().cuStreamCreate(&Stream, CU_STREAM_NON_BLOCKING);
  ReadsPageable = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;

  std::array<char, 256> Name{"GPU"};
  driver().cuDeviceGetName(Name.data(), Name.size(), Ordinal);
  IsGPU = !std::string_view(Name.data()).starts_with("Kernproof");
  std::string &Names = history().Names;
  if (Names.find(Name.data()) == std::string::npos)
    Names.append(Names.empty() ? "" : ", ").append(Name.data());
  createLog();
}

/// The mailbox is the runtime's own memory, so a reset cannot take it away.
void Device::createLog() {
  void *Pages = mmap(nullptr, sizeof(FaultMailbox), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (Pages == MAP_FAILED)
    refuse("out of memory");
  Mailbox = static_cast<FaultMailbox *>(Pages);
  Mailbox->MayFinish = options().HaltOnError ? 0 : 1;

  constexpr size_t TableBytes =
      AllocationTable::fixedWords() * sizeof(uint32_t);
  CUdeviceptr Mapped = 0, Memory = allocate(TableBytes + sizeof(FaultLog));
  CUdeviceptr Start = Memory + TableBytes;
  if (Memory &&
      driver().cuMemHostRegister(Mailbox, sizeof(FaultMailbox),
                                 CU_MEMHOSTREGISTER_DEVICEMAP) ==
          CUDA_SUCCESS &&
      driver().cuMemHostGetDevicePointer(&Mapped, Mailbox, 0) == CUDA_SUCCESS &&
      write(Start + offsetof(FaultLog, Mailbox), &Mapped, sizeof Mapped)) {
    EmptyTable = pointerTo<AllocationTable>(Memory);
    Log = pointerTo<FaultLog>(Start);
  }
}

void Device::retire() {
  std::lock_guard Guard(ListLock);
  if (Dead.exchange(true))
    return;
  std::atomic<Device *> *Link = &Newest;
  while (*Link != this)
    Link = &Link->load()->Older;
  *Link = older();
  history().Retired.push_back(this);
}

std::string Device::names() {
  std::lock_guard Guard(ListLock);
  return history().Names;
}

bool Device::isAlive() const {
  unsigned long long Now = 0;
  return !Dead && driver().cuCtxGetId(Context, &Now) == CUDA_SUCCESS &&
         Now == Id;
}

int Device::attribute(CUdevice_attribute Which) const {
  int Value = 0;
  driver().cuDeviceGetAttribute(&Value, Which, Ordinal);
  return Value;
}

CUmemoryPool Device::currentPool() const {
  CUmemoryPool Pool = nullptr;
  driver().cuDeviceGetMemPool(&Pool, Ordinal);
  return Pool;
}

void Device::expectAllocation(size_t Bytes) {
  if (!IsGPU || Requested >= MuchMemory)
    return;
  Bytes = std::min(Bytes, MuchMemory);
  uint64_t Before = Requested.fetch_add(Bytes);
  CUdeviceptr Memory = 0;
  if (Before < MuchMemory && Before + Bytes >= MuchMemory) {
    RelaxedCapture Relaxed;
    driver().cuMemAlloc(&Memory, SpareBytes);
    Spare = Memory;
  }
}

void Device::makeRoom() const {
  size_t Free = 0, Total = 0;
  if (Requested < MuchMemory || captureInProgress() ||
      driver().cuMemGetInfo(&Free, &Total) != CUDA_SUCCESS ||
      Free >= SpareBytes)
    return;
  Freed->releaseAll(Stream);
  if (CUdeviceptr Memory = Spare.exchange(0))
    driver().cuMemFree(Memory);
}

CUdeviceptr Device::allocate(size_t Bytes) {
  ContextScope Scope(Context);
  RelaxedCapture Relaxed;
  CUdeviceptr Memory = 0;
  if (driver().cuMemAlloc(&Memory, Bytes) != CUDA_SUCCESS)
    return 0;
  return fill(Memory, 0, Bytes) ? Memory : 0;
}

void Device::release(CUdeviceptr Memory) {
  ContextScope Scope(Context);
  RelaxedCapture Relaxed;
  driver().cuMemFree(Memory);
}

bool Device::enlargeStacks(bool MayWait) {
  constexpr size_t Factor = 3;
  static std::mutex Lock;
  std::lock_guard Guard(Lock);
  size_t Size = 0, Free = 0, Total = 0;
  driver().cuCtxGetLimit(&Size, CU_LIMIT_STACK_SIZE);
  if (!IsGPU || Size == EnlargedStack)
    return true;
  // Each thread that the GPU can hold gets a stack, and the program may need
  // the memory.
  size_t Growth = (Factor - 1) * Size *
                  attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                  attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  if (!MayWait || driver().cuMemGetInfo(&Free, &Total) != CUDA_SUCCESS ||
      Growth > Free / 4 ||
      driver().cuCtxSetLimit(CU_LIMIT_STACK_SIZE, Factor * Size) !=
          CUDA_SUCCESS)
    return false;
  driver().cuCtxGetLimit(&EnlargedStack, CU_LIMIT_STACK_SIZE);
  return true;
}

/// Runs \p Enqueue, which puts work into the own stream of \p D, and waits.
template <typename Function>
static bool complete(const Device &D, Function Enqueue) {
  if (!D.isAlive())
    return false;
  ContextScope Scope(D.context());
  RelaxedCapture Relaxed;
  return Enqueue() == CUDA_SUCCESS &&
         driver().cuStreamSynchronize(D.ownStream()) == CUDA_SUCCESS;
}

using Clock = std::chrono::steady_clock;
static constinit thread_local std::optional<Clock::time_point> ReadDeadline;

void Device::hurryReads(std::chrono::milliseconds Patience) {
  ReadDeadline = Clock::now() + Patience;
}

bool Device::read(void *To, CUdeviceptr From, size_t Bytes) const {
  if (!ReadDeadline)
    return complete(*this, [&] {
      return driver().cuMemcpyAsync(addressOf(To), From, Bytes, Stream);
    });
  auto Left = std::chrono::ceil<std::chrono::milliseconds>(*ReadDeadline -
                                                           Clock::now());
  auto Copy = std::make_shared<std::string>(Bytes, '\0');
  auto Read = [=, this] {
    if (!read(Copy->data(), From, Bytes))
      Copy->clear();
  };
  return Left.count() > 0 && finishesWithin(Left, Read) &&
         Copy->copy(static_cast<char *>(To), Bytes) == Bytes;
}

bool Device::write(CUdeviceptr To, const void *From, size_t Bytes) const {
  return complete(*this, [&] {
    return driver().cuMemcpyAsync(To, addressOf(From), Bytes, Stream);
  });
}

bool Device::fill(CUdeviceptr To, uint8_t Byte, size_t Bytes) const {
  return complete(
      *this, [&] { return driver().cuMemsetD8Async(To, Byte, Bytes, Stream); });
}
