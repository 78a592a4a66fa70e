//===- HostLibrary.cpp - What CUDA and the C and C++ libraries do ---------===//

#include "HostInterpreter.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;

static bool startsWithAny(StringRef Name,
                          std::initializer_list<StringRef> Prefixes) {
  return any_of(Prefixes, [&](StringRef P) { return Name.starts_with(P); });
}

static bool isAnyOf(StringRef Name, std::initializer_list<StringRef> Names) {
  return is_contained(Names, Name);
}

/// How many bytes a library can mean by \p Pointer: a field, or all that
/// follows.
static int64_t extentOf(const Value *Pointer, const DataLayout &DL) {
  const auto *Field = dyn_cast<GetElementPtrInst>(Pointer);
  if (Field && Field->getSourceElementType()->isStructTy() &&
      Field->getNumIndices() == 2 &&
      !Field->getResultElementType()->isIntegerTy(8))
    return DL.getTypeAllocSize(Field->getResultElementType());
  return int64_t{1} << 48;
}

/// Libraries know none of the program's variables.
void HostInterpreter::forgetArguments(CallBase &Call, HostState &S) {
  for (auto [Index, Argument] : enumerate(Call.args())) {
    if (Call.onlyReadsMemory(Index) || Call.isByValArgument(Index))
      continue;
    const HostValue Pointer = valueOf(Argument);
    const int64_t Extent = extentOf(Argument, DL);
    for (ObjectId Id : Values.objectsOf(Pointer)) {
      const std::optional<int64_t> Offset = Values.asConstant(Pointer.Bits);
      // A handle leads Anywhere too, but not to the program's own memory.
      if (Id <= Anywhere)
        continue;
      if (isa_and_nonnull<Function>(Memory[Id].Global))
        Memory.escape(Pointer);
      else if (Offset && Memory[Id].Kind != Target::Device &&
               (*Offset > 0 || isa<GetElementPtrInst>(Argument)))
        Memory.forget(S, Id, *Offset, Extent);
      else
        Memory.forget(S, Id);
    }
  }
}

/// What holds for a property of any GPU, by its name in cudaDeviceProp.
ExprId HostInterpreter::limitProperty(StringRef Name, ExprId Value) {
  const auto [Low, High] =
      StringSwitch<std::pair<int, int>>(Name.rtrim("0123456789"))
          .Case("warpSize", {32, 32})
          .Case("maxThreadsPerBlock", {1024, 1024})
          .Case("maxThreadsPerMultiProcessor", {1024, 4096})
          .Case("maxBlocksPerMultiProcessor", {0, 64})
          .Case("multiProcessorCount", {1, 1024})
          .Default({INT32_MIN, INT32_MAX});
  if (Low == INT32_MIN || Values[Value].Kind != Op::Scalar ||
      Values[Value].Width != 32)
    return Value;
  if (Low == High)
    return Values.constant(Low, 32);
  return Values.binary(Op::SMin,
                       Values.binary(Op::SMax, Value, Values.constant(Low, 32)),
                       Values.constant(High, 32));
}

/// Copies two dim3 and a size, which the ABI has spread over the arguments from
/// \p First on, into the Configuration. Returns the argument after the dim3s.
unsigned HostInterpreter::storeGeometry(CallBase &Call, unsigned First,
                                        HostState &S) {
  constexpr int64_t Dim3Size = 12;
  for (int64_t Start : {int64_t{0}, Dim3Size})
    for (int64_t At = 0; At < Dim3Size && First < Call.arg_size(); ++First) {
      Value *Part = Call.getArgOperand(First);
      Memory.store(S, Values.displace(Configuration, Start + At), valueOf(Part),
                   Part->getType());
      At += DL.getTypeStoreSize(Part->getType());
    }
  return First;
}

/// \p Geometry points to two dim3 and the size of dynamic shared memory.
void HostInterpreter::launch(CallBase &Call, const HostValue &Kernel,
                             const HostValue &Geometry,
                             const HostValue &Arguments, HostState &S) {
  const auto Word = [&](int64_t Index) {
    return Values.integer(Memory.load(S, Values.displace(Geometry, 4 * Index),
                                      Type::getInt32Ty(M.getContext())),
                          32);
  };
  HostLaunch Described = {nullptr,
                          {Word(0), Word(1), Word(2)},
                          {Word(3), Word(4), Word(5)},
                          Word(6),
                          Arguments,
                          locationOf(Call)};
  ++LaunchCount;
  Configured = false;
  const HostValue Pointer = Values.asPointer(Kernel);
  for (ObjectId Id : Values.objectsOf(Pointer)) {
    Described.Stub = dyn_cast_or_null<Function>(Memory[Id].Global);
    Missed |= !Described.Stub;
    S.Path.push_back(
        Values.binary(Op::Eq, Pointer.Object, Values.constant(Id, 64)));
    OnLaunch(S, Described, Trials == 0);
    S.Path.pop_back();
  }
}

bool HostInterpreter::callLaunch(CallBase &Call, StringRef Name, HostState &S) {
  const auto Argument = [&](unsigned Index) {
    return Index < Call.arg_size() ? valueOf(Call.getArgOperand(Index))
                                   : HostValue();
  };
  const auto Field = [&](const HostValue &Struct, int64_t Offset) {
    return Memory.load(S, Values.displace(Struct, Offset),
                       PointerType::getUnqual(M.getContext()));
  };
  const HostValue SharedSize = Values.displace(Configuration, 24);
  const auto StoreSharedSize = [&](const HostValue &Size) {
    const ExprId Low = Values.resize(Op::ZExt, Values.integer(Size, 64), 32);
    Memory.store(S, SharedSize, {Low}, Type::getInt32Ty(M.getContext()));
    Memory.clear(S, Values.displace(SharedSize, 4), Values.constant(4, 64));
  };

  if (Name == "__cudaPushCallConfiguration") {
    StoreSharedSize(Argument(storeGeometry(Call, 0, S)));
    Configured = true;
  } else if (Name == "__cudaPopCallConfiguration") {
    for (unsigned Index = 0; Index != 3; ++Index)
      Memory.copy(S, Argument(Index),
                  Values.displace(Configuration, 12 * Index),
                  Values.constant(Index == 2 ? 8 : 12, 64));
  } else if (Name == "cudaLaunchKernel" ||
             Name == "cudaLaunchCooperativeKernel") {
    const unsigned Next = storeGeometry(Call, 1, S);
    StoreSharedSize(Argument(Next + 1));
    launch(Call, Argument(0), Configuration, Argument(Next), S);
  } else if (Name == "cudaLaunchKernelExC") {
    launch(Call, Argument(1), Argument(0), Argument(2), S);
  } else if (Name == "cudaGraphAddKernelNode") {
    const HostValue Node = Argument(4);
    launch(Call, Field(Node, 0), Values.displace(Node, 8), Field(Node, 40), S);
  } else {
    return false;
  }
  return true;
}

bool HostInterpreter::callAllocator(CallBase &Call, StringRef Name,
                                    HostState &S) {
  const auto Size = [&](unsigned Index) {
    return Values.resize(Op::ZExt, integerOf(Call.getArgOperand(Index)), 64);
  };
  const auto Number = [&](int64_t N) { return Values.constant(N, 64); };
  const auto Store = [&](unsigned Index, const HostValue &V) {
    Memory.store(S, valueOf(Call.getArgOperand(Index)), V,
                 Type::getInt64Ty(M.getContext()));
  };

  ExprId Bytes = NoId;
  if (Call.arg_size() >= 2 &&
      isAnyOf(Name, {"cudaMalloc", "cudaMallocManaged", "cudaMallocHost",
                     "cudaHostAlloc", "cudaMallocAsync",
                     "cudaMallocFromPoolAsync"})) {
    Bytes = Size(1);
  } else if (Name == "cudaMallocPitch" && Call.arg_size() == 4) {
    // The driver chooses the padding.
    constexpr int64_t Unit = 128;
    const ExprId Units = Values.binary(
        Op::Add,
        Values.binary(Op::UDiv,
                      Values.binary(Op::Add, Size(2), Number(Unit - 1)),
                      Number(Unit)),
        Values.resize(Op::ZExt, Values.input(8, InputKind::Opaque), 64));
    const ExprId Pitch = Values.binary(Op::Mul, Units, Number(Unit));
    Store(1, {Pitch});
    Bytes = Values.binary(Op::Mul, Pitch, Size(3));
  } else if (Name == "cudaGetSymbolAddress" && Call.arg_size() == 2) {
    const HostValue Symbol = Values.asPointer(valueOf(Call.getArgOperand(1)));
    const std::optional<int64_t> Id = Values.asConstant(Symbol.Object);
    if (!Id || !Memory[*Id].Global || Memory[*Id].Size == NoId)
      return false;
    // Kernels reach it by name too.
    const HostValue Variable = Values.pointer(Memory.allocate(
        S, {Target::Device, Memory[*Id].Size, locationOf(Call)}));
    Memory.escape(Variable);
    Store(0, Variable);
    return true;
  } else {
    return false;
  }
  Store(0, Values.pointer(
               Memory.allocate(S, {Target::Device, Bytes, locationOf(Call)})));
  return true;
}

/// The field of cudaDeviceProp for a cudaDeviceAttr.
static StringRef propertyOf(std::optional<int64_t> Attribute) {
  return Attribute == 1    ? "maxThreadsPerBlock"
         : Attribute == 10 ? "warpSize"
         : Attribute == 16 ? "multiProcessorCount"
         : Attribute == 39 ? "maxThreadsPerMultiProcessor"
                           : "";
}

HostValue HostInterpreter::callCuda(CallBase &Call, StringRef Name,
                                    HostState &S) {
  ++CudaCalls;
  for (StringRef Suffix : {"_ptsz", "_ptds"})
    Name.consume_back(Suffix);
  const auto Argument = [&](unsigned Index) {
    return Index < Call.arg_size() ? valueOf(Call.getArgOperand(Index))
                                   : HostValue();
  };

  if (callLaunch(Call, Name, S) || callAllocator(Call, Name, S)) {
    // Done.
  } else if (isAnyOf(Name, {"cudaMemcpy", "cudaMemcpyAsync"})) {
    Memory.copy(S, Argument(0), Argument(1), Values.integer(Argument(2), 64));
  } else if (isAnyOf(Name, {"cudaFree", "cudaFreeHost"})) {
    const HostValue Pointer = Values.asPointer(Argument(0));
    const std::optional<int64_t> Id = Values.asConstant(Pointer.Object);
    if (Id && Memory[*Id].Kind == Target::Device &&
        Values.asConstant(Pointer.Bits) == 0)
      Memory.edit(S, *Id).Past.Freed = locationOf(Call);
  } else if (Name == "cudaHostRegister") {
    for (ObjectId Id : Values.objectsOf(Argument(0)))
      Memory[Id].Volatile = true;
  } else if (startsWithAny(Name, {"cudaMemcpyToSymbol", "cudaMemset"})) {
    Memory.copy(S, Argument(0), Argument(1),
                Values.input(64, InputKind::Opaque));
  } else if (const bool IsAttribute = Name == "cudaDeviceGetAttribute";
             IsAttribute || Name.starts_with("cudaOccupancyMaxActiveBlocks")) {
    const StringRef Property =
        IsAttribute
            ? propertyOf(Values.asConstant(Values.integer(Argument(1), 32)))
            : "maxBlocksPerMultiProcessor";
    Memory.store(S, Argument(0),
                 {limitProperty(Property, Values.input(32, InputKind::Opaque))},
                 Type::getInt32Ty(M.getContext()));
  } else if (Name.starts_with("cudaOccupancy") ||
             Name == "cudaFuncGetAttributes") {
    Memory.forget(S, Argument(0));
  } else if (!startsWithAny(Name,
                            {"__cudaRegister", "cudaFuncSet", "cudaMemPrefetch",
                             "cudaMemAdvise", "cudaFreeAsync"})) {
    forgetArguments(Call, S);
  }

  Type *Result = Call.getType();
  if (!Result->isIntegerTy(32) || Name.ends_with("Query"))
    return Values.any(Result);
  return {Values.constant(0, 32)};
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
  if (HasBody)
    return std::nullopt;

  if (startsWithAny(Name, {"cuda", "__cuda"}))
    return callCuda(Call, Name, S);
  if (Name.ends_with("scanf")) {
    for (Value *Into :
         drop_begin(Call.args(), Callee.getFunctionType()->getNumParams()))
      Memory.readInput(S, valueOf(Into));
    return Values.any(Result);
  }
  if (Name.contains("strto") ||
      isAnyOf(Name, {"atoi", "atol", "atoll", "rand", "random"}))
    return Values.any(Result, InputKind::Free);
  if (isAnyOf(Name, {"ceil", "ceilf", "floor", "floorf"}) && Call.arg_size())
    return rounded(valueOf(Call.getArgOperand(0)), Name[0] == 'c' ? 1 : -1);
  if (Name == "__cxa_guard_acquire")
    return HostValue{Values.constant(1, 32)};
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
    Configured = false;
  // These run the program's own code.
  if (startsWithAny(Name, {"__kmpc_fork", "_ZNSt6thread", "__once_proxy"}) ||
      Name == "qsort")
    return std::nullopt;

  LibFunc Known = NotLibFunc;
  if (!Library.getLibFunc(Name, Known) && !isKernelStub(Callee) &&
      !startsWithAny(
          Name, {"_ZNSt",  "_ZNKSt", "_ZSt",     "_ZNS",     "__",    "cublas",
                 "cufft",  "curand", "cusparse", "cusolver", "cudnn", "nccl",
                 "nvtx",   "omp_",   "MPI_",     "clock",    "time",  "srand",
                 "getopt", "exit",   "abort"}))
    return std::nullopt;
  if (!Call.onlyReadsMemory())
    forgetArguments(Call, S);
  // The C++ library links the nodes of its containers.
  if (Name.starts_with("_Z") && !isKernelStub(Callee))
    for (Value *Argument : Call.args())
      Memory.escape(valueOf(Argument));
  return Values.any(Result);
}
