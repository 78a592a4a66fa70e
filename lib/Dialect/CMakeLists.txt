kernproof_library(KernproofDialect STATIC KernproofLLVMHeaders)
add_subdirectory(Plugin)

# What the driver compiles into users' programs.
file(GLOB_RECURSE resources CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/Resources Resources/*)
foreach(file IN LISTS resources)
  configure_file(Resources/${file}
    ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof/${file} COPYONLY)
endforeach()
