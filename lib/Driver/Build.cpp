//===- Build.cpp - What a command line asks to be built -------------------===//

#include "kernproof/Driver/Build.h"

#include "kernproof/Report/Report.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

Language kernproof::languageOf(StringRef Path) {
  return StringSwitch<Language>(sys::path::extension(Path))
      .Case(".cu", Language::Cuda)
      .Case(".cl", Language::OpenCL)
      .Cases({".ll", ".bc"}, Language::IR)
      .Case(".c", Language::C)
      .Cases({".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CC", ".CPP"},
             Language::CXX)
      .Cases({".s", ".S", ".i", ".ii"}, Language::OtherSource)
      .Default(Language::Linker);
}

bool Build::has(Language Kind) const {
  return any_of(Inputs, [&](const Input &In) { return In.Kind == Kind; });
}

std::vector<Input> Build::sources() const {
  std::vector<Input> Sources;
  copy_if(Inputs, std::back_inserter(Sources), std::mem_fn(&Input::isSource));
  return Sources;
}

void Build::addLinkerWord(const std::string &Word) {
  if (Word.size() <= 2 || !(Word.starts_with("-l") || Word.starts_with("-L")))
    Inputs.push_back({"-Xlinker"});
  Inputs.push_back({Word});
}

Expected<uint8_t> kernproof::parseChecks(StringRef List) {
  uint8_t Checks = CheckMemory; // Every other check stands on it.
  for (StringRef Name : split(List, ',')) {
    uint8_t Bits = Name == "all" ? CheckMemory | CheckRace | CheckInit : 0;
    for (uint8_t Bit : {CheckMemory, CheckRace, CheckInit, CheckProfile})
      if (Name == printChecks(Bit))
        Bits = Bit;
    if (!Bits)
      return createStringError("unknown check '" + Name +
                               "'; the checks are memory, race, init, "
                               "profile and all");
    Checks |= Bits;
  }
  return Checks;
}

std::string kernproof::printChecks(uint8_t Checks) {
  return join(map_range(namesOfChecks(Checks),
                        [](std::string_view Name) { return StringRef(Name); }),
              ",");
}

Error kernproof::takeKernproofFlags(Arguments &Words, CompileOptions &Options) {
  Arguments Others;
  for (StringRef Word : Words) {
    if (Word.consume_front("--kernproof-checks=")) {
      if (Error E = parseChecks(Word).moveInto(Options.Checks))
        return E;
    } else if (Word.consume_front("--kernproof-device=")) {
      if (Word != "cpu" && Word != "gpu")
        return createStringError("unknown device '" + Word +
                                 "'; the devices are gpu and cpu");
      Options.Target = Word == "cpu" ? Device::CPU : Device::GPU;
    } else {
      Others.push_back(Word.str());
    }
  }
  Words = std::move(Others);
  return Error::success();
}
