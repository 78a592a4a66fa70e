// The source of sycl.ll, which Intel's oneAPI DPC++ compiler 2025.3 made with
//   icpx -O2 -fsycl -fsycl-targets=nvptx64-nvidia-cuda -fsycl-device-only
//        -fno-sycl-libspirv -nocudalib -fno-discard-value-names
// Its comments were removed, and its labels shortened.
#include <sycl/sycl.hpp>

void run(sycl::queue &Queue, sycl::buffer<float, 1> &From,
         sycl::buffer<float, 1> &To, sycl::buffer<float, 2> &Matrix, int n) {
  Queue.submit([&](sycl::handler &Group) {
    sycl::accessor in(From, Group, sycl::read_only);
    sycl::accessor out(To, Group, sycl::write_only);
    Group.parallel_for<class Shift>(sycl::range<1>(n), [=](sycl::id<1> I) {
      if (I[0] < n)
        out[I] = in[I[0] + 1];
    });
  });
  Queue.submit([&](sycl::handler &Group) {
    sycl::accessor matrix(Matrix, Group, sycl::read_write);
    sycl::local_accessor<float, 1> tile(256, Group);
    Group.parallel_for(
        sycl::nd_range<2>({64, 64}, {16, 16}), [=](sycl::nd_item<2> Item) {
          size_t Row = Item.get_local_id(0), Column = Item.get_local_id(1);
          tile[Row * 16 + Column] = matrix[Item.get_global_id()];
          if (Column < 8)
            sycl::group_barrier(Item.get_group());
          matrix[Item.get_global_id()] = tile[Column * 16 + Row];
        });
  });
}
