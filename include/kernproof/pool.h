/*===- pool.h - Declares the parts of a memory pool ---------------*- C -*-===//
 *
 * To CUDA a pool is one allocation, so a kernel that overruns one of its parts
 * stays in bounds. A pool that makes these calls gives each part bounds of its
 * own. They do nothing in a program that has not loaded Kernproof's runtime by
 * the first of them, and need none of its libraries at link time.
 *
 *===----------------------------------------------------------------------===*/

#ifndef KERNPROOF_POOL_H
#define KERNPROOF_POOL_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

/* NOLINTBEGIN(readability-identifier-naming,modernize-*): this is C. */

/* What the runtime exports as __kernproof_pool. */
struct kernproof_pool_calls {
  void (*Declare)(const void *Part, size_t Bytes, const char *File,
                  unsigned Line);
  void (*Retract)(const void *Part, const char *File, unsigned Line);
  /* Calls Attach before each launch, until it returns true. */
  void (*WhenLaunching)(bool (*Attach)(void));
};

/* Null without the runtime. A checked object loads that privately, so a weak
 * symbol would not find it. */
static inline const struct kernproof_pool_calls *kernproof_pool(void) {
  static void *Found = &Found;
  void *Calls = __atomic_load_n(&Found, __ATOMIC_RELAXED);
  if (Calls == &Found) {
    void *Runtime = dlopen("libkernproof_rt.so", RTLD_NOW | RTLD_NOLOAD);
    Calls = Runtime ? dlsym(Runtime, "__kernproof_pool") : NULL;
    __atomic_store_n(&Found, Calls, __ATOMIC_RELAXED);
  }
  return (const struct kernproof_pool_calls *)Calls;
}

/* The pool has handed out Bytes at Part. This replaces the parts it overlaps.
 */
#define kernproof_pool_alloc(Part, Bytes)                                      \
  (kernproof_pool()                                                            \
       ? kernproof_pool()->Declare(Part, Bytes, __FILE__, __LINE__)            \
       : (void)0)

/* The pool has taken Part back. Kernels launched from now on must not use it.
 */
#define kernproof_pool_free(Part)                                              \
  (kernproof_pool() ? kernproof_pool()->Retract(Part, __FILE__, __LINE__)      \
                    : (void)0)

/* NOLINTEND(readability-identifier-naming,modernize-*) */

#endif /* KERNPROOF_POOL_H */
