//===- DeviceCode.cpp - Device code inside object files -------------------===//

#include "kernproof/Driver/DeviceCode.h"

#include "kernproof/Dialect/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELF.h"
#include "llvm/Object/OffloadBinary.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace llvm::object;
using namespace kernproof;

static std::string pack(StringRef Contents,
                        ArrayRef<std::pair<StringRef, std::string>> Strings) {
  OffloadBinary::OffloadingImage Image;
  for (const auto &[Key, Value] : Strings)
    Image.StringData[Key] = Value;
  Image.Image = MemoryBuffer::getMemBuffer(Contents, "", false);
  return std::string(OffloadBinary::write(Image));
}

static Arguments lines(StringRef Text) {
  SmallVector<StringRef> Parts;
  Text.split(Parts, '\n', -1, /*KeepEmpty=*/false);
  return Arguments(Parts.begin(), Parts.end());
}

std::string kernproof::packDeviceModule(const DeviceModule &Module) {
  const CompileOptions &Options = Module.Options;
  return pack(Module.Bitcode,
              {{"kernproof-id", Module.Id},
               {"arch", Module.Architecture},
               {"checks", printChecks(Options.Checks)},
               {"device", Options.Target == Device::CPU ? "cpu" : "gpu"},
               {"dialect", Options.PoseAsNvcc ? "nvcc" : "clang"},
               {"backend", join(Options.BackendFlags, "\n")},
               {"ptxas", join(Options.PtxasFlags, "\n")}});
}

std::string kernproof::packLinkedIds(const Arguments &Ids) {
  return pack("", {{"kernproof-linked", join(Ids, "\n")}});
}

namespace {

class Scanner {
public:
  Error scanFile(StringRef Path);
  DeviceCode finish() &&;

private:
  Error scanArchive(MemoryBufferRef Bytes);
  Error scanObject(MemoryBufferRef Bytes);
  Error unpack(StringRef Section);

  DeviceCode Found;
  StringSet<> Seen;   ///< Files, and modules with their architectures.
  StringSet<> Linked; ///< Modules that an earlier device link has taken.
  bool SawDeviceLink = false;
  bool HasNvccCode = false, HasFatbin = false; ///< Of the current file.
};

} // namespace

Error Scanner::unpack(StringRef Section) {
  SmallVector<OffloadFile> Files;
  std::unique_ptr<MemoryBuffer> Aligned =
      MemoryBuffer::getMemBufferCopy(Section);
  if (Error E = extractOffloadBinaries(*Aligned, Files))
    return E;
  for (const OffloadFile &File : Files) {
    const OffloadBinary &Packed = *File.getBinary();
    if (Packed.getImage().empty())
      SawDeviceLink = true;
    Linked.insert_range(lines(Packed.getString("kernproof-linked")));
    DeviceModule Module{Packed.getString("kernproof-id").str(),
                        Packed.getArch().str(), Packed.getImage().str()};
    if (Module.Id.empty() && Packed.getOffloadKind() == OFK_Cuda)
      return createStringError(
          "a plain clang compiled its relocatable device code; compile it with "
          "kernproof-clang++");
    if (Module.Id.empty() ||
        !Seen.insert(Module.Id + Module.Architecture).second)
      continue;
    CompileOptions &Options = Module.Options;
    if (Error E =
            parseChecks(Packed.getString("checks")).moveInto(Options.Checks))
      return E;
    if (Packed.getString("device") == "cpu")
      Options.Target = Device::CPU;
    Options.PoseAsNvcc = Packed.getString("dialect") == "nvcc";
    Options.BackendFlags = lines(Packed.getString("backend"));
    Options.PtxasFlags = lines(Packed.getString("ptxas"));
    Found.Modules.push_back(std::move(Module));
  }
  return Error::success();
}

/// Whether \p Symbols asks for one of LaunchFunctions.
static Expected<bool> importsLaunch(const ELF64LEFile &Object,
                                    const ELF64LE::Shdr &Symbols) {
  Expected<StringRef> Names = Object.getStringTableForSymtab(Symbols);
  if (!Names)
    return Names.takeError();
  auto All = Object.symbols(&Symbols);
  if (!All)
    return All.takeError();
  return any_of(*All, [&](const ELF64LE::Sym &Symbol) {
    if (!Symbol.isUndefined())
      return false;
    StringRef Name = expectedToOptional(Symbol.getName(*Names)).value_or("");
    Name.consume_back("_ptsz");
    return is_contained(LaunchFunctions, Name);
  });
}

Error Scanner::scanObject(MemoryBufferRef Bytes) {
  file_magic Format = identify_magic(Bytes.getBuffer());
  if (Format == file_magic::bitcode) // An object of -flto.
    return unpack(Bytes.getBuffer());
  if (Format != file_magic::elf_relocatable)
    return Error::success();
  Expected<ELF64LEFile> Object = ELF64LEFile::create(Bytes.getBuffer());
  if (!Object)
    return Object.takeError();
  auto Sections = Object->sections();
  if (!Sections)
    return Sections.takeError();
  for (const ELF64LE::Shdr &Section : *Sections) {
    Expected<StringRef> Name = Object->getSectionName(Section);
    if (!Name)
      return Name.takeError();
    Found.NeedsCPURunner |= *Name == CPUSection;
    HasFatbin |= *Name == ".nv_fatbin";
    HasNvccCode |= *Name == "__nv_relfatbin";
    if (Section.sh_type == ELF::SHT_SYMTAB && !Found.HasForeignLaunches) {
      Expected<bool> Launches = importsLaunch(*Object, Section);
      if (!Launches)
        return Launches.takeError();
      Found.HasForeignLaunches =
          *Launches && !Bytes.getBuffer().contains("__kernproof_register");
    }
    if (Section.sh_type != ELF::SHT_LLVM_OFFLOADING)
      continue;
    Expected<ArrayRef<uint8_t>> Contents = Object->getSectionContents(Section);
    if (!Contents)
      return Contents.takeError();
    if (Error E = unpack(toStringRef(*Contents)))
      return E;
  }
  return Error::success();
}

Error Scanner::scanArchive(MemoryBufferRef Bytes) {
  Expected<std::unique_ptr<Archive>> Library = Archive::create(Bytes);
  if (!Library)
    return Library.takeError();
  Error Iteration = Error::success();
  for (const Archive::Child &Member : (*Library)->children(Iteration)) {
    Expected<MemoryBufferRef> Object = Member.getMemoryBufferRef();
    if (Error E = Object ? scanObject(*Object) : Object.takeError())
      return joinErrors(std::move(Iteration), std::move(E));
  }
  return Iteration;
}

Error Scanner::scanFile(StringRef Path) {
  auto Bytes = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                     /*RequiresNullTerminator=*/false);
  if (!Bytes || !Seen.insert(Path).second)
    return Error::success();
  HasNvccCode = HasFatbin = false;
  bool IsArchive = identify_magic((*Bytes)->getBuffer()) == file_magic::archive;
  if (Error E = IsArchive ? scanArchive(**Bytes) : scanObject(**Bytes))
    return createFileError(Path, std::move(E));
  StringRef Contents = (*Bytes)->getBuffer();
  if (!IsArchive && (HasFatbin || HasNvccCode) &&
      !Contents.contains("__kernproof_") &&
      Contents.contains("__cudaRegisterFunction"))
    Found.UncheckedObjects.push_back(Path.str());
  if (HasNvccCode)
    Found.NvccFiles.push_back(Path.str());
  return Error::success();
}

DeviceCode Scanner::finish() && {
  erase_if(Found.Modules,
           [&](const DeviceModule &M) { return Linked.contains(M.Id); });
  // An earlier device link was given nvcc's files too.
  if (SawDeviceLink && Found.Modules.empty())
    Found.NvccFiles.clear();
  return std::move(Found);
}

/// The archive that the linker takes for -l \p Name, if it takes one.
static std::string findArchive(StringRef Name, const Arguments &Folders) {
  for (const std::string &Folder : Folders) {
    std::string Stem = Folder + "/lib" + Name.str();
    std::string Path = Name.starts_with(':')
                           ? Folder + "/" + Name.drop_front().str()
                           : Stem + ".a";
    if (!Name.starts_with(':') && sys::fs::exists(Stem + ".so"))
      break;
    if (sys::fs::exists(Path))
      return Path;
  }
  return "";
}

Expected<DeviceCode> DeviceCode::find(ArrayRef<Input> Inputs) {
  Arguments Words, Folders;
  for (const Input &In : Inputs) {
    StringRef Text = In.Text;
    if (Text.consume_front("-Wl,"))
      for (StringRef Word : split(Text, ','))
        Words.push_back(Word.str());
    else if (!In.isSource())
      Words.push_back(In.Text);
  }
  for (StringRef Word : Words)
    if (Word.consume_front("-L"))
      Folders.push_back(Word.str());
  std::string Environment = sys::Process::GetEnv("LIBRARY_PATH").value_or("");
  for (StringRef Folder : split(Environment, ':'))
    Folders.push_back(Folder.str());

  Scanner Files;
  for (StringRef Word : Words) {
    std::string Path =
        Word.consume_front("-l") ? findArchive(Word, Folders) : Word.str();
    // The device link adds this one, if the code calls it.
    if (sys::path::filename(Path) == "libcudadevrt.a" ||
        !sys::fs::is_regular_file(Path))
      continue;
    if (Error E = Files.scanFile(Path))
      return E;
  }
  return std::move(Files).finish();
}
