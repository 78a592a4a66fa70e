kernproof_drop_in(kernproof-nvcc)

# For Makefiles that call nvcc by that name: put this folder first in PATH.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof/bin)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ../../../bin/kernproof-nvcc ${folder}/nvcc SYMBOLIC)
