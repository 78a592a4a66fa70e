//===- CudaHome.cpp - kernproof cuda-home ---------------------------------===//

#include "Commands.h"

#include "kernproof/Driver/ToolkitOverlay.h"

using namespace llvm;
using namespace kernproof;

Expected<int> kernproof::cudaHomeCommand(Invocation &Call) {
  if (!Call.Job.Inputs.empty())
    return createStringError("cuda-home takes no files");
  Expected<Toolchain> Tools = Toolchain::find(Call.Job.Options.CudaPath);
  if (!Tools)
    return Tools.takeError();
  Expected<std::string> Root = toolkitOverlay(*Tools);
  if (!Root)
    return Root.takeError();
  outs() << *Root << '\n';
  return 0;
}
