//===- Geometry.h - Launches that cannot start ------------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_CHECK_GEOMETRY_H
#define KERNPROOF_LIB_CHECK_GEOMETRY_H

#include "kernproof/Check/Query.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

/// Reports a grid, a block or dynamic shared memory that no GPU accepts.
/// Returns whether no launch of \p Site can start.
bool checkGeometry(Solver &Engine, const Summary &S, const LaunchSite &Site,
                   Report &R);

} // namespace kernproof

#endif // KERNPROOF_LIB_CHECK_GEOMETRY_H
