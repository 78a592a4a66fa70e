"""Compares `kernproof profile` with Nsight Compute: each line's counts, and the time taken."""

import csv
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

from .configurations import CLANG, PROFILED
from .report import table
from .workspace import PROGRAMS, Record, Workspace

METRICS = {
    "global": ("memory_l2_theoretical_sectors_global", "L2 Theoretical Sectors Global"),
    "shared": ("memory_l1_wavefronts_shared", "L1 Wavefronts Shared"),
}
METRIC_LIST = ",".join(metric for metric, _ in METRICS.values())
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
    counts: Counter[Line] = Counter()
    file, titles = "", []
    for row in csv.reader(path.read_text(errors="replace").splitlines()):
        if row[:1] == ["File Path"]:
            file = Path(row[1]).name
        elif row[:1] == ["Line No"]:
            titles = row
        elif row and row[0].isdigit():
            # Source text may hold quotes and commas, so the columns count from the right.
            cells = dict(zip(reversed(titles), reversed(row), strict=False))
            for memory, (_, title) in METRICS.items():
                if cells.get(title, "").isdigit():
                    counts[file, int(row[0]), memory] += int(cells[title])
    return +counts


def agreement(name: str, theirs: Counter[Line], report: Record) -> tuple[list[str], list[str]]:
    """A row of the table, and the lines that differ."""
    ours: Counter[Line] = Counter()
    approximate = set()
    for access in report["accesses"]:
        if traffic := access.get("traffic"):
            line = (Path(access["file"]).name, access["line"], access["space"])
            ours[line] += traffic["cost"]
            if "approximate" in traffic:
                approximate.add(line)
    lines = sorted(line for line in {*ours, *theirs} if Path(line[0]).stem in PROGRAMS)
    off = [line for line in lines if abs(ours[line] - theirs[line]) > TOLERANCE * theirs[line]]
    row = [
        name,
        str(len({line[0] for line in lines})),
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
