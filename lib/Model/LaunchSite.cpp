//===- LaunchSite.cpp - A launch, as the source describes it --------------===//

#include "kernproof/Model/LaunchSite.h"

#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Model/Replay.h"

#include <algorithm>
#include <set>

using namespace kernproof;

std::optional<Launch>
LaunchSite::instantiate(std::span<const int64_t> Given) const {
  const Launch Host = {.Scalars = {Given.begin(), Given.end()}};
  Replay Evaluator(Values, Host);
  for (ExprId Condition : Conditions)
    if (Evaluator.holds(Condition) != true)
      return std::nullopt;

  const auto Get = [&](ExprId Id) { return Evaluator.value(Id).value_or(0); };
  const auto GetDim3 = [&](const std::array<ExprId, 3> &Ids) {
    return Dim3{static_cast<uint32_t>(Get(Ids[0])),
                static_cast<uint32_t>(Get(Ids[1])),
                static_cast<uint32_t>(Get(Ids[2]))};
  };
  Launch L = {GetDim3(Grid), GetDim3(Block),
              static_cast<uint32_t>(Get(DynamicShared))};
  for (ExprId Scalar : Scalars)
    L.Scalars.push_back(Get(Scalar));

  // Allocations lie far apart, and each unknown buffer is one of its own.
  constexpr unsigned AllocationShift = 40;
  for (const SiteBuffer &B : Buffers) {
    if (B.Kind == Target::Unknown) {
      const uint64_t Own = (uint64_t{1} << 22) + L.Buffers.size();
      L.Buffers.push_back(
          {Own << AllocationShift, -Unbounded.Offset, Unbounded.Offset});
      continue;
    }
    const int64_t Offset = Get(B.Offset);
    const uint64_t Start = static_cast<uint64_t>(Get(B.Allocation));
    BufferExtent Extent = {(Start << AllocationShift) + Offset};
    if (B.isLive()) {
      Extent.Begin = -Offset;
      Extent.End = Get(B.Size) - Offset;
    }
    L.Buffers.push_back(Extent);
  }
  return Evaluator.undefined() ? std::nullopt : std::optional(L);
}

std::vector<uint32_t> LaunchSite::inputsOf(std::vector<ExprId> Roots) const {
  const std::vector<uint32_t> Direct =
      Dependence(Values, std::move(Roots)).Scalars;
  std::set<uint32_t> Reached(Direct.begin(), Direct.end());
  std::vector<std::vector<uint32_t>> Linked;
  if (!Reached.empty())
    for (ExprId Condition : Conditions)
      Linked.push_back(Dependence(Values, {Condition}).Scalars);
  for (size_t Before = 0; Before != Reached.size();) {
    Before = Reached.size();
    for (const std::vector<uint32_t> &Group : Linked)
      if (std::ranges::any_of(Group,
                              [&](uint32_t I) { return Reached.contains(I); }))
        Reached.insert(Group.begin(), Group.end());
  }
  return {Reached.begin(), Reached.end()};
}

InputKind LaunchSite::worstOf(std::span<const uint32_t> Indices) const {
  InputKind Worst = InputKind::Counter;
  for (uint32_t Index : Indices)
    Worst = std::max(Worst, Inputs[Index]);
  return Worst;
}

std::vector<ExprId> LaunchSite::feeding(const Dependence &Reads) const {
  std::vector<ExprId> Fed;
  for (uint32_t Index : Reads.Scalars)
    Fed.push_back(Scalars[Index]);
  for (BufferId Id : Reads.Addresses)
    if (Id < Buffers.size())
      Fed.insert(Fed.end(), {Buffers[Id].Allocation, Buffers[Id].Offset,
                             Buffers[Id].Bits});
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    if (Reads.readsThread(Axis) ||
        Reads.reads(SpecialRegister::BlockDimX, Axis))
      Fed.push_back(Block[Axis]);
    if (Reads.reads(SpecialRegister::BlockX, Axis) ||
        Reads.reads(SpecialRegister::GridDimX, Axis))
      Fed.push_back(Grid[Axis]);
  }
  if (Reads.reads(SpecialRegister::DynamicSharedSize))
    Fed.push_back(DynamicShared);
  return Fed;
}

std::vector<int64_t> LaunchSite::uniformInputs(int64_t Size) const {
  std::vector<int64_t> Given;
  for (size_t I = 0; I != Inputs.size(); ++I)
    Given.push_back(Inputs[I] == InputKind::Counter ? 0 : Size);
  for (const auto [Index, Value] : Typical)
    Given[Index] = Value;
  return Given;
}

std::string LaunchSite::describeInputs(std::span<const uint32_t> Indices,
                                       std::span<const int64_t> Given) const {
  std::string Text;
  for (uint32_t Index : Indices)
    if (const std::string &Name = Values.Scalars[Index].Name; !Name.empty())
      Text += (Text.empty() ? "" : ", ") + Name + " = " +
              std::to_string(Given[Index]);
  return Text;
}

LaunchSite LaunchSite::with(const std::map<uint32_t, int64_t> &Given) const {
  LaunchSite Fixed = *this;
  for (Expr &E : Fixed.Values.Exprs)
    if (E.Kind == Op::Scalar && Given.contains(E.Value))
      E = {.Width = E.Width, .Value = signExtend(Given.at(E.Value), E.Width)};
  return Fixed;
}

void LaunchSite::addPointerInputs(const Summary &Kernel) {
  for (const Expr &E : Kernel.Exprs)
    if (E.Kind == Op::Address && E.Value < std::ssize(Buffers) &&
        Buffers[E.Value].Kind == Target::Unknown)
      Buffers[E.Value].Bits = addInput("", 64, InputKind::Opaque);
}

ExprId LaunchSite::addConstant(int64_t Value, unsigned Width) {
  Values.Exprs.push_back({.Width = static_cast<uint8_t>(Width),
                          .Value = signExtend(Value, Width)});
  return Values.Exprs.size() - 1;
}

ExprId LaunchSite::addInput(std::string Name, unsigned Width, InputKind Kind) {
  Values.Exprs.push_back({.Kind = Op::Scalar,
                          .Width = static_cast<uint8_t>(Width),
                          .Value = std::ssize(Inputs)});
  Values.Scalars.push_back({.Name = std::move(Name), .Size = (Width + 7) / 8});
  Inputs.push_back(Kind);
  return Values.Exprs.size() - 1;
}

LaunchSite kernproof::anyLaunch(const Summary &Kernel) {
  LaunchSite Site;
  Site.InSight = false;
  for (const Scalar &Argument : Kernel.Scalars)
    Site.Scalars.push_back(
        Site.addInput(Argument.Name, 8 * Argument.Size, InputKind::Free));
  for (unsigned Axis = 0; Axis != 3; ++Axis) {
    const std::string Suffix = {'.', "xyz"[Axis]};
    Site.Grid[Axis] = Site.addInput("gridDim" + Suffix, 32, InputKind::Free);
    Site.Block[Axis] = Site.addInput("blockDim" + Suffix, 32, InputKind::Free);
  }
  Site.DynamicShared = Site.addInput("", 32, InputKind::Opaque);
  Site.Buffers.resize(Kernel.argumentBuffers());
  Site.addPointerInputs(Kernel);
  return Site;
}

std::optional<std::string> kernproof::findBadGeometry(const Launch &L,
                                                      uint32_t MaxThreads) {
  for (unsigned Axis = 0; Axis != 6; ++Axis) {
    const bool IsGrid = Axis >= 3;
    const uint32_t Size = (IsGrid ? L.Grid : L.Block)[Axis % 3];
    const uint32_t Limit = (IsGrid ? MaxGrid : MaxBlock)[Axis % 3];
    std::string Name = std::string(IsGrid ? "gridDim." : "blockDim.") +
                       "xyz"[Axis % 3] + " is " + std::to_string(Size);
    if (Size == 0)
      return Name;
    if (Size > Limit)
      return Name + ", but the limit is " + std::to_string(Limit);
  }
  if (L.Block.volume() <= MaxThreads)
    return std::nullopt;
  return "a block has " + std::to_string(L.Block.volume()) + " threads, but " +
         (MaxThreads < MaxBlock.X ? "the kernel's launch bounds allow "
                                  : "the limit is ") +
         std::to_string(MaxThreads);
}
