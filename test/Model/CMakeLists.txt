add_executable(decide Decide.cpp)
target_link_libraries(decide PRIVATE KernproofTransforms LLVM)
set_target_properties(decide PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
