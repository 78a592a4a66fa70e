"""Measures the CPU runner beside plain C++ and Oclgrind. It needs no GPU.

Every figure is CPU time on one core, so none of them owes anything to more cores.
"""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .report import table
from .workspace import SOURCES, Workspace

RUNNER = SOURCES / "runner"
SMALL_PROGRAM = SOURCES.parents[1] / "test/Cases/out-of-bounds-stencil-edge.cu"
FLAT = ["saxpy", "gather", "stride", "softplus", "reduce"]
SQUARE = ["stencil", "product", "tiled", "transpose"]
SMALL, LARGE = 256, 4096


@dataclass(frozen=True)
class Usage:
    output: str
    seconds: float
    mebibytes: float


def use(command: Sequence[str | Path], folder: Path, stderr: int | None = None) -> Usage:
    core = min(os.sched_getaffinity(0))
    with subprocess.Popen(
        ["taskset", "-c", str(core), *command],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return Usage(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def least_seconds(command: Sequence[str | Path], folder: Path) -> float:
    return min(use(command, folder).seconds for _ in range(3))


def shape(kernel: str, side: int) -> tuple[int, int, int, int]:
    """The grid and the block."""
    if kernel in SQUARE:
        return side // 16, side // 16, 16, 16
    return 32 if kernel == "stride" else side * side // 256, 1, 256, 1


def oclgrind_seconds(kernel: str, folder: Path) -> float:
    """The small size, less a run of one group, which mostly compiles."""
    across, down, width, height = shape(kernel, SMALL)
    times = []
    for size, side in (f"{across * width} {down * height}", SMALL), (f"{width} {height}", 32):
        buffers = [f"<size={4 * side * side} fill=1>"] * 3
        lines = ["kernels.cl", kernel, f"{size} 1", f"{width} {height} 1", *buffers]
        script = folder / "oclgrind.sim"
        script.write_text("\n".join([*lines, f"<size=4> {side}", ""]))
        times.append(least_seconds(["oclgrind-kernel", "--num-threads", "1", script], RUNNER))
    return times[0] - times[1]


def kernel_row(kernel: str, program: Path) -> list[str]:
    small, large = (
        [float(word) for word in usage.output.split()]
        for side in (SMALL, LARGE)
        for usage in [use([program, kernel, *map(str, (side, *shape(kernel, side)))], RUNNER)]
    )
    return [
        kernel,
        "no" if len(small) > 1 else "yes",
        f"{1e9 * small[0] / SMALL**2:.2f}",
        *(f"{times[0] / times[1]:.2f}" if len(times) > 1 else "-" for times in (small, large)),
        f"{oclgrind_seconds(kernel, program.parent) / small[0]:.0f}",
    ]


def measure(space: Workspace) -> str:
    folder = space.out / "cpu"
    folder.mkdir(parents=True, exist_ok=True)
    program, tools = folder / "main", space.build / "bin"
    compiler: list[str | Path] = [tools / "kernproof-clang++", "--kernproof-device=cpu", "-O2"]
    use([*compiler, RUNNER / "main.cu", "-o", program], folder)
    header = ["", "barriers", "ns an element", "over C++, small", "large", "Oclgrind over it"]
    kernels = table(header, [kernel_row(kernel, program) for kernel in FLAT + SQUARE])

    few, many = (
        use([program, "stride", str(SMALL), str(blocks), "1", "256", "1"], folder).mebibytes
        for blocks in (32, 1 << 22)
    )

    common: list[str | Path] = [SMALL_PROGRAM, "-DFIXED", "-O2"]
    clang = ["clang++-22", f"--cuda-path={space.cuda}", "--cuda-gpu-arch=sm_80", "-w"]
    plain = least_seconds([*clang, *common, f"-L{space.cuda}/lib64", "-lcudart"], folder)
    verdict = least_seconds([tools / "kernproof", "run", "--device=cpu", *common], folder)
    return (
        f"## The CPU runner\n\n{kernels}\n\n"
        f"Peak memory is {few:.1f} MiB with 32 blocks and {many:.1f} MiB with {1 << 22:,}.\n"
        f"From source to verdict takes {verdict:.2f} s, {verdict / plain:.2f} times a plain build."
    )
