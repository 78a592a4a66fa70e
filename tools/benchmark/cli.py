"""The command line of tools/bench."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from . import check, cpu, nsight
from .build import build
from .configurations import BASELINE, CONFIGURATIONS
from .report import report
from .run import run
from .workspace import PROGRAMS, SOURCES, Workspace

ROOT = SOURCES.parents[1]
SIZES = ["small", "large"]


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description="Measures Kernproof beside its peers. To use a GPU on another machine, "
        "`build` here, copy the --out folder, and `run` there.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "step",
        nargs="?",
        choices=["all", "build", "run", "report", "nsight", "cpu", "check"],
        default="all",
    )
    names = sorted({name for c in CONFIGURATIONS for name in (c.name, c.group)})
    add(
        "-c",
        "--configurations",
        nargs="+",
        choices=names,
        default=["memory"],
        metavar="NAME",
        help=f"what to compare with plain clang, singly or by group: {', '.join(names)}",
    )
    add(
        "-p",
        "--programs",
        nargs="+",
        choices=PROGRAMS,
        default=PROGRAMS,
        metavar="NAME",
        help="which programs",
    )
    add("--sizes", nargs="+", choices=SIZES, default=SIZES, help="at which sizes")
    add("--repeats", type=int, default=7, help="of each trial; the best one counts")
    add("--timeout", type=int, default=600, help="seconds for each configuration")
    add("--arch", default="sm_90", help="the GPU to build for")
    add("--build", type=path, default=str(ROOT / "build"), help="Kernproof's build folder")
    add("--out", type=path, default=str(ROOT / "build/bench"), help="for executables and results")
    add(
        "--cuda",
        type=path,
        default=os.environ.get("CUDA_HOME", "/usr/local/cuda"),
        help="the CUDA toolkit",
    )
    add(
        "--peer",
        type=path,
        help="a toolkit of 13.2 or later, for nvcc's compile-time memcheck, compute-sanitizer "
        "and cuobjdump, if --cuda is not one",
    )
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    space = Workspace(args.out, args.build, args.cuda, args.peer or args.cuda, args.arch)
    if args.step in ("cpu", "check"):
        print((cpu if args.step == "cpu" else check).measure(space))
        return 0
    chosen = [
        c for c in CONFIGURATIONS if c is BASELINE or {c.name, c.group} & set(args.configurations)
    ]
    if args.step in ("all", "run", "nsight") and not shutil.which("nvidia-smi"):
        print("tools/bench: there is no GPU here; see --help for using another", file=sys.stderr)
        return 2

    complete = True
    if args.step in ("all", "build"):
        complete &= build(space, list(dict.fromkeys(c.compiler for c in chosen)), args.programs)
    if not space.load("builds"):
        print(f"tools/bench: nothing is built in {space.out}", file=sys.stderr)
        return 2
    if args.step == "nsight":
        print(nsight.measure(space))
        return 0
    if args.step in ("all", "run"):
        items = [f"{program}/{size}" for size in args.sizes for program in args.programs]
        complete &= run(space, chosen, items, args.repeats, args.timeout)
    print(report(space.load("builds"), {} if args.step == "build" else space.load("results")))
    return 0 if complete else 1
