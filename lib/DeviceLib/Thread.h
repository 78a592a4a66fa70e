//===- Thread.h - Where the calling thread is -------------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_DEVICELIB_THREAD_H
#define KERNPROOF_LIB_DEVICELIB_THREAD_H

#include <stdint.h>

namespace kernproof {

inline constexpr uint32_t AllLanes = ~0U;

inline uint32_t threadInBlock() {
  return (__nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() +
          __nvvm_read_ptx_sreg_tid_y()) *
             __nvvm_read_ptx_sreg_ntid_x() +
         __nvvm_read_ptx_sreg_tid_x();
}

inline uint32_t threadsInBlock() {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() *
         __nvvm_read_ptx_sreg_ntid_z();
}

inline uint32_t blockInGrid() {
  return (__nvvm_read_ptx_sreg_ctaid_z() * __nvvm_read_ptx_sreg_nctaid_y() +
          __nvvm_read_ptx_sreg_ctaid_y()) *
             __nvvm_read_ptx_sreg_nctaid_x() +
         __nvvm_read_ptx_sreg_ctaid_x();
}

/// The value that \p Lane passes. All of \p Mask call this together.
inline uint32_t fromLane(uint32_t Mask, uint32_t Value, uint32_t Lane) {
  return __nvvm_shfl_sync_idx_i32(Mask, Value, Lane, 31);
}

} // namespace kernproof

#endif // KERNPROOF_LIB_DEVICELIB_THREAD_H
