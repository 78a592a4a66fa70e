//===- KernelStubs.cpp - Kernel stubs under nvcc's names ------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

std::optional<std::string> kernproof::kernelOfStub(StringRef Stub) {
  constexpr StringLiteral Marker = "__device_stub__";
  if (Stub.consume_front(Marker))
    return Stub.str();
  if (!Stub.starts_with("_Z") || !Stub.contains(Marker))
    return std::nullopt;
  // Each identifier follows its length, and only namespaces precede the stub's.
  for (StringRef Rest = Stub.drop_until(isDigit); !Rest.empty();
       Rest = Rest.drop_until(isDigit)) {
    StringRef Before = Stub.drop_back(Rest.size());
    size_t Length = 0;
    if (Rest.consumeInteger(10, Length))
      break;
    if (Length > Marker.size() && Rest.consume_front(Marker))
      return (Before + Twine(Length - Marker.size()) + Rest).str();
    Rest = Rest.substr(Length);
  }
  return std::nullopt;
}

void kernproof::nameStubsAsNvcc(Module &Host, bool CallAsNvcc) {
  for (Function &Stub : Host) {
    std::optional<std::string> Name = kernelOfStub(Stub.getName());
    if (!Name || Stub.hasLocalLinkage() || Host.getNamedValue(*Name))
      continue;
    if (Stub.isDeclarationForLinker()) {
      if (CallAsNvcc)
        Stub.setName(*Name);
    } else if (!Stub.hasLinkOnceLinkage()) {
      GlobalAlias::create(*Name, &Stub)->setVisibility(Stub.getVisibility());
    }
  }
}
