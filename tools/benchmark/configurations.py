"""What is compared. To add a checker or a peer, add a row to CONFIGURATIONS.

Commands may name {build}, Kernproof's build folder; {cuda}, the toolkit; {peer}, a toolkit
whose nvcc has -fdevice-sanitize; {arch}; and {out}, the folder with the executables.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compiler:
    """Builds the programs into the executable {out}/NAME."""

    name: str
    command: tuple[str, ...]
    link_flags: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    """Files besides the sources whose change calls for a new build."""


@dataclass(frozen=True)
class Configuration:
    """One column of the report."""

    name: str
    group: str
    """A name that selects this configuration together with those it is compared to."""
    compiler: Compiler
    launcher: tuple[str, ...] = ()
    """A tool that the executable runs under. It takes CUPTI, so only elapsed time is known."""
    options: str = ""
    """For KERNPROOF_OPTIONS."""


FLAGS = ("-O3", "-std=c++20")
CLANG_FLAGS = (*FLAGS, "--cuda-gpu-arch={arch}", "-Wno-pass-failed")

CLANG = Compiler(
    "clang",
    (
        "clang++-22",
        *CLANG_FLAGS,
        "--cuda-path={cuda}",
        "--cuda-include-ptx=all",
        "-isystem{cuda}/include",
        "-isystem{cuda}/include/cccl",
        "-gline-tables-only",
        "-Wno-unknown-cuda-version",
        "-Qunused-arguments",
    ),
    ("-L{cuda}/lib64", "-Wl,-rpath,{cuda}/lib64", "-lcudart"),
)
NVCC_FLAGS = (*FLAGS, "-arch={arch}", "-lineinfo", "--expt-relaxed-constexpr")
NVCC = Compiler("nvcc", ("{cuda}/bin/nvcc", *NVCC_FLAGS))
NVCC_MEMCHECK = Compiler(
    "nvcc-memcheck", ("{peer}/bin/nvcc", *NVCC_FLAGS, "-fdevice-sanitize=memcheck")
)


def kernproof(name: str, *flags: str) -> Compiler:
    return Compiler(
        name,
        ("{build}/bin/kernproof-clang++", *CLANG_FLAGS, *flags),
        inputs=("{build}/lib/libKernproof.so",),
    )


def sanitizer(tool: str) -> tuple[str, ...]:
    return ("{peer}/bin/compute-sanitizer", "--tool", tool, "--error-exitcode", "1")


KERNPROOF = kernproof("kernproof")
PROFILED = kernproof("kernproof-profile", "--kernproof-checks=profile")

BASELINE = Configuration("clang", "memory", CLANG)
CONFIGURATIONS = [
    BASELINE,
    Configuration("nvcc", "memory", NVCC),
    Configuration("kernproof", "memory", KERNPROOF),
    Configuration("memcheck", "memory", NVCC, sanitizer("memcheck")),
    Configuration("nvcc-memcheck", "memory", NVCC_MEMCHECK, sanitizer("memcheck")),
    Configuration("kernproof-race", "race", kernproof("kernproof-race", "--kernproof-checks=race")),
    Configuration("racecheck", "race", NVCC, sanitizer("racecheck")),
    Configuration("kernproof-init", "init", kernproof("kernproof-init", "--kernproof-checks=init")),
    Configuration("initcheck", "init", NVCC, sanitizer("initcheck")),
    Configuration("kernproof-profile", "profile", PROFILED),
    Configuration("profile-each-launch", "profile", PROFILED, options="reuse=0"),
    Configuration("profile-each-block", "profile", PROFILED, options="reuse=0:sample=0"),
]
