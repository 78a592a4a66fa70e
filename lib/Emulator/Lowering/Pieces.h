//===- Pieces.h - A module that several threads compile ---------*- C++ -*-===//
//
// Each thread reads the whole module into a context of its own, and keeps its
// share of the functions whose address is taken, which entry points are. Other
// functions stay wherever they are called, so they can still be inlined. The
// variables are defined in the first piece.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_EMULATOR_LOWERING_PIECES_H
#define KERNPROOF_LIB_EMULATOR_LOWERING_PIECES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof::cpu {

/// It depends on the module alone, so that builds repeat on any machine.
unsigned countPieces(const llvm::Module &M);

/// Calls \p Compile with each piece of \p M and its number, in parallel.
llvm::Error
forEachPiece(llvm::Module &M, unsigned Count,
             llvm::function_ref<llvm::Error(llvm::Module &, unsigned)> Compile);

} // namespace kernproof::cpu

#endif // KERNPROOF_LIB_EMULATOR_LOWERING_PIECES_H
