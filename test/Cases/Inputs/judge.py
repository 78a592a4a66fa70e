"""judge.py PROGRAM CASE...: runs both twins of each case, and judges their reports."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def run(program: str, twin: str, case: str) -> tuple[int, list[dict[str, Any]], str]:
    """Returns the exit status, the errors found, and what the program printed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        done = subprocess.run(
            [program, twin, case],
            env=os.environ | {"KERNPROOF_OPTIONS": f"report={report}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        findings = json.loads(report.read_text())["findings"] if report.exists() else []
    return done.returncode, [f for f in findings if f["severity"] == "error"], done.stdout


def marked_fault(case: str) -> tuple[str, int]:
    source = Path(__file__).parent.parent / f"{case}.cu"
    return next(
        (mark[1], number)
        for number, text in enumerate(source.read_text().splitlines(), 1)
        if (mark := re.search(r"// FAULT: (\S+)", text))
    )


def judge(program: str, case: str) -> bool:
    kind, line = marked_fault(case)
    # A pool that declares no parts shows its fault as a race between them.
    kind = "race" if "pool" in case else kind
    status, errors, output = run(program, "faulty", case)
    found = status == 1 and any(
        error["kind"] == kind
        and Path(place.get("file") or "").stem == case
        and place["line"] == line
        for error in errors
        for place in [error, *error["notes"]]
    )
    if not found:
        print(f"{case}: expected {kind} at line {line}; exit status {status} after:\n{output}")

    status, errors, output = run(program, "fixed", case)
    silent = status == 0 and not errors
    if not silent:
        print(f"{case}: the fixed twin has exit status {status} after:\n{output}")
    return found and silent


if __name__ == "__main__":
    verdicts = [judge(sys.argv[1], case) for case in sys.argv[2:]]
    print(f"{sum(verdicts)} of {len(verdicts)} cases pass")
    sys.exit(not all(verdicts))
