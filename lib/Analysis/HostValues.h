//===- HostValues.h - Symbolic values of host code --------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_ANALYSIS_HOSTVALUES_H
#define KERNPROOF_LIB_ANALYSIS_HOSTVALUES_H

#include "ExprBuilder.h"
#include "kernproof/Model/LaunchSite.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>

namespace llvm {
class Constant;
class Type;
} // namespace llvm

namespace kernproof {

using ObjectId = uint32_t;
inline constexpr ObjectId NullObject = 0;
/// What a pointer that was not followed points to. Its offset is an input, so
/// that two such pointers are equal only if one is a copy of the other.
inline constexpr ObjectId Anywhere = 1;

/// With no member set, any value.
struct HostValue {
  /// An integer, a pointer's offset, or the numerator of a floating-point
  /// value.
  ExprId Bits = NoId;
  /// Of a pointer, also after a cast to an integer: an ObjectId, or selects of
  /// them.
  ExprId Object = NoId;
  int64_t Denominator = 0;        ///< Of a symbolic floating-point value.
  llvm::Constant *Real = nullptr; ///< A known floating-point value.
  std::shared_ptr<const std::vector<HostValue>> Fields;

  bool isPointer() const { return Object != NoId; }
  bool isInteger() const {
    return Bits != NoId && !isPointer() && Denominator == 0;
  }
  bool operator==(const HostValue &) const = default;
};

/// The branch conditions that lead to a point, outermost first.
using HostPath = llvm::SmallVector<ExprId, 8>;

class HostValues : private Summary, public ExprBuilder {
public:
  HostValues() : ExprBuilder(static_cast<Summary &>(*this)) {}

  const Summary &graph() const { return *this; }
  /// Ids from here on belong to expressions that do not exist yet.
  ExprId mark() const { return Exprs.size(); }

  ExprId input(unsigned Width, InputKind Kind, std::string Name = {});
  InputKind kindOf(uint32_t Input) const { return Kinds[Input]; }
  /// A Free value that a call returned, though its arguments may decide it.
  HostValue answer(llvm::Type *Ty);
  /// Whether \p Id depends on an answer() or on an Opaque input.
  bool isUnfollowed(ExprId Id);
  /// Makes the input \p Id one that the GPU decides, and returns it.
  ExprId ofDevice(ExprId Id, int64_t TypicalValue);
  int64_t typicalOf(uint32_t Input) const { return Typical.at(Input); }
  /// Names the inputs that \p Id is a copy of, unless they have names.
  void name(ExprId Id, llvm::function_ref<std::string()> Name);

  HostValue pointer(ObjectId Object, int64_t Offset = 0);
  HostValue displaceBy(HostValue Pointer, ExprId Bytes);
  HostValue displace(const HostValue &Pointer, int64_t Bytes);
  /// A new value of which nothing is known.
  HostValue any(llvm::Type *Ty, InputKind Kind = InputKind::Opaque);

  /// \p V if it is an integer of \p Width bits, else a new input.
  ExprId integer(const HostValue &V, unsigned Width);
  /// \p V if it is a pointer or zero, else one to Anywhere.
  HostValue asPointer(const HostValue &V);

  HostValue choose(ExprId Condition, const HostValue &Then,
                   const HostValue &Else);
  /// Replaces each ObjectId in \p Object by what \p Leaf gives for it.
  HostValue mapObjects(ExprId Object,
                       llvm::function_ref<HostValue(ObjectId)> Leaf);
  llvm::SmallVector<ObjectId, 2> objectsOf(const HostValue &V) const;

  /// Whether \p Path has the opposite of \p Condition, or compares the same
  /// value with constants that leave it no room.
  bool rulesOut(const HostPath &Path, ExprId Condition);
  /// Takes the side of each outer select that \p Path has decided.
  ExprId resolve(ExprId Id, const HostPath &Path);
  ExprId conjunction(llvm::ArrayRef<ExprId> Conditions);

  /// The integer that has \p Parts side by side, lowest first. partsOf() gives
  /// them back, so that a dim3 survives being passed in one register.
  ExprId join(llvm::ArrayRef<ExprId> Parts);
  llvm::ArrayRef<ExprId> partsOf(ExprId Id) const;

  /// \p Id with the expressions in \p Replaced exchanged, which it extends.
  ExprId substitute(ExprId Id, llvm::DenseMap<ExprId, ExprId> &Replaced);

private:
  std::vector<InputKind> Kinds;
  llvm::DenseSet<ExprId> Answers;
  std::vector<bool> Unfollowed; ///< Up to the last expression asked about.
  llvm::DenseMap<uint32_t, int64_t> Typical;
  llvm::DenseMap<ExprId, llvm::SmallVector<ExprId, 2>> Joined;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_HOSTVALUES_H
