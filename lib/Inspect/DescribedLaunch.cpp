//===- DescribedLaunch.cpp - A launch on the command line -----------------===//

#include "kernproof/Inspect/DescribedLaunch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;
using namespace kernproof;

Expected<Dim3> kernproof::parseDim3(StringRef Option, StringRef Text) {
  SmallVector<StringRef, 3> Parts;
  Text.split(Parts, ',');
  uint32_t Sizes[3] = {1, 1, 1};
  for (auto [Axis, Part] : enumerate(Parts))
    if (Axis == 3 || Part.trim().getAsInteger(10, Sizes[Axis]))
      return createStringError(Option + " takes one to three numbers, as in " +
                               "16,16, not '" + Text + "'");
  return Dim3{Sizes[0], Sizes[1], Sizes[2]};
}

Expected<DescribedLaunch::Setting> kernproof::parseSetting(StringRef Option,
                                                           StringRef Text) {
  const auto [Name, Value] = Text.split('=');
  if (Name.empty() || Value.empty())
    return createStringError(Option + " takes NAME=NUMBER, not '" + Text + "'");
  return DescribedLaunch::Setting(Name, Value);
}

/// A parameter goes by its name, or by its position from 1.
static bool isNamed(StringRef Wanted, StringRef Name, uint32_t Param) {
  return Wanted == Name || Wanted == utostr(Param + 1);
}

/// The kernel's summary may well have no use for a parameter that exists.
static Error checkName(const Summary &Kernel, StringRef Option,
                       StringRef Name) {
  SmallVector<std::string> Names;
  for (auto [Index, Param] : enumerate(Kernel.Parameters)) {
    if (isNamed(Name.split('.').first, Param.Name, Index))
      return Error::success();
    Names.push_back(Param.Name.empty() ? utostr(Index + 1) : Param.Name);
  }
  return createStringError(Option + ": " + Kernel.Name + " has no parameter '" +
                           Name + "'; it has " +
                           (Names.empty() ? "none" : join(Names, ", ")));
}

/// The size of what a parameter points to, if its mangled type is a plain one.
static uint64_t declaredElementSize(const Summary &Kernel, uint32_t Param) {
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Kernel.Symbol.c_str()) ||
      !Demangler.isFunction())
    return 0;
  const std::unique_ptr<char, decltype(&std::free)> List(
      Demangler.getFunctionParameters(nullptr, nullptr), &std::free);
  std::string Type;
  int Depth = 0;
  for (const char C : StringRef(List.get()).drop_front().drop_back()) {
    Depth += (C == '<' || C == '(') - (C == '>' || C == ')');
    if (C == ',' && Depth == 0)
      --Param;
    else if (Param == 0)
      Type += C;
  }
  StringRef Pointee = StringRef(Type).trim();
  if (!Pointee.consume_back("*"))
    return 0;
  Pointee.consume_back(" const");
  Pointee.consume_front("unsigned ");
  return StringSwitch<uint64_t>(Pointee)
      .Cases({"void", "bool", "char", "signed char"}, 1)
      .Cases({"short", "__half", "__nv_bfloat16"}, 2)
      .Cases({"int", "float"}, 4)
      .Cases({"long", "long long", "double"}, 8)
      .Default(0);
}

static uint64_t elementSize(const Summary &Kernel, BufferId Id) {
  if (uint64_t Size = declaredElementSize(Kernel, Kernel.Buffers[Id].Param))
    return Size;
  uint64_t Smallest = 0;
  for (const Access &A : Kernel.Accesses)
    if (A.Buffer == Id && A.isCounted(Kernel) &&
        (!Smallest || A.ElementSize < Smallest))
      Smallest = A.ElementSize;
  return std::max<uint64_t>(Smallest, 1);
}

Expected<LaunchSite> DescribedLaunch::siteFor(const Summary &Kernel) const {
  LaunchSite Site = anyLaunch(Kernel);
  Site.InSight = Grid && Block;
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    if (Grid)
      Site.Grid[Axis] = Site.addConstant((*Grid)[Axis], 32);
    if (Block)
      Site.Block[Axis] = Site.addConstant((*Block)[Axis], 32);
  }
  if (Shared)
    Site.DynamicShared = Site.addConstant(*Shared, 32);

  for (const auto &[Name, Text] : Scalars) {
    if (Error E = checkName(Kernel, "--arg", Name))
      return E;
    for (auto [Field, Value] : zip(Kernel.Scalars, Site.Scalars)) {
      if (!isNamed(Name, Field.Name, Field.Param))
        continue;
      int64_t Number = Text == "true";
      const unsigned Width = 8 * Field.Size;
      if ((Text != "true" && Text != "false" &&
           StringRef(Text).getAsInteger(0, Number)) ||
          !(isIntN(Width, Number) || isUIntN(Width, Number)))
        return createStringError("--arg: '" + Name + "' is an integer of " +
                                 Twine(Width) + " bits, which '" + Text +
                                 "' is not");
      Value = Site.addConstant(Number, Width);
    }
  }

  for (const auto &[Name, Text] : Buffers) {
    if (Error E = checkName(Kernel, "--buffer", Name))
      return E;
    uint64_t Count = 0;
    if (StringRef(Text).getAsInteger(0, Count) || !isUInt<40>(Count))
      return createStringError("--buffer: '" + Text +
                               "' is no number of elements");
    for (auto [Id, B] : enumerate(Site.Buffers))
      if (isNamed(Name, Kernel.Buffers[Id].Name, Kernel.Buffers[Id].Param))
        B = {Target::Device, Site.addConstant(Id + 1, 64),
             Site.addConstant(0, 64),
             Site.addConstant(Count * elementSize(Kernel, Id), 64)};
  }
  return Site;
}
