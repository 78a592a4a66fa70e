//===- opencl_builtins.h - What libclc lacks for NVPTX ----------*- C++ -*-===//
//
// The driver includes this before each OpenCL source. Kernels are launched as
// CUDA's are: with no global offset, and with work-groups of one size.
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#define __KERNPROOF_BUILTIN                                                    \
  inline __attribute__((overloadable, always_inline, nodebug))

__KERNPROOF_BUILTIN size_t get_global_offset(uint __axis) { return 0; }

// A launch does not record it, so trailing axes of size 1 are not counted.
__KERNPROOF_BUILTIN uint get_work_dim(void) {
  return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1;
}

#if __OPENCL_C_VERSION__ >= 200
__KERNPROOF_BUILTIN size_t get_enqueued_local_size(uint __axis) {
  return get_local_size(__axis);
}

__KERNPROOF_BUILTIN size_t get_global_linear_id(void) {
  return (get_global_id(2) * get_global_size(1) + get_global_id(1)) *
             get_global_size(0) +
         get_global_id(0);
}

__KERNPROOF_BUILTIN void atomic_work_item_fence(cl_mem_fence_flags __flags,
                                                memory_order __order,
                                                memory_scope __scope) {
  if (__scope == memory_scope_work_group)
    __nvvm_membar_cta();
  else if (__scope == memory_scope_device)
    __nvvm_membar_gl();
  else if (__scope != memory_scope_work_item)
    __nvvm_membar_sys();
}

__KERNPROOF_BUILTIN void work_group_barrier(cl_mem_fence_flags __flags) {
  barrier(__flags);
}

__KERNPROOF_BUILTIN void work_group_barrier(cl_mem_fence_flags __flags,
                                            memory_scope __scope) {
  atomic_work_item_fence(__flags, memory_order_acq_rel, __scope);
  barrier(__flags);
}

// libclc has each atomic function only with both an order and a scope. These
// give the defaults: sequential consistency, across the device.
#define __KERNPROOF_SCOPED(Order, Scope, ...) Order, Scope
#define __KERNPROOF_ORDER(...)                                                 \
  __KERNPROOF_SCOPED(__VA_ARGS__, memory_scope_device, )
#define atomic_load_explicit(p, ...)                                           \
  atomic_load_explicit(p, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_load(p) atomic_load_explicit(p, memory_order_seq_cst)
#define atomic_flag_clear_explicit(p, ...)                                     \
  atomic_flag_clear_explicit(p, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_flag_clear(p) atomic_flag_clear_explicit(p, memory_order_seq_cst)
#define atomic_flag_test_and_set_explicit(p, ...)                              \
  atomic_flag_test_and_set_explicit(p, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_flag_test_and_set(p)                                            \
  atomic_flag_test_and_set_explicit(p, memory_order_seq_cst)
#define atomic_store_explicit(p, v, ...)                                       \
  atomic_store_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_store(p, v) atomic_store_explicit(p, v, memory_order_seq_cst)
#define atomic_exchange_explicit(p, v, ...)                                    \
  atomic_exchange_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_exchange(p, v)                                                  \
  atomic_exchange_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_add_explicit(p, v, ...)                                   \
  atomic_fetch_add_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_add(p, v)                                                 \
  atomic_fetch_add_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_sub_explicit(p, v, ...)                                   \
  atomic_fetch_sub_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_sub(p, v)                                                 \
  atomic_fetch_sub_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_and_explicit(p, v, ...)                                   \
  atomic_fetch_and_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_and(p, v)                                                 \
  atomic_fetch_and_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_or_explicit(p, v, ...)                                    \
  atomic_fetch_or_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_or(p, v)                                                  \
  atomic_fetch_or_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_xor_explicit(p, v, ...)                                   \
  atomic_fetch_xor_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_xor(p, v)                                                 \
  atomic_fetch_xor_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_min_explicit(p, v, ...)                                   \
  atomic_fetch_min_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_min(p, v)                                                 \
  atomic_fetch_min_explicit(p, v, memory_order_seq_cst)
#define atomic_fetch_max_explicit(p, v, ...)                                   \
  atomic_fetch_max_explicit(p, v, __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_fetch_max(p, v)                                                 \
  atomic_fetch_max_explicit(p, v, memory_order_seq_cst)
#define atomic_compare_exchange_strong_explicit(p, e, v, o, ...)               \
  atomic_compare_exchange_strong_explicit(p, e, v, o,                          \
                                          __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_compare_exchange_strong(p, e, v)                                \
  atomic_compare_exchange_strong_explicit(p, e, v, memory_order_seq_cst,       \
                                          memory_order_seq_cst)
#define atomic_compare_exchange_weak_explicit(p, e, v, o, ...)                 \
  atomic_compare_exchange_weak_explicit(p, e, v, o,                            \
                                        __KERNPROOF_ORDER(__VA_ARGS__))
#define atomic_compare_exchange_weak(p, e, v)                                  \
  atomic_compare_exchange_weak_explicit(p, e, v, memory_order_seq_cst,         \
                                        memory_order_seq_cst)
#endif

#undef __KERNPROOF_BUILTIN
