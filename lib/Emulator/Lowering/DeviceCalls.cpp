//===- DeviceCalls.cpp - Intrinsics, inline PTX and library calls ---------===//
//
// An NVVM intrinsic is one PTX instruction under another name. It is spelt as
// that instruction, so that each has one translation.
//
//===----------------------------------------------------------------------===//

#include "DeviceCalls.h"
#include "PTXTranslator.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace kernproof::cpu;

namespace {

struct Spelling {
  const char *Pattern;
  const char *Replacement;
};

} // namespace

/// Each rule rewrites the name that the rules before it left. Arguments are the
/// registers a, b, c and e, and results are d and p. If no rule lists operands,
/// they are the result and then the arguments.
static constexpr Spelling Spellings[] = {
    {R"((\.p[0-9])+$)", ""},
    {R"(^read\.ptx\.sreg\.(lanemask|globaltimer)\.(.*))",
     R"(mov.u32 d, %\1_\2)"},
    {R"(^read\.ptx\.sreg\.warpsize)", "mov.u32 d, WARP_SZ"},
    {R"(^read\.ptx\.sreg\.(.*))", R"(mov.u64 d, %\1)"},
    {R"(^(ldg|ldu)\.global\..*)", "ldu.T d, [a]"},
    {R"(^atomic\.(cas)\.gen.*)", "atom.cas.T d, [a], b, c"},
    {R"(^atomic\.([a-z]*)\.gen.*)", R"(atom.\1.T d, [a], b)"},
    {R"(^cp\.async\.c[ag]\.shared\.global\.([0-9]*)$)",
     R"(cp.async.shared [a], [b], \1)"},
    {R"(^cp\.async\.c[ag]\.shared\.global\.([0-9]*)\.s)",
     R"(cp.async.shared [a], [b], \1, c)"},
    {R"(^shfl\.sync\.([a-z]*).*)", R"(shfl.sync.\1.b32 d|p, b, c, e, a)"},
    {R"(^vote\.([a-z]*)\.sync)", R"(vote.sync.\1.b32 d, b, a)"},
    {R"(^match\.([a-z]*)\.sync\.i(..).*)", R"(match.\1.sync.b\2 d|p, b, a)"},
    {R"(^redux\.sync\.u(min|max))", R"(redux.sync.\1.u32 d, a, b)"},
    {R"(^redux\.sync\.(add|min|max|and|or|xor)$)", R"(\0.s32)"},
    {R"(^elect\.sync)", "elect.sync d|p, a"},
    {R"(^(activemask|prmt)$)", R"(\1.b32)"},
    {R"(^bmsk.*)", R"(\0.b32)"},
    {R"(^fshl\.clamp.*)", "shf.l.clamp.b32 d, b, a, c"},
    {R"(^fshr\.clamp.*)", "shf.r.clamp.b32 d, b, a, c"},
    {R"(^flo\.([su])\.i(..))",
     R"(bfind.\1\2 d, a; @b bfind.shiftamt.\1\2 d, a)"},
    {R"(^sext(.*))", R"(szext\1.s32)"},
    {R"(^zext(.*))", R"(szext\1.u32)"},
    {R"(^idp4a\.([su])\.([su]))", R"(dp4a.\g<1>32.\g<2>32)"},
    {R"(^lohi\.i2d)", "mov.b64 d, {a, b}"},
    {R"(^d2i\.lo)", "mov.b64 {d, p}, a"},
    {R"(^d2i\.hi)", "mov.b64 {p, d}, a"},
    {R"(^move\..*)", "mov.T"},
    {R"(^mulhi)", "mul.hi"},
    {R"(^f(min|max|abs))", R"(\1)"},
    {R"(\.nan)", ".NaN"},
    {R"(^div\.full.*)", R"(\0.f32)"},
    {R"(\.v2(b?f16)$)", R"(.\1x2)"},
    {R"(^floor\..*)", "cvt.rmi.T.T"},
    {R"(^ceil\..*)", "cvt.rpi.T.T"},
    {R"(^trunc\..*)", "cvt.rzi.T.T"},
    {R"(^round\..*)", "cvt.rni.T.T"},
    {R"(^saturate\..*)", "cvt.sat.T.T"},
    {R"(^([fd])2(u?i|u?ll)\.(r.).*)", R"(cvt.\3i.\2.\1)"},
    {R"(^(u?i|u?ll|d)2([fd])\.(.*))", R"(cvt.\3.\2.\1)"},
    {R"(^f2h\.(.*))", R"(cvt.\1.f16.f32)"},
    {R"(^ff?2(b?f16(x2)?)\.(.*))", R"(cvt.\3.\1.f32)"},
};

/// The suffixes by which intrinsics name their types.
static constexpr Spelling TypeNames[] = {
    {"s", "s16"},  {"us", "u16"},  {"i", "s32"}, {"ui", "u32"},
    {"ll", "s64"}, {"ull", "u64"}, {"f", "f32"}, {"d", "f64"}};

/// Replaces the suffixes that name types; "T" is the type of the result.
static std::string spellTypes(StringRef Instruction, Type *Result) {
  std::string ResultName =
      (Result->isFloatingPointTy() ? "f" : "s") +
      utostr(Result->isPointerTy() ? 64 : Result->getPrimitiveSizeInBits());
  SmallVector<StringRef> Parts(split(Instruction, '.'));
  for (StringRef &Part : drop_begin(Parts)) {
    for (auto [Suffix, Name] : TypeNames)
      if (Part == Suffix)
        Part = Name;
    if (Part == "T")
      Part = ResultName;
  }
  return join(Parts, ".");
}

static std::string spellIntrinsic(const Function &F) {
  static const auto Patterns =
      map_to_vector<0>(Spellings, [](Spelling S) { return Regex(S.Pattern); });
  std::string Text = F.getName().drop_front(strlen("llvm.nvvm.")).str();
  for (auto [Pattern, Rule] : zip(Patterns, Spellings))
    if (!StringRef(Text).contains(' '))
      Text = Pattern.sub(Rule.Replacement, Text);

  auto [Instruction, Listed] = StringRef(Text).split(' ');
  std::string Operands = Listed.str();
  if (Operands.empty()) {
    StringRef All = "d, a, b, c, e";
    Operands = All.take_front(3 * F.arg_size() + 1)
                   .substr(F.getReturnType()->isVoidTy() ? 3 : 0);
  }
  return spellTypes(Instruction, F.getReturnType()) + " " + Operands;
}

/// Translates \p Text in place of \p Call, whose results are in \p Outputs.
static void replaceWithPTX(CallInst &Call, PTXTranslator &Translator,
                           StringRef Text, ArrayRef<std::string> Outputs) {
  std::string Unknown = Translator.translate(Text);
  ThreadBuilder B(&Call);
  if (!Unknown.empty() && Call.isInlineAsm())
    B.refuse("the PTX instruction '" + Unknown + "'");
  else if (!Unknown.empty())
    B.refuse("the intrinsic '" + Call.getCalledFunction()->getName() + "'");

  Type *Ty = Call.getType();
  if (!Ty->isVoidTy()) {
    Value *Result = Constant::getNullValue(Ty);
    if (!Ty->isStructTy())
      Result = Translator.get(Outputs.front(), Ty);
    else
      for (auto [I, Part, Name] :
           enumerate(Ty->subtypes().take_front(Outputs.size()),
                     Outputs.take_front(Ty->getNumContainedTypes())))
        Result = B.CreateInsertValue(Result, Translator.get(Name, Part), I);
    Call.replaceAllUsesWith(Result);
  }
  Call.eraseFromParent();
}

static void lowerInlinePTX(CallInst &Call) {
  auto &Asm = cast<InlineAsm>(*Call.getCalledOperand());
  PTXTranslator Translator(&Call);
  SmallVector<std::string> Outputs;
  for (auto [I, Constraint] : enumerate(Asm.ParseConstraints())) {
    std::string Name = "$" + utostr(I);
    if (Use *Input = kernproof::getPTXInput(Call, Name))
      Translator.set(Name, *Input, /*Signed=*/isa<ConstantInt>(*Input));
    if (Constraint.Type == InlineAsm::isOutput && !Constraint.isIndirect)
      Outputs.push_back(Name);
  }
  replaceWithPTX(Call, Translator, Asm.getAsmString(), Outputs);
}

static void lowerIntrinsic(CallInst &Call, StringRef Text) {
  PTXTranslator Translator(&Call);
  for (auto [Name, Argument] :
       zip(ArrayRef<StringRef>{"a", "b", "c", "e"}, Call.args()))
    if (!Argument->getType()->isMetadataTy())
      Translator.set(Name, Argument);
  replaceWithPTX(Call, Translator, Text, {"d", "p"});
}

static void lowerLibraryCall(CallInst &Call, const Function &Callee) {
  StringRef Name = Callee.getName();
  ThreadBuilder B(&Call);
  SmallVector<Value *> In(Call.args());
  Value *Result = B.getInt64(0);
  if (Name == "vprintf" && In.size() == 2) {
    Result = B.request(Service::Print, In);
  } else if (Name == "__assertfail" && In.size() == 5) {
    auto *Where =
        new AllocaInst(ArrayType::get(B.getInt64Ty(), sizeof(Site) / 8), 0, "",
                       Call.getFunction()->getEntryBlock().begin());
    B.CreateStore(In[1],
                  B.CreatePtrAdd(Where, B.getInt64(offsetof(Site, File))));
    B.CreateStore(In[2],
                  B.CreatePtrAdd(Where, B.getInt64(offsetof(Site, Line))));
    B.request(Service::FailAssert, {In[0], In[3], Where});
  } else if (Name == "llvm.trap" || Name == "llvm.debugtrap" ||
             Name == "llvm.ubsantrap") {
    B.request(Service::Trap);
  } else if (Name == "malloc" || Name == "free") {
    Result = B.request(Name == "free" ? Service::Free : Service::Allocate, In);
  } else if (Callee.isIntrinsic()) {
    return;
  } else {
    B.refuse("a call to '" + demangle(Name) +
             "', which the device code does not define");
  }
  if (Type *Ty = Call.getType(); !Ty->isVoidTy())
    Call.replaceAllUsesWith(Ty->isIntOrPtrTy() ? B.reinterpret(Result, Ty)
                                               : Constant::getNullValue(Ty));
  Call.eraseFromParent();
}

void kernproof::cpu::lowerDeviceCalls(Module &M) {
  SmallVector<CallInst *> Calls;
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I))
        Calls.push_back(Call);

  DenseMap<const Function *, std::string> Spelt;
  for (CallInst *Call : Calls) {
    auto *Callee = dyn_cast<Function>(Call->getCalledOperand());
    if (Call->isInlineAsm()) {
      lowerInlinePTX(*Call);
    } else if (Callee && Callee->getName().starts_with("llvm.nvvm.")) {
      std::string &Text = Spelt[Callee];
      if (Text.empty())
        Text = spellIntrinsic(*Callee);
      lowerIntrinsic(*Call, Text);
    } else if (Callee && Callee->isDeclaration()) {
      lowerLibraryCall(*Call, *Callee);
    }
  }
}
