"""Builds one executable for each compiler, and times each program's compile."""

import hashlib
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from .configurations import CLANG, Compiler
from .workspace import SOURCES, Workspace

HARNESS = SOURCES / "harness"


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def machine_code(space: Workspace, binary: Path) -> dict[str, str]:
    """A digest of each kernel's SASS. Empty if the peer toolkit has no cuobjdump."""
    cuobjdump = space.peer / "bin/cuobjdump"
    if not cuobjdump.exists():
        return {}
    listing = subprocess.check_output([cuobjdump, "-sass", binary], text=True)
    digests = {}
    for function in listing.split("Function : ")[1:]:
        encoding = "".join(re.findall(r"/\* 0x(\w{16}) \*/", function))
        digests[function.split()[0]] = hashlib.sha256(encoding.encode()).hexdigest()[:16]
    return digests


def compile_source(space: Workspace, compiler: Compiler, source: Path) -> Path:
    """Returns the object file, whose figures are stored beside it."""
    name = f"objects/{compiler.name}/{source.stem}"
    output = space.out / f"{name}.o"
    command = [*space.expand(compiler.command), f"-I{HARNESS}", "-c", str(source)]
    inputs = [source, *HARNESS.glob("*.h"), *map(Path, space.expand(compiler.inputs))]
    key = hashlib.sha256(str(command).encode() + b"".join(p.read_bytes() for p in inputs))
    if not output.exists() or space.load(name).get("key") != key.hexdigest():
        print(f"compiling {source.name} with {compiler.name}", file=sys.stderr)
        output.parent.mkdir(parents=True, exist_ok=True)
        seconds = cpu_seconds([*command, "-o", str(output)])
        sass = machine_code(space, output) if source.suffix == ".cu" else {}
        space.store(name, {"key": key.hexdigest(), "seconds": seconds, "sass": sass})
    return output


def link(space: Workspace, compiler: Compiler, objects: list[Path]) -> None:
    command = [*space.expand(compiler.command), *objects, *space.expand(compiler.link_flags)]
    subprocess.run([*map(str, command), "-o", str(space.out / compiler.name)], check=True)


def build_timer(space: Workspace) -> None:
    cupti = space.cuda / "extras/CUPTI"
    flags = [f"-I{cupti}/include", f"-L{cupti}/lib64", f"-Wl,-rpath,{cupti}/lib64", "-lcupti"]
    source, library = HARNESS / "KernelTimer.cpp", space.out / "libKernelTimer.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        command = space.expand(CLANG.command + CLANG.link_flags)
        subprocess.run([*command, "-shared", "-fPIC", source, *flags, "-o", library], check=True)


def build(space: Workspace, compilers: list[Compiler], programs: list[str]) -> bool:
    """Builds what it can, and says whether that was everything."""
    space.out.mkdir(parents=True, exist_ok=True)
    build_timer(space)
    sources = [HARNESS / "overheads.cu", HARNESS / "Main.cpp"]
    sources += [SOURCES / f"programs/{program}.cu" for program in programs]
    builds = space.load("builds")
    objects: dict[Compiler, list[Path]] = {compiler: [] for compiler in compilers}
    # The compilers take turns, so that a change in the machine's load affects them alike.
    for source in sources:
        for compiler in list(objects):
            try:
                objects[compiler].append(compile_source(space, compiler, source))
                if source == sources[-1]:
                    link(space, compiler, objects[compiler])
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"could not build with {compiler.name}: {error}", file=sys.stderr)
                del objects[compiler]
                builds.pop(compiler.name, None)
                (space.out / compiler.name).unlink(missing_ok=True)
    for compiler in objects:
        builds[compiler.name] = {p: space.load(f"objects/{compiler.name}/{p}") for p in programs}
    space.store("builds", builds)
    # With this the folder runs on a machine that has no Kernproof.
    for runtime in space.build.glob("lib/libkernproof_rt.so*"):
        shutil.copy(runtime, space.out)
    return len(objects) == len(compilers)
