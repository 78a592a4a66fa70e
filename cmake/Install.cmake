# The CMake package, `cmake --install` and CPack. The installed tree has the
# layout of the build tree, and each program finds the rest from its own place.

include(CMakePackageConfigHelpers)

# Copies the files that match `pattern` into `folder` of the build tree.
function(kernproof_stage pattern folder)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  file(MAKE_DIRECTORY ${folder})
  foreach(file IN LISTS files)
    configure_file(${file} ${folder} COPYONLY)
  endforeach()
endfunction()

set(package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/Kernproof)
kernproof_stage(${CMAKE_CURRENT_LIST_DIR}/Package/* ${package})
write_basic_package_version_file(${package}/KernproofConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)

# The headers for users' code are those directly in include/kernproof.
set(headers ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof/include/kernproof)
kernproof_stage(${PROJECT_SOURCE_DIR}/include/kernproof/*.h ${headers})

set(programs kernproof kernproof-clang++ kernproof-nvcc kernproof-cpu-image)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs} Kernproof kernproof_rt kernproof_cpu
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof
  ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake DESTINATION lib)
install(DIRECTORY ${headers} DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/kernproof)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION share/doc/kernproof OPTIONAL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME kernproof)
set(CPACK_STRIP_FILES ON)
include(CPack)
