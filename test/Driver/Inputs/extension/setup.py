from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="shift",
    ext_modules=[CUDAExtension("shift", ["shift.cu"], py_limited_api=True)],
    cmdclass={"build_ext": BuildExtension},
)
