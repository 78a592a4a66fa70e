kernproof_drop_in(kernproof-clang++)
