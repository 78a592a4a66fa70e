//===- BadLaunch.cpp - Why the GPU refused a launch -----------------------===//

#include "kernproof/Model/LaunchSite.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Launcher.h"

using namespace kernproof;
using std::to_string;

static std::string diagnose(Kernel &K, const Device &Where, Dim3 Grid,
                            Dim3 Block, size_t DynamicShared,
                            cudaError_t Status) {
  uint32_t Limit = K.summary() ? K.summary()->MaxThreads : Summary().MaxThreads;
  if (std::optional<std::string> Cause = findBadGeometry({Grid, Block}, Limit))
    return *Cause;

  if (const LoadedKernel &Code = K.loadedIn(Where); Code.Original) {
    if (Block.volume() > Code.MaxThreads)
      return "a block has " + countOf(Block.volume(), "thread") +
             ", but the kernel's registers allow " + to_string(Code.MaxThreads);
    size_t Room = attributeOf(Code.Original,
                              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (DynamicShared > Room)
      return "it asks for " + countOf(DynamicShared, "byte") +
             " of dynamic shared memory, but the kernel's limit is " +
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
