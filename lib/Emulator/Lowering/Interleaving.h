//===- Interleaving.h - Where a thread lets others run ----------*- C++ -*-===//
//
// A thread runs until it makes a request. Two kinds of program need requests
// that they did not write.
//
// One spins until another thread changes memory. A loop in which a branch
// depends on a volatile or atomic read polls now and then.
//
// The other relies on lanes running together: it reads the active mask, or
// exchanges values through volatile shared memory. Lanes converge at each such
// point, and at the top of each loop around one. These sites are numbered in
// control-flow order, with each loop's top after its body, as the Scheduler
// expects. Functions that have any are inlined, so that one order covers a
// whole kernel. So are those with barriers, for the sake of Phases.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_LOWERING_INTERLEAVING_H
#define KERNPROOF_EMULATOR_LOWERING_INTERLEAVING_H

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof::cpu {

void addInterleaving(llvm::Module &M);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_INTERLEAVING_H
