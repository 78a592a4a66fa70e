# A project that knows only nvcc.
cmake_minimum_required(VERSION 3.20)
project(Scale LANGUAGES C CUDA)

set(CMAKE_CUDA_FLAGS "--use_fast_math --extended-lambda")
set(CMAKE_CUDA_ARCHITECTURES 80)
find_package(CUDAToolkit REQUIRED)
add_executable(app ../project/main.c ../project/scale.cu ../project/element.cu)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(app PRIVATE CUDA::cudart)
