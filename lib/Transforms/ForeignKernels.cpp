//===- ForeignKernels.cpp - OpenCL and SYCL kernels as CUDA's -------------===//

#include "kernproof/Transforms/ForeignKernels.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Report/Describe.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace kernproof;

namespace {

enum class Position : uint8_t {
  None,
  LocalId,
  GroupId,
  LocalSize,
  Groups,
  GlobalId,
  GlobalSize,
  GlobalOffset,
};

/// An accessor arrives as a pointer, then whichever the kernel uses of its own
/// range, its buffer's range and its offset.
struct Accessor {
  const Argument *Pointer;
  SmallVector<const Argument *, 2> Ranges;
  const Argument *Offset = nullptr;
};

} // namespace

static bool isSYCL(const Function &Kernel) {
  return Kernel.getName().starts_with("_ZTS");
}

static bool isOpenCL(const Function &Kernel) {
  return !isSYCL(Kernel) && Kernel.hasMetadata("kernel_arg_addr_space");
}

/// "barrier" for "_Z7barrierj".
static StringRef identifierOf(StringRef Symbol) {
  size_t Length = 0;
  if (!Symbol.consume_front("_Z") || Symbol.consumeInteger(10, Length))
    return Symbol;
  return Symbol.take_front(Length);
}

static Value *readPosition(IRBuilder<> &B, Position Wanted, unsigned Axis) {
  static constexpr Intrinsic::ID Registers[][3] = {
#define XYZ(Name)                                                              \
  {Intrinsic::nvvm_read_ptx_sreg_##Name##_x,                                   \
   Intrinsic::nvvm_read_ptx_sreg_##Name##_y,                                   \
   Intrinsic::nvvm_read_ptx_sreg_##Name##_z}
      XYZ(tid), XYZ(ctaid), XYZ(ntid), XYZ(nctaid)
#undef XYZ
  };
  const auto Read = [&](Position Part) { return readPosition(B, Part, Axis); };
  if (Wanted == Position::GlobalOffset)
    return B.getInt64(0);
  if (Wanted != Position::GlobalId && Wanted != Position::GlobalSize)
    return B.CreateZExt(
        B.CreateIntrinsic(Registers[static_cast<int>(Wanted) - 1][Axis], {}),
        B.getInt64Ty());
  const bool IsId = Wanted == Position::GlobalId;
  Value *Groups = Read(IsId ? Position::GroupId : Position::Groups);
  Value *Threads = B.CreateMul(Groups, Read(Position::LocalSize));
  return IsId ? B.CreateAdd(Threads, Read(Position::LocalId)) : Threads;
}

/// Gives \p F a new body, in which \p B then stands.
static void startBody(IRBuilder<> &B, Function &F) {
  F.deleteBody();
  F.setComdat(nullptr);
  F.setAttributes({});
  F.setLinkage(GlobalValue::InternalLinkage);
  B.SetInsertPoint(BasicBlock::Create(F.getContext(), "", &F));
}

/// Branches on an argument, so that a constant one leaves a single case.
static void addCase(IRBuilder<> &B, Value *Argument, unsigned Case,
                    function_ref<void()> Body) {
  Function *F = B.GetInsertBlock()->getParent();
  BasicBlock *Then = BasicBlock::Create(B.getContext(), "", F);
  BasicBlock *Else = BasicBlock::Create(B.getContext(), "", F);
  B.CreateCondBr(
      B.CreateICmpEQ(Argument, ConstantInt::get(Argument->getType(), Case)),
      Then, Else);
  B.SetInsertPoint(Then);
  Body();
  B.SetInsertPoint(Else);
}

/// The axis is in the name, as in GlobalSize_x, or is the one argument.
static bool definePosition(IRBuilder<> &B, Function &F, StringRef Name) {
  Name.consume_front("BuiltIn");
  unsigned Axis = 0;
  if (F.arg_empty() && Name.size() > 2 && Name.end()[-2] == '_') {
    Axis = Name.back() - 'x';
    Name = Name.drop_back(2);
  }
  const Position Wanted =
      StringSwitch<Position>(Name)
          .Cases({"LocalInvocationId", "get_local_id"}, Position::LocalId)
          .Cases({"WorkgroupId", "get_group_id"}, Position::GroupId)
          .Cases({"WorkgroupSize", "get_local_size"}, Position::LocalSize)
          .Cases({"NumWorkgroups", "get_num_groups"}, Position::Groups)
          .Cases({"GlobalInvocationId", "get_global_id"}, Position::GlobalId)
          .Cases({"GlobalSize", "get_global_size"}, Position::GlobalSize)
          .Cases({"GlobalOffset", "get_global_offset"}, Position::GlobalOffset)
          .Default(Position::None);
  Type *Result = F.getReturnType();
  if (!Result->isIntegerTy() || Axis > 2 || F.arg_size() > 1 ||
      (!F.arg_empty() && !F.getArg(0)->getType()->isIntegerTy()))
    return false;
  const auto Return = [&](Value *V) {
    B.CreateRet(B.CreateZExtOrTrunc(V, Result));
  };

  if (Name == "SubgroupLocalInvocationId" || Name == "SubgroupMaxSize") {
    startBody(B, F);
    Return(B.CreateIntrinsic(Name == "SubgroupMaxSize"
                                 ? Intrinsic::nvvm_read_ptx_sreg_warpsize
                                 : Intrinsic::nvvm_read_ptx_sreg_laneid,
                             {}));
    return true;
  }
  if (Wanted == Position::None)
    return false;
  startBody(B, F);
  if (!F.arg_empty())
    for (unsigned Other : {1, 2})
      addCase(B, F.getArg(0), Other,
              [&] { Return(readPosition(B, Wanted, Other)); });
  Return(readPosition(B, Wanted, Axis));
  return true;
}

static bool defineBarrier(IRBuilder<> &B, Function &F, StringRef Name) {
  constexpr unsigned SubgroupScope = 3;
  if (!F.getReturnType()->isVoidTy() || F.arg_empty() ||
      !F.getArg(0)->getType()->isIntegerTy() ||
      !is_contained(
          {"ControlBarrier", "MemoryBarrier", "barrier", "work_group_barrier"},
          Name))
    return false;
  startBody(B, F);
  if (Name == "ControlBarrier")
    addCase(B, F.getArg(0), SubgroupScope, [&] {
      B.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, B.getInt32(~0U));
      B.CreateRetVoid();
    });
  if (Name == "MemoryBarrier")
    B.CreateIntrinsic(Intrinsic::nvvm_membar_gl, {});
  else
    B.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                      B.getInt32(0));
  B.CreateRetVoid();
  return true;
}

static bool defineAtomic(IRBuilder<> &B, Function &F, StringRef Name) {
  if (!Name.starts_with("Atomic") || F.arg_empty() ||
      !F.getArg(0)->getType()->isPointerTy())
    return false;
  const bool Stores = F.getReturnType()->isVoidTy();
  Type *Ty = Stores ? F.getFunctionType()->params().back() : F.getReturnType();
  if (!Ty->isIntegerTy(32) && !Ty->isIntegerTy(64) && !Ty->isFloatingPointTy())
    return false;
  startBody(B, F);
  Value *Old = B.CreateAtomicRMW(AtomicRMWInst::Xchg, F.getArg(0),
                                 Constant::getNullValue(Ty), MaybeAlign(),
                                 AtomicOrdering::Monotonic);
  Stores ? B.CreateRetVoid() : B.CreateRet(Old);
  return true;
}

static void defineArithmetic(IRBuilder<> &B, Function &F, StringRef Name) {
  const Intrinsic::ID Known = StringSwitch<Intrinsic::ID>(Name)
                                  .Case("ocl_s_min", Intrinsic::smin)
                                  .Case("ocl_s_max", Intrinsic::smax)
                                  .Case("ocl_u_min", Intrinsic::umin)
                                  .Case("ocl_u_max", Intrinsic::umax)
                                  .Default(Intrinsic::not_intrinsic);
  const ArrayRef<Type *> Types = F.getFunctionType()->subtypes();
  if (Known && Types.size() == 3 && all_equal(Types) &&
      Types[0]->isIntOrIntVectorTy()) {
    startBody(B, F);
    B.CreateRet(B.CreateBinaryIntrinsic(Known, F.getArg(0), F.getArg(1)));
  } else if (F.isDeclaration() && Name.starts_with("ocl_") &&
             none_of(Types, [](Type *Ty) { return Ty->isPointerTy(); })) {
    // By this name it counts as a function of the math library.
    F.setName("__nv_" + Name.str());
  }
}

/// Intel's compiler reads the global offset through an intrinsic of its own.
static void zeroLoadsFrom(Value &Pointer) {
  for (User *U : make_early_inc_range(Pointer.users())) {
    auto *I = dyn_cast<Instruction>(U);
    if (isa_and_nonnull<LoadInst>(I))
      I->replaceAllUsesWith(Constant::getNullValue(I->getType()));
    else if (isa_and_nonnull<CallInst, GetElementPtrInst, AddrSpaceCastInst>(I))
      zeroLoadsFrom(*I);
    if (I && I->use_empty() && !I->getType()->isVoidTy())
      I->eraseFromParent();
  }
}

static bool holds(const Argument &Param, StringRef Class) {
  const auto *Struct = dyn_cast_or_null<StructType>(Param.getParamByValType());
  return Struct && Struct->hasName() &&
         Struct->getName().split("::").first == "class.sycl" &&
         Struct->getName().rsplit("::").second.split('.').first == Class;
}

static SmallVector<Accessor> accessorsOf(const Function &Kernel) {
  const MDNode *Marks = Kernel.getMetadata("kernel_arg_runtime_aligned");
  SmallVector<Accessor> Found;
  bool IsOpen = false;
  for (const Argument &Param : Kernel.args()) {
    const bool Follows =
        IsOpen && Param.getName().starts_with(Found.back().Pointer->getName());
    if (Follows && holds(Param, "range") && Found.back().Ranges.size() < 2) {
      Found.back().Ranges.push_back(&Param);
      continue;
    }
    if (Follows && holds(Param, "id"))
      Found.back().Offset = &Param;
    const auto *Mark = Marks && Param.getArgNo() < Marks->getNumOperands()
                           ? mdconst::dyn_extract_or_null<ConstantInt>(
                                 Marks->getOperand(Param.getArgNo()))
                           : nullptr;
    IsOpen =
        Param.getType()->isPointerTy() &&
        ((Mark && Mark->isOne()) || Param.getType()->getPointerAddressSpace() ==
                                        NVPTXAS::ADDRESS_SPACE_SHARED);
    if (IsOpen)
      Found.push_back({&Param});
  }
  return Found;
}

static void zeroAccessorOffsets(Function &Kernel) {
  for (const Accessor &A : accessorsOf(Kernel)) {
    if (!A.Offset)
      continue;
    IRBuilder<> B(&Kernel.getEntryBlock().front());
    Type *Ty = A.Offset->getParamByValType();
    AllocaInst *Zero = B.CreateAlloca(Ty);
    B.CreateMemSet(Zero, B.getInt8(0),
                   Kernel.getDataLayout().getTypeAllocSize(Ty), Align());
    Kernel.getArg(A.Offset->getArgNo())->replaceAllUsesWith(Zero);
  }
}

void kernproof::rewriteForeignKernels(Module &M) {
  if (none_of(M, [](const Function &F) {
        return isKernel(F) && (isSYCL(F) || isOpenCL(F));
      }))
    return;
  IRBuilder<> B(M.getContext());
  for (Function &F : M) {
    StringRef Name = identifierOf(F.getName());
    if (Name == "llvm.nvvm.implicit.offset")
      zeroLoadsFrom(F);
    else if (isKernel(F) && isSYCL(F))
      zeroAccessorOffsets(F);
    else if (Name.consume_front("__spirv_") || F.isDeclaration())
      if (!definePosition(B, F, Name) && !defineBarrier(B, F, Name) &&
          !defineAtomic(B, F, Name))
        defineArithmetic(B, F, Name);
  }
}

/// A SYCL kernel is named after a type, with every scope around that: this
/// keeps the outermost function and the type.
static std::string nameOfSYCLKernel(StringRef Symbol, uint32_t Line) {
  const std::string Demangled = demangle(Symbol);
  StringRef Type = Demangled;
  Type.consume_front("typeinfo name for ");
  std::string Suffix;
  if (Type.consume_front("sycl::_V1::detail::__pf_kernel_wrapper<") ||
      Type.consume_front("sycl::_V1::detail::RoundedRangeKernel<")) {
    Type = Type.drop_back();
    Suffix = "<rounded range>";
  }

  std::string Bare;
  int Depth = 0;
  for (const char C : Type) {
    Depth += C == '(';
    if (Depth == 0)
      Bare += C;
    Depth -= C == ')';
  }
  const StringRef Scopes = Bare;
  const StringRef Function = Scopes.split("::'lambda").first;
  if (Scopes.ends_with("'"))
    return ("lambda in " + Function + (Line ? " at line " + Twine(Line) : "") +
            Suffix)
        .str();
  const StringRef Own = Scopes.rsplit(" const::").second;
  return (Own.empty() ? Scopes : Own).str() + Suffix;
}

static void describeSYCL(const Function &Kernel, Summary &S) {
  // The kernel itself is in the SYCL headers, and the lambda in the user's
  // file.
  LocationId First = NoId;
  for (const Access &A : S.Accesses) {
    LocationId Outermost = NoId;
    for (LocationId Id = A.Loc; Id != NoId; Id = S.Locations[Id].InlinedAt)
      if (!isSystemHeader(S.Files[S.Locations[Id].File]))
        Outermost = Id;
    if (Outermost != NoId && (First == NoId || S.Locations[Outermost].Line <
                                                   S.Locations[First].Line))
      First = Outermost;
  }
  if (First != NoId) {
    S.Locations.push_back({S.Locations[First].File, S.Locations[First].Line});
    S.Loc = S.Locations.size() - 1;
  }
  S.Name = nameOfSYCLKernel(Kernel.getName(),
                            First == NoId ? 0 : S.Locations[First].Line);
  // Unnamed lambdas are told apart by their place in the module.
  if (First == NoId && StringRef(S.Name).starts_with("lambda in "))
    S.Name += " #" + std::to_string(
                         count_if(make_range(Kernel.getParent()->begin(),
                                             std::next(Kernel.getIterator())),
                                  isKernel));

  const auto Strip = [](std::string &Name) {
    if (StringRef(Name).starts_with("_arg_"))
      Name.erase(0, 5);
  };
  for (Parameter &Param : S.Parameters)
    Strip(Param.Name);
  for (Buffer &B : S.Buffers)
    Strip(B.Name);
  for (Scalar &Field : S.Scalars) {
    Strip(Field.Name);
    if (!holds(*Kernel.getArg(Field.Param), "range"))
      continue;
    Field.Name = S.Parameters[Field.Param].Name;
    for (const Accessor &A : accessorsOf(Kernel))
      if (is_contained(A.Ranges, Kernel.getArg(Field.Param)) &&
          A.Pointer->hasName())
        Field.Name = S.Parameters[A.Pointer->getArgNo()].Name + ".range";
    if (!Field.Name.empty() && S.Parameters[Field.Param].Size > Field.Size)
      Field.Name += "[" + std::to_string(Field.Offset / Field.Size) + "]";
  }
}

static void describeOpenCL(const Function &Kernel, Summary &S) {
  // The kernel only calls a function that has its body.
  const std::vector<Location> Before = S.Locations;
  if (Kernel.getParent()->getFunction(
          ("__clang_ocl_kern_imp_" + Kernel.getName()).str()))
    for (Location &Loc : S.Locations)
      if (Loc.InlinedAt != NoId && Before[Loc.InlinedAt].InlinedAt == NoId)
        Loc.InlinedAt = NoId;
  // A __local variable is named KERNEL.VARIABLE.
  for (Buffer &B : S.Buffers)
    if (const StringRef Own = StringRef(B.Symbol).split('.').second;
        B.Memory == Space::Shared && !Own.empty())
      B.Name = Own.split('.').first.str();
}

void kernproof::describeForeignKernel(const Function &Kernel, Summary &S) {
  if (!isSYCL(Kernel) && !isOpenCL(Kernel))
    return;
  for (Buffer &B : S.Buffers)
    if (const Type *Ty = B.Kind == BufferKind::Argument
                             ? Kernel.getArg(B.Param)->getType()
                             : nullptr;
        Ty && Ty->isPointerTy())
      B.Memory = getSpace(Ty->getPointerAddressSpace());
  if (isSYCL(Kernel))
    describeSYCL(Kernel, S);
  else
    describeOpenCL(Kernel, S);
}
