# What more than one part of Kernproof is built against.

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_program(KERNPROOF_CLANG clang++ REQUIRED
  PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
find_path(KERNPROOF_CUDA_ROOT include/cuda_runtime.h REQUIRED
  HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda)

# LLVM's headers alone: the plugin takes LLVM's code from the tool that loads it.
add_library(KernproofLLVMHeaders INTERFACE)
target_include_directories(KernproofLLVMHeaders SYSTEM
  INTERFACE ${LLVM_INCLUDE_DIRS})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(KernproofLLVMHeaders INTERFACE -fno-rtti)
endif()

# The toolkit's headers alone: nothing here links a CUDA library.
add_library(KernproofCUDAHeaders INTERFACE)
target_include_directories(KernproofCUDAHeaders SYSTEM
  INTERFACE ${KERNPROOF_CUDA_ROOT}/include)
