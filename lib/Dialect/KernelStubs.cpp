//===- KernelStubs.cpp - Kernel stubs under nvcc's names ------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

std::optional<std::string> kernproof::kernelOfStub(StringRef Stub) {
  constexpr StringLiteral Marker = "__device_stub__";
  if (Stub.consume_front(Marker))
    return Stub.str();
  auto [Before, After] = Stub.split(Marker);
  // In a mangled name the identifier follows its length, and that may follow a
  // namespace which ends in digits. The length is the shortest run that fits.
  size_t Identifier =
      After.take_while([](char C) { return isAlnum(C) || C == '_'; }).size();
  for (size_t Digits = 2; Identifier && Digits <= Before.size(); ++Digits) {
    size_t Length = 0;
    StringRef Number = Before.take_back(Digits);
    if (Number.getAsInteger(10, Length))
      break;
    if (Length > Marker.size() && Length - Marker.size() <= After.size())
      return (Before.drop_back(Digits) + Twine(Length - Marker.size()) + After)
          .str();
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
