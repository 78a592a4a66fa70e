# Builds an unchanged nvcc project with checks. Name this file when configuring:
#
#   cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=.../UseKernproof.cmake

include(${CMAKE_CURRENT_LIST_DIR}/KernproofSettings.cmake)
_kernproof_flags(_kernproof_compile _kernproof_link)

# Projects overwrite the variables for flags, so a script carries the settings.
# Its name changes with them, which has everything compiled again.
string(MAKE_C_IDENTIFIER "${KERNPROOF_DEVICE}-${KERNPROOF_CHECKS}" _kernproof_name)
set(_kernproof_nvcc ${CMAKE_BINARY_DIR}/CMakeFiles/kernproof/${_kernproof_name}/nvcc)
list(JOIN _kernproof_compile " " _kernproof_compile)
file(CONFIGURE OUTPUT ${_kernproof_nvcc} @ONLY CONTENT [[#!/bin/sh
exec "@Kernproof_PREFIX@/bin/kernproof-nvcc" @_kernproof_compile@ "$@"
]])
file(CHMOD ${_kernproof_nvcc} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

set(CMAKE_CUDA_COMPILER ${_kernproof_nvcc} CACHE FILEPATH "" FORCE)
# The old find_package(CUDA) clears its cache entry, and then reads this.
set(ENV{CUDA_NVCC_EXECUTABLE} ${_kernproof_nvcc})
add_link_options(${_kernproof_link})
