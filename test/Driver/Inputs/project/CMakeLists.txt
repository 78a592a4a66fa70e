cmake_minimum_required(VERSION 3.25)
project(Scale LANGUAGES C CUDA)

find_package(CUDAToolkit REQUIRED)
find_package(Kernproof REQUIRED)

add_library(element STATIC element.cu)
add_executable(app main.c scale.cu)
set_target_properties(element app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(app PRIVATE element)
if(TARGET CUDA::cublas)
  target_compile_definitions(app PRIVATE WITH_CUBLAS)
  target_link_libraries(app PRIVATE CUDA::cublas)
endif()
kernproof_instrument(app)

enable_testing()
add_test(NAME correct COMMAND app)
add_test(NAME faulty COMMAND app fault)
