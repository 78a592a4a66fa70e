//===- Module.cpp - Images, their kernels and their variables -------------===//

#include "Module.h"
#include "Console.h"
#include "Failure.h"
#include "Memory.h"

#include <dlfcn.h>
#include <elf.h>
#include <fatbinary_section.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>

using namespace kernproof::cpu;

namespace {

struct Registry {
  std::recursive_mutex Lock;
  std::set<CUlib_st *> Libraries;
  std::unordered_map<const void *, CUkern_st *> Kernels;
  std::unordered_map<const void *, std::pair<CUlib_st *, std::string>>
      Variables;
};

} // namespace

static void load(CUlib_st::Instance &Into, const void *Bytes, Device &Owner) {
  Elf64_Ehdr Header;
  std::memcpy(&Header, Bytes, sizeof Header);
  if (std::memcmp(Header.e_ident, ELFMAG, SELFMAG) != 0)
    refuse("device code that was built for a GPU; build every CUDA file with "
           "--kernproof-device=cpu");
  // The linker puts the section headers last.
  auto Size = static_cast<ssize_t>(Header.e_shoff +
                                   Header.e_shnum * Header.e_shentsize);
  // The file stays open, since the loader tells images apart by their paths.
  Into.File = memfd_create("kernproof-image", MFD_CLOEXEC);
  if (Into.File < 0 || write(Into.File, Bytes, Size) != Size)
    refuse(std::string("device code that it cannot load: ") +
           std::strerror(errno));
  std::string Path = "/proc/self/fd/" + std::to_string(Into.File);
  Into.Handle = dlopen(Path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!Into.Handle)
    refuse(std::string("device code that it cannot load: ") + dlerror());

  Into.Contents = static_cast<const Image *>(dlsym(Into.Handle, ImageSymbol));
  if (!Into.Contents || Into.Contents->Version != ImageVersion)
    refuse("device code from another version of Kernproof; rebuild it");
  const Image &I = *Into.Contents;
  for (const KernelInfo &Kernel : std::span(I.Kernels, I.KernelCount))
    Into.Kernels[Kernel.Symbol] = &Kernel;
  for (const VariableInfo &V : std::span(I.Variables, I.VariableCount)) {
    Into.Variables[V.Symbol] = &V;
    if (V.Size)
      track({static_cast<char *>(V.Address), V.Size, Origin::Variable, &Owner});
  }
}

static void unload(CUlib_st::Instance &Instance) {
  if (!Instance.Handle)
    return;
  for (auto [Symbol, Variable] : Instance.Variables)
    untrack(Variable->Address);
  dlclose(Instance.Handle);
  close(Instance.File);
  Instance = {};
}

static CUlib_st::Instance &instance(CUlib_st &Library) {
  Device &Owner =
      Library.HasManagedVariables ? *findDevice(0) : currentDevice();
  CUlib_st::Instance &Instance = Library.Instances[Owner.Ordinal];
  if (!Instance.Handle)
    load(Instance, Library.Bytes, Owner);
  return Instance;
}

template <typename T>
static T *lookup(const std::map<std::string_view, T *> &Table,
                 std::string_view Symbol) {
  auto It = Table.find(Symbol);
  return It == Table.end() ? nullptr : It->second;
}

static CUkern_st &handleFor(CUlib_st &Library, std::string_view Symbol) {
  auto [It, IsNew] = Library.Kernels.try_emplace(std::string(Symbol));
  if (IsNew) {
    It->second.Library = &Library;
    It->second.Symbol = Symbol;
    immortal<Registry>().Kernels[&It->second] = &It->second;
  }
  return It->second;
}

const KernelInfo *CUkern_st::info() {
  std::scoped_lock Guard(immortal<Registry>().Lock);
  if (Library->HasManagedVariables && currentDevice().Ordinal != 0)
    refuse("a file with __managed__ variables on any device but the first");
  return lookup(instance(*Library).Kernels, Symbol);
}

CUkern_st *CUlib_st::kernel(std::string_view Symbol) {
  std::scoped_lock Guard(immortal<Registry>().Lock);
  return lookup(instance(*this).Kernels, Symbol) ? &handleFor(*this, Symbol)
                                                 : nullptr;
}

const VariableInfo *CUlib_st::variable(std::string_view Symbol) {
  std::scoped_lock Guard(immortal<Registry>().Lock);
  return lookup(instance(*this).Variables, Symbol);
}

uint32_t CUlib_st::architecture() {
  std::scoped_lock Guard(immortal<Registry>().Lock);
  return instance(*this).Contents->Architecture;
}

CUkern_st *kernproof::cpu::findKernel(const void *Function) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  auto It = All.Kernels.find(Function);
  return It == All.Kernels.end() ? nullptr : It->second;
}

const VariableInfo *kernproof::cpu::findVariable(const void *Shadow) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  auto It = All.Variables.find(Shadow);
  return It == All.Variables.end()
             ? nullptr
             : It->second.first->variable(It->second.second);
}

uint32_t kernproof::cpu::highestArchitecture() {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  uint32_t Highest = 0;
  for (CUlib_st *Library : All.Libraries)
    Highest = std::max(Highest, Library->architecture());
  return Highest ? Highest : 80;
}

void kernproof::cpu::unloadModules(Device &D) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  for (CUlib_st *Library : All.Libraries)
    if (!Library->HasManagedVariables) // The host has their addresses.
      unload(Library->Instances[D.Ordinal]);
}

// What the compiler's registration code calls.

/// Objects for the CPU refer to this, so they cannot be linked with cudart
/// alone.
KERNPROOF_CPU_EXPORT void kernproof_cpu_is_linked() {}

KERNPROOF_CPU_EXPORT CUlib_st *
__cudaRegisterFatBinary(const __fatBinC_Wrapper_t *Wrapper) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  return *All.Libraries.insert(new CUlib_st{Wrapper->data}).first;
}

KERNPROOF_CPU_EXPORT void __cudaRegisterFatBinaryEnd(CUlib_st *) {}

KERNPROOF_CPU_EXPORT char __cudaInitModule(CUlib_st *) { return 1; }

// Handles stay valid, because exit handlers that run later may hold them.
KERNPROOF_CPU_EXPORT void __cudaUnregisterFatBinary(CUlib_st *Library) {
  flushConsole();
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  All.Libraries.erase(Library);
}

KERNPROOF_CPU_EXPORT void __cudaRegisterFunction(CUlib_st *Library,
                                                 const void *Stub, char *,
                                                 const char *Symbol) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  All.Kernels[Stub] = &handleFor(*Library, Symbol);
}

KERNPROOF_CPU_EXPORT void __cudaRegisterVar(CUlib_st *Library,
                                            const void *Shadow, char *,
                                            const char *Symbol) {
  auto &All = immortal<Registry>();
  std::scoped_lock Guard(All.Lock);
  All.Variables[Shadow] = {Library, Symbol};
}

KERNPROOF_CPU_EXPORT void __cudaRegisterManagedVar(CUlib_st *Library,
                                                   void **HostPointer, char *,
                                                   const char *Symbol) {
  Library->HasManagedVariables = true;
  const VariableInfo *Variable = Library->variable(Symbol);
  if (!Variable)
    return;
  *HostPointer = Variable->Address;
  __cudaRegisterVar(Library, Variable->Address, nullptr, Symbol);
}

cudaError_t cudaGetKernel(cudaKernel_t *Kernel, const void *Function) {
  CUkern_st *Found = findKernel(Function);
  return Found ? answer(Kernel, Found) : record(cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *Kernel, const void *Function) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t *>(Kernel), Function);
}

cudaError_t cudaGetSymbolAddress(void **Address, const void *Shadow) {
  const VariableInfo *V = findVariable(Shadow);
  return V ? answer(Address, V->Address) : record(cudaErrorInvalidSymbol);
}

cudaError_t cudaGetSymbolSize(size_t *Size, const void *Shadow) {
  const VariableInfo *V = findVariable(Shadow);
  return V ? answer(Size, V->Size) : record(cudaErrorInvalidSymbol);
}
