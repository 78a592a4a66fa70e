/*===- pool.h - Declares the parts of a memory pool ---------------*- C -*-===//
 *
 * To CUDA a pool is one allocation, so a kernel that overruns one of its parts
 * stays in bounds. A pool that makes these calls gives each part bounds of its
 * own. They do nothing in a program without Kernproof's runtime, and need no
 * library at link time.
 *
 *===----------------------------------------------------------------------===*/

#ifndef KERNPROOF_POOL_H
#define KERNPROOF_POOL_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak, visibility("default"))) void
__kernproof_pool_alloc(const void *Part, size_t Bytes, const char *File,
                       unsigned Line);
__attribute__((weak, visibility("default"))) void
__kernproof_pool_free(const void *Part, const char *File, unsigned Line);
/* Calls Attach before each launch, until it returns true. */
__attribute__((weak, visibility("default"))) void
__kernproof_pool_attach(bool (*Attach)(void));

#ifdef __cplusplus
}
#endif

/* The pool has handed out Bytes at Part. This replaces the parts it overlaps.
 */
#define kernproof_pool_alloc(Part, Bytes)                                      \
  (__kernproof_pool_alloc                                                      \
       ? __kernproof_pool_alloc(Part, Bytes, __FILE__, __LINE__)               \
       : (void)0)

/* The pool has taken Part back. Kernels launched from now on must not use it.
 */
#define kernproof_pool_free(Part)                                              \
  (__kernproof_pool_free ? __kernproof_pool_free(Part, __FILE__, __LINE__)     \
                         : (void)0)

#endif /* KERNPROOF_POOL_H */
