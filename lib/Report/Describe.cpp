//===- Describe.cpp - A summary in the programmer's terms -----------------===//

#include "kernproof/Report/Describe.h"
#include "kernproof/Model/Dependence.h"

#include <algorithm>
#include <array>

using namespace kernproof;
using std::to_string;

/// How many argument values a note on a launch shows.
constexpr size_t ShownScalars = 6;

bool kernproof::isSystemHeader(std::string_view Path) {
  constexpr std::array Folders{"/usr/include/",
                               "/include/c++/",
                               "/lib/clang/",
                               "/lib/gcc/",
                               "/targets/x86_64-linux/include/",
                               "/targets/sbsa-linux/include/",
                               "/include/cccl/",
                               "/include/crt/",
                               "/include/cooperative_groups",
                               "/include/cub/",
                               "/include/cuda/",
                               "/include/sycl/",
                               "/include/thrust/",
                               "/include/kernproof/",
                               "/lib/kernproof/",
                               "/share/kernproof/"};
  // A toolkit can be anywhere, so its headers with inline code go by name.
  constexpr std::array ToolkitHeaders{"/include/cuda_runtime.h",
                                      "/include/cuda_awbarrier",
                                      "/include/cuda_bf16.h",
                                      "/include/cuda_fp",
                                      "/include/cuda_pipeline",
                                      "/include/cuComplex.h",
                                      "/include/curand_",
                                      "/include/device_atomic_functions.h",
                                      "/include/sm_2",
                                      "/include/sm_3",
                                      "/include/sm_6",
                                      "/include/surface_indirect_functions.h",
                                      "/include/texture_indirect_functions.h",
                                      "/include/vector_functions.h",
                                      "/include/vector_types.h"};
  auto Contains = [&](std::string_view Part) {
    return Path.find(Part) != std::string_view::npos;
  };
  bool InToolkit =
      (Path.starts_with("/usr/local/cuda") || Path.starts_with("/opt/cuda")) &&
      Contains("/include/");
  return InToolkit || std::ranges::any_of(Folders, Contains) ||
         std::ranges::any_of(ToolkitHeaders, Contains);
}

/// The places that lead to \p Id, innermost first: the user's own, or failing
/// those the innermost of all.
static std::vector<SourceLocation> userFrames(const Summary &S, LocationId Id) {
  std::vector<SourceLocation> Frames;
  std::optional<SourceLocation> Innermost;
  for (; Id != NoId; Id = S.Locations[Id].InlinedAt) {
    const Location &L = S.Locations[Id];
    if (L.File == NoId || L.Line == 0)
      continue;
    SourceLocation Loc{S.Files[L.File], L.Line, L.Column};
    if (!isSystemHeader(Loc.File))
      Frames.push_back(std::move(Loc));
    else if (!Innermost)
      Innermost = std::move(Loc);
  }
  if (Frames.empty())
    Frames.push_back(Innermost.value_or(SourceLocation()));
  return Frames;
}

SourceLocation kernproof::sourceLocation(const Summary &S, LocationId Id) {
  return userFrames(S, Id).front();
}

std::vector<SourceLocation> kernproof::callers(const Summary &S,
                                               LocationId Id) {
  std::vector<SourceLocation> Frames = userFrames(S, Id);
  Frames.erase(Frames.begin());
  return Frames;
}

Finding kernproof::makeFinding(const Summary &S, LocationId Id,
                               FindingKind Kind, std::string Message) {
  Finding F{.Kind = Kind,
            .Level = infoOf(Kind).Highest,
            .Message = std::move(Message),
            .Loc = sourceLocation(S, Id),
            .Kernel = S.Name};
  for (SourceLocation &Call : callers(S, Id))
    F.Notes.push_back({std::move(Call), "called from here"});
  if (F.Loc.Line == 0 && sourceLocation(S, S.Loc).Line == 0)
    F.Notes.push_back({{},
                       "compile with -gline-tables-only "
                       "-fno-discard-value-names to see lines and names"});
  return F;
}

static std::optional<uint64_t> constantBytes(const Summary &S,
                                             const Access &A) {
  if (A.Bytes == NoId || S.Exprs[A.Bytes].Kind != Op::Constant)
    return std::nullopt;
  return S.Exprs[A.Bytes].Value;
}

AccessRecord kernproof::makeAccessRecord(const Summary &S, AccessId Id) {
  const Access &A = S.Accesses[Id];
  AccessRecord Record{
      .Kernel = S.Name,
      .Loc = sourceLocation(S, A.Loc),
      .CalledFrom = callers(S, A.Loc),
      .Kind = A.Kind,
      .Bytes = static_cast<uint32_t>(constantBytes(S, A).value_or(0)),
      .Reason = A.Reason};
  if (A.Buffer != NoId) {
    Record.Memory = S.Buffers[A.Buffer].Memory;
    Record.Buffer = bufferName(S, A.Buffer);
  }
  if (A.Covered == Coverage::Static)
    Record.Bounds = Verdict::Proved;
  else if (A.Covered == Coverage::Unchecked)
    Record.Bounds = Verdict::Unchecked;
  return Record;
}

KernelRecord kernproof::makeKernelRecord(const Summary &S) {
  return {.Name = S.Name, .Loc = sourceLocation(S, S.Loc)};
}

static std::string argumentName(uint32_t Param, uint32_t Offset) {
  std::string Name = "argument " + to_string(Param + 1);
  return Offset ? "byte " + to_string(Offset) + " of " + Name : Name;
}

std::string kernproof::bufferName(const Summary &S, BufferId Id) {
  if (Id == NoId)
    return "memory";
  const Buffer &B = S.Buffers[Id];
  if (!B.Name.empty())
    return B.Name;
  switch (B.Kind) {
  case BufferKind::Argument:
    return (B.Offset ? "the pointer at " : "") +
           argumentName(B.Param, B.Offset);
  case BufferKind::Static:
    return "a " + std::string(nameOf(B.Memory)) + " array";
  case BufferKind::DynamicShared:
    return "dynamic shared memory";
  case BufferKind::Member:
    return "an array in a struct";
  case BufferKind::Loaded:
    break;
  }
  return "a loaded pointer";
}

static bool isNamed(const Summary &S, BufferId Id) {
  return Id != NoId && !S.Buffers[Id].Name.empty();
}

std::string kernproof::quotedBufferName(const Summary &S, BufferId Id) {
  return isNamed(S, Id) ? "'" + bufferName(S, Id) + "'" : bufferName(S, Id);
}

std::string kernproof::scalarName(const Summary &S, uint32_t Index) {
  const Scalar &V = S.Scalars[Index];
  return V.Name.empty() ? argumentName(V.Param, V.Offset) : V.Name;
}

std::string kernproof::countOf(uint64_t Count, std::string_view Noun) {
  std::string Text = (to_string(Count) + ' ').append(Noun);
  if (Count == 1)
    return Text;
  return Text + (Noun.ends_with("ss") || Noun.ends_with("ch") ? "es" : "s");
}

static int64_t elementSize(const Access &A) {
  return std::max<uint32_t>(A.ElementSize, 1);
}

std::string kernproof::describeSize(const Access &A, uint64_t Bytes) {
  if (Bytes % elementSize(A) != 0)
    return countOf(Bytes, "byte");
  uint64_t Count = Bytes / elementSize(A);
  if (!A.ElementType.empty())
    return countOf(Count, A.ElementType);
  if (elementSize(A) == 1)
    return countOf(Count, "byte");
  return countOf(Count, "element") + " of " + countOf(A.ElementSize, "byte");
}

static int64_t floorDivide(int64_t Value, int64_t By) {
  return Value / By - (Value % By < 0);
}

int64_t kernproof::elementAt(const Access &A, int64_t Offset) {
  return floorDivide(Offset, elementSize(A));
}

std::string kernproof::describeElement(const Summary &S, AccessId Id,
                                       int64_t Offset) {
  const Access &A = S.Accesses[Id];
  int64_t Index = elementAt(A, Offset);
  if (!isNamed(S, A.Buffer))
    return "element " + to_string(Index) + " of " + bufferName(S, A.Buffer);

  // Inner subscripts are shown only if the access uses the array's own type.
  const Buffer &B = S.Buffers[A.Buffer];
  uint64_t Whole = A.ElementSize;
  for (uint64_t Extent : B.Extents)
    Whole *= Extent;
  std::string Inner;
  for (size_t D = B.Extents.size(); D > 1 && Whole && Whole == B.Size; --D) {
    auto Extent = static_cast<int64_t>(B.Extents[D - 1]);
    int64_t Outer = floorDivide(Index, Extent);
    Inner.insert(0, '[' + to_string(Index - Outer * Extent) + ']');
    Index = Outer;
  }
  return B.Name + '[' + to_string(Index) + ']' + Inner;
}

std::string kernproof::verbOf(Operation Kind) {
  switch (Kind) {
  case Operation::Load:
    return "read of ";
  case Operation::Store:
    return "write to ";
  case Operation::Atomic:
    return "atomic update of ";
  case Operation::Reference:
    break;
  }
  return "reference to ";
}

std::string kernproof::describeAccess(const Summary &S, AccessId Id,
                                      int64_t Offset) {
  return verbOf(S.Accesses[Id].Kind) + describeElement(S, Id, Offset);
}

std::string kernproof::describeOutOfBounds(const Summary &S, AccessId Id,
                                           int64_t Offset, int64_t Begin,
                                           int64_t End, uint64_t Bytes) {
  const Access &A = S.Accesses[Id];
  uint64_t Element = elementSize(A);
  if (Bytes == 0)
    Bytes = constantBytes(S, A).value_or(Element);
  // Unsigned, since a wild offset may be anywhere.
  auto Distance = [](int64_t From, int64_t To) {
    return static_cast<uint64_t>(To) - static_cast<uint64_t>(From);
  };

  std::string Text = describeAccess(S, Id, Offset);
  if (Offset < Begin) {
    Text += " is " +
            countOf((Distance(Offset, Begin) - 1) / Element + 1, "element") +
            " before the start";
  } else if (Offset >= End) {
    Text += " is " + countOf(Distance(End, Offset) / Element + 1, "element") +
            " past the end";
  } else {
    Text = to_string(Bytes) + "-byte " + Text + " reaches " +
           countOf(Bytes - Distance(Offset, End), "byte") + " past the end";
  }

  const Buffer &B = S.Buffers[A.Buffer];
  const char *Object = "a buffer";
  if (B.Kind == BufferKind::DynamicShared)
    Object = "dynamic shared memory";
  else if (B.Kind == BufferKind::Static || B.Kind == BufferKind::Member)
    Object = "an array";
  Text += std::string(" of ") + Object + " of " +
          describeSize(A, End > Begin ? Distance(Begin, End) : 0);
  if (Begin != 0 && End > Begin)
    Text += ", which starts at " + describeElement(S, Id, Begin);
  return Text;
}

std::string kernproof::describeMisaligned(const Summary &S, AccessId Id,
                                          int64_t Offset, uint64_t Address) {
  const Access &A = S.Accesses[Id];
  uint32_t Align = std::max<uint32_t>(A.Align, 1);
  // A vector that was taken apart is still one access.
  return to_string(std::max<uint64_t>(constantBytes(S, A).value_or(0), Align)) +
         "-byte " + verbOf(A.Kind) + bufferName(S, A.Buffer) + " at byte " +
         to_string(Offset) + " is " + countOf(Address % Align, "byte") +
         " past a multiple of " + to_string(Align);
}

static std::string tupleOf(Dim3 D, unsigned Axes) {
  std::string Text = to_string(D.X);
  for (unsigned Axis = 1; Axis < Axes; ++Axis)
    Text += ',' + to_string(D[Axis]);
  return Axes == 1 ? Text : '(' + Text + ')';
}

std::string kernproof::describeThread(Dim3 Thread, Dim3 Block) {
  return "thread " + tupleOf(Thread, 3) + " of block " + tupleOf(Block, 3);
}

std::string kernproof::describeGeometry(Dim3 Grid, Dim3 Block,
                                        uint64_t DynamicShared) {
  auto Shortest = [](Dim3 D) {
    return tupleOf(D, D.Z != 1 ? 3 : 1 + (D.Y != 1));
  };
  return "<<<" + Shortest(Grid) + ", " + Shortest(Block) +
         (DynamicShared ? ", " + to_string(DynamicShared) : "") + ">>>";
}

std::string kernproof::describeLaunch(const Summary &S, const Launch &L,
                                      AccessId Id) {
  std::vector<uint32_t> Wanted;
  if (Id != NoId)
    Wanted = Dependence(S, S.Accesses[Id]).Scalars;
  std::string Text = describeGeometry(L.Grid, L.Block, L.DynamicShared);
  size_t Shown = 0;
  for (uint32_t I = 0; I < L.Scalars.size() && Shown < ShownScalars; ++I)
    if (Id == NoId || std::ranges::binary_search(Wanted, I))
      Text += (Shown++ ? ", " : " and ") + scalarName(S, I) + " = " +
              to_string(L.Scalars[I]);
  return Text;
}
