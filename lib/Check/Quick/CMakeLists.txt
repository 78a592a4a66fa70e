# The checks that need no solver, which the plugin links too.
kernproof_library(KernproofQuickCheck STATIC KernproofReport
  KernproofLLVMHeaders)
