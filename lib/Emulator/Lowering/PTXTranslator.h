//===- PTXTranslator.h - From PTX statements to IR --------------*- C++ -*-===//
//
// Straight-line PTX, with predicates, is translated one statement at a time. A
// register is an untyped 64-bit value, which each instruction reads as its own
// type, so declarations need not be understood.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_LOWERING_PTXTRANSLATOR_H
#define KERNPROOF_EMULATOR_LOWERING_PTXTRANSLATOR_H

#include "ThreadBuilder.h"

#include "kernproof/Analysis/InlinePTX.h"

#include "llvm/ADT/StringMap.h"

namespace kernproof::cpu {

struct PTXType {
  llvm::Type *Ty = nullptr; ///< A vector for "f16x2" and its kin.
  bool Signed = false;

  unsigned bits() const { return Ty->getPrimitiveSizeInBits(); }
};

class PTXTranslator {
public:
  /// Code goes before \p Before.
  explicit PTXTranslator(llvm::Instruction *Before) : B(Before) {}

  void set(llvm::StringRef Register, llvm::Value *V, bool Signed = false);
  /// The value of a register; zero if nothing was written to it.
  llvm::Value *get(llvm::StringRef Register, llvm::Type *Ty);

  /// Returns the first instruction that has no translation, or nothing.
  std::string translate(llvm::StringRef Text);

private:
  bool translatePredicated();
  bool translateStatement();
  // Each of these is false for an instruction of another family. Those that
  // give a value leave it to the caller to write it to the first operand.
  bool translateMove();
  bool translateComparison();
  bool translateMemory();
  bool translateWarp();
  bool translateBarrier();
  llvm::Value *translateInteger();
  llvm::Value *translateCarrying();
  llvm::Value *translateBitField();
  llvm::Value *translateFloat();
  llvm::Value *translateConversion();

  llvm::Value *computeFloat(llvm::ArrayRef<llvm::Value *> In);
  llvm::Value *convert(llvm::Value *X, PTXType From, PTXType To);
  llvm::Value *clampFloat(llvm::Value *X);
  llvm::Value *compare(llvm::Value *X, llvm::Value *Y, bool Signed);
  llvm::Value *specialRegister(llvm::StringRef Name);
  llvm::Value *address(unsigned Operand, bool Shared);
  llvm::Value *isInSpace(llvm::Value *Address);
  bool translateLoadOrStore();
  bool translateAtomic();
  bool translateAsyncCopy();
  void translateShuffle();

  bool is(llvm::StringRef Opcode) const { return S->Opcode == Opcode; }
  bool has(llvm::StringRef Modifier) const { return S->has(Modifier); }
  /// Whether the statement has no modifiers but types and \p Known.
  bool hasOnly(llvm::ArrayRef<llvm::StringRef> Known) const;
  Rounding rounding() const;
  llvm::StringRef operand(unsigned Index);
  /// The parts of an operand in braces, or else the operand itself.
  llvm::SmallVector<llvm::StringRef, 4> elements(unsigned Index);
  llvm::Value *read(llvm::StringRef Operand, llvm::Type *Ty);
  llvm::Value *in(unsigned Index, llvm::Type *Ty = nullptr);
  /// Writes the first operand, which may have the form "d|p".
  void out(llvm::Value *V, llvm::Value *Second = nullptr);

  ThreadBuilder B;
  llvm::StringMap<llvm::Value *> Registers;
  const PTXStatement *S = nullptr;
  llvm::SmallVector<PTXType, 2> Types; ///< Those that S names.
  bool Understood = true;              ///< Cleared by a bad operand,
  std::string Unreadable;              ///< which this names for the message.
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_PTXTRANSLATOR_H
