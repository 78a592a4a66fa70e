// Device functions that generated kernels call, in the words of both builds.
// They stand in one file with the kernels, so that a line names an access.

template <typename T> DEVICE T least(T x, T y) { return x < y ? x : y; }
template <typename T> DEVICE T most(T x, T y) { return x > y ? x : y; }

DEVICE int readIf(REF(int) cell, bool wanted) {
  AT return wanted ? int(cell) : 0;
}

DEVICE int readAt(P<int> from, int i) {
  AT return from[i];
}

OUT_OF_LINE void writeAt(P<int> to, long long i) {
  AT to[i] = 1;
}

DEVICE int walk(P<int> from, int step, unsigned depth) {
  if (depth == 0) {
    AT return *from;
  }
  return walk(from + step, step, depth - 1) ^ 1;
}

DEVICE int wrapAround(int i, int size) {
  if (i < 0)
    return i + size;
  return i >= size ? i - size : i;
}

DEVICE int oneOf(int first, int second, unsigned which) {
  int options[3] = {first, second, first - second};
  return options[which % 3];
}
