//===- LaunchSite.h - A launch, as the source describes it ------*- C++ -*-===//
//
// A site stands for a family of launches. Its geometry, arguments and buffer
// sizes are expressions over *inputs*, the values that the host code leaves
// open. Giving each input a value yields one Launch.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_LAUNCHSITE_H
#define KERNPROOF_MODEL_LAUNCHSITE_H

#include "kernproof/Model/Dependence.h"
#include "kernproof/Model/Launch.h"

#include <array>
#include <map>
#include <optional>
#include <span>

namespace kernproof {

inline constexpr uint32_t AllocationAlign = 256;
inline constexpr Dim3 MaxGrid = {INT32_MAX, 65535, 65535};
inline constexpr Dim3 MaxBlock = {1024, 1024, 64};
/// A kernel must opt in to more than the default, and no GPU has more than the
/// maximum.
inline constexpr uint32_t DefaultDynamicShared = 48 << 10;
inline constexpr uint32_t MaxDynamicShared = 227 << 10;

/// How much a fault means if it needs a certain value of an input. Best first.
enum class InputKind : uint8_t {
  Counter, ///< The program takes each value in turn: the fault is an error.
  Device,  ///< The GPU decides it: a warning, if it is the typical value.
  Free,    ///< Nothing in the source limits it: a warning.
  Opaque,  ///< It was computed in a way that was not followed: no finding.
};

/// What a pointer argument points to.
enum class Target : uint8_t {
  Unknown,
  Device, ///< Memory that a kernel can reach, managed and pinned included.
  Host,
  Null,
};

/// A pointer argument of an earlier launch.
struct KernelUse {
  const Summary *Kernel = nullptr; ///< Null if it is defined elsewhere.
  BufferId Buffer = NoId;

  bool operator==(const KernelUse &) const = default;
};

struct SiteBuffer {
  Target Kind = Target::Unknown;
  /// Equal for pointers into one allocation, and 0 for null. These three are 64
  /// bits wide, or NoId if the Kind is Unknown.
  ExprId Allocation = NoId;
  ExprId Offset = NoId; ///< Of the pointer in the allocation.
  ExprId Size = NoId;
  LocationId Allocated = NoId;
  LocationId Freed = NoId; ///< Set if it was freed on every path.
  bool MayBeFreed = false;
  /// False only if nothing but the EarlierUses can have written any of it, and
  /// copies and memsets up to these offsets in the allocation.
  bool MayBeWritten = true;
  std::vector<ExprId> FilledTo;
  std::vector<KernelUse> EarlierUses;
  /// If the Kind is Unknown and the kernel reads the pointer's bits, an Opaque
  /// input that stands for them.
  ExprId Bits = NoId;

  /// Whether it has a size, within which a kernel may touch it.
  bool isLive() const { return Kind == Target::Device && Freed == NoId; }
  /// Whether no byte at all may be touched through it.
  bool isDead() const { return Kind != Target::Unknown && !isLive(); }
};

struct LaunchSite {
  /// Holds the expressions and locations below. Its Scalars are the inputs.
  Summary Values;
  std::vector<InputKind> Inputs;
  /// For each input of kind Device, its value on an H100.
  std::map<uint32_t, int64_t> Typical;
  std::vector<ExprId> Conditions; ///< All hold where the launch happens.

  std::array<ExprId, 3> Grid{}, Block{};
  ExprId DynamicShared = NoId;
  uint32_t SharedLimit = MaxDynamicShared;
  /// The host asked what the GPU can do on the way here, and so may avoid a
  /// launch that it cannot make.
  bool TestsLimits = false;
  std::vector<ExprId> Scalars;     ///< For each scalar of the kernel.
  std::vector<SiteBuffer> Buffers; ///< For each buffer of kind Argument.
  LocationId Loc = NoId;
  /// False if the site only stands in for launches that are not in sight.
  bool InSight = true;

  /// The launch for these inputs, unless they break a condition or overflow.
  /// A buffer of unknown size is Unbounded. The geometry may be invalid.
  std::optional<Launch> instantiate(std::span<const int64_t> Given) const;

  /// The inputs that \p Roots depend on, directly or through a condition.
  std::vector<uint32_t> inputsOf(std::vector<ExprId> Roots) const;
  InputKind worstOf(std::span<const uint32_t> Indices) const;

  /// The expressions here that stand for what a kernel \p Reads.
  std::vector<ExprId> feeding(const Dependence &Reads) const;

  /// Inputs that all have the value \p Size, except that counters are 0 and
  /// the GPU is a typical one.
  std::vector<int64_t> uniformInputs(int64_t Size) const;

  /// "n = 257, rows = 2"; empty if none of \p Indices has a name.
  std::string describeInputs(std::span<const uint32_t> Indices,
                             std::span<const int64_t> Given) const;

  /// The site with constants in the place of some inputs.
  LaunchSite with(const std::map<uint32_t, int64_t> &Given) const;

  ExprId addConstant(int64_t Value, unsigned Width);
  ExprId addInput(std::string Name, unsigned Width, InputKind Kind);
  /// Sets SiteBuffer::Bits.
  void addPointerInputs(const Summary &Kernel);
};

/// A site that is not in sight: everything about it is a Free input.
LaunchSite anyLaunch(const Summary &Kernel);

/// Why no GPU would start \p L, or nothing.
std::optional<std::string> findBadGeometry(const Launch &L,
                                           uint32_t MaxThreads);

} // namespace kernproof

#endif // KERNPROOF_MODEL_LAUNCHSITE_H
