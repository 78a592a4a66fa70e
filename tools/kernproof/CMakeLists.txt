file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kernproof ${sources})
kernproof_option_table(kernproof Options)
target_link_libraries(kernproof PRIVATE KernproofInspect LLVM)
target_compile_definitions(kernproof PRIVATE
  KERNPROOF_VERSION="${PROJECT_VERSION}")
