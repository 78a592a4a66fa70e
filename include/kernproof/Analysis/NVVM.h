//===- NVVM.h - What the analysis knows about the target --------*- C++ -*-===//
//
// The meaning of NVVM's address spaces, intrinsics, library calls and inline
// PTX, in the terms of a Summary.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_NVVM_H
#define KERNPROOF_ANALYSIS_NVVM_H

#include "kernproof/Model/Summary.h"
#include "kernproof/Model/WarpCost.h"

#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace llvm {
class CallBase;
class Function;
class GlobalVariable;
class Instruction;
class Type;
class Use;
class Value;
} // namespace llvm

namespace kernproof {

/// Whether \p F is the definition of a kernel.
bool isKernel(const llvm::Function &F);

/// The most threads that a block of \p Kernel can have.
uint32_t getMaxThreads(const llvm::Function &Kernel);

/// Whether the source limits the registers of \p Kernel, or its block size.
bool hasRegisterLimit(const llvm::Function &Kernel);

/// Has \p Kernel compiled so that a block of any size has enough registers.
void limitRegistersToLargestBlock(llvm::Function &Kernel);

/// Whether \p Kernel has large blocks, and leaves its registers to ptxas.
bool canTightenRegisters(const llvm::Function &Kernel);

/// Has \p Kernel compiled so that two of its blocks run at once.
void tightenRegisters(llvm::Function &Kernel);

/// The bytes that one more parameter of \p Kernel can have.
int64_t getParameterRoom(const llvm::Function &Kernel);

/// The space that an address space names; the generic one counts as Global.
Space getSpace(unsigned AddressSpace);

bool isDynamicShared(const llvm::GlobalVariable &GV);

/// Whether \p F is part of the toolkit's math library or device runtime. What
/// these do to their own tables is trusted, and getMemoryEffect() describes
/// what they do to their arguments.
bool isDeviceLibrary(const llvm::Function &F);

/// If \p Root points to memory that the driver sets aside for cooperative
/// groups, the space that it is in. Only the toolkit's headers know its layout.
std::optional<Space> getReservedSpace(const llvm::Value &Root);

/// The toolkit is trusted to stay inside that memory, which is no larger than
/// this.
inline constexpr uint64_t ReservedBytes = 1 << 16;

/// Whether \p Call allocates from the device heap; its argument is the size.
bool isDeviceMalloc(const llvm::CallBase &Call);
bool isDeviceFree(const llvm::CallBase &Call);

/// Whether \p Call gives the place of its first argument in the shared memory
/// of another block of the cluster.
bool mapsToOtherBlock(const llvm::CallBase &Call);

/// The register that \p Call reads, if that is all it does.
std::optional<SpecialRegister> getSpecialRegister(const llvm::CallBase &Call);

struct SyncCall {
  SyncKind Kind;
  llvm::Value *Mask = nullptr;
};
std::optional<SyncCall> getSync(llvm::Instruction &I);

/// Whether \p I ends the thread or the kernel.
bool stopsThread(const llvm::Instruction &I);

/// One range of memory that an instruction touches: Bytes + Count *
/// BytesPerCount bytes at Address + Displacement.
struct MemoryOperand {
  llvm::Use *Address = nullptr; ///< A pointer or, in inline PTX, an integer.
  Operation Kind = Operation::Load;
  uint64_t Bytes = 0;
  uint32_t Align = 1;
  llvm::Type *ValueType = nullptr; ///< What is loaded or stored, if known.
  bool Volatile = false;
  int64_t Displacement = 0;
  llvm::Value *Count = nullptr; ///< An unsigned integer.
  uint64_t BytesPerCount = 0;
  /// If set, nothing is touched where this integer is zero.
  llvm::Value *Predicate = nullptr;
  unsigned Lanes = WarpLanes; ///< Higher lanes' addresses are ignored.
  bool Collective = false;    ///< The whole warp must execute it together.
  /// Other threads wait for it, so a check reports it but must not refuse it.
  bool IsAwaited = false;
};

struct MemoryEffect {
  llvm::SmallVector<MemoryOperand, 2> Operands;
  /// If not empty, why the instruction may touch more than Operands.
  std::string Unchecked;
};

MemoryEffect getMemoryEffect(llvm::Instruction &I);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_NVVM_H
