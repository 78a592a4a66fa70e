// Each way to launch, stream order, graphs, and how a process ends.
// RUN: kernproof-clang++ %if !gpu %{ --kernproof-device=cpu %} -O1 %s -o %t -ldl -pthread
// RUN: %t | FileCheck %s

// RUN: rm -rf %t.dir && mkdir "%t.dir" && cd "%t.dir"
// RUN: env RANK=7 KERNPROOF_OPTIONS='report="rank %%q{RANK}.json":exitcode=42' \
// RUN:   sh -c '"$0" abort_after_a_fault; echo status $?; cat "rank 7.json"' %t \
// RUN:   2>/dev/null | FileCheck %s --check-prefix=JSON
// JSON: status 42
// JSON: "kind": "out-of-bounds"

// RUN: printf '\357\273\277# known\r\nout-of-bounds:fill\r\n' > known
// RUN: env KERNPROOF_OPTIONS=suppressions=known:summary=1 %t exit_after_a_fault \
// RUN:   2>&1 | FileCheck %s --check-prefix=SUPPRESSED
// SUPPRESSED: kernproof: no errors, 1 suppressed

#include "Inputs/scenario.h"

#include <dlfcn.h>
#include <kernproof/pool.h>
#include <thread>

__global__ void fill(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = i + 1;
}

__global__ void count(int *bins, const int *keys) {
  atomicAdd(&bins[keys[threadIdx.x]], 1);
}

__global__ void stage(int *out, const int *keys) {
  extern __shared__ int tile[];
  tile[keys[0] + 20000] = 5;
  out[0] = tile[keys[0] + 20000];
}

__global__ void viaTable(int *const *table, int index) { table[0][index] += 1; }

// CHECK-LABEL: == every_way_to_launch
// CHECK-NEXT: no errors; {{.*}} 6 launches: 0 proved, 6 checked, 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(every_way_to_launch, "summary=1") {
  ZEROED(int, bins, 4);
  ZEROED(int, keys, 32);
  void *arguments[] = {&bins, &keys};
  void (*volatile pointer)(int *, const int *) = count;
  cudaLaunchConfig_t config{dim3(1), dim3(32)};
  pointer<<<1, 32>>>(bins, keys);
  count<<<1, 32, 0, cudaStreamPerThread>>>(bins, keys);
  OK(cudaLaunchKernel((void *)pointer, 1, 32, arguments));
  OK(cudaLaunchKernelEx(&config, count, bins, keys));
  OK(cudaLaunchCooperativeKernel((void *)count, 1, 32, arguments));
  cudaKernel_t handle;
  OK(cudaGetKernel(&handle, count));
  OK(cudaLaunchKernel((void *)handle, 1, 32, arguments));
  EXPECT(fetch(bins) == 192);
}

// CHECK-LABEL: == launch_through_a_pointer
// CHECK: launches.cu:[[#@LINE+5]]:3: note: launched here with <<<1, 32>>> and n = 5
// CHECK: status 1
SCENARIO(launch_through_a_pointer) {
  ZEROED(int, out, 4);
  void (*volatile pointer)(int *, int) = fill;
  pointer<<<1, 32>>>(out, 5);
}

// CHECK-LABEL: == launch_with_attributes
// CHECK: launches.cu:[[#@LINE+5]]:3: note: launched here
// CHECK: status 1
SCENARIO(launch_with_attributes) {
  ZEROED(int, out, 4);
  cudaLaunchConfig_t config{dim3(1), dim3(32)};
  cudaLaunchKernelEx(&config, fill, out, 5);
}

// CHECK-LABEL: == node_that_a_kernel_may_update
// CHECK-NEXT: no errors; {{.*}} 1 launch: 0 proved, 0 checked, 1 unchecked
SCENARIO(node_that_a_kernel_may_update, "summary=1") {
  ZEROED(int, out, 4);
  cudaLaunchAttribute updatable = {cudaLaunchAttributeDeviceUpdatableKernelNode};
  updatable.val.deviceUpdatableKernelNode.deviceUpdatable = 1;
  cudaLaunchConfig_t config{dim3(1), dim3(32), 0, newStream(), &updatable, 1};
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  OK(cudaStreamBeginCapture(config.stream, cudaStreamCaptureModeGlobal));
  OK(cudaLaunchKernelEx(&config, fill, out, 4));
  OK(cudaStreamEndCapture(config.stream, &graph));
  OK(cudaGraphInstantiate(&exec, graph));
  OK(cudaGraphLaunch(exec, config.stream));
  OK(cudaDeviceSynchronize());
}

// CHECK-LABEL: == attributes_reach_the_variant
// CHECK-NEXT: no errors; {{.*}} 1 launch: 0 proved, 1 checked
// CHECK-NEXT: status 0
SCENARIO(attributes_reach_the_variant, "summary=1") {
  ZEROED(int, out, 1);
  OK(cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize,
                          90000));
  stage<<<1, 1, 90000>>>(out, out);
  EXPECT(fetch(out) == 5);
}

// CHECK-LABEL: == bad_launches
// CHECK-NEXT: launches.cu:[[#@LINE+7]]:3: error: fill<<<0, 32>>> cannot run: gridDim.x is 0 [bad-launch]
// CHECK: cannot run: a block has 2048 threads, but the limit is 1024
// CHECK: cannot run: it asks for 90000 bytes of dynamic shared memory, but the kernel's limit is 49152
// CHECK: kernproof: 3 errors
// CHECK-NEXT: status 1
SCENARIO(bad_launches, "halt_on_error=0") {
  ZEROED(int, out, 4);
  fill<<<0, 32>>>(out, 0);
  EXPECT(cudaGetLastError() != cudaSuccess);
  count<<<1, dim3(64, 32)>>>(out, out);
  stage<<<1, 1, 90000>>>(out, out);
}

// CHECK-LABEL: == each_line_once
// CHECK-NEXT: error: write to out[
// CHECK-NOT: error:
// CHECK: kernproof: 1 error; {{.*}} 5000 launches
// CHECK-NEXT: status 1
SCENARIO(each_line_once, "halt_on_error=0") {
  ZEROED(int, out, 4);
  for (int i = 0; i < 5000; ++i)
    fill<<<1, 32>>>(out, 5 + i % 7);
  EXPECT(fetch(out + 3) == 4);
}

// CHECK-LABEL: == many_threads
// CHECK-NEXT: no errors; {{.*}} 4000 launches: 2000 proved, 2000 checked, 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(many_threads, "summary=1:quarantine_size_mb=1") {
  auto work = [] {
    cudaStream_t stream = newStream();
    ZEROED(int *, table, 1);
    OK(cudaDeviceSynchronize());
    for (int n = 1; n <= 250; ++n) {
      int *out;
      OK(cudaMallocAsync(&out, n * sizeof(int), stream));
      OK(cudaMemcpyAsync(table, &out, 8, cudaMemcpyHostToDevice, stream));
      fill<<<1, 256, 0, stream>>>(out, n);
      viaTable<<<1, 1, 0, stream>>>(table, n - 1);
      OK(cudaStreamSynchronize(stream));
      OK(cudaFreeAsync(out, stream));
    }
  };
  std::thread threads[8];
  for (std::thread &each : threads)
    each = std::thread(work);
  for (std::thread &each : threads)
    each.join();
}

// CHECK-LABEL: == free_overtakes_a_kernel
// CHECK-NEXT: launches.cu:[[#@LINE+9]]:6: error: this free is not ordered after kernel fill, which uses the buffer in another stream [use-after-free]
// CHECK: launches.cu:[[#@LINE+7]]:3: note: kernel fill was issued here
// CHECK: status 1
SCENARIO(free_overtakes_a_kernel) {
  cudaStream_t first = newStream(), second = newStream();
  int *out;
  OK(cudaMallocAsync(&out, 128, first));
  OK(cudaStreamSynchronize(first));
  fill<<<1, 32, 0, second>>>(out, 32);
  OK(cudaFreeAsync(out, first));
}

// CHECK-LABEL: == ordered_frees
// CHECK-NEXT: status 0
SCENARIO(ordered_frees) {
  cudaEvent_t done;
  OK(cudaEventCreate(&done));
  for (int way = 0; way < 6; ++way) {
    cudaStream_t user = newStream(way < 5 ? cudaStreamNonBlocking : 0);
    cudaStream_t freer = way < 5 ? newStream() : nullptr;
    int *out;
    OK(cudaMallocAsync(&out, 128, user));
    fill<<<1, 32, 0, user>>>(out, 32);
    OK(cudaEventRecord(done, user));
    if (way == 0)
      OK(cudaStreamWaitEvent(freer, done));
    if (way == 1)
      OK(cudaEventSynchronize(done));
    if (way == 2)
      OK(cudaStreamSynchronize(user));
    if (way == 3)
      OK(cudaDeviceSynchronize());
    while (way == 4 && cudaEventQuery(done) == cudaErrorNotReady) {
    }
    OK(cudaFreeAsync(out, freer));
  }
}

template <typename Body> cudaGraph_t capture(Body body) {
  cudaStream_t stream = newStream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body(stream);
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec;
  OK(cudaGraphInstantiate(&exec, graph));
  return exec;
}

// CHECK-LABEL: == first_launches_under_capture
// CHECK-NEXT: no errors; {{.*}} 9 launches: 3 proved, 6 checked, 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(first_launches_under_capture, "summary=1") {
  ZEROED(int, bins, 4);
  ZEROED(int, keys, 32);
  ZEROED(int *, table, 1);
  cudaGraph_t graph = capture([&](cudaStream_t stream) {
    fill<<<1, 32, 0, stream>>>(bins + 1, 3);
    count<<<1, 32, 0, stream>>>(bins, keys);
    viaTable<<<1, 1, 0, stream>>>(table, 9);
  });
  cudaGraphExec_t exec = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) {
    ZEROED(int, later, 10);
    OK(cudaMemcpy(table, &later, 8, cudaMemcpyHostToDevice));
    OK(cudaGraphLaunch(exec, 0));
    EXPECT(fetch(later + 9) == 1);
    OK(cudaFree(later));
  }
  EXPECT(fetch(bins) == 96);
}

// CHECK-LABEL: == replay_after_free
// CHECK-NEXT: error: 'out' has been freed, but a graph that uses it here is launched [use-after-free]
// CHECK: launches.cu:[[#@LINE+13]]:3: note: the graph is launched here
// CHECK: launches.cu:[[#@LINE+11]]:6: note: 'out' was freed here
// CHECK: status 1
SCENARIO(replay_after_free) {
  ZEROED(int, out, 32);
  ZEROED(int, untouched, 32);
  cudaGraphExec_t exec = instantiate(capture([&](cudaStream_t stream) {
    fill<<<1, 32, 0, stream>>>(out, 32);
    fill<<<1, 32, 0, stream>>>(untouched, 0);
  }));
  OK(cudaFree(untouched));
  OK(cudaGraphLaunch(exec, 0));
  OK(cudaFree(out));
  cudaGraphLaunch(exec, 0);
}

// CHECK-LABEL: == nodes_and_updates
// CHECK-NEXT: updated
// CHECK-NEXT: error: write to out[8] is 1 element past the end
// CHECK: launches.cu:[[#@LINE+22]]:6: note: launched here with <<<1, 32>>> and n = 9
// CHECK: status 1
SCENARIO(nodes_and_updates) {
  ZEROED(int, first, 4);
  ZEROED(int, second, 8);
  int *out = first, n = 4;
  void *arguments[] = {&out, &n};
  cudaKernelNodeParams params{(void *)fill, dim3(1), dim3(32), 0, arguments};
  cudaGraph_t graph;
  cudaGraphNode_t node;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
  cudaGraphExec_t exec = instantiate(graph);
  OK(cudaGraphLaunch(exec, 0));
  EXPECT(fetch(first + 3) == 4);
  out = second, n = 8;
  OK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
  OK(cudaFree(first));
  OK(cudaGraphLaunch(exec, 0));
  EXPECT(fetch(second + 7) == 8);
  puts("updated");
  n = 9;
  OK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
  OK(cudaGraphLaunch(exec, 0));
}

__device__ int wide[101];

// CHECK-LABEL: == nodes_that_overrun
// CHECK-NEXT: error: a copy node writes 404 bytes, which reaches 4 bytes past the end
// CHECK: error: a memset node writes 404 bytes
// CHECK: error: a copy node reads 404 bytes
// CHECK: status 1
SCENARIO(nodes_that_overrun, "halt_on_error=0") {
  ZEROED(int, to, 100);
  ZEROED(int, from, 101);
  cudaGraph_t graph;
  cudaGraphNode_t node;
  OK(cudaGraphCreate(&graph, 0));
  for (size_t n : {100, 101}) {
    cudaMemsetParams set{to, 0, 0, sizeof(int), n, 1};
    cudaError_t expected = n == 100 ? cudaSuccess : cudaErrorInvalidValue;
    EXPECT(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, from, 4 * n,
                                    cudaMemcpyDefault) == expected);
    EXPECT(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &set) == expected);
    EXPECT(cudaGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, wide, to,
                                          4 * n, 0, cudaMemcpyDefault) ==
           expected);
  }
}

// CHECK-LABEL: == replay_sets_freed_memory
// CHECK-NEXT: error: this graph copies or sets a buffer that has been freed
// CHECK: status 1
SCENARIO(replay_sets_freed_memory) {
  ZEROED(int, p, 1);
  cudaGraphExec_t exec;
  OK(cudaGraphInstantiate(&exec, capture([&](cudaStream_t stream) {
    OK(cudaMemsetAsync(p, 0, 4, stream));
  })));
  OK(cudaGraphLaunch(exec, 0));
  OK(cudaFree(p));
  cudaGraphLaunch(exec, 0);
}

// A graph may go on using a part that its pool has taken back, but not a block
// that is gone. One launch is checked and one proved.
// CHECK-LABEL: == replay_in_a_pool
// CHECK-NEXT: replayed
// CHECK-NEXT: error: 'bins' has been freed, but a graph that uses it here
// CHECK: error: 'out' has been freed, but a graph that uses it here
// CHECK: 2 launches: 1 proved, 1 checked, 0 unchecked
SCENARIO(replay_in_a_pool) {
  ZEROED(int, block, 1024);
  int *part = block + 256;
  kernproof_pool_alloc(part, 32 * sizeof(int));
  cudaGraph_t graph = capture([&](cudaStream_t stream) {
    count<<<1, 32, 0, stream>>>(part, block);
    fill<<<1, 32, 0, stream>>>(part, 32);
  });
  kernproof_pool_free(part);
  cudaGraphExec_t exec;
  OK(cudaGraphInstantiate(&exec, graph));
  OK(cudaGraphLaunch(exec, 0));
  puts("replayed");
  OK(cudaFree(block));
  cudaGraphLaunch(exec, 0);
}

// CHECK-LABEL: == captured_nodes_show_the_original
// CHECK-NEXT: no errors; {{.*}} 2 launches: 0 proved, 2 checked
// CHECK-NEXT: status 0
SCENARIO(captured_nodes_show_the_original, "summary=1") {
  ZEROED(int, bins, 1);
  ZEROED(int, keys, 32);
  cudaGraph_t graph = capture(
      [&](cudaStream_t stream) { count<<<1, 32, 0, stream>>>(bins, keys); });
  cudaGraphExec_t exec = instantiate(graph);
  OK(cudaGraphLaunch(exec, 0));
  cudaGraphNode_t node;
  size_t nodes = 1;
  cudaKernelNodeParams params;
  OK(cudaGraphGetNodes(graph, &node, &nodes));
  OK(cudaGraphKernelNodeGetParams(node, &params));
  EXPECT(params.func == (void *)count);
  params.blockDim = 8;
  OK(cudaGraphKernelNodeSetParams(node, &params));
  cudaGraphExecUpdateResultInfo result;
  OK(cudaGraphExecUpdate(exec, graph, &result));
  OK(cudaGraphLaunch(exec, 0));
  EXPECT(fetch(bins) == 40);
}

static void fault() {
  ZEROED(int, out, 4);
  fill<<<1, 32>>>(out, 5);
}

// CHECK-LABEL: == exit_after_a_fault
// CHECK-NEXT: [out-of-bounds]
// CHECK: status 1
SCENARIO(exit_after_a_fault, "halt_on_error=0") {
  fault();
  exit(0);
}

// CHECK-LABEL: == quick_exit_after_a_fault
// CHECK-NEXT: [out-of-bounds]
// CHECK: status 1
SCENARIO(quick_exit_after_a_fault, "halt_on_error=0") {
  fault();
  quick_exit(0);
}

// CHECK-LABEL: == _exit_after_a_fault
// CHECK-NEXT: [out-of-bounds]
// CHECK: status 1
SCENARIO(_exit_after_a_fault, "halt_on_error=0") {
  fault();
  _exit(0);
}

// CHECK-LABEL: == _exit_with_a_status
// CHECK-NEXT: status 7
SCENARIO(_exit_with_a_status) {
  ZEROED(int, unused, 1);
  _Exit(7);
}

// CHECK-LABEL: == abort_after_a_fault
// CHECK-NEXT: [out-of-bounds]
// CHECK: status 1
SCENARIO(abort_after_a_fault, "halt_on_error=0") {
  fault();
  abort();
}

// CHECK-LABEL: == abort_without_a_fault
// CHECK-NEXT: signal 6
SCENARIO(abort_without_a_fault) {
  ZEROED(int, out, 4);
  abort();
}

// CHECK-LABEL: == reset_after_a_fault
// CHECK-NEXT: [out-of-bounds]
// CHECK: error: atomic update of bins[1]
// CHECK: kernproof: 2 errors; {{.*}} 0 unchecked
// CHECK-NEXT: status 1
SCENARIO(reset_after_a_fault, "halt_on_error=0") {
  fault();
  OK(cudaDeviceReset());
  ZEROED(int, bins, 1);
  fill<<<1, 1>>>(bins, 1);
  count<<<1, 1>>>(bins, bins);
}

// CHECK-LABEL: == wait_in_unpatched_code
// CHECK-NEXT: [out-of-bounds]
// CHECK-NOT: went on
// CHECK: status 1
SCENARIO(wait_in_unpatched_code) {
  fault();
  UNPATCHED(cudaDeviceSynchronize)();
  puts("went on");
}

// CHECK-LABEL: == copy_in_unpatched_code
// CHECK-NEXT: [out-of-bounds]
// CHECK-NOT: went on
// CHECK: status 1
SCENARIO(copy_in_unpatched_code) {
  int result;
  ZEROED(int, out, 4);
  fill<<<1, 32>>>(out, 5);
  UNPATCHED(cudaMemcpy, void *, void *, size_t, int)(&result, out, 4, cudaMemcpyDefault);
  puts("went on");
}

// CHECK-LABEL: == allocations_of_unpatched_code
// CHECK-NEXT: error: write to out[50] is 1 element past the end of a buffer of 50 ints
// CHECK: note: 'out' is a variable, or was allocated by code built without Kernproof (200 bytes)
// CHECK: status 1
SCENARIO(allocations_of_unpatched_code) {
  ZEROED(int, out, 10);
  OK(UNPATCHED(cudaFree, void *)(out));
  OK(UNPATCHED(cudaMalloc, void *, size_t)(&out, 200));
  fill<<<1, 64>>>(out, 50);
  fill<<<1, 64>>>(out, 51);
}

// CHECK-LABEL: == loaded_pointers_of_unpatched_code
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: read of {{.*}}[50] is 1 element past the end of a buffer of 50 ints
// CHECK: 1 error; {{.*}} 0 unchecked, 1 violated
// CHECK-NEXT: status 1
SCENARIO(loaded_pointers_of_unpatched_code) {
  for (int n : {60, 50}) {
    int *row, **table;
    OK(UNPATCHED(cudaMalloc, void *, size_t)(&row, n * sizeof(int)));
    OK(UNPATCHED(cudaMalloc, void *, size_t)(&table, 8));
    OK(cudaMemcpy(table, &row, 8, cudaMemcpyHostToDevice));
    viaTable<<<1, 1>>>(table, 50);
    OK(cudaDeviceSynchronize());
    puts("in bounds");
  }
}

// The table's records are confirmed one by one among few, and at last by a
// probe among many.
// CHECK-LABEL: == address_reused_unseen
// CHECK-NOT: error:
// CHECK: status 0
SCENARIO(address_reused_unseen, "quarantine_size_mb=0") {
  ZEROED(int *, table, 1);
  for (int round = 0; round < 30; ++round) {
    ZEROED(int, row, 10);
    OK(cudaMemcpy(table, &row, 8, cudaMemcpyHostToDevice));
    viaTable<<<1, 1>>>(table, 9);
    viaTable<<<1, 1>>>(table, 9);
    OK(UNPATCHED(cudaFree, void *)(row));
    int *old = row;
    OK(UNPATCHED(cudaMalloc, void *, size_t)(&row, 42 * sizeof(int)));
    if (row == old)
      viaTable<<<1, 1>>>(table, 41);
    OK(cudaDeviceSynchronize());
    for (int more = 0; more < 200; ++more)
      OK(cudaMalloc(&row, 1024));
  }
}

// CHECK-LABEL: == unseen_free_among_many
// CHECK-NEXT: note: code built without Kernproof freed memory unseen
// CHECK-NEXT: 1 launch: 0 proved, 0 checked, 1 unchecked
// CHECK-NEXT: status 0
SCENARIO(unseen_free_among_many) {
  int *out;
  for (int i = 0; i < 3000; ++i)
    OK(cudaMalloc(&out, 4));
  fill<<<1, 1>>>(out, 1);
  OK(UNPATCHED(cudaFree, void *)(out));
}

// CHECK-LABEL: == forked_child_is_quiet
// CHECK-NEXT: kernproof: no errors
// CHECK-NEXT: status 0
SCENARIO(forked_child_is_quiet, "summary=1") {
  if (fork() == 0)
    exit(0);
  wait(nullptr);
}

// CHECK-LABEL: == own_status
// CHECK-NEXT: status 7
SCENARIO(own_status) { exit(7); }

// CHECK-LABEL: == missing_check
// CHECK-NEXT: error: kernel fill was built without the check 'race'; rebuild with --kernproof-checks=race
// CHECK: status 2
SCENARIO(missing_check, "checks=race") { fill<<<1, 1>>>(nullptr, 0); }

// CHECK-LABEL: == wrong_option
// CHECK-NEXT: kernproof: error: KERNPROOF_OPTIONS: halt_on_error=2: expected 0 or 1
// CHECK-NEXT: status 2
SCENARIO(wrong_option, "halt_on_error=2") {}

// CHECK-LABEL: == report_in_a_missing_folder
// CHECK-NEXT: kernproof: error: {{.*}}missing/report.json
// CHECK-NEXT: status 2
SCENARIO(report_in_a_missing_folder, "report=missing/report.json") {}

// CHECK-LABEL: == other_version
// CHECK-NEXT: kernproof: error: old.cu was built by another version of Kernproof
// CHECK-NEXT: status 2
SCENARIO(other_version) {
  struct { unsigned version; const char *file; } old{0, "old.cu"};
  ((void (*)(void *))dlsym(RTLD_DEFAULT, "__kernproof_register"))(&old);
}
