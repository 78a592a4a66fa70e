//===- Faults.h - Writing to the fault log ----------------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_DEVICELIB_FAULTS_H
#define KERNPROOF_LIB_DEVICELIB_FAULTS_H

#include "kernproof/Model/DeviceState.h"

namespace kernproof {

/// Tells the compiler that \p Pointer is in global memory.
template <typename T> [[gnu::always_inline]] inline auto *global(T *Pointer) {
  return (__attribute__((address_space(1))) T *)Pointer;
}

/// The same, for memory that other threads or the host change.
template <typename T> [[gnu::always_inline]] inline auto *shared(T *Pointer) {
  return global(const_cast<volatile T *>(Pointer));
}

/// Sets \p Flag after the thread's earlier writes. With a fence anywhere in a
/// kernel, ptxas would make each of the program's atomics wait for its result.
[[gnu::always_inline]] inline void publish(uint32_t *Flag) {
  __atomic_store_n(global(Flag), 1, __ATOMIC_RELEASE);
}

/// The slot of a check site, and whether the calling thread was first there.
struct ClaimedSlot {
  uint32_t Index; ///< FaultSlots if the log is full.
  bool IsFirst;
};

/// Finds the slot for \p Site of the launch's kernel, and posts the record if
/// there is none yet.
[[gnu::always_inline]] inline ClaimedSlot
postOnce(FaultLog *Log, uint32_t LaunchId, uint32_t Site, int64_t Offset,
         uint64_t Object) {
  uint32_t Kernel = (LaunchId >> LaunchSerialBits) + 1;
  uint64_t Key = uint64_t{Kernel} << 32 | Site;
  uint32_t Index = (Kernel * 0x9E3779B1U + Site * 0x85EBCA6BU) >> 16;
#pragma nounroll
  for (uint32_t Probes = 0;; ++Probes, ++Index) {
    if (Probes == FaultLog::MaxProbes) {
      auto *Full = shared(*global(&Log->Mailbox));
      Full->Overflowed = 1;
      Full->HasNews = 1;
      return {FaultSlots, false};
    }
    Index %= FaultSlots;
    // A key never changes once set, so a cached copy will do.
    uint64_t Found = *global(&Log->Keys[Index]);
    if (Found == 0 &&
        __atomic_compare_exchange_n(global(&Log->Keys[Index]), &Found, Key,
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      break;
    if (Found == Key)
      return {Index, false};
  }

  FaultMailbox *Mailbox = *global(&Log->Mailbox);
  auto *Record = shared(&Mailbox->Records[Index]);
  Record->What.Site = Site;

  Record->What.Object = Object;
  Record->LaunchId = LaunchId;
  if ((Site & (ToolSite | UnknownPointerSite)) != UnknownPointerSite) {
    Record->What.Offset = Offset;
    Record->Thread[0] = __nvvm_read_ptx_sreg_tid_x();
    Record->Thread[1] = __nvvm_read_ptx_sreg_tid_y();
    Record->Thread[2] = __nvvm_read_ptx_sreg_tid_z();
    Record->Block[0] = __nvvm_read_ptx_sreg_ctaid_x();
    Record->Block[1] = __nvvm_read_ptx_sreg_ctaid_y();
    Record->Block[2] = __nvvm_read_ptx_sreg_ctaid_z();
  }
  publish(&Mailbox->Records[Index].Ready);
  publish(&Mailbox->HasNews);
  return {Index, true};
}

[[gnu::always_inline]] inline void count(FaultLog *Log, ClaimedSlot Slot) {
  if (Slot.Index != FaultSlots &&
      *shared(&Log->Counts[Slot.Index]) < FaultLog::MaxCount)
    __atomic_fetch_add(global(&Log->Counts[Slot.Index]), 1, __ATOMIC_RELAXED);
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_FAULTS_H
