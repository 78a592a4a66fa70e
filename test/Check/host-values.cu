// Ways in which host code computes a launch. Kernel N + 1 is the faulty twin of
// kernel N, for each even N.
//
// RUN: %compile-sides
// RUN: not kernproof check --checks=memory %sides 2> %t.err | FileCheck %s
// RUN: FileCheck %s --input-file=%t.err --check-prefix=FOUND

template <int Tag> __global__ void put(float *out, int at) { out[at] = Tag; }

// Two fields share a register.
// CHECK-LABEL: kernel put<0>
// CHECK: proved
// CHECK-LABEL: kernel put<1>
// CHECK: checked it fails for
struct Size {
  int width, height;
};
static Size makeSize(int width, int height) { return {width, height}; }
void packed(bool small) {
  const Size size = small ? makeSize(2, 2) : makeSize(4, 8);
  put<0><<<1, 1>>>(allocate(9), size.height);
  put<1><<<1, 1>>>(allocate(8), size.height);
}

// CHECK-LABEL: kernel put<2>
// CHECK: proved
// CHECK-LABEL: kernel put<3>
// CHECK: violated
void narrowCounter() {
  float *fits = allocate(256), *tooShort = allocate(200);
  unsigned char slot = 0;
  for (int step = 0; step < 1000; ++step, ++slot) {
    put<2><<<1, 1>>>(fits, slot);
    put<3><<<1, 1>>>(tooShort, slot);
  }
}

// CHECK-LABEL: kernel put<4>
// CHECK: proved
// CHECK-LABEL: kernel put<5>
// CHECK: checked it fails for
void pingPong(unsigned step) {
  float *even[] = {allocate(10), allocate(10)}, *uneven[] = {even[0], allocate(9)};
  put<4><<<1, 1>>>(even[step % 2], 9);
  put<5><<<1, 1>>>(uneven[step % 2], 9);
}

// CHECK-LABEL: kernel put<6>
// CHECK: proved
// CHECK-LABEL: kernel put<7>
// CHECK: violated
void aligning() {
  const size_t odd = reinterpret_cast<size_t>(allocate(8) + 1);
  put<6><<<1, 1>>>(reinterpret_cast<float *>((odd + 15) & ~size_t{15}), 3);
  if (odd % 16 == 0)
    put<6><<<1, 1>>>(nullptr, 0);
  else
    put<7><<<1, 1>>>(nullptr, 0);
}

// CHECK-LABEL: kernel put<8>
// CHECK: proved
// CHECK-LABEL: kernel put<9>
// CHECK: violated
static void halve(float *data, int count) {
  put<8><<<1, 1>>>(data, count - 1);
  put<9><<<1, 1>>>(data, count == 2 ? 2 : 0);
  if (count > 1)
    halve(data + count / 2, count / 2);
}
void recursion() { halve(allocate(8), 8); }

// A loop that fills an array leaves the fields beside it alone.
// CHECK-LABEL: kernel put<10>
// CHECK: proved
// CHECK-LABEL: kernel put<11>
// CHECK: violated
void besideAnArray() {
  struct {
    int weights[100];
    float *data;
  } model;
  model.data = allocate(4);
  for (int i = 0; i < 100; ++i)
    model.weights[i] = i;
  put<10><<<1, 1>>>(model.data, 3);
  put<11><<<1, 1>>>(model.data, 4);
}

// Each of a few sizes is timed many times.
// CHECK-LABEL: kernel put<12>
// CHECK: proved
// CHECK-LABEL: kernel put<13>
// CHECK: violated
void sweep() {
  float *data = allocate(64);
  for (int at = 1; at <= 64; at *= 2)
    for (int repeat = 0; repeat < 1000; ++repeat) {
      put<12><<<1, 1>>>(data, at - 1);
      put<13><<<1, 1>>>(data, at);
    }
}

// What the conditions on the way rule out is no launch.
// CHECK-LABEL: kernel put<14>
// CHECK: proved
void upToLimit(int limit) {
  if (limit > 4)
    return;
  for (int at = 0; at < 8; ++at)
    if (at < limit)
      put<14><<<1, 1>>>(allocate(4), at);
}

// Local classes of one name make kernels of one name.
// CHECK-LABEL: kernel apply
// CHECK: violated
template <typename Body> __global__ void apply(float *out) { out[threadIdx.x] = Body::Value; }
void sameName() {
  {
    struct Body { enum { Value = 1 }; };
    apply<Body><<<1, 2>>>(allocate(1));
  }
  struct Body { enum { Value = 2 }; };
  apply<Body><<<1, 1>>>(allocate(1));
}

// The arguments of a launch make another.
// CHECK-LABEL: kernel fill
// CHECK: violated
template <int = 0> __global__ void fill(float *out, int value) { out[threadIdx.x] = value; }
static int launchInside() {
  fill<<<1, 1>>>(allocate(1), 0);
  return 1;
}
void nested() { fill<<<1, 64>>>(allocate(32), launchInside()); }

// A test that is not followed may keep out the faulty call.
// CHECK-LABEL: kernel guarded
// CHECK: checked it fails in a launch that the host may avoid
// FOUND: [[@LINE+1]]:{{.*}} warning: write to out[0] is in host memory{{.*}}, unless a test in the host code
template <int = 0> __global__ void guarded(float *out) { *out = 0; }
bool isOnDevice(const char *mode);
static void runIn(const char *mode, float *data) {
  if (isOnDevice(mode))
    guarded<<<1, 1>>>(data);
}
void modes() {
  float onHost;
  runIn("gpu", allocate(1));
  runIn("cpu", &onHost);
}

// The solver may name a block that the launch does not have.
// FOUND-NOT: block (1,0,0){{[[:space:]].*}}<<<1,
__global__ void unguarded(float *out) { out[globalId()] = 0; }
void optionalSizes(int count, char **words) {
  int threads = 64, size = 64;
  if (count > 1)
    threads = atoi(words[1]);
  if (count > 2)
    size = atoi(words[2]);
  unguarded<<<(size + unsigned(threads) - 1) / threads, threads>>>(allocate(size));
}
