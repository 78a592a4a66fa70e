"""CUDA programs that grow along one axis, for timing `kernproof check`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

PRELUDE = """#include <cstdlib>
#define CHECK(call) do { if ((call) != 0) exit(1); } while (0)
static float *buffer(size_t count) {
  float *p;
  CHECK(cudaMalloc((void **)&p, count * sizeof(float)));
  CHECK(cudaMemset(p, 0, count * sizeof(float)));
  return p;
}
#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
"""
SCALE = "__global__ void scale(float *a, int n) { if (ID < n) a[ID] *= 2; }"
READ = "atoi(argv[1])"


def program(device: Iterable[str], host: Iterable[str], size: str = READ) -> str:
    start = f"int main(int, char **argv) {{\nint n = {size};\nif (n > 1 << 28) return 1;"
    return "\n".join([PRELUDE, *device, start, *host, "}\n"])


def one_kernel(body: Iterable[str], size: str = READ, lacking: int = 0) -> str:
    head = "__global__ void sum(const float *a, float *b, int n) {\nint i = ID;\nfloat s = 0;"
    launch = f"sum<<<(n + 255) / 256, 256>>>(buffer(n - {lacking}), buffer(n), n);"
    return program([head, *body, "if (i < n) b[i] = s;\n}"], [launch], size)


def guarded(count: int) -> list[str]:
    return [f"if (i + {k} < n) s += a[i + {k}];" for k in range(count)]


def kernels(count: int) -> str:
    kernel = """__global__ void tile{0}(const float *a, float *b, int rows, int n) {{
      __shared__ float t[8][32];
      int x = ID, y = blockIdx.y * 8 + threadIdx.y;
      t[threadIdx.y][threadIdx.x] = x < n && y < rows ? a[y * n + x] : 0;
      __syncthreads();
      if (x + {0} < n && y < rows) b[y * n + x + {0}] = t[7 - threadIdx.y][threadIdx.x];
    }}"""
    launch = "tile{}<<<grid, dim3(32, 8)>>>(buffer(rows * n), buffer(rows * n), rows, n);"
    start = "int rows = atoi(argv[2]);\ndim3 grid((n + 31) / 32, (rows + 7) / 8);"
    return program(map(kernel.format, range(count)), [start, *map(launch.format, range(count))])


MIXED = [
    """__shared__ float p[16][16], q[16][16];
    int row = blockIdx.y * 16 + threadIdx.y;
    for (int t = 0; t < (n + 15) / 16; ++t) {
      int across = t * 16 + threadIdx.x, down = t * 16 + threadIdx.y;
      p[threadIdx.y][threadIdx.x] = row < n && across < n ? a[row * n + across] : 0;
      q[threadIdx.y][threadIdx.x] = down < n && ID + K < n ? a[down * n + ID + K] : 0;
      __syncthreads();
      for (int j = 0; j < 16; ++j) s += p[threadIdx.y][j] * q[j][threadIdx.x];
      __syncthreads();
    }
    if (row < n && ID < n) b[row * n + ID] = s;""",
    """__shared__ float t[256];
    int own = threadIdx.y * 16 + threadIdx.x, block = blockIdx.y * gridDim.x + blockIdx.x;
    t[own] = block * 256 + own + K < n * n ? a[block * 256 + own + K] : 0;
    for (int half = 128; half > 0; half /= 2) {
      __syncthreads();
      if (own < half) t[own] += t[own + half];
    }
    if (own == 0 && block < n) b[block] = t[0];""",
    """int y = blockIdx.y * 16 + threadIdx.y;
    if (ID + K >= n - 2 || y >= n - 2) return;
    for (int down = 0; down < 3; ++down)
      for (int across = 0; across < 3; ++across) s += a[(y + down) * n + ID + K + across];
    b[y * (n - 2) + ID] = s;""",
    """int i = (blockIdx.y * 16 + threadIdx.y) * gridDim.x * 16 + ID;
    if (i >= n * n) return;
    int column = i % n, row = i / n;
    for (int j = K; j <= column; ++j) s += a[row * n + j] * a[j * n + column];
    b[column * n + row] = s;""",
]


def mixed(count: int) -> str:
    """Tiled products, reductions, convolutions and triangular products, no two alike."""
    head = "__global__ void mixed{0}(const float *a, float *b, int n) {{\nconst int K = {0};"
    device = (f"{head.format(k)}\nfloat s = 0;\n{MIXED[k % 4]}\n}}" for k in range(count))
    launch = "mixed{}<<<grid, dim3(16, 16)>>>(buffer(n * n), buffer(n * n), n);"
    start = "dim3 grid((n + 15) / 16, (n + 15) / 16);"
    return program(device, [start, *map(launch.format, range(count))])


def returns(count: int) -> str:
    return one_kernel(f"if (i + {k} >= n) return;\ns += a[i + {k}];" for k in range(count))


def loops(count: int) -> str:
    loop = "for (int j = i + {}; j < n; j += 4096) s += a[j];"
    return one_kernel(map(loop.format, range(count)))


def stores(count: int) -> str:
    head = "__global__ void spread(float *a, int n) {\nint i = ID;\nif (i >= n) return;"
    body = (f"a[{k} * n + i] += {k};" for k in range(count))
    return program([head, *body, "}"], [f"spread<<<4, 256>>>(buffer({count} * n), n);"], "1000")


def barriers(count: int) -> str:
    phase = (
        "t[threadIdx.x] = s;\n__syncthreads();\ns += t[(threadIdx.x + {}) % 256];\n__syncthreads();"
    )
    return one_kernel(["__shared__ float t[256];", *map(phase.format, range(count))])


def conflicts(count: int) -> str:
    head = [
        "__shared__ float t[8192];",
        "for (int j = 0; j < 32; ++j) t[j * 256 + threadIdx.x] = i;",
    ]
    body = (f"s += t[(threadIdx.x * 32 + {k}) % 8192];" for k in range(count))
    return one_kernel([*head, "__syncthreads();", *body])


def races(count: int) -> str:
    return one_kernel(f"if (i + {k} < n) b[i + {k}] += i;" for k in range(count))


def stencil(count: int) -> str:
    head = """__global__ void blur(const float *a, float *b, int rows, int n) {
      int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
      if (x < 40 || y < 40 || x >= n - 40 || y >= rows - 40) return;
      float s = 0;"""
    body = (f"s += a[(y + {k // 80 - 20}) * n + x + {k % 80 - 40}];" for k in range(count))
    grid = "dim3((n + 31) / 32, (rows + 7) / 8), dim3(32, 8)"
    launch = f"blur<<<{grid}>>>(buffer(rows * n), buffer(rows * n), rows, n);"
    return program([head, *body, "b[y * n + x] = s;\n}"], ["int rows = atoi(argv[2]);", launch])


def unlaunched(count: int) -> str:
    head = "__global__ void sum(const float *a, float *b, int n) {\nint i = ID;"
    body = (f"if (i + {k} >= n || a[i + {k}] < 0) return;" for k in range(count))
    return program([head, *body, "b[i] = 1;\n}"], [])


def launches(count: int) -> str:
    launch = "scale<<<(n + {0} + 255) / 256, 256>>>(buffer(n + {0}), n + {0});"
    return program([SCALE], map(launch.format, range(count)))


def helpers(count: int) -> str:
    inner = "static void step0(float *a, int n) { scale<<<(n + 255) / 256, 256>>>(a, n); }"
    outer = "static void step{}(float *a, int n) {{ if (n > 1) step{}(a + 1, n - 1); }}"
    chain = (outer.format(k + 1, k) for k in range(count))
    return program([SCALE, inner, *chain], [f"step{count}(buffer(n), n);"])


def host_code(count: int) -> str:
    step = """float *p{0} = buffer(n + {0});
    int option{0} = atoi(argv[{0}]);
    if (option{0} < 0) return 1;
    if (option{0} > 10) CHECK(cudaMemset(p{0}, 1, 4));"""
    launch = "scale<<<(n + 255) / 256, 256>>>(p0, n);"
    return program([SCALE], [*map(step.format, range(count)), launch])


@dataclass(frozen=True)
class Shape:
    name: str
    usual: int
    source: Callable[[int], str]


SHAPES = [
    Shape("kernels", 20, kernels),
    Shape("kernels with loops", 20, mixed),
    Shape("accesses, constant size", 100, lambda count: one_kernel(guarded(count), "100000")),
    Shape("accesses, open size", 100, lambda count: one_kernel(guarded(count))),
    Shape("faulty accesses", 100, lambda count: one_kernel(guarded(count), "100000", lacking=1)),
    Shape("faulty accesses, open size", 100, lambda count: one_kernel(guarded(count), lacking=1)),
    Shape("stores to one buffer", 100, stores),
    Shape("early returns", 50, returns),
    Shape("early returns on data, no launch", 50, unlaunched),
    Shape("points of a 2-D stencil", 50, stencil),
    Shape("bank conflicts", 50, conflicts),
    Shape("races", 50, races),
    Shape("loops", 20, loops),
    Shape("pairs of barriers", 20, barriers),
    Shape("launches", 20, launches),
    Shape("nested helpers", 10, helpers),
    Shape("host branches", 100, host_code),
]
