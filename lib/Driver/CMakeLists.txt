# kernproof_option_table(TARGET NAME)
#
# Makes NAME.inc from NAME.td, for the sources of TARGET.
function(kernproof_option_table target name)
  add_custom_command(OUTPUT ${name}.inc DEPENDS ${name}.td
    COMMAND llvm-tblgen -gen-opt-parser-defs -I ${LLVM_INCLUDE_DIRS}
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.td -o ${name}.inc
    VERBATIM)
  target_sources(${target} PRIVATE ${name}.inc)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

find_file(KERNPROOF_LIBCLC nvptx64--nvidiacl.bc REQUIRED
  PATHS ${LLVM_INSTALL_PREFIX} /usr PATH_SUFFIXES lib/clc lib64/clc share/clc)
find_library(KERNPROOF_CLANG_OPTIONS clangOptions REQUIRED
  PATHS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH)

# Each tool chooses how it links LLVM: the drop-in compilers take only the few
# parts that they use, because loading all of it would slow every call.
kernproof_library(KernproofDriver STATIC KernproofDialect KernproofReport KernproofLLVMHeaders
  ${KERNPROOF_CLANG_OPTIONS} ${CMAKE_DL_LIBS})
kernproof_option_table(KernproofDriver NvccOptions)
target_link_libraries(KernproofDriver PRIVATE KernproofCUDAHeaders)
target_compile_definitions(KernproofDriver PRIVATE
  KERNPROOF_CLANG="${KERNPROOF_CLANG}"
  KERNPROOF_CUDA_ROOT="${KERNPROOF_CUDA_ROOT}"
  KERNPROOF_LIBCLC="${KERNPROOF_LIBCLC}")
add_dependencies(KernproofDriver KernproofDialectPlugin)

# kernproof_drop_in(NAME)
function(kernproof_drop_in name)
  add_executable(${name} Main.cpp)
  # GNU ld needs the users of LLVM's archives before those.
  target_link_libraries(${name} PRIVATE KernproofDriver KernproofDialect
    LLVMBitWriter LLVMObject LLVMOption LLVMTransformUtils)
  target_link_options(${name} PRIVATE LINKER:--as-needed,--gc-sections)
endfunction()
