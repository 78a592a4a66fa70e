//===- BadLaunch.cpp - Why the GPU refused a launch -----------------------===//

#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Launcher.h"

using namespace kernproof;
using std::to_string;

/// \p FirstLimit is the attribute for x; those for y and z follow it.
static std::string checkShape(const Device &Where, const std::string &Name,
                              Dim3 Shape, CUdevice_attribute FirstLimit) {
  for (unsigned Axis = 0; Axis < 3; ++Axis) {
    uint32_t Limit =
        Where.attribute(static_cast<CUdevice_attribute>(FirstLimit + Axis));
    std::string Size =
        Name + '.' + "xyz"[Axis] + " is " + to_string(Shape[Axis]);
    if (Shape[Axis] == 0)
      return Size;
    if (Shape[Axis] > Limit)
      return Size + ", and the limit is " + to_string(Limit);
  }
  return "";
}

static std::string diagnose(Kernel &K, const Device &Where, Dim3 Grid,
                            Dim3 Block, size_t DynamicShared,
                            cudaError_t Status) {
  std::string Threads = "a block has " + countOf(Block.volume(), "thread");
  uint32_t Limit = Where.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (Block.volume() > Limit)
    return Threads + ", and the limit is " + to_string(Limit);
  std::string Cause =
      checkShape(Where, "blockDim", Block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  if (Cause.empty())
    Cause =
        checkShape(Where, "gridDim", Grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  if (!Cause.empty())
    return Cause;

  if (const LoadedKernel &Code = K.loadedIn(Where); Code.Original) {
    if (Block.volume() > Code.MaxThreads)
      return Threads + ", and the kernel's registers or launch bounds allow " +
             to_string(Code.MaxThreads);
    size_t Room = attributeOf(Code.Original,
                              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (DynamicShared > Room)
      return "it asks for " + countOf(DynamicShared, "byte") +
             " of dynamic shared memory, and the kernel's limit is " +
             to_string(Room);
  }
  if (Status == cudaErrorCooperativeLaunchTooLarge)
    return "its " + countOf(Grid.volume(), "block") +
           " cannot all be resident, as a cooperative launch needs";
  if (Status == cudaErrorInvalidClusterSize)
    return "its cluster size does not suit the grid or the GPU";
  return Status == cudaErrorInvalidValue ? ""
                                         : "the GPU refused its configuration";
}

void kernproof::reportBadLaunch(Kernel &K, const Device &Where, Dim3 Grid,
                                Dim3 Block, size_t DynamicShared,
                                cudaError_t Status, const SourceLocation &At) {
  if (Status != cudaErrorInvalidConfiguration &&
      Status != cudaErrorInvalidValue &&
      Status != cudaErrorLaunchOutOfResources &&
      Status != cudaErrorCooperativeLaunchTooLarge &&
      Status != cudaErrorInvalidClusterSize)
    return;
  std::string Cause = diagnose(K, Where, Grid, Block, DynamicShared, Status);
  if (!Cause.empty())
    report({.Kind = FindingKind::BadLaunch,
            .Message = K.name() + describeGeometry(Grid, Block, DynamicShared) +
                       " cannot run: " + Cause,
            .Loc = At,
            .Kernel = K.name()});
}
