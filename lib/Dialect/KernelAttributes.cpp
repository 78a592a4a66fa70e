//===- KernelAttributes.cpp - Attributes that clang drops for NVPTX -------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

using namespace llvm;

/// "2,1,1", or "0" for an annotation without arguments.
static std::string joinArguments(Constant *Arguments) {
  auto *List = dyn_cast<GlobalVariable>(Arguments->stripPointerCasts());
  if (!List)
    return "0";
  SmallVector<std::string> Numbers;
  for (unsigned I = 0; auto *Number = dyn_cast_or_null<ConstantInt>(
                           List->getInitializer()->getAggregateElement(I));
       ++I)
    Numbers.push_back(utostr(Number->getZExtValue()));
  return join(Numbers, ",");
}

void kernproof::applyKernelAttributes(Module &Device) {
  GlobalVariable *All = Device.getNamedGlobal("llvm.global.annotations");
  if (!All || !All->hasInitializer())
    return;
  // Each is a value, a text, a file, a line and the arguments.
  for (Value *Operand : All->getInitializer()->operand_values()) {
    auto *Entry = cast<Constant>(Operand);
    auto *Kernel =
        dyn_cast<Function>(Entry->getAggregateElement(0U)->stripPointerCasts());
    StringRef Name;
    if (Kernel && getConstantStringInfo(Entry->getAggregateElement(1), Name) &&
        Name.consume_front("kernproof."))
      Kernel->addFnAttr(Name, joinArguments(Entry->getAggregateElement(4)));
  }
}
