# The sources here run on the GPU. They are compiled to one nvptx bitcode file,
# whose bytes are all that KernproofDeviceLib holds.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name}.bc
    COMMAND ${KERNPROOF_CLANG} --target=nvptx64-nvidia-cuda -march=sm_75
      --cuda-feature=+ptx70 -std=c++20 -O2 -ffreestanding -fno-exceptions
      -fconstexpr-steps=10000000 -nogpulib -Wall -Wextra -Werror -Wno-unknown-cuda-version
      -I${PROJECT_SOURCE_DIR}/include
      -MD -MF ${name}.d -emit-llvm -c ${source} -o ${name}.bc
    DEPENDS ${source} DEPFILE ${name}.d VERBATIM)
  list(APPEND modules ${name}.bc)
endforeach()

add_custom_command(OUTPUT Bitcode.cpp BYPRODUCTS DeviceLib.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${modules} -o DeviceLib.bc
  COMMAND ${CMAKE_COMMAND} -DINPUT=DeviceLib.bc -DOUTPUT=Bitcode.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS ${modules} Embed.cmake VERBATIM)
add_library(KernproofDeviceLib STATIC ${CMAKE_CURRENT_BINARY_DIR}/Bitcode.cpp)
