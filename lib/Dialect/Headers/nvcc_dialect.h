//===- nvcc_dialect.h - What nvcc gives every CUDA file ---------*- C++ -*-===//

#ifdef __CUDA__
#pragma clang system_header

#include <math.h>
#include <time.h>

#endif
