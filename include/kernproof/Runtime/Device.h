//===- Device.h - The runtime's state in one CUDA context -------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_DEVICE_H
#define KERNPROOF_RUNTIME_DEVICE_H

#include "kernproof/Model/DeviceState.h"
#include "kernproof/Runtime/Driver.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

namespace kernproof {

class Heap;
class HostCall;
class Quarantine;

/// Never destroyed; after cudaDeviceReset the GPU gets a new one. Its methods
/// are safe in any thread and during stream capture. They wait only for a
/// stream of their own, never for the program's work.
class Device {
public:
  /// Of the calling thread, or null if CUDA cannot start.
  static Device *current(const HostCall &Call);

  /// The devices are a list that only grows at its head.
  static Device *newest();
  Device *older() const { return Older; }

  CUcontext context() const { return Context; }
  bool isAlive() const;
  /// Takes it off the list, after a reset.
  void retire();
  int attribute(CUdevice_attribute Which) const;
  /// Of all devices so far: "NVIDIA H100".
  static std::string names();
  /// False for the CPU runner, where a kernel can reach all of the host's
  /// memory.
  bool isGPU() const { return IsGPU; }
  bool readsPageableMemory() const { return ReadsPageable; }

  /// The one that cudaMallocAsync uses.
  CUmemoryPool currentPool() const;

  /// A program that fills the device must leave room to load its kernels, which
  /// are larger with checks. So once it has asked for much, some is set aside.
  void expectAllocation(size_t Bytes);
  /// If memory is short, gives up that and the quarantine, which waits for the
  /// device.
  void makeRoom() const;

  /// Zeroed memory, or 0 if there is none.
  CUdeviceptr allocate(size_t Bytes);
  /// Waits for the whole device, as cudaFree does.
  void release(CUdeviceptr Memory);
  bool read(void *To, CUdeviceptr From, size_t Bytes) const;
  /// The calling thread's reads fail once \p Patience has passed. The
  /// driver makes one wait for the program's copy, which may wait for a kernel.
  static void hurryReads(std::chrono::milliseconds Patience);
  bool write(CUdeviceptr To, const void *From, size_t Bytes) const;
  bool fill(CUdeviceptr To, uint8_t Byte, size_t Bytes) const;
  CUstream ownStream() const { return Stream; }

  /// Makes room for the larger frames of checked recursive functions. The first
  /// call after the program has set the limit waits for the device, which is
  /// ruled out unless it \p MayWait.
  bool enlargeStacks(bool MayWait);

  /// In device memory; null if there was no room, and then no variant can run.
  FaultLog *log() const { return Log; }
  FaultMailbox &mailbox() const { return *Mailbox; }
  /// In device memory, with no allocation in it.
  const AllocationTable *emptyTable() const { return EmptyTable; }
  Quarantine &quarantine() const { return *Freed; }
  Heap &heap() const { return *Blocks; }

  /// A variant was launched, so a fault may still come.
  std::atomic<bool> RanVariant = false;
  /// A kernel was launched after the host last waited for the whole device.
  std::atomic<bool> MayBeBusy = false;

private:
  explicit Device(unsigned long long Id);
  void createLog();

  unsigned long long Id;
  std::atomic<Device *> Older;
  CUcontext Context = nullptr;
  CUdevice Ordinal = 0;
  CUstream Stream = nullptr;
  bool IsGPU = true, ReadsPageable = false;
  std::atomic<bool> Dead = false;
  size_t EnlargedStack = 0;
  std::atomic<uint64_t> Requested = 0;
  mutable std::atomic<CUdeviceptr> Spare = 0;
  FaultMailbox *Mailbox;
  Quarantine *Freed;
  Heap *Blocks;
  FaultLog *Log = nullptr;
  const AllocationTable *EmptyTable = nullptr;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_DEVICE_H
