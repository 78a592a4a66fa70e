//===- DescribedLaunch.h - A launch on the command line ---------*- C++ -*-===//

#ifndef KERNPROOF_INSPECT_DESCRIBEDLAUNCH_H
#define KERNPROOF_INSPECT_DESCRIBEDLAUNCH_H

#include "kernproof/Model/LaunchSite.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace kernproof {

/// What the user says of a launch. All that is not said is open.
struct DescribedLaunch {
  using Setting = std::pair<std::string, std::string>;

  std::optional<Dim3> Grid, Block;
  std::optional<uint32_t> Shared;
  std::vector<Setting> Scalars, Buffers;

  bool empty() const {
    return !Grid && !Block && !Shared && Scalars.empty() && Buffers.empty();
  }

  /// Fails if a setting names nothing in \p Kernel, or has no valid value.
  llvm::Expected<LaunchSite> siteFor(const Summary &Kernel) const;
};

/// Reads "X", "X,Y" or "X,Y,Z", given for \p Option.
llvm::Expected<Dim3> parseDim3(llvm::StringRef Option, llvm::StringRef Text);

/// Reads "NAME=VALUE", given for \p Option.
llvm::Expected<DescribedLaunch::Setting> parseSetting(llvm::StringRef Option,
                                                      llvm::StringRef Text);

} // namespace kernproof

#endif // KERNPROOF_INSPECT_DESCRIBEDLAUNCH_H
