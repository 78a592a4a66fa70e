"""Compares `kernproof profile` with Nsight Compute: each line's counts, and the time taken."""

import csv
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from .configurations import CLANG, PROFILED
from .report import table
from .workspace import PROGRAMS, Record, Workspace

METRICS = {
    "global": "memory_l2_theoretical_sectors_global",
    "shared": "memory_l1_wavefronts_shared",
}
METRIC_LIST = ",".join(METRICS.values())
NCU = ["ncu", "--clock-control=none", "--pipeline-boost-state=dynamic", "--metrics", METRIC_LIST]
TOLERANCE = 0.02

# Nsight Compute is slow for each launch, so programs with many run at their small size.
MANY_LAUNCHES = "tiny_launches"
ITEMS = [f"{p}/{'small' if p == 'sort' else 'large'}" for p in PROGRAMS if p != MANY_LAUNCHES]
NSIGHT_LAUNCHES = 1000
"""Of the program with many launches, Nsight Compute gets only this many."""

Line = tuple[str, int, str, str]
"""A file's name, a line in it, a memory space, and whose kernel it is."""


def run_once(space: Workspace, command: list[str], items: list[str], options: str = "") -> float:
    environment = os.environ | {
        "KERNPROOF_OPTIONS": f"summary=0:{options}",
        "LD_LIBRARY_PATH": f"{space.out}:{os.environ.get('LD_LIBRARY_PATH', space.out)}",
    }
    start = time.monotonic()
    subprocess.run([*command, "0", "-", *items], cwd=space.out, env=environment, stdout=2)
    return time.monotonic() - start


def collect_counts(space: Workspace) -> None:
    profiled = [f"./{PROFILED.name}"]
    run_once(space, profiled, ITEMS, "report=profile-default.json")
    run_once(space, profiled, ITEMS, "report=profile-exact.json:sample=0")
    run_once(space, [*NCU, "-f", "-o", "nsight", f"./{CLANG.name}"], ITEMS)
    page = ["--page=source", "--print-source=cuda,sass", "--csv", "--metrics", METRIC_LIST]
    with (space.out / "nsight.csv").open("w") as output:
        subprocess.run(
            ["ncu", "--import", "nsight.ncu-rep", *page], cwd=space.out, stdout=output, check=True
        )


def collect_times(space: Workspace) -> None:
    items = [f"{MANY_LAUNCHES}/large"]
    ours = min(run_once(space, [f"./{PROFILED.name}"], items, "report=many.json") for _ in "ab")
    first = [f"--launch-count={NSIGHT_LAUNCHES}", "--kill=yes", "-f", "-o", "many"]
    theirs = run_once(space, [*NCU, *first, f"./{CLANG.name}"], items)
    launches = space.load("many")["launches"]["total"]
    space.store("nsight-times", {"launches": launches, "kernproof": ours, "ncu": theirs})


def nsight_counts(path: Path) -> Counter[Line]:
    """Nsight Compute lists an atomic under the toolkit's header, not under its caller. So the
    atomics of a kernel count as one line, line 0 of the kernel, on both sides."""
    counts: Counter[Line] = Counter()
    file, kernel, line, titles = "", "", 0, []
    listed: set[str] = set()
    for row in csv.reader(path.read_text(errors="replace").splitlines()):
        if row[0] == "File Path":
            file = Path(row[1]).name
        elif row[0] == "Function Name":
            kernel = row[1]
        elif row[0] == "Line No":
            titles = row
        elif row[0].isdigit():
            line, listed = int(row[0]), set()
        elif row[2].startswith("0x") and row[2] not in listed:
            listed.add(row[2])  # A line may list an instruction twice.
            cells = dict(zip(titles, row, strict=True))
            atomic = re.search(r"\b(ATOM|RED)[SG]?\.", row[3])
            place = (plain_name(kernel), 0) if atomic else (file, line)
            for memory, metric in METRICS.items():
                counts[*place, memory, author(kernel)] += int(cells.get(metric, 0))
    return +counts


def author(kernel: str) -> str:
    return "CUB" if re.search(r"Device\w+Kernel", kernel) else "own"


def plain_name(kernel: str) -> str:
    return re.split(r"[<(]", kernel)[0].split()[-1].split("::")[-1]


def kernproof_counts(report: Record) -> tuple[Counter[Line], set[Line]]:
    """Also returns the lines that are marked as approximate."""
    counts: Counter[Line] = Counter()
    approximate = set()
    for access in report["accesses"]:
        if traffic := access.get("traffic"):
            place = (Path(access["file"]).name, access["line"])
            if access["operation"] == "atomic":
                place = (plain_name(access["kernel"]), 0)
            line = (*place, access["space"], author(access["kernel"]))
            counts[line] += traffic["cost"]
            if "approximate" in traffic:
                approximate.add(line)
    return counts, approximate


def compare(space: Workspace) -> str:
    theirs = nsight_counts(space.out / "nsight.csv")
    rows, differences = [], []
    for mode in "default", "exact":
        ours, approximate = kernproof_counts(space.load(f"profile-{mode}"))
        for whose in "own", "CUB":
            lines = sorted(line for line in {*ours, *theirs} if line[3] == whose)
            off = [n for n in lines if abs(ours[n] - theirs[n]) > TOLERANCE * theirs[n]]
            figures = len(lines), sum(ours[n] == theirs[n] for n in lines), len(lines) - len(off)
            rows.append([mode, whose, *map(str, figures)])
            differences += [
                f"- {mode}, {n[0]}:{n[1]}, {n[2]}: {ours[n]}, not {theirs[n]}"
                + (" (marked approximate)" if n in approximate else "")
                for n in off
            ]
    sections = [
        "## Counts for each line, against Nsight Compute",
        table(["", "kernels", "lines", "equal", f"within {TOLERANCE:.0%}"], rows),
        "\n".join(differences),
    ]
    if times := space.load("nsight-times"):
        sections.append(
            f"A whole run of {times['launches']} launches took {times['kernproof']:.2f} s. "
            f"Nsight Compute took {times['ncu']:.1f} s for the first {NSIGHT_LAUNCHES}."
        )
    return "\n\n".join(sections)


def measure(space: Workspace) -> str:
    collect_counts(space)
    collect_times(space)
    return compare(space)
