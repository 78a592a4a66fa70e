//===- ThreadBuilder.h - IR that knows which thread runs it -----*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_THREADBUILDER_H
#define KERNPROOF_EMULATOR_LOWERING_THREADBUILDER_H

#include "kernproof/Emulator/ImageABI.h"

#include "llvm/IR/IRBuilder.h"

#include <optional>

namespace kernproof::cpu {

inline constexpr unsigned SharedSpace = 3;
inline constexpr unsigned ConstantSpace = 4;

/// The BlockState, then the thread's x, y and z.
inline constexpr unsigned ThreadParameters = 4;

/// Appends the thread parameters to each function that \p M defines, and passes
/// them on in each call.
void addThreadParameters(llvm::Module &M);

/// Builds code in a function that has the thread parameters.
class ThreadBuilder : public llvm::IRBuilder<> {
public:
  explicit ThreadBuilder(llvm::Instruction *Before) : IRBuilder(Before) {}

  llvm::Module &module() { return *GetInsertBlock()->getModule(); }
  llvm::Value *block();
  /// Loads a member of the BlockState that is fixed while the block runs.
  llvm::Value *field(size_t Offset, llvm::Type *Ty);
  llvm::Value *axis(size_t Offset, unsigned Axis);
  llvm::Value *sharedWindow();
  llvm::Value *threadIdx(unsigned Axis);
  llvm::Value *linearThread();
  llvm::Value *lane();

  /// Calls the runtime. Operands are widened to 64 bits, like the result.
  llvm::CallInst *request(Service Kind,
                          llvm::ArrayRef<llvm::Value *> Operands = {},
                          llvm::StringRef Text = "", uint32_t Order = 0);
  void refuse(const llvm::Twine &What);

  /// Converts between any scalars and short vectors by their bits.
  llvm::Value *reinterpret(llvm::Value *V, llvm::Type *To, bool Signed = false);
};

/// The offset that \p I loads, if it came from ThreadBuilder::field().
std::optional<size_t> getBlockField(const llvm::Instruction &I);

/// Until finishRequests(), a request is a call that can be copied and moved.
std::optional<Service> getRequest(const llvm::Instruction &I);
/// Its A, B and C.
llvm::User::const_op_range getRequestOperands(const llvm::Instruction &Request);
/// Whether \p I is a request that lets other threads run.
bool mayWait(const llvm::Instruction &I);
void setOrder(llvm::Instruction &Request, uint32_t Order);

/// Gives each request its Site, and makes it call BlockState::Request.
void finishRequests(llvm::Module &M);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_THREADBUILDER_H
