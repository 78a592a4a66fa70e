kernproof_drop_in(kernproof-nvcc)
