//===- JSON.cpp - The stored form of a report -----------------------------===//
//
// Users keep these files as baselines. Fields may be added, and the reader
// ignores those it does not know; any other change needs a new version.
//
//===----------------------------------------------------------------------===//

#include "JSONValue.h"
#include "kernproof/Report/ReportFile.h"

#include <charconv>
#include <utility>

using namespace kernproof;

constexpr int FormatVersion = 1;

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace kernproof {

static void put(JSON &To, const SourceLocation &Loc) {
  To["file"] = Loc.File;
  To["line"] = Loc.Line;
  To["column"] = Loc.Column;
}

static void putUnlessEmpty(JSON &To, const char *Key, const std::string &Text) {
  if (!Text.empty())
    To[Key] = Text;
}

template <typename T> static JSON listOf(const std::vector<T> &Items) {
  JSON List = JSON::array();
  for (const T &Item : Items)
    put(List.emplace_back(), Item);
  return List;
}

static void put(JSON &To, const Note &N) {
  To["message"] = N.Message;
  put(To, N.Loc);
}

static void put(JSON &To, const Finding &F) {
  To["kind"] = nameOf(F.Kind);
  To["severity"] = nameOf(F.Level);
  To["message"] = F.Message;
  put(To, F.Loc);
  To["kernel"] = F.Kernel;
  putUnlessEmpty(To, "thread", F.Thread);
  To["count"] = F.Count;
  To["notes"] = listOf(F.Notes);
}

static void put(JSON &To, const Traffic &T) {
  To["measured"] = T.Measured;
  To["sampled"] = T.Sampled;
  To["requests"] = T.Requests;
  To["lanes"] = T.Lanes;
  To["cost"] = T.Cost;
  To["ideal"] = T.Ideal;
  To["wasted"] = T.wasted();
  if (T.Stride)
    To["stride"] = *T.Stride;
  putUnlessEmpty(To, "approximate", T.Approximate);
  putUnlessEmpty(To, "remedy", T.Remedy);
  To["lane_bytes"] = T.LaneBytes;
  // As one string, since a list would fill 32 lines.
  std::string Example;
  for (uint32_t Lane = 0; Lane < WarpLanes && T.Example.Active; ++Lane)
    Example +=
        (Lane ? " " : "") +
        (T.Example.has(Lane) ? std::to_string(T.Example.Address[Lane]) : "-");
  putUnlessEmpty(To, "example", Example);
}

static void put(JSON &To, const AccessRecord &A) {
  To["kernel"] = A.Kernel;
  put(To, A.Loc);
  if (!A.CalledFrom.empty())
    To["called_from"] = listOf(A.CalledFrom);
  To["operation"] = nameOf(A.Kind);
  To["space"] = nameOf(A.Memory);
  To["bytes"] = A.Bytes;
  To["buffer"] = A.Buffer;
  To["bounds"] = nameOf(A.Bounds);
  To["reason"] = A.Reason;
  To["sectors_per_request"] = nullptr;
  To["wavefronts_per_request"] = nullptr;
  if (const std::optional<Traffic> &T = A.Pattern) {
    if (T->Requests)
      To[std::string(costUnit(A.Memory)) + "s_per_request"] =
          T->perRequest(T->Cost);
    put(To["traffic"], *T);
  }
  if (A.Touched) {
    JSON &Range = To["touched"];
    Range["first"] = A.Touched->First;
    Range["last"] = A.Touched->Last;
    Range["elements"] = A.Touched->Elements;
  }
}

static void put(JSON &To, const LaunchCounts &L) {
  To["total"] = L.total();
  To["proved"] = L.Proved;
  To["residual"] = L.Residual;
  To["checked"] = L.Checked;
  To["unchecked"] = L.Unchecked;
}

static void put(JSON &To, const KernelRecord &K) {
  To["name"] = K.Name;
  put(To, K.Loc);
  put(To["launches"], K.Launches);
  To["remarks"] = K.Remarks;
  putUnlessEmpty(To, "control_flow", K.ControlFlow);
}

static void put(JSON &To, const Change::Side &Side) {
  To["requests"] = Side.Requests;
  To["cost"] = Side.Cost;
  To["ideal"] = Side.Ideal;
}

static void put(JSON &To, const Change &C) {
  To["kernel"] = C.Kernel;
  To["buffer"] = C.Buffer;
  To["operation"] = nameOf(C.Kind);
  To["space"] = nameOf(C.Memory);
  put(To, C.Loc);
  put(To["before"], C.Before);
  put(To["after"], C.After);
  To["regressed"] = C.Regressed;
}

} // namespace kernproof

JSON kernproof::valueOf(const Report &R) {
  JSON Root;
  Root["version"] = FormatVersion;
  Root["generator"] = "kernproof " KERNPROOF_VERSION;
  Root["checks"] = namesOfChecks(R.Checks);
  putUnlessEmpty(Root, "device", R.Device);
  Root["notices"] = R.Notices;
  Root["suppressed"] = R.Suppressed;
  Root["findings"] = listOf(R.Findings);
  Root["kernels"] = listOf(R.Kernels);
  Root["accesses"] = listOf(R.Accesses);
  put(Root["launches"], R.Launches);
  if (R.Changes)
    Root["changes"] = listOf(*R.Changes);
  return Root;
}

std::string kernproof::toJSON(const Report &R) { return textOf(valueOf(R)); }

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {

/// Reads one object. A missing or null field keeps its default. The first field
/// of a wrong type or value is named in Problem.
class Fields {
public:
  Fields(const JSON &Object, std::string &Problem)
      : Object(Object), Problem(Problem) {}

  template <typename T> void get(const char *Key, T &To) const {
    if (const JSON *Value = find(Key); Value && !convert(*Value, To))
      reject(Key);
  }

  /// Reads a name of one of the enumerators up to \p Last.
  template <typename Enum>
  void getName(const char *Key, Enum &To, Enum Last) const {
    std::string Name;
    get(Key, Name);
    for (int I = 0; I <= static_cast<int>(Last); ++I)
      if (nameOf(To = static_cast<Enum>(I)) == Name)
        return;
    reject(Key);
  }

  void reject(const char *Key) const {
    if (Problem.empty())
      Problem = Key;
  }

private:
  const JSON *find(const char *Key) const {
    auto It = Object.find(Key);
    return It == Object.end() || It->is_null() ? nullptr : &*It;
  }

  template <typename T> bool convert(const JSON &Value, T &To) const {
    if constexpr (std::is_same_v<T, std::string>) {
      return Value.is_string() && (Value.get_to(To), true);
    } else if constexpr (std::is_same_v<T, bool>) {
      return Value.is_boolean() && (Value.get_to(To), true);
    } else if constexpr (std::is_integral_v<T>) {
      bool Fits = Value.is_number_unsigned()
                      ? std::in_range<T>(Value.get<uint64_t>())
                      : Value.is_number_integer() && std::is_signed_v<T>;
      return Fits && (Value.get_to(To), true);
    } else {
      return Value.is_object() && (read(Fields(Value, Problem), To), true);
    }
  }

  template <typename T>
  bool convert(const JSON &Value, std::optional<T> &To) const {
    return convert(Value, To.emplace());
  }

  template <typename T>
  bool convert(const JSON &Value, std::vector<T> &To) const {
    return Value.is_array() &&
           std::all_of(Value.begin(), Value.end(), [&](const JSON &Item) {
             return convert(Item, To.emplace_back());
           });
  }

  const JSON &Object;
  std::string &Problem;
};

void read(const Fields &From, SourceLocation &Loc) {
  From.get("file", Loc.File);
  From.get("line", Loc.Line);
  From.get("column", Loc.Column);
}

void read(const Fields &From, Note &N) {
  From.get("message", N.Message);
  read(From, N.Loc);
}

void read(const Fields &From, Finding &F) {
  From.getName("kind", F.Kind, FindingKinds.back().Kind);
  From.getName("severity", F.Level, Severity::Error);
  From.get("message", F.Message);
  read(From, F.Loc);
  From.get("kernel", F.Kernel);
  From.get("thread", F.Thread);
  From.get("count", F.Count);
  From.get("notes", F.Notes);
}

void read(const Fields &From, Traffic &T) {
  From.get("measured", T.Measured);
  From.get("sampled", T.Sampled);
  From.get("requests", T.Requests);
  From.get("lanes", T.Lanes);
  From.get("cost", T.Cost);
  From.get("ideal", T.Ideal);
  From.get("stride", T.Stride);
  From.get("approximate", T.Approximate);
  From.get("remedy", T.Remedy);
  From.get("lane_bytes", T.LaneBytes);
  std::string Example;
  From.get("example", Example);
  std::string_view Rest = Example;
  for (uint32_t Lane = 0; Lane < WarpLanes && !Rest.empty(); ++Lane) {
    std::string_view Word = Rest.substr(0, Rest.find(' '));
    uint64_t Address = 0;
    if (std::from_chars(Word.begin(), Word.end(), Address).ec == std::errc())
      T.Example.set(Lane, Address);
    else if (Word != "-")
      From.reject("example");
    Rest.remove_prefix(std::min(Rest.size(), Word.size() + 1));
  }
}

void read(const Fields &From, IndexRange &Range) {
  From.get("first", Range.First);
  From.get("last", Range.Last);
  From.get("elements", Range.Elements);
}

void read(const Fields &From, AccessRecord &A) {
  From.get("kernel", A.Kernel);
  read(From, A.Loc);
  From.get("called_from", A.CalledFrom);
  From.getName("operation", A.Kind, Operation::Atomic);
  From.getName("space", A.Memory, Space::Constant);
  From.get("bytes", A.Bytes);
  From.get("buffer", A.Buffer);
  From.getName("bounds", A.Bounds, Verdict::Violated);
  From.get("reason", A.Reason);
  From.get("traffic", A.Pattern);
  From.get("touched", A.Touched);
}

void read(const Fields &From, LaunchCounts &L) {
  From.get("proved", L.Proved);
  From.get("residual", L.Residual);
  From.get("checked", L.Checked);
  From.get("unchecked", L.Unchecked);
}

void read(const Fields &From, KernelRecord &K) {
  From.get("name", K.Name);
  read(From, K.Loc);
  From.get("launches", K.Launches);
  From.get("remarks", K.Remarks);
  From.get("control_flow", K.ControlFlow);
}

void read(const Fields &From, Change::Side &Side) {
  From.get("requests", Side.Requests);
  From.get("cost", Side.Cost);
  From.get("ideal", Side.Ideal);
}

void read(const Fields &From, Change &C) {
  From.get("kernel", C.Kernel);
  From.get("buffer", C.Buffer);
  From.getName("operation", C.Kind, Operation::Atomic);
  From.getName("space", C.Memory, Space::Constant);
  read(From, C.Loc);
  From.get("before", C.Before);
  From.get("after", C.After);
  From.get("regressed", C.Regressed);
}

void read(const Fields &From, Report &R) {
  std::vector<std::string> Checks;
  From.get("checks", Checks);
  R.Checks = 0;
  for (unsigned Bit = CheckMemory; Bit <= CheckProfile; Bit *= 2)
    if (std::ranges::count(Checks, namesOfChecks(Bit).front()))
      R.Checks |= Bit;
  From.get("device", R.Device);
  From.get("notices", R.Notices);
  From.get("suppressed", R.Suppressed);
  From.get("findings", R.Findings);
  From.get("kernels", R.Kernels);
  From.get("accesses", R.Accesses);
  From.get("launches", R.Launches);
  From.get("changes", R.Changes);
}

} // namespace

std::variant<Report, FileError> kernproof::fromJSON(std::string_view Text,
                                                    const std::string &Name) {
  auto Refuse = [&](const std::string &Why) {
    return FileError{"'" + Name + "' " + Why};
  };
  if (Text.empty())
    return Refuse("is empty, not a Kernproof report");
  if (Text.starts_with("\xFF\xFE") || Text.starts_with("\xFE\xFF"))
    return Refuse("is in UTF-16; save the report as UTF-8");

  JSON Root;
  try {
    Root = JSON::parse(Text);
  } catch (const JSON::parse_error &Error) {
    if (Error.byte > Text.size())
      return Refuse("is truncated: its JSON ends early");
    return Refuse("is not a Kernproof report: it is not JSON at byte " +
                  std::to_string(Error.byte));
  } catch (const JSON::out_of_range &) {
    return Refuse("is not a Kernproof report: a number is out of range");
  }

  auto Version = Root.find("version");
  if (Version == Root.end() || !Version->is_number_integer() ||
      !Root.contains("findings"))
    return Refuse("is JSON, but not a Kernproof report");
  if (*Version != FormatVersion)
    return Refuse("is a report of version " + Version->dump() +
                  ", and this Kernproof reads version " +
                  std::to_string(FormatVersion));

  Report R;
  std::string Problem;
  read(Fields(Root, Problem), R);
  if (!Problem.empty())
    return Refuse("is not a valid Kernproof report: bad value for \"" +
                  Problem + '"');
  return R;
}
