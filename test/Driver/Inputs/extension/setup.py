from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="shift",
    ext_modules=[CUDAExtension("shift", ["shift.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
