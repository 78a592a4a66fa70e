find_package(Threads REQUIRED)

kernproof_library(KernproofRuntime OBJECT
  KernproofReport KernproofCUDAHeaders Threads::Threads)

# It has a thread and exit handlers, so it must stay loaded. Only its entry
# points are visible, which keeps its template instances from the program's.
add_library(kernproof_rt SHARED)
target_link_libraries(kernproof_rt PRIVATE KernproofRuntime)
target_link_options(kernproof_rt PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
