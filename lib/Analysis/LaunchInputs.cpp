//===- LaunchInputs.cpp - A kernel's scalars and buffers ------------------===//

#include "LaunchInputs.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Model/DeviceABI.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <numeric>

using namespace llvm;
using namespace kernproof;

LaunchInputs::LaunchInputs(Function &Kernel, KernelAccesses &Result,
                           LocationTable &Locations)
    : Result(Result), S(Result.Kernel), Locations(Locations),
      DL(Kernel.getDataLayout()), IsLaunched(isKernel(Kernel)) {
  for (Argument &Param : Kernel.args()) {
    Type *Ty =
        Param.hasByValAttr() ? Param.getParamByValType() : Param.getType();
    S.Parameters.push_back(
        {getSourceName(Param),
         static_cast<uint32_t>(DL.getTypeAllocSize(Ty).getKnownMinValue())});
    if (Param.hasByValAttr() && isReadOnlyParameter(Param))
      ReadOnlyStructs.insert(&Param);
  }
  Room = (getParameterRoom(Kernel) - int64_t{sizeof(LaunchContext)}) /
         int64_t{sizeof(PointerBounds)};
}

std::optional<Scalar> LaunchInputs::getParameterField(Value *V) const {
  if (!IsLaunched)
    return std::nullopt;
  if (auto *Cast = dyn_cast<IntToPtrInst>(V))
    return Cast->getAddressSpace() == 0 && Cast->getSrcTy()->isIntegerTy(64)
               ? getParameterField(Cast->getOperand(0))
               : std::nullopt;
  auto Size = static_cast<uint32_t>(DL.getTypeStoreSize(V->getType()));
  if (auto *Param = dyn_cast<Argument>(V); Param && !Param->hasByValAttr())
    return Scalar{getSourceName(*Param), Param->getArgNo(), 0, Size};

  auto *Load = dyn_cast<LoadInst>(V);
  if (!Load)
    return std::nullopt;
  Value *Address = Load->getPointerOperand();
  APInt Offset(DL.getIndexTypeSizeInBits(Address->getType()), 0);
  auto *Param = dyn_cast<Argument>(
      Address->stripAndAccumulateConstantOffsets(DL, Offset, true));
  if (!Param || !ReadOnlyStructs.contains(Param) ||
      Offset.getLimitedValue(UINT32_MAX) + Size >
          S.Parameters[Param->getArgNo()].Size)
    return std::nullopt;
  return Scalar{describeAddress(Address), Param->getArgNo(),
                static_cast<uint32_t>(Offset.getZExtValue()), Size};
}

std::optional<uint32_t> LaunchInputs::getScalar(Value *V) {
  std::optional<Scalar> Field = getParameterField(V);
  if (!Field || !isPowerOf2_32(Field->Size))
    return std::nullopt;
  auto [It, New] = Integers.try_emplace(
      {{Field->Param, Field->Offset}, Field->Size}, S.Scalars.size());
  if (New)
    S.Scalars.push_back(std::move(*Field));
  return It->second;
}

bool LaunchInputs::hasFixedAddress(Value *Root) const {
  return isa<Argument, AllocaInst, GlobalVariable>(Root) ||
         getParameterField(Root);
}

static Buffer describeVariable(const Value &V, Space Memory, Type *Ty,
                               const DataLayout &DL) {
  Buffer B{BufferKind::Static, Memory, getSourceName(V)};
  B.Size = DL.getTypeAllocSize(Ty);
  B.Align = MinAlign(V.getPointerAlignment(DL).value(), 256);
  for (; Ty->isArrayTy(); Ty = Ty->getArrayElementType())
    B.Extents.push_back(Ty->getArrayNumElements());
  return B;
}

Buffer LaunchInputs::describe(Value *Root) {
  if (isa<ConstantPointerNull, UndefValue>(Root))
    return {BufferKind::Static, Space::Global, "nullptr"};
  if (std::optional<Space> Memory = getReservedSpace(*Root))
    return {.Kind = BufferKind::Static,
            .Memory = *Memory,
            .Name = WorkspaceName,
            .Size = ReservedBytes,
            .Align = WidestAccess};
  if (auto *Param = dyn_cast<Argument>(Root); Param && Param->hasByValAttr())
    return describeVariable(*Param, Space::Local, Param->getParamByValType(),
                            DL);
  if (auto *Local = dyn_cast<AllocaInst>(Root);
      Local && Local->getAllocationSize(DL)) {
    Buffer B =
        describeVariable(*Local, Space::Local, Local->getAllocatedType(), DL);
    B.Size = *Local->getAllocationSize(DL);
    return B;
  }
  if (auto *GV = dyn_cast<GlobalVariable>(Root);
      GV && GV->getValueType()->isSized()) {
    Buffer B = describeVariable(*GV, getSpace(GV->getAddressSpace()),
                                GV->getValueType(), DL);
    B.Symbol = GV->getName();
    if (isDynamicShared(*GV)) {
      B.Kind = BufferKind::DynamicShared;
      B.Align = std::max(B.Align, WidestAccess);
      B.Extents.clear();
    }
    // Another file defines an array that this one declares without a size.
    if (B.Kind == BufferKind::DynamicShared || !GV->isDeclaration() || B.Size)
      return B;
  }
  Buffer B{BufferKind::Loaded, Space::Global, describeAddress(Root)};
  B.Loc = Locations.of(Root);
  return B;
}

BufferId LaunchInputs::getBuffer(Value *Root) {
  auto [It, New] = Result.Roots.try_emplace(Root, S.Buffers.size());
  if (!New)
    return It->second;

  std::optional<Scalar> Field = getParameterField(Root);
  Position Where = Field ? Position{Field->Param, Field->Offset} : Position{};
  if (!Field || Field->Size != sizeof(uint64_t) ||
      (Room <= 0 && !Pointers.contains(Where))) {
    S.Buffers.push_back(describe(Root));
    return It->second;
  }
  auto [Known, First] = Pointers.try_emplace(Where, It->second);
  if (First) {
    --Room;
    S.Buffers.push_back({.Kind = BufferKind::Argument,
                         .Name = std::move(Field->Name),
                         .Param = Field->Param,
                         .Offset = Field->Offset});
  }
  return It->second = Known->second;
}

BufferId LaunchInputs::getBuffer(const MemberPath &Member, Space Memory) {
  auto [It, New] = Members.try_emplace({Member.name(), Member.size(), Memory},
                                       S.Buffers.size());
  if (New)
    S.Buffers.push_back({.Kind = BufferKind::Member,
                         .Memory = Memory,
                         .Name = Member.name().str(),
                         .Size = Member.size()});
  return It->second;
}

void LaunchInputs::sortBuffers() {
  std::vector<BufferId> Order(S.Buffers.size()), NewId(Order.size());
  std::iota(Order.begin(), Order.end(), 0);
  sort(Order, [&](BufferId L, BufferId R) {
    const Buffer &A = S.Buffers[L], &B = S.Buffers[R];
    return std::tuple(A.Kind != BufferKind::Argument, A.Param, A.Offset, L) <
           std::tuple(B.Kind != BufferKind::Argument, B.Param, B.Offset, R);
  });
  std::vector<Buffer> Sorted;
  for (BufferId Old : Order) {
    NewId[Old] = Sorted.size();
    Sorted.push_back(std::move(S.Buffers[Old]));
  }
  S.Buffers = std::move(Sorted);

  for (Access &A : S.Accesses)
    if (A.Buffer != NoId)
      A.Buffer = NewId[A.Buffer];
  for (Expr &E : S.Exprs)
    if (E.Kind == Op::Address)
      E.Value = NewId[E.Value];
  for (auto &[Root, Id] : Result.Roots)
    Id = NewId[Id];
}
