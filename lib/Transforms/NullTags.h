//===- NullTags.h - Null references that nothing looks at -------*- C++ -*-===//
//
// Thrust passes its empty tags as references to a null pointer. The optimiser
// takes a reference not to be null, so it may load through one early, and it
// folds a comparison the other way than inlining a null pointer would.
//
// So while a kernel's calls are inlined, a variable of unknown address stands
// in for each such reference. If only marks are left of its uses, there was
// nothing to load or to fold, and the marks go. Otherwise they stay, as marks
// on a null pointer, which no launch proves.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_NULLTAGS_H
#define KERNPROOF_LIB_TRANSFORMS_NULLTAGS_H

namespace llvm {
class CallBase;
class GlobalVariable;
} // namespace llvm

namespace kernproof {

class NullTags {
public:
  /// Replaces those that the direct \p Call passes, also in their marks.
  void standIn(llvm::CallBase &Call);
  /// Takes the stand-in out again.
  void settle();

private:
  llvm::GlobalVariable *StandIn = nullptr;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_NULLTAGS_H
