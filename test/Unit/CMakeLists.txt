kernproof_subdirectories()
