//===- HostLibrary.cpp - What the C and C++ libraries do ------------------===//

#include "HostInterpreter.h"

#include "kernproof/Analysis/SourceInfo.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace kernproof;

static bool isText(const Value *Pointer) {
  const auto *Start = dyn_cast<GEPOperator>(Pointer);
  const auto *Global = dyn_cast<GlobalVariable>(Pointer);
  const Type *Ty = Start    ? Start->getSourceElementType()
                   : Global ? Global->getValueType()
                            : Pointer->getType();
  return Ty->isArrayTy() && Ty->getArrayElementType()->isIntegerTy(8);
}

HostValue HostInterpreter::callIntrinsic(CallBase &Call, HostState &S) {
  const auto Argument = [&](unsigned Index) {
    return valueOf(Call.getArgOperand(Index));
  };
  const auto Binary = [&](Op Kind) -> HostValue {
    return {Values.binary(Kind, integerOf(Call.getArgOperand(0)),
                          integerOf(Call.getArgOperand(1)))};
  };
  if (auto *Operation = dyn_cast<MemIntrinsic>(&Call)) {
    const ExprId Bytes = integerOf(Operation->getLength());
    if (isa<MemSetInst>(Call) &&
        Values.asConstant(integerOf(Call.getArgOperand(1))) == 0)
      Memory.clear(S, Argument(0), Bytes);
    else
      Memory.copy(S, Argument(0), Argument(1), Bytes);
    return {};
  }
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call);
      Extreme && Argument(0).isInteger())
    return Binary(Extreme->isSigned()
                      ? (Extreme->isMin() ? Op::SMin : Op::SMax)
                      : (Extreme->isMin() ? Op::UMin : Op::UMax));

  switch (Call.getIntrinsicID()) {
  case Intrinsic::expect:
  case Intrinsic::threadlocal_address:
    return Argument(0);
  case Intrinsic::lifetime_start:
  case Intrinsic::lifetime_end:
    // Paths that meet need not agree on a variable which one of them has left.
    for (ObjectId Id : Values.objectsOf(Argument(0)))
      if (Call.getIntrinsicID() == Intrinsic::lifetime_start)
        Memory.renew(S, Id);
      else
        S.Objects.erase(Id);
    return {};
  case Intrinsic::is_constant:
    return {Values.boolean(false)};
  case Intrinsic::umul_with_overflow: // The size of `new T[n]`.
    return {.Fields = std::make_shared<std::vector<HostValue>>(
                std::vector{Binary(Op::Mul), {Values.boolean(false)}})};
  case Intrinsic::ceil:
    return rounded(Argument(0), 1);
  case Intrinsic::floor:
    return rounded(Argument(0), -1);
  default:
    if (!cast<IntrinsicInst>(Call).isAssumeLikeIntrinsic() &&
        !Call.onlyReadsMemory())
      forgetArguments(Call, S);
    return Values.any(Call.getType());
  }
}

/// A short std::string points into itself, so running the members that change
/// it would lose the whole object around it. They give it new text instead.
std::optional<HostValue>
HostInterpreter::callString(CallBase &Call, bool HasBody, HostState &S) {
  constexpr uint64_t StringSize = 32;
  StringRef Name = Call.getCalledFunction()->getName();
  const bool IsConst = Name.consume_front("_ZNK");
  if (!(IsConst || Name.consume_front("_ZN")) ||
      !Name.consume_front(
          "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE") ||
      Call.arg_empty() || Name.starts_with("4copy"))
    return std::nullopt;
  if (Name.starts_with("7compare"))
    return Values.answer(Call.getType());
  if (HasBody &&
      (IsConst || startsWithAny(Name, {"ix", "2at", "4data", "5begin", "3end",
                                       "5front", "4back"})))
    return std::nullopt;

  const bool TakesOther = Name.contains("OS4_") || Name.starts_with("4swap");
  for (auto [Index, Argument] : enumerate(Call.args())) {
    const bool IsChanged =
        Call.paramHasAttr(Index, Attribute::StructRet) ||
        (!IsConst && (Index == 0 || TakesOther) &&
         Call.getParamDereferenceableBytes(Index) == StringSize);
    if (!IsChanged)
      continue;
    const ObjectId Text = Memory.allocate(
        S, {Target::Host, Values.constant(0, 64), locationOf(Call)});
    Memory[Text].Volatile = true;
    Memory.copy(S, valueOf(Argument), {}, Values.constant(StringSize, 64));
    Memory.store(S, valueOf(Argument), Values.pointer(Text),
                 Argument->getType());
  }
  return Call.getRetDereferenceableBytes() == StringSize
             ? valueOf(Call.getArgOperand(0))
             : Values.any(Call.getType());
}

/// In a loop that is not unrolled, push_back only moves a vector's end, so that
/// its size is a line like any counter. Its elements and its capacity are
/// forgotten.
bool HostInterpreter::growVector(CallBase &Call, HostState &S) {
  Type *PointerTy = Call.getArgOperand(0)->getType();
  const HostValue Vector = valueOf(Call.getArgOperand(0));
  const int64_t Size = Call.getParamDereferenceableBytes(1);
  const HostValue End = Memory.load(S, Values.displace(Vector, 8), PointerTy);
  const std::optional<int64_t> Storage = Values.asConstant(End.Object);
  if (Size == 0 || !Storage || Memory[*Storage].Kind != Target::Host)
    return false;
  Memory.copy(S, End, valueOf(Call.getArgOperand(1)),
              Values.input(64, InputKind::Opaque));
  Memory.store(S, Values.displace(Vector, 8), Values.displace(End, Size),
               PointerTy);
  Memory.store(S, Values.displace(Vector, 16),
               Values.displaceBy(End, Values.input(64, InputKind::Opaque)),
               PointerTy);
  return true;
}

/// The size of a std::vector whose growth was not followed is one input for as
/// long as its pointers stay the same.
std::optional<HostValue> HostInterpreter::vectorSize(CallBase &Call,
                                                     HostState &S) {
  Value *Vector = Call.getArgOperand(0);
  const HostValue Begin = Memory.load(S, valueOf(Vector), Vector->getType());
  const HostValue End =
      Memory.load(S, Values.displace(valueOf(Vector), 8), Vector->getType());
  const SmallVector<ObjectId, 2> Storage = Values.objectsOf(Begin);
  if (Begin.Object == End.Object && !is_contained(Storage, Anywhere))
    return std::nullopt;
  const auto [Size, IsNew] =
      VectorSizes.try_emplace({Begin.Object, Begin.Bits, End.Object, End.Bits});
  if (IsNew) {
    const bool IsOfCaller = all_of(Storage, [&](ObjectId Id) {
      return Id > Anywhere && Memory[Id].Initial;
    });
    const std::string Name = describeAddress(Vector);
    Size->second =
        Values.input(64, IsOfCaller ? InputKind::Free : InputKind::Opaque,
                     Name.empty() ? "size()" : Name + ".size()");
  }
  return HostValue{
      Values.binary(Op::SMax, Size->second, Values.constant(0, 64))};
}

/// Nothing if \p Callee is the program's own, or has a body that should run.
std::optional<HostValue>
HostInterpreter::callLibrary(CallBase &Call, Function &Callee, HostState &S) {
  const StringRef Name = Callee.getName();
  Type *Result = Call.getType();
  const bool HasBody =
      !Callee.isDeclaration() && !Callee.hasAvailableExternallyLinkage();
  if (!HasBody && Result->isFloatingPointTy())
    if (std::optional<HostValue> Folded = foldReal(Call))
      return Folded;
  if (Callee.isIntrinsic())
    return callIntrinsic(Call, S);

  // Output to a stream, and input of a number from one.
  if (startsWithAny(Name, {"_ZNSo", "_ZStlsI", "_ZSt4endl"}))
    return Values.any(Result);
  if (Name.starts_with("_ZNSirsER") && Call.arg_size() == 2) {
    Memory.readInput(S, valueOf(Call.getArgOperand(1)),
                     Call.getParamDereferenceableBytes(1));
    return Values.any(Result);
  }
  if (std::optional<HostValue> OfString =
          callString(Call, !Callee.isDeclaration(), S))
    return OfString;
  if (Name.starts_with("_ZNKSt6vectorI") && Name.ends_with("E4sizeEv") &&
      !Name.starts_with("_ZNKSt6vectorIb"))
    return vectorSize(Call, S);
  // Elements of a built-in type have a name of one letter, and no constructor.
  if (StringRef Rest = Name;
      Trials != 0 && Rest.consume_front("_ZNSt6vectorI") &&
      !Rest.starts_with('b') && Rest.substr(1).starts_with("SaI") &&
      Rest.contains("E9push_backE") && growVector(Call, S))
    return HostValue();
  if (startsWithAny(Name, {"_ZNSt7__cxx114sto", "_ZNSt7__cxx115sto",
                           "_ZNSt7__cxx116sto"}) &&
      Call.arg_size() >= 2) {
    Memory.forget(S, valueOf(Call.getArgOperand(1)));
    return Values.any(Result, InputKind::Free);
  }
  if (Name.starts_with("_ZL34cudaOccupancyMaxPotentialBlockSizeI") &&
      Call.arg_size() == 5)
    return suggestLaunch(Call, S);
  if (HasBody)
    return std::nullopt;

  if (startsWithAny(Name, {"cuda", "__cuda"}))
    return callCuda(Call, Name, S);
  if (Name.ends_with("scanf")) {
    for (Value *Into :
         drop_begin(Call.args(), Callee.getFunctionType()->getNumParams()))
      if (!isText(Into))
        Memory.readInput(S, valueOf(Into));
      else if (!forgetField(Into, S))
        Memory.forget(S, valueOf(Into));
    return Values.any(Result);
  }
  if (Name.contains("strto") && Call.arg_size() >= 2) {
    Memory.forget(S, valueOf(Call.getArgOperand(1)));
    return Values.any(Result, InputKind::Free);
  }
  if (isAnyOf(Name, {"atoi", "atol", "atoll", "rand", "random"}))
    return Values.any(Result, InputKind::Free);
  // It may fill several fields, starting from the address of one.
  if (Name == "fread" && Call.arg_size() == 4) {
    Memory.copy(S, valueOf(Call.getArgOperand(0)), {},
                Values.binary(Op::Mul, integerOf(Call.getArgOperand(1)),
                              integerOf(Call.getArgOperand(2))));
    return Values.any(Result);
  }
  Throws += Name == ThrowName;
  if (Name == "strcmp" && Call.arg_size() == 2)
    if (const auto A = Memory.literalAt(valueOf(Call.getArgOperand(0))),
        B = Memory.literalAt(valueOf(Call.getArgOperand(1)));
        A && B)
      return HostValue{Values.constant(A->compare(*B), 32)};
  // Which options the user gives is as free as their values are.
  const auto IsOfUser = [&](Value *Text) {
    return any_of(Values.objectsOf(valueOf(Text)), [&](ObjectId Id) {
      return Memory[Id].Kind == Target::Unknown;
    });
  };
  if (isAnyOf(Name, {"strcmp", "strncmp", "strcasecmp"}) &&
      any_of(Call.args(), IsOfUser))
    return Values.any(Result, InputKind::Free);
  if (Name == "getenv")
    return Values.choose(Values.input(1, InputKind::Free),
                         Values.pointer(Memory.allocate(
                             S, {Target::Host, Values.constant(0, 64)})),
                         Values.pointer(NullObject));
  if (Name == "__errno_location")
    return Values.pointer(Memory.allocate(S, {}));
  if (isAnyOf(Name, {"ceil", "ceilf", "floor", "floorf"}) && Call.arg_size())
    return rounded(valueOf(Call.getArgOperand(0)), Name[0] == 'c' ? 1 : -1);
  // A global's destructor runs after all else.
  if (Name == "__cxa_atexit") {
    Memory.escape(valueOf(Call.getArgOperand(0)));
    return Values.any(Result);
  }
  if (Name == "__cxa_guard_acquire")
    return HostValue{Values.constant(1, 32)};
  if (Name == "__cxa_guard_release") {
    Memory.store(S, valueOf(Call.getArgOperand(0)), {Values.constant(1, 8)},
                 Type::getInt8Ty(M.getContext()));
    return HostValue();
  }
  if (Result->isPointerTy() &&
      (isAnyOf(Name, {"malloc", "calloc", "aligned_alloc"}) ||
       startsWithAny(Name, {"_Znwm", "_Znam"})))
    return Values.pointer(Memory.allocate(
        S, {Target::Host, Values.constant(0, 64), locationOf(Call)},
        Name == "calloc"));
  if (isAnyOf(Name, {"free", "printf", "fprintf", "puts", "fputs", "fwrite"}) ||
      startsWithAny(Name, {"_ZdlPv", "_ZdaPv"}))
    return Values.any(Result);
  if (Callee.hasAvailableExternallyLinkage() && Name.starts_with("_Z"))
    return std::nullopt;

  if (isKernelStub(Callee))
    Setup.Begun = false;
  // These run the program's own code.
  if (startsWithAny(Name, {"__kmpc_fork", "_ZNSt6thread", "__once_proxy"}) ||
      Name == "qsort")
    return std::nullopt;

  if (!isLibrary(Callee))
    return std::nullopt;
  if (!Call.onlyReadsMemory())
    forgetArguments(Call, S);
  // The C++ library links the nodes of its containers.
  if (Name.starts_with("_Z") && !isKernelStub(Callee) &&
      !Name.contains("St11char_traits") && !Name.starts_with("_ZNSa"))
    for (Value *Argument : Call.args())
      Memory.escape(valueOf(Argument));
  return Values.any(Result, Name.starts_with("getopt") ? InputKind::Free
                                                       : InputKind::Opaque);
}
