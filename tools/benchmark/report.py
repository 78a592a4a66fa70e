"""Turns the stored figures into Markdown tables."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import geometric_mean

from .configurations import BASELINE, KERNPROOF, NVCC
from .workspace import Record

Column = dict[str, float]
"""One configuration's figures, by the name of the row."""


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def ratios(column: Column, baseline: Column) -> Column:
    return {row: figure / baseline[row] for row, figure in column.items() if row in baseline}


def comparison(title: str, unit: str, columns: dict[str, Column]) -> str:
    """The baseline's figures, and the other columns as multiples of them."""
    baseline = columns.get(BASELINE.name, {})
    others = {name: ratios(c, baseline) for name, c in columns.items() if name != BASELINE.name}
    if KERNPROOF.name in columns and NVCC.name in columns:
        others["kernproof over nvcc"] = ratios(columns[KERNPROOF.name], columns[NVCC.name])
    others = {name: column for name, column in others.items() if column}
    rows = [
        [row, f"{figure:.1f}", *(f"{c[row]:.2f}" if row in c else "-" for c in others.values())]
        for row, figure in baseline.items()
    ]
    for label, fold in ("geometric mean", geometric_mean), ("worst", max):
        rows.append([label, "", *(f"{fold(c.values()):.2f}" for c in others.values())])
    return f"## {title}\n\n" + table(["", f"{BASELINE.name}, {unit}", *others], rows)


def variant(kernel: str) -> str:
    """Which variant a kernel's linker name belongs to."""
    match = re.search(r"kernproof.*?(residual|checked|tracked|profiled)", kernel)
    return match[1] if match else "proved"


def proofs(name: str, run: Record) -> str:
    rows = []
    programs: dict[str, bool] = {}
    for item, result in run["items"].items():
        launches: Counter[str] = Counter()
        for kernel, (count, _) in result["kernels"].items():
            launches[variant(kernel)] += count
        program = item.partition("/")[0]
        programs[program] = programs.get(program, True) and set(launches) == {"proved"}
        rows.append([item, ", ".join(f"{count} {kind}" for kind, count in launches.items())])
    accesses = Counter(access["bounds"] for access in run["report"]["accesses"])
    return (
        f"## What {name} proved\n\n{table(['', 'launches'], rows)}\n\n"
        f"{sum(programs.values())} of {len(programs)} programs ran fully proved. "
        f"Unchecked launches: {run['report']['launches']['unchecked']}. "
        f"Accesses: {', '.join(f'{accesses[b]} {b}' for b in ('proved', 'checked', 'unchecked'))}."
    )


def overheads(runs: Record) -> str:
    columns = {name: run["overheads"] for name, run in runs.items() if run["overheads"]}
    rows = [
        [row, *(str(column[row]) for column in columns.values())]
        for row in next(iter(columns.values()), {})
    ]
    return "## Host time and device memory\n\n" + table(["", *columns], rows)


def same_sass(builds: Record) -> str:
    same = {
        kernel: builds[KERNPROOF.name][program]["sass"].get(kernel) == digest
        for program, figures in builds.get(BASELINE.name, {}).items()
        if program in builds.get(KERNPROOF.name, {})
        for kernel, digest in figures["sass"].items()
    }
    if not same:
        return "SASS was not compared: that needs cuobjdump, and the clang and kernproof builds."
    return "\n".join(
        [f"{sum(same.values())} of {len(same)} original kernels have plain clang's SASS."]
        + [f"- differs: {kernel}" for kernel in same if not same[kernel]]
    )


def problems(results: Record) -> list[str]:
    lines = []
    for name, run in results["runs"].items():
        if run["status"]:
            missing = len(results["items"]) - len(run["items"])
            ending = "timed out" if run["status"] == 124 else f"exited with {run['status']}"
            lines.append(f"**{name} {ending}, with {missing} trials left.**")
        lines += [
            f"**{name} gave a wrong result for {item}.**"
            for item, result in run["items"].items()
            if not result["correct"]
        ]
    return lines


def report(builds: Record, results: Record) -> str:
    sections = []
    if results:
        runs = results["runs"]
        kernel_times = {
            name: {
                item: sum(time for _, time in result["kernels"].values())
                for item, result in run["items"].items()
                if result["kernels"]
            }
            for name, run in runs.items()
        }
        elapsed = {
            name: {item: result["elapsed"] for item, result in run["items"].items()}
            for name, run in runs.items()
        }
        sections += [
            f"# {results['gpu']}",
            *problems(results),
            comparison("Kernel time", "µs", kernel_times),
            comparison("Elapsed time, with launches", "µs", elapsed),
            *(proofs(name, run) for name, run in runs.items() if run["report"]),
            overheads(runs),
        ]
    seconds = {
        name: {program: figures["seconds"] for program, figures in programs.items()}
        for name, programs in builds.items()
    }
    return "\n\n".join([*sections, comparison("Build time", "CPU s", seconds), same_sass(builds)])
