//===- Drawings.cpp - Control flow for the HTML report of a run -----------===//

#include "Commands.h"

#include "kernproof/Inspect/KernelFile.h"

#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace kernproof;

void kernproof::addDrawings(const Invocation &Call, Report &Ran) {
  if (none_of(Call.Reports,
              [](StringRef Path) { return Path.ends_with(".html"); }))
    return;
  StringMap<std::string> Drawings;
  for (const Input &Source : Call.Job.sources()) {
    if (Source.Kind != Language::Cuda)
      continue;
    std::string AlreadyShown;
    Expected<KernelFile> File =
        KernelFile::load({Call.Job.Options, Source},
                         {.Checks = CheckMemory, .Draw = true}, AlreadyShown);
    if (!File) {
      Ran.Notices.push_back("no control flow is drawn: " +
                            toString(File.takeError()));
      continue;
    }
    for (KernelRecord &Kernel : File->check().Kernels)
      Drawings[Kernel.Name] = std::move(Kernel.ControlFlow);
  }
  for (KernelRecord &Kernel : Ran.Kernels)
    Kernel.ControlFlow = Drawings.lookup(Kernel.Name);
}
