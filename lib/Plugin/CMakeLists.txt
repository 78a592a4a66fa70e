kernproof_library(Kernproof MODULE KernproofQuickCheck KernproofTransforms)
target_compile_definitions(Kernproof PRIVATE
  KERNPROOF_VERSION="${PROJECT_VERSION}")
