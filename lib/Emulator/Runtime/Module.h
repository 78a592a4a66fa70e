//===- Module.h - Images, their kernels and their variables -----*- C++ -*-===//
//
// An image is loaded once for each device that uses it, so that each device has
// its own variables.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_MODULE_H
#define KERNPROOF_EMULATOR_RUNTIME_MODULE_H

#include "Device.h"

#include "kernproof/Emulator/ImageABI.h"

#include <map>
#include <string>
#include <string_view>

struct CUkern_st {
  /// Its code on the current device; null if the image lacks it.
  const kernproof::cpu::KernelInfo *info();

  CUlib_st *Library = nullptr;
  std::string Symbol;
  /// How much dynamic shared memory each device allows; 0 for the default.
  std::atomic<size_t> DynamicSharedLimit[kernproof::cpu::MaxDevices] = {};
};

struct CUlib_st {
  /// These look on the current device, and give null for an unknown symbol.
  CUkern_st *kernel(std::string_view Symbol);
  const kernproof::cpu::VariableInfo *variable(std::string_view Symbol);
  uint32_t architecture();

  struct Instance {
    void *Handle = nullptr;
    int File = -1;
    const kernproof::cpu::Image *Contents = nullptr;
    std::map<std::string_view, const kernproof::cpu::KernelInfo *> Kernels;
    std::map<std::string_view, const kernproof::cpu::VariableInfo *> Variables;
  };

  const void *Bytes = nullptr;
  /// Managed variables have one copy, so all devices share the first instance.
  bool HasManagedVariables = false;
  Instance Instances[kernproof::cpu::MaxDevices];
  std::map<std::string, CUkern_st, std::less<>> Kernels;
};

namespace kernproof::cpu {

/// The kernel behind a host stub or a handle, if there is one.
CUkern_st *findKernel(const void *Function);

/// The variable behind its shadow on the host, if there is one.
const VariableInfo *findVariable(const void *Shadow);

/// The newest architecture that any of the program was compiled for.
uint32_t highestArchitecture();

void unloadModules(Device &D);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_MODULE_H
