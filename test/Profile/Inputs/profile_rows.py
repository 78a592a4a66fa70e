"""Profiles PROGRAM on each row of TABLE, and compares the counts with the table's."""

import csv
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Row = dict[str, str]
UNITS = {"global": "sectors", "shared": "wavefronts"}


def differences(program: str, rows: list[Row]) -> list[str]:
    """Each width has its own kernel, so one run takes a row of each."""
    words = [word for row in rows for word in (row["bytes"], *row["lane_byte_offsets"].split())]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        options = {"KERNPROOF_OPTIONS": f"report='{path}'"}
        subprocess.run([program, *words], env=os.environ | options, check=True, capture_output=True)
        accesses = json.loads(path.read_text())["accesses"]
    found = []
    for row in rows:
        wanted = {key: int(row[key]) for key in row if key.startswith(tuple(UNITS))}
        counted = {
            f"{a['space']}_{a['operation']}_{UNITS[a['space']]}": a["traffic"]["cost"]
            for a in accesses
            if "traffic" in a and a["bytes"] == int(row["bytes"])
        }
        if counted != wanted:
            found.append(f"{row['pattern']} of {row['bytes']} bytes: {counted}, not {wanted}")
    return found


def main(program: str, table: str) -> None:
    by_width: dict[str, list[Row]] = {}
    rows = list(csv.DictReader(Path(table).read_text().splitlines()))
    for row in rows:
        by_width.setdefault(row["bytes"], []).append(row)
    runs = [[row for row in run if row] for run in itertools.zip_longest(*by_width.values())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        wrong = [line for run in pool.map(differences, [program] * len(runs), runs) for line in run]
    print(*wrong, f"{len(rows) - len(wrong)} rows agree, {len(wrong)} differ", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
