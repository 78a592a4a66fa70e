add_executable(kernproof-cpu-image main.cpp)
target_link_libraries(kernproof-cpu-image PRIVATE KernproofLowering)
target_compile_definitions(kernproof-cpu-image PRIVATE
  KERNPROOF_CLANG="${KERNPROOF_CLANG}")
