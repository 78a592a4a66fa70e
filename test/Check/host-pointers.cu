// Launches, writes and frees that happen through pointers are not overlooked.
//
// RUN: %compile-sides
// RUN: not kernproof check --checks=memory %sides | FileCheck %s

template <int Tag> __global__ void put(float *out, int at) { out[at] = Tag; }

// CHECK-LABEL: kernel put<0>
// CHECK: checked 'out' may have been freed
struct Node {
  float *data;
  Node *next;
};
static void release(Node *node) {
  if (!node)
    return;
  release(node->next);
  cudaFree(node->data);
}
static void afterRecursiveFree() {
  float *data = allocate(1);
  Node second = {data, nullptr}, first = {nullptr, &second};
  release(&first);
  put<0><<<1, 1>>>(data, 0);
}

// CHECK-LABEL: kernel put<1>
// CHECK: checked 'out' may have been freed
float *&slotOf(int key);
static void afterFreeFromTable() {
  float *data = slotOf(1) = allocate(1);
  cudaFree(slotOf(1));
  put<1><<<1, 1>>>(data, 0);
}

// CHECK-LABEL: kernel put<2>
// CHECK: checked
static int fromOption;
static int *const options[20] = {&fromOption};
static void afterOptionTable(int which) {
  fromOption = 0;
  *options[which] = 1;
  put<2><<<1, 1>>>(allocate(1), fromOption);
}

// CHECK-LABEL: kernel put<3>
// CHECK: checked
static void setAll(int value, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, value);
  *__builtin_va_arg(rest, int *) = value;
  __builtin_va_end(rest);
}
static void afterVariadic() {
  int at = 0;
  setAll(1, &at);
  put<3><<<1, 1>>>(allocate(1), at);
}

// CHECK-LABEL: kernel put<4>
// CHECK: checked
extern "C" long read(int, void *, size_t);
static void afterRead() {
  struct {
    int rows, columns;
  } header = {};
  read(0, &header.rows, sizeof header);
  put<4><<<1, 1>>>(allocate(1), header.columns);
}

// A global's destructor changes nothing before the program ends.
// CHECK-LABEL: kernel put<5>
// CHECK: proved
struct Buffer {
  float *data = allocate(1);
  ~Buffer() { cudaFree(data); }
};
static void withSingleton() {
  static Buffer only;
  put<5><<<1, 1>>>(only.data, 0);
}

// CHECK-LABEL: kernel put<6>
// CHECK: violated
static void launchAt(long at) { put<6><<<1, 1>>>(allocate(1), at); }
static void lastLaunch(void (*launch)(long)) {
  launch(0);
  if (atoi("")) {
    launch(1);
    exit(0);
  }
}

int main(int count, char **) {
  lastLaunch(launchAt);
  withSingleton();
  withSingleton();
  afterRecursiveFree();
  afterFreeFromTable();
  afterOptionTable(count);
  afterVariadic();
  afterRead();
}
