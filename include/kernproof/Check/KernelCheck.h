//===- KernelCheck.h - All compile-time checks of a kernel ------*- C++ -*-===//

#ifndef KERNPROOF_CHECK_KERNELCHECK_H
#define KERNPROOF_CHECK_KERNELCHECK_H

#include "kernproof/Analysis/LaunchSites.h"
#include "kernproof/Model/KernelFacts.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

struct CheckedKernel {
  const Summary *Kernel = nullptr;
  std::vector<FoundSite> Sites;
  KernelFacts Facts;
};

/// One report for each of \p Kernels. An access is proved if it is in bounds in
/// every launch of every site. \p Checks are Check bits.
std::vector<Report> checkKernels(std::span<const CheckedKernel> Kernels,
                                 uint8_t Checks);

} // namespace kernproof

#endif // KERNPROOF_CHECK_KERNELCHECK_H
