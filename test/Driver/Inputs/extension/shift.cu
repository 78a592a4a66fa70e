#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <kernproof/torch.h>
#include <torch/library.h>

template <typename T> __global__ void shiftKernel(const T *In, T *Out, int By) {
  Out[threadIdx.x] = In[threadIdx.x + By];
}

static at::Tensor shift(const at::Tensor &In, int64_t By) {
  at::Tensor Out = at::empty({In.numel() - 1}, In.options());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(In.scalar_type(), "shift", [&] {
    shiftKernel<<<1, Out.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(
        In.data_ptr<scalar_t>(), Out.data_ptr<scalar_t>(), By);
  });
  return Out;
}

TORCH_LIBRARY(shift, Library) { Library.def("shift", shift); }
