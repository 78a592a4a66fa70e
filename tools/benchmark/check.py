"""Measures `kernproof check` beside clang, and how its cost grows. It needs no GPU."""

import re
import subprocess
from pathlib import Path

from .cpu import Usage, use
from .report import table
from .shapes import SHAPES, Shape
from .workspace import Workspace

GROWTH = 10
REPEATS = 3


def check(space: Workspace, files: list[Path]) -> Usage:
    """What it finds is no failure here."""
    tool = space.build / "bin/kernproof"
    return use([tool, "check", *files, "--error-exitcode=0"], space.out, subprocess.DEVNULL)


def measure_one(space: Workspace, shape: Shape, count: int) -> tuple[Usage, float]:
    """The analysis alone, from IR, and the whole check over a compile."""
    folder = space.out / "check" / re.sub(r"\W+", "-", f"{shape.name} {count}")
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / "program.cu"
    source.write_text(shape.source(count))
    use([space.build / "bin/kernproof", "emit", "--ir", source, "-o", folder], folder)
    sides = [folder / "device.ll", folder / "host.ll"]
    analysis = min((check(space, sides) for _ in range(REPEATS)), key=lambda run: run.seconds)
    clang = ["clang++-22", f"--cuda-path={space.cuda}", "--cuda-gpu-arch=sm_80", "-w", "-O3", "-c"]
    return analysis, check(space, [source]).seconds / use([*clang, source], folder).seconds


def row(space: Workspace, shape: Shape) -> list[str]:
    (small, small_ratio), (large, large_ratio) = (
        measure_one(space, shape, count) for count in (shape.usual, GROWTH * shape.usual)
    )
    return [
        f"{shape.usual} {shape.name}",
        f"{small.seconds:.2f} s, {small.mebibytes:.0f} MiB",
        f"{large.seconds:.2f} s, {large.mebibytes:.0f} MiB",
        f"{large.seconds / small.seconds:.1f}",
        f"{small_ratio:.2f}",
        f"{large_ratio:.2f}",
    ]


def measure(space: Workspace) -> str:
    header = [
        "",
        "analysis",
        f"{GROWTH} times as many",
        "growth",
        "over clang",
        "over clang, large",
    ]
    return f"## kernproof check\n\n{table(header, [row(space, shape) for shape in SHAPES])}"
