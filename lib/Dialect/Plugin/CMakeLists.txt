kernproof_library(KernproofDialectPlugin MODULE KernproofDialect)
target_compile_definitions(KernproofDialectPlugin PRIVATE
  KERNPROOF_VERSION="${PROJECT_VERSION}")
set_target_properties(KernproofDialectPlugin PROPERTIES
  PREFIX "" OUTPUT_NAME dialect
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof)
