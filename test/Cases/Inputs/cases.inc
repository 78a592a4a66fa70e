// Each case in a namespace of its own. CASE(name) registers its main.

namespace barrier_divergence_loader_warps {
#include "../barrier-divergence-loader-warps.cu"
CASE("barrier-divergence-loader-warps");
}

namespace host_pointer_vector_data {
#include "../host-pointer-vector-data.cu"
CASE("host-pointer-vector-data");
}

namespace index_overflow_grid_stride {
#include "../index-overflow-grid-stride.cu"
CASE("index-overflow-grid-stride");
}

namespace misaligned_float4_row {
#include "../misaligned-float4-row.cu"
CASE("misaligned-float4-row");
}

namespace out_of_bounds_constant_table {
#include "../out-of-bounds-constant-table.cu"
CASE("out-of-bounds-constant-table");
}

namespace out_of_bounds_dynamic_shared_size {
#include "../out-of-bounds-dynamic-shared-size.cu"
CASE("out-of-bounds-dynamic-shared-size");
}

namespace out_of_bounds_gather_sentinel {
#include "../out-of-bounds-gather-sentinel.cu"
CASE("out-of-bounds-gather-sentinel");
}

namespace out_of_bounds_pointer_table {
#include "../out-of-bounds-pointer-table.cu"
CASE("out-of-bounds-pointer-table");
}

namespace out_of_bounds_pool_suballocation {
#include "../out-of-bounds-pool-suballocation.cu"
CASE("out-of-bounds-pool-suballocation");
}

namespace out_of_bounds_stencil_edge {
#include "../out-of-bounds-stencil-edge.cu"
CASE("out-of-bounds-stencil-edge");
}

namespace out_of_bounds_tail_guard {
#include "../out-of-bounds-tail-guard.cu"
CASE("out-of-bounds-tail-guard");
}

namespace race_2d_launch_1d_index {
#include "../race-2d-launch-1d-index.cu"
CASE("race-2d-launch-1d-index");
}

namespace race_missing_syncthreads {
#include "../race-missing-syncthreads.cu"
CASE("race-missing-syncthreads");
}

namespace uninitialized_accumulator {
#include "../uninitialized-accumulator.cu"
CASE("uninitialized-accumulator");
}

namespace use_after_free_async_other_stream {
#include "../use-after-free-async-other-stream.cu"
CASE("use-after-free-async-other-stream");
}
