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
NSIGHT_LAUNCHES = 60
"""Of the program with many launches, Nsight Compute gets only the first few."""

Line = tuple[str, int, str]
"""A file's name, a line in it, and a memory space."""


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
    first_few = [f"--launch-count={NSIGHT_LAUNCHES}", "--kill=yes", "-f", "-o", "many"]
    theirs = run_once(space, [*NCU, *first_few, f"./{CLANG.name}"], items)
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
            kernel = plain_name(row[1])
        elif row[0] == "Line No":
            titles = row
        elif row[0].isdigit():
            line, listed = int(row[0]), set()
        elif row[2].startswith("0x") and row[2] not in listed:
            listed.add(row[2])  # A line may list an instruction twice.
            cells = dict(zip(titles, row, strict=True))
            place = (kernel, 0) if re.search(r"\b(ATOM|RED)[SG]?\.", row[3]) else (file, line)
            for memory, metric in METRICS.items():
                counts[*place, memory] += int(cells.get(metric, 0))
    return +counts


def plain_name(kernel: str) -> str:
    return re.split(r"[<(]", kernel)[0].split()[-1].split("::")[-1]


def agreement(name: str, theirs: Counter[Line], report: Record) -> tuple[list[str], list[str]]:
    """A row of the table, and the lines that differ."""
    ours: Counter[Line] = Counter()
    approximate = set()
    for access in report["accesses"]:
        if traffic := access.get("traffic"):
            line = (Path(access["file"]).name, access["line"], access["space"])
            if access["operation"] == "atomic":
                line = (plain_name(access["kernel"]), 0, access["space"])
            ours[line] += traffic["cost"]
            if "approximate" in traffic:
                approximate.add(line)
    lines = sorted({*ours, *theirs})
    off = [line for line in lines if abs(ours[line] - theirs[line]) > TOLERANCE * theirs[line]]
    row = [
        name,
        str(len(ITEMS)),
        str(len(lines)),
        str(sum(ours[line] == theirs[line] for line in lines)),
        f"{len(lines) - len(off)} ({1 - len(off) / len(lines):.0%})",
        str(len(approximate.intersection(off))),
    ]
    return row, [
        f"- {name}, {line[0]}:{line[1]}, {line[2]}: {ours[line]}, not {theirs[line]}"
        + (" (marked approximate)" if line in approximate else "")
        for line in off
    ]


def compare(space: Workspace) -> str:
    theirs = nsight_counts(space.out / "nsight.csv")
    results = [agreement(n, theirs, space.load(f"profile-{n}")) for n in ("default", "exact")]
    header = ["", "programs", "lines", "equal", f"within {TOLERANCE:.0%}", "others marked"]
    sections = [
        "## Counts for each line, against Nsight Compute",
        table(header, [row for row, _ in results]),
        "\n".join(line for _, lines in results for line in lines),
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
