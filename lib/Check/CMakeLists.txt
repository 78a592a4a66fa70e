find_library(KERNPROOF_Z3 z3 REQUIRED)
find_path(KERNPROOF_Z3_INCLUDE z3++.h REQUIRED)

kernproof_subdirectories()
kernproof_library(KernproofCheck STATIC KernproofQuickCheck ${KERNPROOF_Z3})
target_include_directories(KernproofCheck SYSTEM PUBLIC ${KERNPROOF_Z3_INCLUDE})
