//===- foreign_launches.cpp - Launches in other compilers' objects --------===//
//
// A link that has such objects compiles this file with the host pass, and wraps
// each function that it defines. Their launches then reach the runtime, which
// checks those of checked kernels and counts the others.
//
//===----------------------------------------------------------------------===//

struct Dim3 {
  unsigned X, Y, Z;
};

#define WRAP(Name, Callee)                                                     \
  int __real_##Callee(void *, Dim3, Dim3, void **, unsigned long, void *);     \
  __attribute__((visibility("hidden"))) int __wrap_##Name(                     \
      void *Kernel, Dim3 Grid, Dim3 Block, void **Arguments,                   \
      unsigned long Shared, void *Stream) {                                    \
    return __real_##Callee(Kernel, Grid, Block, Arguments, Shared, Stream);    \
  }

#define WRAP_EXTENDED(Name)                                                    \
  int __real_##Name(void *, void *, void **);                                  \
  __attribute__((visibility("hidden"))) int __wrap_##Name(                     \
      void *Configuration, void *Kernel, void **Arguments) {                   \
    return __real_##Name(Configuration, Kernel, Arguments);                    \
  }

extern "C" {
WRAP(__cudaLaunchKernel, cudaLaunchKernel)
WRAP(__cudaLaunchKernel_ptsz, cudaLaunchKernel_ptsz)
WRAP(cudaLaunchKernel, cudaLaunchKernel)
WRAP(cudaLaunchKernel_ptsz, cudaLaunchKernel_ptsz)
WRAP(cudaLaunchCooperativeKernel, cudaLaunchCooperativeKernel)
WRAP(cudaLaunchCooperativeKernel_ptsz, cudaLaunchCooperativeKernel_ptsz)
WRAP_EXTENDED(cudaLaunchKernelExC)
WRAP_EXTENDED(cudaLaunchKernelExC_ptsz)
}
