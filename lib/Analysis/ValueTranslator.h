//===- ValueTranslator.h - From IR values to expressions --------*- C++ -*-===//
//
// Translation is on demand and one instruction at a time. It keeps each
// operation's width and flags, which ScalarEvolution would reassociate or take
// on trust: here a flag is something to prove, and a wrap has a source line.
//
// A phi in a loop header becomes a Recurrence, and any other phi a Select on
// the path conditions of its edges.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_ANALYSIS_VALUETRANSLATOR_H
#define KERNPROOF_LIB_ANALYSIS_VALUETRANSLATOR_H

#include "ExprBuilder.h"
#include "LaunchInputs.h"
#include "PathConditions.h"

namespace llvm {
class GEPOperator;
class Operator;
} // namespace llvm

namespace kernproof {

/// The operation that an integer instruction with \p Opcode is, if any.
std::optional<Op> getBinaryOp(unsigned Opcode);
ExprId buildComparison(ExprBuilder &Exprs, llvm::CmpInst::Predicate Predicate,
                       ExprId A, ExprId B);

class ValueTranslator {
public:
  ValueTranslator(llvm::Function &F, llvm::DominatorTree &DT,
                  llvm::LoopInfo &LI, KernelAccesses &Result);

  /// \p V is a pointer, or an integer of at most 64 bits.
  ExprId value(llvm::Value *V) { return translate(V, Aspect::Bits); }
  /// The bytes from the root of \p Address to it.
  ExprId offset(llvm::Value *Address) {
    return translate(Address, Aspect::Offset);
  }
  /// That the root of \p Address is the one of buffer \p Id.
  ExprId isFrom(llvm::Value *Address, BufferId Id);
  /// The bytes that \p GEP adds to its base.
  ExprId displacement(llvm::GEPOperator &GEP);

  LoopId loopOf(const llvm::BasicBlock *BB) const;

  /// Completes the loops, and the recurrences that have been met so far.
  void finishLoops();

  ExprBuilder Exprs;
  LocationTable Locations;
  LaunchInputs Inputs;
  PathConditions Paths;

private:
  /// Phis and selects choose between each of these alike.
  enum class Aspect : uint8_t { Bits, Offset, Tag };

  ExprId translate(llvm::Value *V, Aspect Wanted);
  ExprId translateInteger(llvm::Value *V);
  ExprId translatePointer(llvm::Value *V);
  ExprId translateDerived(llvm::Value *V, Aspect Wanted);
  ExprId translateMerge(llvm::Instruction &I, Aspect Wanted);
  ExprId translateBinary(llvm::Operator &O);
  ExprId translateCompare(llvm::ICmpInst &Compare);
  ExprId translateBitField(llvm::CallBase &Call);
  ExprId translateCall(llvm::CallBase &Call);
  ExprId incoming(llvm::PHINode &Phi, Aspect Wanted,
                  llvm::BasicBlock *Dominator,
                  llvm::function_ref<bool(llvm::BasicBlock *)> Include);
  ExprId unknown(llvm::Value *V, Aspect Wanted, llvm::StringRef Reason = "");
  ExprId findStep(ExprId Next, ExprId Variable, LoopId In);
  bool variesIn(ExprId Id, LoopId In);

  llvm::LoopInfo &LI;
  KernelAccesses &Result;
  Summary &S;
  llvm::DenseMap<const llvm::Loop *, LoopId> LoopIds;
  std::vector<llvm::Loop *> Loops;
  llvm::DenseMap<std::pair<llvm::Value *, Aspect>, ExprId> Translated;
  llvm::DenseMap<std::pair<ExprId, LoopId>, bool> Varies;
  /// The phi behind each Recurrence.
  std::vector<std::pair<llvm::PHINode *, Aspect>> Carried;
  size_t FinishedRecurrences = 0;
  unsigned Depth = 0;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_VALUETRANSLATOR_H
