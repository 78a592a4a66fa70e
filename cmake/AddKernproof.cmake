include_directories(${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${KERNPROOF_WERROR}>:-Werror>)

# kernproof_library(NAME STATIC|SHARED|MODULE [DEPENDENCY...])
#
# Builds every source file of the current folder into one library.
function(kernproof_library name type)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} ${type} ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# kernproof_unittest(NAME [DEPENDENCY...])
#
# Builds every source file of the current folder into a GoogleTest program,
# which lit finds by the suffix "Tests".
function(kernproof_unittest name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gtest_main ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(kernproof_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
