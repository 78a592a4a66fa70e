//===- ToolkitOverlay.cpp - A toolkit whose nvcc is ours ------------------===//

#include "kernproof/Driver/ToolkitOverlay.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace kernproof;

/// Links what is missing, so that several builds may do this at once.
static Error addLink(const Twine &Target, const Twine &Link) {
  std::error_code EC = sys::fs::create_link(Target, Link);
  return EC && EC != std::errc::file_exists ? createFileError(Link, EC)
                                            : Error::success();
}

static Error linkEntries(const Twine &From, const Twine &To) {
  std::error_code EC;
  for (sys::fs::directory_iterator Entry(From, EC, /*follow_symlinks=*/false),
       End;
       !EC && Entry != End; Entry.increment(EC))
    if (Error E = addLink(Entry->path(),
                          To + "/" + sys::path::filename(Entry->path())))
      return E;
  return EC ? createFileError(From, EC) : Error::success();
}

Expected<std::string> kernproof::toolkitOverlay(const Toolchain &Tools) {
  const CudaToolkit &Cuda = Tools.Cuda;
  SmallString<128> Path;
  if (!sys::path::cache_directory(Path))
    return createStringError("there is no cache folder; set XDG_CACHE_HOME");
  sys::path::append(
      Path, "kernproof",
      "cuda-" + utohexstr(xxh3_64bits(Tools.Prefix + ":" + Cuda.Root), true));
  std::string Root(Path);
  if (std::error_code EC = sys::fs::create_directories(Root + "/bin"))
    return createFileError(Root, EC);

  const std::pair<std::string, std::string> First[] = {
      {Cuda.Root, OverlayOrigin},
      {Tools.Prefix + "/bin/kernproof-nvcc", "bin/nvcc"},
      {Cuda.include(), "include"},
      {Cuda.Library, "lib64"}};
  for (const auto &[Target, Link] : First)
    if (Error E = addLink(Target, Root + "/" + Link))
      return E;
  if (Error E = linkEntries(Cuda.Root + "/bin", Root + "/bin"))
    return E;
  if (Error E = linkEntries(Cuda.Root, Root))
    return E;
  return Root;
}
