//===- unchecked_file.h - Lists a file that nvcc compiled -------*- C++ -*-===//
//
// Included before such a file, with its name and the runtime's path as macros.
//
//===----------------------------------------------------------------------===//

#include <dlfcn.h>

__attribute__((constructor)) static void __kernproof_list_this_file() {
  // By name first: a process must have one runtime, wherever it came from.
  void *Runtime = dlopen("libkernproof_rt.so", RTLD_NOW | RTLD_NODELETE);
  if (!Runtime)
    Runtime = dlopen(__KERNPROOF_RUNTIME__, RTLD_NOW | RTLD_NODELETE);
  if (void *List = Runtime ? dlsym(Runtime, "__kernproof_unchecked_file") : 0)
    ((void (*)(const char *))List)(__KERNPROOF_FILE__);
}
