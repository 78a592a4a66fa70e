//===- ClosedLibraries.cpp - NVIDIA's libraries need a GPU ----------------===//
//
// In files that Kernproof compiles, each call of such a library is refused with
// its line. These stand in front of the calls that other files must make first.
//
//===----------------------------------------------------------------------===//

#include "API.h"
#include "Failure.h"

#define REFUSE(NAME)                                                           \
  KERNPROOF_CPU_EXPORT void NAME() {                                           \
    kernproof::cpu::refuse("'" #NAME "': NVIDIA's libraries need a GPU");      \
  }

REFUSE(cublasCreate_v2)
REFUSE(cublasLtCreate)
REFUSE(cudnnCreate)
REFUSE(cufftCreate)
REFUSE(cufftPlan1d)
REFUSE(cufftPlan2d)
REFUSE(cufftPlan3d)
REFUSE(cufftPlanMany)
REFUSE(curandCreateGenerator)
REFUSE(cusolverDnCreate)
REFUSE(cusparseCreate)
