// RUN: %compile-sides
// RUN: kernproof cfg %sides --kernel reduce -o %t.dot
// RUN: FileCheck %s --input-file=%t.dot
// RUN: kernproof cfg %sides --kernel Scale | FileCheck %s --check-prefix=FUNCTOR
// RUN: kernproof cfg %sides --kernel launch | FileCheck %s --check-prefix=LAMBDA
// RUN: kernproof cfg %sides -o %t.svg
// RUN: FileCheck %s --input-file=%t.svg --check-prefix=SVG
// RUN: kernproof check %sides --report %t.html
// RUN: FileCheck %s --input-file=%t.html --check-prefix=HTML
// RUN: not kernproof cfg %sides -o %t.png 2>&1 | FileCheck %s --check-prefix=FORMAT

// SVG: <svg
// SVG: &lt;b&gt;&quot;\N&amp;&quot;&lt;/b&gt;
// HTML: divergent branch
// FORMAT: error: '{{.*}}.png' must end in .dot or .svg

// CHECK: label=<<b>reduce</b>>
// CHECK: [[@LINE+8]] part[threadIdx.x&#93; = in[globalId()&#93;;
// CHECK: load in (global): proved, 4 sectors
// CHECK: store part (shared): proved, 1 wavefront
// CHECK: uniform branch
// CHECK: > barrier<
// CHECK: divergent branch
__global__ void reduce(const float *in, float *out) {
  __shared__ float part[64];
  part[threadIdx.x] = in[globalId()];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) // <b>"\N&"</b>
      part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0)
    out[blockIdx.x] = part[0];
}
// CHECK: [label="true", color=
// CHECK: style=dashed

template <typename Body> __global__ void parallel_for(int n, Body body) {
  if (globalId() < n)
    body(globalId());
}

// FUNCTOR: parallel_for&lt;Scale&gt;</b><br/>runs the operator() at cfg.cu:[[@LINE+5]]
// FUNCTOR: store body{{.*}} (global): proved
// FUNCTOR-NOT: subgraph
struct Scale {
  float *Data;
  __device__ void operator()(int i) const { Data[i] *= 2; }
};

void launch() {
  float *Data = allocate(128);
  reduce<<<2, 64>>>(Data, allocate(2));
  parallel_for<<<1, 128>>>(100, Scale{Data});
  // LAMBDA: parallel_for&lt;lambda in launch&gt;</b><br/>runs the operator() at cfg.cu:[[@LINE+3]]
  // LAMBDA: if (Data[i&#93; &lt; 0)
  // LAMBDA: divergent branch
  parallel_for<<<1, 128>>>(100, [=] __device__(int i) {
    if (Data[i] < 0)
      Data[i] = 0;
  });
}
