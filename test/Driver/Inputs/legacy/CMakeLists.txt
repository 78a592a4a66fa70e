# A project that uses the old FindCUDA module.
cmake_minimum_required(VERSION 3.10)
project(Fill LANGUAGES CXX)

find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS -DFILL=fill)
cuda_add_executable(app ../library/main.cpp ../library/fill.cu)
