//===- NVVM.cpp - What the analysis knows about the target ----------------===//

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Callees.h"
#include "kernproof/Analysis/InlinePTX.h"
#include "kernproof/Model/CheckedCallee.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace kernproof;

bool kernproof::isKernel(const Function &F) {
  return !F.isDeclaration() && F.getCallingConv() == CallingConv::PTX_Kernel;
}

uint32_t kernproof::getMaxThreads(const Function &Kernel) {
  constexpr uint64_t HardwareLimit = 1024;
  SmallVector<StringRef, 3> Extents;
  Kernel.getFnAttribute("nvvm.maxntid").getValueAsString().split(Extents, ',');
  uint64_t Threads = 1;
  for (StringRef Extent : Extents) {
    uint16_t N = 0;
    if (Extent.getAsInteger(10, N) || N == 0)
      return HardwareLimit;
    Threads = std::min(Threads * N, HardwareLimit);
  }
  return Threads;
}

bool kernproof::hasRegisterLimit(const Function &Kernel) {
  return Kernel.hasFnAttribute("nvvm.maxntid") ||
         Kernel.hasFnAttribute("nvvm.reqntid") ||
         Kernel.hasFnAttribute("nvvm.maxnreg");
}

void kernproof::limitRegistersToLargestBlock(Function &Kernel) {
  Kernel.addFnAttr("nvvm.maxntid", std::to_string(getMaxThreads(Kernel)));
}

bool kernproof::canTightenRegisters(const Function &Kernel) {
  uint32_t Threads = getMaxThreads(Kernel);
  return Threads > 256 && Threads <= 512 &&
         !Kernel.hasFnAttribute("nvvm.minctasm") &&
         !Kernel.hasFnAttribute("nvvm.maxnreg");
}

void kernproof::tightenRegisters(Function &Kernel) {
  Kernel.addFnAttr("nvvm.minctasm", "2");
}

int64_t kernproof::getParameterRoom(const Function &Kernel) {
  constexpr int64_t MaxParameterBytes = 32764;
  const DataLayout &DL = Kernel.getDataLayout();
  uint64_t Used = 0;
  for (const Argument &Param : Kernel.args()) {
    Type *ByValue = Param.getParamByValType();
    Type *Ty = ByValue ? ByValue : Param.getType();
    Align Stated = ByValue ? Param.getParamAlign().valueOrOne() : Align();
    Used = alignTo(Used, std::max(Stated, DL.getABITypeAlign(Ty))) +
           DL.getTypeAllocSize(Ty);
  }
  return MaxParameterBytes - int64_t(alignTo(Used, WidestAccess));
}

Space kernproof::getSpace(unsigned AddressSpace) {
  switch (AddressSpace) {
  case NVPTXAS::ADDRESS_SPACE_SHARED:
  case NVPTXAS::ADDRESS_SPACE_SHARED_CLUSTER:
    return Space::Shared;
  case NVPTXAS::ADDRESS_SPACE_CONST:
    return Space::Constant;
  case NVPTXAS::ADDRESS_SPACE_LOCAL:
    return Space::Local;
  default:
    return Space::Global;
  }
}

bool kernproof::isDynamicShared(const GlobalVariable &GV) {
  return GV.isDeclaration() && getSpace(GV.getAddressSpace()) == Space::Shared;
}

bool kernproof::isDeviceLibrary(const Function &F) {
  StringRef Name = F.getName();
  if (Name.starts_with("__nv_cvta") || Name.starts_with("__nv_is"))
    return F.isDeclaration();
  if (Name.starts_with("__nv_") || Name.starts_with("__internal_"))
    return true;
  return F.isDeclaration() &&
         is_contained({"vprintf", "__assertfail", "malloc", "free",
                       "__nvvm_reflect", "__cxa_pure_virtual"},
                      Name);
}

static StringRef getCalleeName(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee ? Callee->getName() : "";
}

/// The name of an NVVM intrinsic after "llvm.nvvm.", or nothing.
static StringRef getNVVMName(const CallBase &Call) {
  StringRef Name = getCalleeName(Call);
  return Name.consume_front("llvm.nvvm.") ? Name : "";
}

/// Whether \p V is only pieced together from registers whose name has \p Name.
static bool isFromRegister(const Value *V, StringRef Name, unsigned Depth = 4) {
  if (const auto *Call = dyn_cast<CallBase>(V)) {
    const auto *Asm = dyn_cast<InlineAsm>(Call->getCalledOperand());
    return Asm && Call->arg_empty() && Asm->getAsmString().contains(Name);
  }
  return Depth && isa<CastInst, BinaryOperator>(V) &&
         all_of(cast<User>(V)->operand_values(), [&](const Value *Operand) {
           return isa<ConstantInt>(Operand) ||
                  isFromRegister(Operand, Name, Depth - 1);
         });
}

std::optional<Space> kernproof::getReservedSpace(const Value &Root) {
  if (isFromRegister(&Root, "%envreg"))
    return Space::Global;
  if (isFromRegister(&Root, "%reserved_smem_offset"))
    return Space::Shared;
  return std::nullopt;
}

bool kernproof::isDeviceMalloc(const CallBase &Call) {
  return getCalleeName(Call) == "malloc" && Call.arg_size() == 1;
}

bool kernproof::isDeviceFree(const CallBase &Call) {
  return getCalleeName(Call) == "free" && Call.arg_size() == 1;
}

bool kernproof::mapsToOtherBlock(const CallBase &Call) {
  return getNVVMName(Call) == "mapa";
}

std::optional<SpecialRegister>
kernproof::getSpecialRegister(const CallBase &Call) {
  StringRef Name = getNVVMName(Call);
  if (Call.isInlineAsm()) {
    auto Code = parseInlinePTX(Call);
    if (Code.size() != 1 || Code[0].Opcode != "mov" ||
        Code[0].Operands.size() != 2 || !Call.getType()->isIntegerTy(32))
      return std::nullopt;
    Name = Code[0].Operands[1].ltrim('%');
  } else if (!Name.consume_front("read.ptx.sreg.")) {
    return std::nullopt;
  }
  using enum SpecialRegister;
  return StringSwitch<std::optional<SpecialRegister>>(Name)
      .Case("tid.x", ThreadX)
      .Case("tid.y", ThreadY)
      .Case("tid.z", ThreadZ)
      .Case("ctaid.x", BlockX)
      .Case("ctaid.y", BlockY)
      .Case("ctaid.z", BlockZ)
      .Case("ntid.x", BlockDimX)
      .Case("ntid.y", BlockDimY)
      .Case("ntid.z", BlockDimZ)
      .Case("nctaid.x", GridDimX)
      .Case("nctaid.y", GridDimY)
      .Case("nctaid.z", GridDimZ)
      .Case("laneid", Lane)
      .Case("dynamic_smem_size", DynamicSharedSize)
      .Default(std::nullopt);
}

//===----------------------------------------------------------------------===//
// Synchronisation
//===----------------------------------------------------------------------===//

static std::optional<SyncCall> getAsmSync(CallBase &Call) {
  for (const PTXStatement &S : parseInlinePTX(Call)) {
    Value *Mask =
        S.Operands.empty() ? nullptr : getPTXValue(Call, S.Operands.back());
    bool IsBarrier = S.Opcode == "bar" || S.Opcode == "barrier";
    if (IsBarrier && S.has("warp"))
      return SyncCall{SyncKind::WarpBarrier, Mask};
    if (IsBarrier && S.has("sync") && S.Operands.size() == 1 &&
        S.Predicate.empty())
      return SyncCall{SyncKind::BlockBarrier};
    if (IsBarrier || S.Opcode == "mbarrier")
      return SyncCall{SyncKind::Other};
    if (S.Opcode == "membar" || S.Opcode == "fence")
      return SyncCall{SyncKind::Fence};
    if (is_contained({"shfl", "vote", "match", "redux"}, S.Opcode))
      return SyncCall{SyncKind::WarpOperation, Mask};
  }
  return std::nullopt;
}

std::optional<SyncCall> kernproof::getSync(Instruction &I) {
  if (isa<FenceInst>(I))
    return SyncCall{SyncKind::Fence};
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return std::nullopt;
  if (Call->isInlineAsm())
    return getAsmSync(*Call);

  // There is no telling what a function that was not inlined does.
  if (Function *Callee = Call->getCalledFunction();
      !Callee || (!Callee->isIntrinsic() && !isDeviceLibrary(*Callee)))
    return SyncCall{SyncKind::Other};

  StringRef Name = getNVVMName(*Call);
  if (Name.starts_with("barrier.cta.") && Name.ends_with(".all"))
    return SyncCall{SyncKind::BlockBarrier};
  if (Name.starts_with("barrier.") || Name.starts_with("mbarrier."))
    return SyncCall{SyncKind::Other};
  if (Name == "bar.warp.sync")
    return SyncCall{SyncKind::WarpBarrier, Call->getArgOperand(0)};
  if (Name.starts_with("membar.") || Name.starts_with("fence."))
    return SyncCall{SyncKind::Fence};
  if (Name.starts_with("redux.sync."))
    return SyncCall{SyncKind::WarpOperation, Call->getArgOperand(1)};
  if (Name.contains(".sync") &&
      is_contained({"shfl", "vote", "match"}, Name.split('.').first))
    return SyncCall{SyncKind::WarpOperation, Call->getArgOperand(0)};
  return std::nullopt;
}

bool kernproof::stopsThread(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  if (!Call->isInlineAsm())
    return Call->doesNotReturn() || getCalleeName(*Call) == "__assertfail";
  return any_of(parseInlinePTX(*Call), [](const PTXStatement &S) {
    return S.Predicate.empty() && (S.Opcode == "trap" || S.Opcode == "exit");
  });
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static MemoryOperand sized(Use &Address, Operation Kind, uint64_t Bytes) {
  return {&Address, Kind, Bytes,
          static_cast<uint32_t>(MinAlign(Bytes, WidestAccess))};
}

static MemoryOperand typed(Use &Address, Operation Kind, Type *Ty,
                           MaybeAlign Alignment = {}, bool Volatile = false) {
  const DataLayout &DL = cast<Instruction>(Address.getUser())->getDataLayout();
  uint64_t Bytes = Alignment.value_or(DL.getABITypeAlign(Ty)).value();
  return {&Address,
          Kind,
          DL.getTypeStoreSize(Ty).getKnownMinValue(),
          static_cast<uint32_t>(MinAlign(Bytes, WidestAccess)),
          Ty,
          Volatile};
}

/// Makes \p Operand as long as the integer \p Length says.
static MemoryOperand withLength(MemoryOperand Operand, Value *Length) {
  auto *Fixed = dyn_cast<ConstantInt>(Length);
  Operand.Bytes = Fixed ? Fixed->getLimitedValue() : 0;
  Operand.Count = Fixed ? nullptr : Length;
  Operand.BytesPerCount = 1;
  return Operand;
}

static MemoryEffect getMemIntrinsicEffect(MemIntrinsic &Call) {
  Type *Byte = Type::getInt8Ty(Call.getContext());
  auto Range = [&](Use &Address, Operation Kind, MaybeAlign Alignment) {
    MemoryOperand Operand =
        typed(Address, Kind, Byte, Alignment, Call.isVolatile());
    Operand.ValueType = nullptr;
    return withLength(Operand, Call.getLength());
  };
  MemoryEffect Effect;
  if (auto *Copy = dyn_cast<MemTransferInst>(&Call))
    Effect.Operands.push_back(Range(Copy->getRawSourceUse(), Operation::Load,
                                    Copy->getSourceAlign()));
  Effect.Operands.push_back(
      Range(Call.getRawDestUse(), Operation::Store, Call.getDestAlign()));
  return Effect;
}

/// ldmatrix and stmatrix: each of the first lanes names one row of 16 bytes.
static MemoryOperand matrixRows(Use &Address, bool IsLoad,
                                const PTXStatement &S) {
  MemoryOperand Rows =
      sized(Address, IsLoad ? Operation::Load : Operation::Store, 16);
  unsigned Matrices = S.has("x4") ? 4 : S.has("x2") ? 2 : 1;
  Rows.Lanes = std::min(WarpLanes, Matrices * (S.has("m16n16") ? 16 : 8));
  Rows.Collective = true;
  return Rows;
}

/// A WMMA load or store, such as "wmma.m16n16k16.load.a.row.stride.f16".
static std::optional<MemoryOperand> matrixTile(Use &Address, Value *Stride,
                                               const PTXStatement &S) {
  uint64_t M = 0, N = 0, K = 0;
  if (none_of(S.Modifiers, [&](StringRef Shape) {
        return Shape.consume_front("m") && !Shape.consumeInteger(10, M) &&
               Shape.consume_front("n") && !Shape.consumeInteger(10, N) &&
               Shape.consume_front("k") && !Shape.consumeInteger(10, K);
      }))
    return std::nullopt;
  uint64_t Bits = S.has("b1")                  ? 1
                  : S.has("s4") || S.has("u4") ? 4
                  : S.has("tf32")              ? 32
                                               : 8 * S.typeBytes();
  uint64_t Lines = S.has("b") ? K : M, Length = S.has("a") ? K : N;
  if (S.has("col"))
    std::swap(Lines, Length);
  auto *Fixed = dyn_cast_or_null<ConstantInt>(Stride);
  if (Bits == 0 || (Bits < 8 && Stride && !Fixed))
    return std::nullopt;

  MemoryOperand Tile =
      sized(Address, S.has("load") ? Operation::Load : Operation::Store,
            divideCeil(Bits, 8));
  Tile.Collective = true;
  if (Stride && !Fixed) {
    Tile.Count = Stride;
    Tile.BytesPerCount = (Lines - 1) * Bits / 8;
  } else {
    Length += (Lines - 1) * (Fixed ? Fixed->getZExtValue() : Length);
  }
  Tile.Bytes = Length * Bits / 8;
  return Tile;
}

static constexpr char TextureReason[] =
    "a texture or surface access, which the hardware bounds";

static bool isTextureAccess(const PTXStatement &S) {
  return is_contained({"tex", "tld4", "suld", "sust", "sured"}, S.Opcode);
}

static bool hasPointerArgument(const CallBase &Call) {
  return any_of(Call.args(), [](const Use &U) {
    return U->getType()->isPtrOrPtrVectorTy();
  });
}

static MemoryEffect getNVVMEffect(CallBase &Call, StringRef Name) {
  // An intrinsic is named like the PTX instruction that it becomes.
  PTXStatement S = parseInlinePTX(Name).front();
  if (isTextureAccess(S))
    return {{}, TextureReason};
  if (!hasPointerArgument(Call) || Call.doesNotAccessMemory() ||
      is_contained({"prefetch", "prefetchu", "applypriority", "fence",
                    "reflect", "compiler"},
                   S.Opcode))
    return {};

  Use &First = Call.getArgOperandUse(0);
  if (S.Opcode == "atomic")
    return {{typed(First, Operation::Atomic, Call.getType())}};
  if (S.Opcode == "ldu")
    return {{typed(First, Operation::Load, Call.getType())}};
  if (S.Opcode == "ldmatrix" || S.Opcode == "stmatrix")
    return {{matrixRows(First, S.Opcode == "ldmatrix", S)}};
  if (S.Opcode == "wmma")
    if (std::optional<MemoryOperand> Tile = matrixTile(
            First,
            S.has("stride") ? Call.getArgOperand(Call.arg_size() - 1) : nullptr,
            S))
      return {{*Tile}};
  if (S.has("mbarrier") || S.Opcode == "mbarrier")
    return {{sized(First, Operation::Atomic, 8)}};
  if (S.Opcode == "cp" && (S.has("ca") || S.has("cg"))) {
    uint64_t Bytes = S.has("16") ? 16 : S.has("8") ? 8 : 4;
    MemoryOperand From =
        sized(Call.getArgOperandUse(1), Operation::Load, Bytes);
    return {{S.has("s") ? withLength(From, Call.getArgOperand(2)) : From,
             sized(First, Operation::Store, Bytes)}};
  }
  return {{}, ("the intrinsic llvm.nvvm." + Name).str()};
}

/// The math functions that return a result through a pointer.
static MemoryEffect getLibraryEffect(CallBase &Call, StringRef Name) {
  MemoryEffect Effect;
  if (!Name.consume_front("__nv_"))
    return Effect;
  bool StoresInt = Name.starts_with("frexp") || Name.starts_with("remquo");
  if (!StoresInt && !Name.contains("sincos") && !Name.starts_with("modf"))
    return hasPointerArgument(Call) && !Name.starts_with("nan")
               ? MemoryEffect{{}, ("the library function __nv_" + Name).str()}
               : Effect;
  for (Use &Arg : Call.args())
    if (Arg->getType()->isPointerTy())
      Effect.Operands.push_back(typed(Arg, Operation::Store,
                                      StoresInt
                                          ? Type::getInt32Ty(Call.getContext())
                                          : Call.getArgOperand(0)->getType()));
  return Effect;
}

/// Describes the memory operands of statement \p S, if it can.
static bool describePTX(CallBase &Call, const PTXStatement &S,
                        SmallVectorImpl<MemoryOperand> &Out) {
  SmallVector<MemoryOperand, 2> Found;
  for (StringRef Operand : S.Operands) {
    if (!Operand.contains('['))
      continue;
    auto Address = parsePTXAddress(Operand);
    Use *Input = Address ? getPTXInput(Call, Address->Base) : nullptr;
    if (!Input || !Input->get()->getType()->isIntOrPtrTy())
      return false;
    auto Add = [&](MemoryOperand M) {
      M.Displacement = Address->Displacement;
      M.Volatile = S.has("volatile") || S.has("relaxed") || S.has("acquire") ||
                   S.has("release");
      Found.push_back(M);
    };
    if (S.has("cluster") && S.has("shared") && !S.has("bulk"))
      return false;
    if (S.Opcode == "ldmatrix" || S.Opcode == "stmatrix") {
      Add(matrixRows(*Input, S.Opcode == "ldmatrix", S));
    } else if (S.Opcode == "wmma") {
      bool HasStride = S.Operands.size() > 2;
      Value *Stride = HasStride ? getPTXValue(Call, S.Operands[2]) : nullptr;
      std::optional<MemoryOperand> Tile = matrixTile(*Input, Stride, S);
      if (!Tile || (HasStride && !Stride))
        return false;
      Add(*Tile);
    } else if (S.has("bulk")) {
      // cp.async.bulk [to], [from], size{, [barrier]}
      Value *Size = S.Operands.size() > 2 && S.has("async")
                        ? getPTXValue(Call, S.Operands[2])
                        : nullptr;
      if (!Size || S.has("tensor") || S.has("prefetch"))
        return false;
      Operation Kind = !Found.empty()    ? Operation::Load
                       : S.has("reduce") ? Operation::Atomic
                                         : Operation::Store;
      Add(Found.size() < 2 ? withLength(sized(*Input, Kind, 16), Size)
                           : sized(*Input, Operation::Atomic, 8));
      Found.back().IsAwaited = S.has("mbarrier");
    } else if (S.Opcode == "mbarrier" || S.has("mbarrier")) {
      if (S.has("async") != (S.Opcode == "cp"))
        return false;
      Add(sized(*Input, Operation::Atomic, 8));
    } else if (S.Opcode == "cp" && (S.has("ca") || S.has("cg"))) {
      // cp.async [to], [from], size{, source size}{, cache policy}
      size_t Operands =
          S.Operands.size() - is_contained(S.Modifiers, "L2::cache_hint");
      if (Operands < 3)
        return false;
      auto *Size =
          dyn_cast_or_null<ConstantInt>(getPTXValue(Call, S.Operands[2]));
      Value *Read = getPTXValue(Call, S.Operands[Operands - 1]);
      if (!Size || !Read)
        return false;
      uint64_t Bytes = Size->getZExtValue();
      Add(Found.empty()
              ? sized(*Input, Operation::Store, Bytes)
              : withLength(sized(*Input, Operation::Load, Bytes), Read));
    } else {
      auto Kind = StringSwitch<std::optional<Operation>>(S.Opcode)
                      .Cases({"ld", "ldu"}, Operation::Load)
                      .Case("st", Operation::Store)
                      .Cases({"atom", "red"}, Operation::Atomic)
                      .Default(std::nullopt);
      if (!Kind || !S.typeBytes() || S.has("param"))
        return false;
      Add(sized(*Input, *Kind, S.typeBytes()));
    }
  }
  Out.append(Found);
  return true;
}

/// The integer that \p S is predicated on, where an earlier statement is
/// "setp.ne p, X, 0" and no other sets p.
static Value *getPTXPredicate(CallBase &Call, const PTXStatement &S,
                              ArrayRef<PTXStatement> Earlier) {
  Value *Predicate = nullptr;
  for (const PTXStatement &Def : Earlier) {
    if (Def.Opcode.starts_with(".") || Def.Operands.empty() ||
        !Def.Operands[0].contains(S.Predicate))
      continue;
    bool IsTest = Def.Opcode == "setp" && Def.has("ne") &&
                  Def.Predicate.empty() && Def.Operands.size() == 3 &&
                  Def.Operands[0] == S.Predicate && Def.Operands[2] == "0";
    Predicate = IsTest ? getPTXValue(Call, Def.Operands[1]) : nullptr;
  }
  return Predicate;
}

static MemoryEffect getAsmEffect(CallBase &Call) {
  MemoryEffect Effect;
  auto Code = parseInlinePTX(Call);
  if (any_of(cast<InlineAsm>(Call.getCalledOperand())->ParseConstraints(),
             std::mem_fn(&InlineAsm::ConstraintInfo::isIndirect)))
    Effect.Unchecked = "an \"m\" operand of inline PTX";
  bool Branches = false;
  for (auto [Index, S] : enumerate(Code)) {
    Branches |= S.Opcode == "bra" && Index + 1 != Code.size() &&
                !Code[Index - (Index > 0)].has("try_wait");
    if (S.Opcode == "call")
      Effect.Unchecked = "a call in inline PTX";
    if (S.Opcode.starts_with(".") || S.Opcode.starts_with("prefetch") ||
        none_of(S.Operands, [](StringRef O) { return O.contains('['); }))
      continue;

    ArrayRef<PTXStatement> Earlier = ArrayRef(Code).take_front(Index);
    Value *Predicate =
        S.Predicate.empty() ? nullptr : getPTXPredicate(Call, S, Earlier);
    // An address in a "+l" operand may change before or between its uses.
    bool AddressChanges = any_of(Code, [&](const PTXStatement &Def) {
      return &Def != &S && !Def.Operands.empty() &&
             any_of(S.Operands, [&](StringRef O) {
               auto Address = parsePTXAddress(O);
               return Address && Address->Base == Def.Operands[0];
             });
    });
    size_t First = Effect.Operands.size();
    if (Branches || AddressChanges || (!S.Predicate.empty() && !Predicate) ||
        !describePTX(Call, S, Effect.Operands)) {
      Effect.Unchecked = isTextureAccess(S) ? TextureReason
                         : S.has("tensor")
                             ? "a copy through a tensor map"
                             : ("the inline PTX instruction " + S.Opcode).str();
      continue;
    }
    for (MemoryOperand &Operand : drop_begin(Effect.Operands, First))
      Operand.Predicate = Predicate;
  }
  return Effect;
}

static MemoryEffect getCallEffect(CallBase &Call) {
  if (Call.isInlineAsm())
    return getAsmEffect(Call);
  if (auto *Mem = dyn_cast<MemIntrinsic>(&Call))
    return getMemIntrinsicEffect(*Mem);
  if (StringRef Name = getNVVMName(Call); !Name.empty())
    return getNVVMEffect(Call, Name);

  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    return {{}, StrayCallReason};
  if (isDeviceLibrary(*Callee))
    return getLibraryEffect(Call, Callee->getName());
  if (auto *Intrinsic = dyn_cast<IntrinsicInst>(&Call))
    if (Intrinsic->isAssumeLikeIntrinsic() || !hasPointerArgument(Call) ||
        Intrinsic->getIntrinsicID() == Intrinsic::stackrestore)
      return {};
  if (Call.doesNotAccessMemory() || Call.getMetadata(CheckedCallMetadata))
    return {};
  return {{},
          "a call to " + demangle(Callee->getName()) +
              (Callee->isDeclaration()
                   ? ", which this file does not define"
                   : ", which cannot be inlined, so that only a run checks it, "
                     "and only for bounds")};
}

MemoryEffect kernproof::getMemoryEffect(Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return {{typed(I.getOperandUse(0), Operation::Load, I.getType(),
                   Load->getAlign(), !Load->isSimple())}};
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return {{typed(I.getOperandUse(1), Operation::Store,
                   Store->getValueOperand()->getType(), Store->getAlign(),
                   !Store->isSimple())}};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    return {{typed(I.getOperandUse(0), Operation::Atomic,
                   I.getOperand(1)->getType())}};
  if (auto *Call = dyn_cast<CallBase>(&I))
    return getCallEffect(*Call);
  if (isa<VAArgInst>(I))
    return {{}, "a variable argument"};
  return {};
}
