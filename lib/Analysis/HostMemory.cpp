//===- HostMemory.cpp - Symbolic memory of host code ----------------------===//

#include "HostMemory.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;
using namespace kernproof;

/// A longer copy is data rather than a description of a launch.
static constexpr int64_t MaxCopy = 1 << 15;
static constexpr size_t MaxCells = 1 << 10;
/// The elements that a read at an open index chooses from.
static constexpr int64_t MaxChoices = 8;

HostMemory::HostMemory(HostValues &Values, const DataLayout &DL)
    : Values(Values), DL(DL) {
  Objects.push_back({.Kind = Target::Null,
                     .Size = Values.constant(0, 64),
                     .Initial = addFill({})});
  Objects.push_back({.Initial = addFill({})});
}

static bool isInInitializer(const Constant &C) {
  return any_of(C.users(), [](const User *U) {
    if (const auto *Holder = dyn_cast<GlobalValue>(U))
      return !Holder->getName().starts_with("llvm.");
    return isa<Constant>(U) && isInInitializer(*cast<Constant>(U));
  });
}

void HostMemory::restart(Module &M, bool NowFromMain) {
  FromMain = NowFromMain;
  Globals.clear();
  Escaped.clear();
  // An initialiser is no cell, so its pointers would not escape with it.
  for (GlobalVariable &Variable : M.globals())
    if (!Variable.isConstant() && isInInitializer(Variable))
      escape(valueOf(&Variable));
}

FillId HostMemory::addFill(Fill New) {
  Fills.push_back(New);
  return Fills.size() - 1;
}

ObjectId HostMemory::allocate(HostState &S, HostObject Object, bool Zeroed) {
  Object.Volatile = Object.Kind == Target::Device;
  Objects.push_back(Object);
  renew(S, size() - 1, Zeroed);
  return size() - 1;
}

void HostMemory::renew(HostState &S, ObjectId Id, bool Zeroed) {
  S.Objects[Id] = std::make_shared<Contents>(
      Contents{addFill({.Zero = Zeroed, .Uninitialized = !Zeroed})});
}

ObjectId HostMemory::external(InputKind Kind) {
  Objects.push_back({.Initial = addFill({Kind})});
  escape(Values.pointer(size() - 1));
  return size() - 1;
}

ObjectId HostMemory::objectOf(GlobalValue &Global) {
  if (auto It = Globals.find(&Global); It != Globals.end())
    return It->second;
  HostObject Object = {.Global = &Global};
  Fill Start;
  auto *Variable = dyn_cast<GlobalVariable>(&Global);
  // A __managed__ variable has a section. Any other device variable has a
  // shadow on the host, which is no use to a kernel.
  Object.Volatile = Variable && Variable->hasSection();
  if (Variable && Variable->hasInitializer() && !Object.Volatile) {
    Object.Kind = Target::Host;
    Object.Size =
        Values.constant(DL.getTypeAllocSize(Variable->getValueType()), 64);
    GlobalStatus Uses;
    if (FromMain || Variable->isConstant() ||
        (Variable->hasLocalLinkage() &&
         !GlobalStatus::analyzeGlobal(Variable, Uses) &&
         Uses.StoredType == GlobalStatus::NotStored))
      Start.Initializer = Variable->getInitializer();
  }
  Object.Initial = addFill(Start);
  Objects.push_back(Object);
  return Globals[&Global] = size() - 1;
}

HostValue HostMemory::valueOf(Constant *C) {
  if (auto *Integer = dyn_cast<ConstantInt>(C);
      Integer && C->getType()->isIntegerTy() && Integer->getBitWidth() <= 64)
    return {Values.constant(Integer->getSExtValue(), Integer->getBitWidth())};
  if (isa<ConstantFP>(C))
    return {.Real = C};
  if (!C->getType()->isPointerTy())
    return {};
  if (C->isNullValue())
    return Values.pointer(NullObject);
  APInt Offset(DL.getIndexTypeSizeInBits(C->getType()), 0);
  auto *Global = dyn_cast<GlobalValue>(
      C->stripAndAccumulateConstantOffsets(DL, Offset, true));
  return Values.pointer(Global ? objectOf(*Global) : Anywhere,
                        Offset.getSExtValue());
}

std::optional<StringRef> HostMemory::literalAt(const HostValue &Pointer) {
  const SmallVector<ObjectId, 2> Targets = Values.objectsOf(Pointer);
  StringRef Text;
  if (Targets.size() == 1 && Values.asConstant(Pointer.Bits) == 0 &&
      Objects[Targets[0]].Global &&
      getConstantStringInfo(Objects[Targets[0]].Global, Text))
    return Text;
  return std::nullopt;
}

const Contents &HostMemory::contents(const HostState &S, ObjectId Id) {
  if (const Contents *Held = S.Objects.find(Id).get())
    return *Held;
  auto [It, New] = Untouched.try_emplace(Id);
  if (New)
    It->second.Fill = Objects[Id].Initial ? *Objects[Id].Initial : addFill({});
  return It->second;
}

Contents &HostMemory::edit(HostState &S, ObjectId Id) {
  const Contents &Old = contents(S, Id);
  std::shared_ptr<Contents> &Held = S.Objects[Id];
  if (Held.use_count() != 1)
    Held = std::make_shared<Contents>(Old);
  return *Held;
}

HostValue HostMemory::readFill(FillId Id, int64_t Offset, int64_t Size,
                               Shape As) {
  const Fill From = Fills[Id];
  if (From.Zero)
    return {Values.constant(0, 8 * Size)};
  if (From.Initializer) {
    LLVMContext &Context = From.Initializer->getContext();
    Type *Ty = As == Shape::Pointer
                   ? static_cast<Type *>(PointerType::getUnqual(Context))
                   : Type::getIntNTy(Context, 8 * Size);
    if (Constant *C = ConstantFoldLoadFromConst(
            From.Initializer, Ty, APInt(64, Offset, /*isSigned=*/true), DL))
      if (HostValue V = valueOf(C); V != HostValue())
        return V;
  }
  if (As == Shape::Other)
    return {};
  auto [It, New] = Filled.try_emplace({Id, Offset, Size, As});
  if (New && As == Shape::Integer) {
    It->second = {Values.input(8 * Size, From.Kind)};
    Origins[It->second.Bits] = {Id, Offset};
  } else if (New) {
    It->second = Values.pointer(
        From.Kind == InputKind::Free ? external(From.Kind) : Anywhere);
  }
  return It->second;
}

/// A field of a struct that is held as one integer. It is never a truncation,
/// which is taken to lose nothing.
ExprId HostMemory::bytesOf(ExprId Whole, int64_t Skip, int64_t Size) {
  if (auto It = Pieces.find({Whole, Skip, Size}); It != Pieces.end())
    return It->second;
  ExprId &Piece = Pieces[{Whole, Skip, Size}];
  const Expr E = Values[Whole];
  if (E.Kind == Op::Select) {
    const ExprId Then = bytesOf(E.B, Skip, Size);
    return Piece = Values.select(E.A, Then, bytesOf(E.C, Skip, Size));
  }
  int64_t At = Skip;
  for (ExprId Part : Values.partsOf(Whole)) {
    const int64_t Length = Values[Part].Width / 8;
    if (At >= 0 && At + Size <= Length)
      return Piece = bytesOf(Part, At, Size);
    At -= Length;
  }
  Piece = Values.resize(
      Op::ZExt,
      Values.binary(Op::LShr, Whole, Values.constant(8 * Skip, E.Width)),
      8 * Size);
  if (Piece == Whole || Values[Piece].Kind != Op::Trunc)
    return Piece;
  if (!Origins.contains(Whole))
    Origins[Whole] = {addFill({E.Kind == Op::Scalar ? Values.kindOf(E.Value)
                                                    : InputKind::Opaque}),
                      0};
  const auto [From, Start] = Origins[Whole];
  return Piece = readFill(From, Start + Skip, Size, Shape::Integer).Bits;
}

Cell HostMemory::cut(const Cell &Whole, int64_t Skip, int64_t Size) {
  if (Size == Whole.Size)
    return Whole;
  if (Whole.Fill)
    return {Size, {}, Whole.Fill, Whole.Start + Skip};
  escape(Whole.Value);
  if (!Whole.Value.isInteger())
    return {Size, {}, addFill({})};
  return {Size, {bytesOf(Whole.Value.Bits, Skip, Size)}};
}

std::map<int64_t, Cell> HostMemory::slice(const Contents &C, int64_t Offset,
                                          int64_t Size) {
  std::map<int64_t, Cell> Result;
  auto It = C.Cells.upper_bound(Offset);
  if (It != C.Cells.begin() &&
      std::prev(It)->first + std::prev(It)->second.Size > Offset)
    --It;
  for (int64_t At = Offset, End = Offset + Size; At < End;) {
    Cell Part;
    if (It == C.Cells.end() || It->first > At) {
      const int64_t Next = It == C.Cells.end() ? End : std::min(End, It->first);
      Part = {Next - At, {}, C.Fill, At};
    } else {
      Part = cut(It->second, At - It->first,
                 std::min(End, It->first + It->second.Size) - At);
      ++It;
    }
    Result[At - Offset] = Part;
    At += Part.Size;
  }
  return Result;
}

HostValue HostMemory::read(const Contents &C, int64_t Offset, int64_t Size,
                           Shape As) {
  if (auto It = C.Cells.find(Offset);
      It != C.Cells.end() && It->second.Size == Size && !It->second.Fill)
    return It->second.Value;
  if (Size > 8)
    return {};
  SmallVector<ExprId> Parts;
  for (const auto &[At, Part] : slice(C, Offset, Size)) {
    HostValue V = Part.Fill ? readFill(*Part.Fill, Part.Start, Part.Size,
                                       Part.Size == Size ? As : Shape::Integer)
                            : Part.Value;
    if (Part.Size == Size)
      return V;
    Parts.push_back(Values.integer(V, 8 * Part.Size));
  }
  return Parts.empty() ? HostValue() : HostValue{Values.join(Parts)};
}

/// Each value of \p Id is \p Rest plus a multiple of the result.
static uint64_t strideOf(const HostValues &Values, ExprId Id, int64_t &Rest) {
  const Expr E = Values[Id];
  if (E.Kind == Op::Add && Values.asConstant(E.B)) {
    Rest += *Values.asConstant(E.B) % WholeObject;
    return strideOf(Values, E.A, Rest);
  }
  return E.Kind == Op::Mul ? AbsoluteValue(Values.asConstant(E.B).value_or(1))
                           : 1;
}

/// The element of a short array at an \p Offset that is not constant, if all
/// that it can be are known. The host reads nothing that is uninitialised.
HostValue HostMemory::readAny(const Contents &C, ObjectId Id, ExprId Offset,
                              int64_t Size, Shape As) {
  int64_t Rest = 0;
  const int64_t Stride = strideOf(Values, Offset, Rest);
  if (Stride < Size || Stride > MaxCopy)
    return {};
  int64_t End = 0;
  if (Objects[Id].Global && Objects[Id].Size != NoId)
    End = Values.asConstant(Objects[Id].Size).value_or(0);
  else if (Fills[C.Fill].Uninitialized && !C.Cells.empty())
    End = C.Cells.rbegin()->first + C.Cells.rbegin()->second.Size;
  if (End > MaxChoices * Stride)
    return {};

  SmallVector<std::pair<int64_t, HostValue>> Choices;
  for (int64_t At = mod(Rest, Stride); At + Size <= End; At += Stride)
    Choices.emplace_back(At, read(C, At, Size, As));
  if (Choices.empty())
    return {};
  HostValue Chosen = Choices.pop_back_val().second;
  for (const auto &[At, Held] : reverse(Choices))
    Chosen = Values.choose(
        Values.binary(Op::Eq, Offset, Values.constant(At, 64)), Held, Chosen);
  return Chosen;
}

HostValue HostMemory::readLike(const Contents &C, int64_t Offset,
                               const Cell &Like) {
  return read(C, Offset, Like.Size,
              Like.Value.isPointer()   ? Shape::Pointer
              : Like.Value.isInteger() ? Shape::Integer
                                       : Shape::Other);
}

void HostMemory::write(Contents &C, int64_t Offset, const Cell &New) {
  const int64_t End = Offset + New.Size;
  auto It = C.Cells.upper_bound(Offset);
  if (It != C.Cells.begin())
    --It;
  while (It != C.Cells.end() && It->first < End) {
    const auto [Start, Old] = *It;
    if (Start + Old.Size <= Offset) {
      ++It;
      continue;
    }
    It = C.Cells.erase(It);
    if (Start < Offset)
      C.Cells[Start] = cut(Old, 0, Offset - Start);
    if (Start + Old.Size > End)
      C.Cells[End] = cut(Old, End - Start, Start + Old.Size - End);
  }
  if (New.Size > 0)
    C.Cells[Offset] = New;
}

/// The offset of each member of a struct or a short array.
static SmallVector<std::pair<int64_t, Type *>> membersOf(Type *Ty,
                                                         const DataLayout &DL) {
  SmallVector<std::pair<int64_t, Type *>> Members;
  if (auto *Struct = dyn_cast<StructType>(Ty))
    for (auto [Index, Member] : enumerate(Struct->elements()))
      Members.emplace_back(DL.getStructLayout(Struct)->getElementOffset(Index),
                           Member);
  else if (auto *Array = dyn_cast<ArrayType>(Ty);
           Array && Array->getNumElements() <= 8)
    for (uint64_t Index = 0; Index != Array->getNumElements(); ++Index)
      Members.emplace_back(Index * DL.getTypeAllocSize(Array->getElementType()),
                           Array->getElementType());
  return Members;
}

HostValue HostMemory::load(HostState &S, const HostValue &Pointer, Type *Ty) {
  if (Ty->isAggregateType()) {
    std::vector<HostValue> Fields;
    for (auto [Offset, Member] : membersOf(Ty, DL))
      Fields.push_back(load(S, Values.displace(Pointer, Offset), Member));
    return {.Fields = std::make_shared<std::vector<HostValue>>(Fields)};
  }

  const HostValue From = Values.asPointer(Pointer);
  const std::optional<int64_t> Offset = Values.asConstant(From.Bits);
  const int64_t Size = DL.getTypeStoreSize(Ty).getKnownMinValue();
  const Shape As = Ty->isPointerTy()   ? Shape::Pointer
                   : Ty->isIntegerTy() ? Shape::Integer
                                       : Shape::Other;
  HostValue V = Values.mapObjects(From.Object, [&](ObjectId Id) {
    const Contents &C = contents(S, Id);
    const bool IsKept = Id > Anywhere && !Objects[Id].Volatile;
    if (IsKept && Offset)
      return read(C, *Offset, Size, As);
    if (IsKept && As != Shape::Other)
      if (HostValue Any = readAny(C, Id, From.Bits, Size, As);
          Any != HostValue())
        return Any;
    if (Size == DL.getPointerSize())
      for (const auto &[At, Held] : C.Cells)
        escape(Held.Value);
    return Values.any(Ty);
  });
  V.Bits = Values.resolve(V.Bits, S.Path);
  V.Object = Values.resolve(V.Object, S.Path);

  if (Ty->isPointerTy())
    return Values.asPointer(V);
  if (Ty->isIntegerTy() && Size <= 8 && !V.isPointer())
    return {Values.resize(Op::ZExt, Values.integer(V, 8 * Size),
                          Ty->getIntegerBitWidth())};
  if (!Ty->isFloatingPointTy())
    return V;
  if (V.isInteger() && Values.asConstant(V.Bits))
    return {
        .Real = ConstantFoldCastOperand(
            Instruction::BitCast,
            ConstantInt::getSigned(IntegerType::get(Ty->getContext(), 8 * Size),
                                   *Values.asConstant(V.Bits)),
            Ty, DL)};
  return V.Denominator || (V.Real && V.Real->getType() == Ty) ? V : HostValue();
}

void HostMemory::update(HostState &S, const HostValue &Pointer,
                        const std::map<int64_t, Cell> &Cells) {
  const HostValue To = Values.asPointer(Pointer);
  const std::optional<int64_t> Offset = Values.asConstant(To.Bits);
  for (ObjectId Id : Values.objectsOf(To)) {
    if (Id == NullObject)
      continue;
    if (!Offset || Id == Anywhere || Objects[Id].Volatile ||
        contents(S, Id).Cells.size() > MaxCells) {
      for (const auto &[At, Part] : Cells)
        escape(Part.Value);
      forget(S, Id);
      continue;
    }
    const ExprId Hit =
        Values
            .mapObjects(To.Object,
                        [&](ObjectId Other) -> HostValue {
                          return {Other == Anywhere
                                      ? Values.input(1, InputKind::Opaque)
                                      : Values.boolean(Other == Id)};
                        })
            .Bits;
    std::optional<Contents> Missed;
    if (!Values.asConstant(Hit))
      Missed = contents(S, Id);
    Contents &C = edit(S, Id);
    C.Past.Written = true;
    for (const auto &[At, Part] : Cells)
      write(C, *Offset + At, Part);
    if (Missed)
      mergeInto(C, Hit, *Missed);
  }
}

void HostMemory::store(HostState &S, const HostValue &Pointer,
                       const HostValue &V, Type *Ty) {
  const auto Members = membersOf(Ty, DL);
  if (V.Fields && V.Fields->size() == Members.size() && !Members.empty()) {
    for (const auto &[Member, Field] : zip(Members, *V.Fields))
      store(S, Values.displace(Pointer, Member.first), Field, Member.second);
    return;
  }

  const int64_t Size = DL.getTypeStoreSize(Ty).getKnownMinValue();
  std::map<int64_t, Cell> Cells;
  int64_t At = 0;
  if (V.isInteger())
    for (ExprId Part : Values.partsOf(V.Bits)) {
      Cells[At] = {Values[Part].Width / 8, {Part}};
      At += Values[Part].Width / 8;
    }
  if (Cells.empty())
    Cells[0] = {Size, V.isInteger() && Size <= 8
                          ? HostValue{Values.resize(Op::ZExt, V.Bits, 8 * Size)}
                          : V};
  update(S, Pointer, Cells);
}

void HostMemory::copy(HostState &S, const HostValue &To,
                      const HostValue &Source, ExprId Bytes) {
  const HostValue From = Values.asPointer(Source);
  const std::optional<int64_t> Size = Values.asConstant(Bytes);
  const std::optional<int64_t> Offset = Values.asConstant(From.Bits);
  const std::optional<int64_t> Id = Values.asConstant(From.Object);
  const bool IsShort = Size && *Size >= 0 && *Size <= MaxCopy;
  if (IsShort && Offset && Id > Anywhere && !Objects[*Id].Volatile)
    return update(S, To, slice(contents(S, *Id), *Offset, *Size));

  for (ObjectId Possible : Values.objectsOf(From))
    for (const auto &[At, Held] : contents(S, Possible).Cells)
      escape(Held.Value);
  if (IsShort)
    return update(S, To, {{0, {*Size, {}, addFill({})}}});
  forget(S, To);
}

void HostMemory::clear(HostState &S, const HostValue &To, ExprId Bytes) {
  const std::optional<int64_t> Size = Values.asConstant(Bytes);
  if (!Size || *Size < 0)
    return forget(S, To);
  update(S, To, {{0, {*Size, {}, addFill({.Zero = true})}}});
}

void HostMemory::fill(HostState &S, const HostValue &To, const HostValue &From,
                      ExprId Bytes) {
  const SmallVector<ObjectId, 2> Targets = Values.objectsOf(To);
  if (Targets.size() != 1 || Objects[Targets[0]].Kind != Target::Device)
    return copy(S, To, From, Bytes);
  History Past = contents(S, Targets[0]).Past;
  Past.merge({.Freed = Past.Freed,
              .FilledTo = {Values.binary(Op::Add, To.Bits, Bytes)}});
  copy(S, To, From, Bytes);
  edit(S, Targets[0]).Past = std::move(Past);
}

void HostMemory::readInput(HostState &S, const HostValue &To,
                           std::optional<int64_t> Bytes) {
  // The variable ends where the next one that has a value begins.
  int64_t Size = sizeof(int64_t);
  const std::optional<int64_t> Offset =
      To.isPointer() ? Values.asConstant(To.Bits) : std::nullopt;
  for (ObjectId Id : Values.objectsOf(To)) {
    const std::map<int64_t, Cell> &Cells = contents(S, Id).Cells;
    if (auto Next = Cells.upper_bound(Offset.value_or(0)); Next != Cells.end())
      Size = std::min(Size, Next->first - Offset.value_or(0));
  }
  update(S, To, {{0, {Bytes.value_or(Size), {}, addFill({InputKind::Free})}}});
}

void HostMemory::escape(const HostValue &V) {
  for (ObjectId Id : Values.objectsOf(V))
    if (Id > Anywhere && !std::exchange(Objects[Id].Escaped, true))
      Escaped.push_back(Id);
  if (V.Fields)
    for (const HostValue &Field : *V.Fields)
      escape(Field);
}

void HostMemory::escapeHeld(const HostState &S) {
  // The list grows on the way.
  for (size_t I = 0; I != Escaped.size(); ++I)
    if (const Contents *C = S.Objects.find(Escaped[I]).get())
      for (const auto &[At, Held] : C->Cells)
        escape(Held.Value);
}

void HostMemory::release(HostState &S, ObjectId Id, const DILocation *At) {
  if (Id == Anywhere) {
    escapeHeld(S);
    for (ObjectId Possible : Escaped)
      release(S, Possible);
  }
  if (Objects[Id].Kind != Target::Device || !S.Objects.find(Id))
    return;
  History &Past = edit(S, Id).Past;
  Past.MayBeFreed = true;
  if (At)
    Past.Freed = At;
}

static bool isConstant(const HostObject &Object) {
  const auto *Variable = dyn_cast_or_null<GlobalVariable>(Object.Global);
  return Variable && Variable->isConstant();
}

void HostMemory::forget(HostState &S, const HostValue &Pointer) {
  for (ObjectId Id : Values.objectsOf(Pointer))
    forget(S, Id);
}

void HostMemory::forget(HostState &S, ObjectId Id) {
  if (Id == Anywhere)
    return forgetEscaped(S);
  if (Id == NullObject || isConstant(Objects[Id]))
    return;
  const Contents &Old = contents(S, Id);
  for (const auto &[At, Held] : Old.Cells)
    escape(Held.Value);
  auto New = std::make_shared<Contents>(Contents{addFill({}), {}, Old.Past});
  New->Past.Written = true;
  S.Objects[Id] = std::move(New);
}

void HostMemory::forget(HostState &S, ObjectId Id, int64_t Offset,
                        int64_t Size) {
  if (isConstant(Objects[Id]))
    return;
  for (const auto &[At, Held] : slice(contents(S, Id), Offset, Size))
    escape(Held.Value);
  write(edit(S, Id), Offset, {Size, {}, addFill({})});
}

void HostMemory::forgetEscaped(HostState &S) {
  // Forgetting one object may let others escape.
  for (size_t I = 0; I != Escaped.size(); ++I)
    if (Objects[Escaped[I]].Initial || S.Objects.find(Escaped[I]))
      forget(S, Escaped[I]);
}
