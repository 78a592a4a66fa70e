//===- Pools.h - Parts of pools, from pool.h and from NVTX ------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_POOLS_H
#define KERNPROOF_RUNTIME_POOLS_H

namespace kernproof {

/// Lets the pools that were waiting for a launch declare their parts.
void attachPools();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_POOLS_H
