// Kernels in words that CUDA and OpenCL C both define. Each takes the same
// parameters, and runs one thread for each of the side * side elements.

#define BLOCK 256
#define TILE 16
#define PARAMETERS                                                             \
  GLOBAL float *out, GLOBAL const float *x, GLOBAL const int *index, int side

KERNEL saxpy(PARAMETERS) {
  int i = GROUP * THREADS + THREAD;
  if (i < side * side)
    out[i] = 0.5f * x[i] + out[i];
}

KERNEL stencil(PARAMETERS) {
  int column = GROUP * THREADS + THREAD, row = GROUP_Y * THREADS_Y + THREAD_Y;
  int i = row * side + column;
  if (row > 0 && row < side - 1 && column > 0 && column < side - 1)
    out[i] = 0.25f * (x[i - 1] + x[i + 1] + x[i - side] + x[i + side]);
}

// No launch can prove its index, so its checks run.
KERNEL gather(PARAMETERS) {
  int i = GROUP * THREADS + THREAD;
  if (i < side * side)
    out[i] = x[index[i]];
}

KERNEL stride(PARAMETERS) {
  for (int i = GROUP * THREADS + THREAD; i < side * side; i += GROUPS * THREADS)
    out[i] = 0.5f * x[i] + out[i];
}

KERNEL softplus(PARAMETERS) {
  int i = GROUP * THREADS + THREAD;
  if (i < side * side)
    out[i] = LOG(1 + EXP(x[i]));
}

KERNEL product(PARAMETERS) {
  int column = GROUP * THREADS + THREAD, row = GROUP_Y * THREADS_Y + THREAD_Y;
  float sum = 0;
  for (int k = 0; k < 2 * TILE; ++k)
    sum += x[row * side + k] * x[k * side + column];
  out[row * side + column] = sum;
}

KERNEL tiled(PARAMETERS) {
  SHARED float a[TILE][TILE], b[TILE][TILE];
  int column = GROUP * THREADS + THREAD, row = GROUP_Y * THREADS_Y + THREAD_Y;
  float sum = 0;
  for (int start = 0; start < 2 * TILE; start += TILE) {
    a[THREAD_Y][THREAD] = x[row * side + start + THREAD];
    b[THREAD_Y][THREAD] = x[(start + THREAD_Y) * side + column];
    BARRIER;
    for (int k = 0; k < TILE; ++k)
      sum += a[THREAD_Y][k] * b[k][THREAD];
    BARRIER;
  }
  out[row * side + column] = sum;
}

KERNEL reduce(PARAMETERS) {
  SHARED float part[BLOCK];
  part[THREAD] = x[GROUP * THREADS + THREAD];
  for (int active = BLOCK / 2; active > 0; active /= 2) {
    BARRIER;
    if (THREAD < active)
      part[THREAD] += part[THREAD + active];
  }
  if (THREAD == 0)
    out[GROUP] = part[0];
}

KERNEL transpose(PARAMETERS) {
  SHARED float tile[TILE][TILE];
  tile[THREAD_Y][THREAD] =
      x[(GROUP_Y * TILE + THREAD_Y) * side + GROUP * TILE + THREAD];
  BARRIER;
  out[(GROUP * TILE + THREAD_Y) * side + GROUP_Y * TILE + THREAD] =
      tile[THREAD][THREAD_Y];
}
