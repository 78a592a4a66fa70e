//===- CopyNodes.h - Copies and memsets that a graph will make --*- C++ -*-===//

#ifndef KERNPROOF_LIB_RUNTIME_COPYNODES_H
#define KERNPROOF_LIB_RUNTIME_COPYNODES_H

#include "kernproof/Runtime/HostCall.h"

namespace kernproof {

/// Whether the node that is described stays within its buffers. If not, it is
/// reported. A description may be null.
bool checkNode(HostSite *Site, const cudaMemcpy3DParms *Copy);
bool checkNode(HostSite *Site, const cudaMemsetParams *Set);
bool checkNode(HostSite *Site, void *To, const void *From, size_t Bytes,
               cudaMemcpyKind Kind);
bool checkNodeToSymbol(HostSite *Site, const void *Symbol, const void *From,
                       size_t Bytes, size_t Offset, cudaMemcpyKind Kind);
bool checkNodeFromSymbol(HostSite *Site, void *To, const void *Symbol,
                         size_t Bytes, size_t Offset, cudaMemcpyKind Kind);

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_COPYNODES_H
