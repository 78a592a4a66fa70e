//===- ToolkitOverlay.h - A toolkit whose nvcc is ours ----------*- C++ -*-===//
//
// Many builds call $CUDA_HOME/bin/nvcc and let no one name another compiler.
// They are given a folder of links to the real toolkit, but for that one file.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_TOOLKITOVERLAY_H
#define KERNPROOF_DRIVER_TOOLKITOVERLAY_H

#include "kernproof/Driver/Toolchain.h"

namespace kernproof {

/// The link, in an overlay, to the real toolkit.
inline constexpr char OverlayOrigin[] = "kernproof-origin";

/// The overlay for \p Tools, in the user's cache. It is made if need be, and
/// stays, since build systems remember its path.
llvm::Expected<std::string> toolkitOverlay(const Toolchain &Tools);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_TOOLKITOVERLAY_H
