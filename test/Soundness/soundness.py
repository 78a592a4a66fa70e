#!/usr/bin/env python3
"""Tests launch proofs and checks against an oracle, on generated kernels; see docs/soundness.md."""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from generate import Kernel, generate
from phases import PhasedKernel

HERE = Path(__file__).resolve().parent
WRAP = [
    "-fwrapv",
    "-fsanitize=signed-integer-overflow",
    "-fsanitize-minimal-runtime",
    "-fno-sanitize-link-runtime",
]


def build(args: argparse.Namespace, seed: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    kind = PhasedKernel if args.tracking else Kernel
    (folder / "kernels.inc").write_text(generate(seed, args.kernels, kind))
    common = [args.clang, "-std=c++20", "-w", "-fPIC", f"-I{folder}"]
    cuda = [
        *common,
        f"--cuda-path={args.cuda}",
        "--cuda-gpu-arch=sm_80",
        f"-fpass-plugin={args.build}/lib/libKernproof.so",
        *["-mllvm", "-kernproof-checks=all"] * args.tracking,
        "-gline-tables-only",
        "-fno-discard-value-names",
        "-c",
        HERE / "Inputs/Device.cu",
    ]
    libraries = args.build / "lib"
    image = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", "device.image"]
    link = ["-shared", "host.o", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lkernproof_cpu"]
    for command in [
        [*cuda, "--cuda-device-only", f"-O{2 + seed % 2}", "-emit-llvm", "-o", "device.bc"],
        [args.build / "test/Soundness/soundness-watch", "device.bc", "device.image"],
        [*cuda, "--cuda-host-only", *image, "-o", "host.o"],
        [*common, *WRAP, HERE / "Inputs/Oracle.cpp", *link, "-o", "kernels.so"],
    ]:
        subprocess.run(command, cwd=folder, check=True)


def source_of(kernel: str, folder: Path) -> str:
    lines = (folder / "kernels.inc").read_text().splitlines()
    first = next(i for i, text in enumerate(lines) if text.startswith(f"KERNEL {kernel}("))
    last = lines.index("}", first)
    return "\n".join(f"{i + 1:6} {lines[i]}" for i in range(first + 1, last))


def judge(args: argparse.Namespace, seed: int, folder: Path) -> Counter[str]:
    with (folder / "log").open("w") as log:
        done = subprocess.run(
            [
                args.build / f"test/Soundness/soundness-{'tracking' if args.tracking else 'judge'}",
                folder / "kernels.so",
                str(seed),
                str(args.launches),
            ],
            env=os.environ | {"KERNPROOF_OPTIONS": "halt_on_error=0"},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            check=False,
        )
    wrong = re.findall(r"^wrong (k\d+) (.*)", done.stdout, re.M)
    if done.returncode:
        last = re.findall(r"^launch (k\d+) (.*)", (folder / "log").read_text(), re.M)[-1:]
        kernel, launch = last[0] if last else ("k0", "no launch")
        wrong += [(kernel, f"the test ended with status {done.returncode}: {launch}")]
    for kernel, what in wrong:
        print(f"WRONG: seed {seed}, {kernel}: {what}\n{source_of(kernel, folder)}", flush=True)

    tally = Counter(wrong=len(wrong))
    for kernel, *counts in re.findall(r"^tally (k\d+) (\d+) (\d+) (\d+)", done.stdout, re.M):
        launches, correct, proved = map(int, counts)
        tally.update(kernels=1, launches=launches, correct=correct, proved=proved)
        if args.unproved and proved < correct / 5:
            print(f"UNPROVED: seed {seed}, {kernel}: {proved} of {correct} correct launches proved")
            print(source_of(kernel, folder))
    return tally


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--seed", type=int, default=1, help="of the first batch")
    add("--batches", type=int, default=10, help="each is compiled as one file")
    add("--kernels", type=int, default=100, help="in each batch; at most 300")
    add("--launches", type=int, default=120, help="of each kernel")
    add("--tracking", action="store_true", help="test races and initialisation, not bounds")
    add("--unproved", action="store_true", help="show the kernels that are rarely proved")
    add("--built", action="store_true", help="use the batches that --out holds")
    add("--build", type=path, default=str(HERE.parents[1] / "build"), help="Kernproof's build")
    add("--out", type=path, help="for the batches; by default a folder in --build")
    add("--clang", default="clang++-22", help="the compiler that loads the plugin")
    add("--cuda", default=os.environ.get("CUDA_HOME", "/usr/local/cuda"), help="the toolkit")
    args = parser.parse_args()

    total: Counter[str] = Counter()
    for seed in range(args.seed, args.seed + args.batches):
        folder = (args.out or args.build / "soundness") / str(seed)
        if not args.built:
            build(args, seed, folder)
        total += judge(args, seed, folder)
    print(
        f"{total['wrong']} wrong verdicts in {total['launches']} launches of "
        f"{total['kernels']} kernels; {total['correct']} launches were correct, and "
        f"{total['proved'] / max(total['correct'], 1):.1%} of those were proved"
    )
    return total["wrong"] != 0


if __name__ == "__main__":
    sys.exit(main())
