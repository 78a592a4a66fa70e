//===- HostCuda.cpp - What the calls of CUDA's runtime do -----------------===//

#include "HostInterpreter.h"

#include "kernproof/Model/Dependence.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace kernproof;

static ExprId clamp(HostValues &Values, ExprId Value, int Low, ExprId High) {
  return Values.binary(
      Op::SMin, Values.binary(Op::SMax, Value, Values.constant(Low, 32)), High);
}

/// What holds for a property of any GPU, by its name in cudaDeviceProp.
ExprId HostInterpreter::limitProperty(StringRef Name, ExprId Value) {
  if (Values[Value].Kind != Op::Scalar)
    return Value;
  if (Name == "sharedMemPerBlock")
    return Values.constant(DefaultDynamicShared, Values[Value].Width);
  if (startsWithAny(
          Name, {"max", "sharedMem", "numBlocks", "pageable", "kindOfPointer"}))
    Limits.insert(Values[Value].Value);
  const auto [Low, High, Typical] =
      StringSwitch<std::array<int, 3>>(Name)
          .Case("warpSize", {32, 32, 32})
          .Case("maxThreadsPerBlock", {1024, 1024, 1024})
          .Case("maxThreadsPerMultiProcessor", {1024, 4096, 2048})
          .Case("maxBlocksPerMultiProcessor", {0, 64, 32})
          .Case("numBlocks", {0, 64, 2})
          .Case("multiProcessorCount", {1, 1024, 132})
          .Default({});
  if (High == 0 || Values[Value].Width != 32)
    return Value;
  if (Low == High)
    return Values.constant(Low, 32);
  Values.name(Value, [&] { return Name.str(); });
  return clamp(Values, Values.ofDevice(Value, Typical), Low,
               Values.constant(High, 32));
}

/// cudaOccupancyMaxPotentialBlockSize, whose body is a search.
HostValue HostInterpreter::suggestLaunch(CallBase &Call, HostState &S) {
  const auto Number = [&](int N) { return Values.constant(N, 32); };
  const auto Chosen = [&](const char *Name, int Typical) {
    return Values.ofDevice(Values.input(32, InputKind::Opaque, Name), Typical);
  };
  const ExprId Warps = Values.binary(
      Op::And, clamp(Values, Chosen("blockSize", 1024), 32, Number(1024)),
      Number(-32));
  const ExprId Limit = integerOf(Call.getArgOperand(4));
  const ExprId Block =
      Values.select(Values.binary(Op::SLE, Limit, Number(0)), Warps,
                    Values.binary(Op::SMin, Warps, Limit));
  Type *Int = Type::getInt32Ty(M.getContext());
  Memory.store(S, valueOf(Call.getArgOperand(0)),
               {clamp(Values, Chosen("minGridSize", 264), 1, Number(1 << 16))},
               Int);
  Memory.store(S, valueOf(Call.getArgOperand(1)), {Block}, Int);
  return {Number(0)};
}

/// The driver chooses the padding, typically to a multiple of 512 bytes.
ExprId HostInterpreter::pitchFor(ExprId Width) {
  const auto Scaled = [&](Op Kind, ExprId Value, int64_t By) {
    return Values.binary(Kind, Value, Values.constant(By, 64));
  };
  const auto Units = [&](int64_t Unit) {
    return Scaled(Op::UDiv, Scaled(Op::Add, Width, Unit - 1), Unit);
  };
  const ExprId Further = Values.resize(
      Op::SExt, Values.ofDevice(Values.input(8, InputKind::Opaque), 0), 64);
  const ExprId Chosen =
      Values.binary(Op::Add, Scaled(Op::Mul, Units(512), 4), Further);
  return Scaled(Op::Mul, Values.binary(Op::SMax, Chosen, Units(128)), 128);
}

/// Copies two dim3 and a size, which the ABI has spread over the arguments from
/// \p First on, into the Setup. Returns the argument after the dim3s.
unsigned HostInterpreter::storeGeometry(CallBase &Call, unsigned First,
                                        HostState &S) {
  constexpr int64_t Dim3Size = 12;
  for (int64_t Start : {int64_t{0}, Dim3Size})
    for (int64_t At = 0; At < Dim3Size && First < Call.arg_size(); ++First) {
      Value *Part = Call.getArgOperand(First);
      Memory.store(S, Values.displace(Setup.Geometry, Start + At),
                   valueOf(Part), Part->getType());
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
  Described.TestsLimits =
      !Limits.empty() &&
      any_of(Dependence(Values.graph(), {S.Path.begin(), S.Path.end()}).Scalars,
             [&](uint32_t Input) { return Limits.contains(Input); });
  ++LaunchCount;
  Setup.Begun = false;
  const HostValue Pointer = Values.asPointer(Kernel);
  for (ObjectId Id : Values.objectsOf(Pointer)) {
    Described.Stub = dyn_cast_or_null<Function>(Memory[Id].Global);
    Missed |= !Described.Stub;
    S.Path.push_back(
        Values.binary(Op::Eq, Pointer.Object, Values.constant(Id, 64)));
    NewLaunches += OnLaunch(S, Described, Trials == 0);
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
  const auto StoreSharedSize = [&](const HostValue &Size) {
    const HostValue SharedSize = Values.displace(Setup.Geometry, 24);
    const ExprId Low = Values.resize(Op::ZExt, Values.integer(Size, 64), 32);
    Memory.store(S, SharedSize, {Low}, Type::getInt32Ty(M.getContext()));
    Memory.clear(S, Values.displace(SharedSize, 4), Values.constant(4, 64));
  };

  if (Name == PushName) {
    StoreSharedSize(Argument(storeGeometry(Call, 0, S)));
    Setup.Begun = true;
  } else if (Name == "__cudaPopCallConfiguration") {
    for (unsigned Index = 0; Index != 3; ++Index)
      Memory.copy(S, Argument(Index),
                  Values.displace(Setup.Geometry, 12 * Index),
                  Values.constant(Index == 2 ? 8 : 12, 64));
  } else if (Name == "cudaLaunchKernel" ||
             Name == "cudaLaunchCooperativeKernel") {
    const SaveAndRestore Apart(Setup.Geometry,
                               Values.pointer(Memory.allocate(S, {})));
    const unsigned Next = storeGeometry(Call, 1, S);
    StoreSharedSize(Argument(Next + 1));
    launch(Call, Argument(0), Setup.Geometry, Argument(Next), S);
    S.Objects.erase(Values.objectsOf(Setup.Geometry).front());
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
  Type *Word = Type::getInt64Ty(M.getContext());
  const auto Field = [&](unsigned Index, int64_t Words) {
    return Values.displace(valueOf(Call.getArgOperand(Index)), 8 * Words);
  };
  const auto Store = [&](unsigned Index, const HostValue &V,
                         int64_t Words = 0) {
    Memory.store(S, Field(Index, Words), V, Word);
  };

  ExprId Bytes = NoId;
  if (Call.arg_size() >= 2 &&
      isAnyOf(Name, {"cudaMalloc", "cudaMallocManaged", "cudaMallocHost",
                     "cudaHostAlloc", "cudaMallocAsync",
                     "cudaMallocFromPoolAsync"})) {
    Bytes = Size(1);
  } else if (Name == "cudaMallocPitch" && Call.arg_size() == 4) {
    const ExprId Pitch = pitchFor(Size(2));
    Store(1, {Pitch});
    Bytes = Values.binary(Op::Mul, Pitch, Size(3));
  } else if (Name == "cudaMalloc3D" && Call.arg_size() == 2) {
    const auto Extent = [&](int64_t Axis) {
      return Values.integer(Memory.load(S, Field(1, Axis), Word), 64);
    };
    const std::array Pitched = {pitchFor(Extent(0)), Extent(0), Extent(1)};
    for (auto [Index, Value] : enumerate(Pitched))
      Store(0, {Value}, Index + 1);
    Bytes = Values.binary(
        Op::Mul, Values.binary(Op::Mul, Pitched[0], Extent(1)), Extent(2));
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
  Store(0, Values.pointer(Memory.allocate(S, {.Kind = Target::Device,
                                              .Size = Bytes,
                                              .Allocated = locationOf(Call),
                                              .IsAligned = true})));
  return true;
}

/// The field of cudaDeviceProp for a cudaDeviceAttr.
static StringRef propertyOf(std::optional<int64_t> Attribute) {
  switch (Attribute.value_or(0)) {
  case 1:
    return "maxThreadsPerBlock";
  case 2:
  case 3:
  case 4:
    return "maxThreadsDim";
  case 5:
  case 6:
  case 7:
    return "maxGridSize";
  case 8:
    return "sharedMemPerBlock";
  case 10:
    return "warpSize";
  case 16:
    return "multiProcessorCount";
  case 39:
    return "maxThreadsPerMultiProcessor";
  case 88:
    return "pageableMemoryAccess";
  case 97:
    return "sharedMemPerBlockOptin";
  default:
    return "";
  }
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

  // Which kernel's launch these change is not known.
  Missed |= isAnyOf(
      Name, {"cudaGraphKernelNodeSetParams", "cudaGraphExecKernelNodeSetParams",
             "cudaGraphNodeSetParams", "cudaGraphExecNodeSetParams"});
  if (callLaunch(Call, Name, S) || callAllocator(Call, Name, S)) {
    // Done.
  } else if (isAnyOf(Name, {"cudaMemcpy", "cudaMemcpyAsync", "cudaMemset",
                            "cudaMemsetAsync"})) {
    Memory.fill(S, Argument(0), Argument(1), Values.integer(Argument(2), 64));
  } else if (isAnyOf(Name, {"cudaFree", "cudaFreeHost", "cudaFreeAsync"})) {
    const HostValue Pointer = Values.asPointer(Argument(0));
    const bool IsCertain = Name != "cudaFreeAsync" &&
                           Values.asConstant(Pointer.Object) &&
                           Values.asConstant(Pointer.Bits) == 0;
    for (ObjectId Id : Values.objectsOf(Pointer))
      Memory.release(S, Id, IsCertain ? locationOf(Call) : nullptr);
  } else if (Name == "cudaDeviceReset") {
    for (ObjectId Id = 0; Id != Memory.size(); ++Id)
      Memory.release(S, Id);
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
            : "numBlocks";
    Memory.store(S, Argument(0),
                 {limitProperty(Property, Values.input(32, InputKind::Opaque))},
                 Type::getInt32Ty(M.getContext()));
  } else if (Name.starts_with("cudaOccupancy") ||
             Name == "cudaFuncGetAttributes") {
    Memory.forget(S, Argument(0));
  } else if (!startsWithAny(Name, {"__cudaRegister", "cudaFuncSet",
                                   "cudaMemPrefetch", "cudaMemAdvise"})) {
    forgetArguments(Call, S);
  }

  Type *Result = Call.getType();
  if (!Result->isIntegerTy(32) || Name.ends_with("Query"))
    return Values.any(Result);
  return {Values.constant(0, 32)};
}
