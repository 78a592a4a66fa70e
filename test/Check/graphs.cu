// A graph's kernel runs after the capture, and may be given other arguments.
//
// RUN: kernproof check %s 2>&1 | FileCheck %s --implicit-check-not=uninitialized

// CHECK: load in {{.*}} checked it depends on a launch that is not in sight
__global__ void copy(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; }

void run(cudaStream_t stream, const float *data) {
  float *in, *out;
  cudaMalloc(&in, 128);
  cudaMalloc(&out, 128);
  cudaGraph_t graph;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  copy<<<1, 32, 0, stream>>>(in, out);
  cudaStreamEndCapture(stream, &graph);
  cudaMemcpy(in, data, 128, cudaMemcpyHostToDevice);

  cudaGraphNode_t node;
  size_t count = 1;
  cudaKernelNodeParams parameters;
  cudaGraphGetNodes(graph, &node, &count);
  cudaGraphKernelNodeGetParams(node, &parameters);
  parameters.blockDim.x = 64;
  cudaGraphKernelNodeSetParams(node, &parameters);
}
