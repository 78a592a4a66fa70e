//===- SourceInfo.cpp - The programmer's names for things -----------------===//

#include "kernproof/Analysis/SourceInfo.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

LocationId LocationTable::add(const DIFile *File, Location Loc) {
  if (!File)
    return NoId;
  SmallString<128> Path = File->getFilename();
  if (!File->getDirectory().empty())
    sys::path::make_absolute(File->getDirectory(), Path);
  sys::path::remove_dots(Path);
  auto [FileIt, NewFile] = Files.try_emplace(Path, S.Files.size());
  if (NewFile)
    S.Files.emplace_back(Path);
  Loc.File = FileIt->second;

  auto [It, New] = Locations.try_emplace(
      {Loc.File, Loc.Line, Loc.Column, Loc.InlinedAt}, S.Locations.size());
  if (New)
    S.Locations.push_back(Loc);
  return It->second;
}

LocationId LocationTable::get(const DILocation *Loc) {
  if (!Loc)
    return NoId;
  LocationId Caller = get(Loc->getInlinedAt());
  if (Loc->getLine() == 0)
    return Caller;
  return add(Loc->getFile(), {NoId, Loc->getLine(), Loc->getColumn(), Caller});
}

LocationId LocationTable::get(const DISubprogram *Function) {
  return Function ? add(Function->getFile(), {NoId, Function->getLine()})
                  : NoId;
}

LocationId LocationTable::of(const Value *V) {
  const auto *I = dyn_cast<Instruction>(V);
  return I ? get(I->getDebugLoc().get()) : NoId;
}

static std::string getFunctionName(const std::string &Symbol) {
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Symbol.c_str()) || !Demangler.isFunction())
    return Symbol;
  std::unique_ptr<char, decltype(&std::free)> Name(
      Demangler.getFunctionName(nullptr, nullptr), &std::free);
  return Name.get();
}

std::string kernproof::getSourceName(const Value &V) {
  StringRef Name = V.getName().split('.').first;
  // With relocatable device code, clang makes a file's own symbols unique.
  Name = Name.split("__intern__").first.split("__static__").first;
  if (isa<Function>(V))
    return getFunctionName(Name.str());
  if (isa<GlobalValue>(V)) {
    // A local's constant initialiser is "__const.FUNCTION.NAME".
    if (Name == "__const")
      return V.getName().rsplit('.').second.str();
    std::string Full = demangle(Name);
    size_t Scope = Full.rfind("::");
    return Scope == std::string::npos ? Full : Full.substr(Scope + 2);
  }

  // The second field named "n" in a function is "n7"; "x2" may be a real name.
  const auto *Field = dyn_cast<GetElementPtrInst>(&V);
  if (!Field)
    return Name.str();
  const ValueSymbolTable *Names = Field->getFunction()->getValueSymbolTable();
  for (size_t Length = Name.rtrim("0123456789").size();
       Names && Length < Name.size(); ++Length) {
    std::string First = Name.take_front(Length).str();
    if (Names->lookup(First) || Names->lookup(First + ".i"))
      return First;
  }
  return Name.str();
}

static bool selectsField(const GEPOperator &GEP) {
  return GEP.getSourceElementType()->isStructTy() && GEP.getNumIndices() == 2 &&
         isa<ConstantInt>(GEP.getOperand(1));
}

std::string kernproof::describeAddress(Value *Address) {
  constexpr unsigned MaxSteps = 8;
  std::string Suffix;
  for (unsigned Step = 0; Step < MaxSteps; ++Step) {
    if (auto *GEP = dyn_cast<GEPOperator>(Address)) {
      if (!selectsField(*GEP))
        Suffix.insert(0, StringRef(Suffix).starts_with("[") ? "" : "[...]");
      else if (GEP->hasName())
        Suffix.insert(0, "." + getSourceName(*GEP));
      Address = GEP->getPointerOperand();
    } else if (isa<AddrSpaceCastOperator>(Address) ||
               (isa<LoadInst>(Address) && !Address->hasName())) {
      Address = cast<User>(Address)->getOperand(0);
    } else {
      std::string Base = getSourceName(*Address);
      return Base.empty() ? Base : Base + Suffix;
    }
  }
  return {};
}

Type *kernproof::getElementType(Value *Address) {
  Type *Struct = nullptr;
  for (auto *GEP = dyn_cast<GEPOperator>(Address); GEP;
       GEP = dyn_cast<GEPOperator>(GEP->getPointerOperand())) {
    Type *Ty = GEP->getSourceElementType();
    if (selectsField(*GEP)) {
      Struct = Ty;
      continue;
    }
    // Byte offsets with a constant are what is left of a struct's fields.
    if (Ty->isIntegerTy(8) && GEP->hasAllConstantIndices())
      continue;
    while (Ty->isArrayTy())
      Ty = Ty->getArrayElementType();
    return Ty;
  }
  return Struct;
}

std::string kernproof::getTypeName(Type *Ty) {
  if (auto *Struct = dyn_cast<StructType>(Ty); Struct && Struct->hasName())
    return Struct->getName().split('.').second.split('.').first.str();
  if (Ty->isIntegerTy())
    switch (Ty->getIntegerBitWidth()) {
    case 8:
      return "char";
    case 16:
      return "short";
    case 32:
      return "int";
    case 64:
      return "long";
    default:
      return {};
    }
  return Ty->isFloatTy()     ? "float"
         : Ty->isDoubleTy()  ? "double"
         : Ty->isHalfTy()    ? "half"
         : Ty->isPointerTy() ? "pointer"
                             : "";
}
