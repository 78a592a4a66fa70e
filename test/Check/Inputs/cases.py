"""`join FOLDER` prints its programs as one file; `judge FOLDER REPORT` looks for their faults."""

import json
import re
import sys
from pathlib import Path


def join(programs: list[Path]) -> None:
    headers = {line for p in programs for line in re.findall(r"#include <.*>", p.read_text())}
    print(*sorted(headers), sep="\n")
    for number, program in enumerate(programs):
        print(f'namespace case{number} {{\n#include "{program}"\n}}')


def judge(programs: list[Path], report: Path) -> None:
    named = {
        (finding["kind"], Path(place["file"]).name, place["line"])
        for finding in json.loads(report.read_text())["findings"]
        if finding["severity"] == "error"
        for place in [finding, *finding["notes"]]
    }
    found = 0
    for program in programs:
        lines = program.read_text().splitlines()
        if not lines[1].endswith("decidable-at-compile-time: yes"):
            continue
        for number, line in enumerate(lines, 1):
            if fault := re.search(r"// FAULT: (\S+)", line):
                if (fault[1], program.name, number) in named:
                    found += 1
                else:
                    print(f"missed {program.name}")
    print(f"found {found}")


if __name__ == "__main__":
    cases = sorted(Path(sys.argv[2]).glob("*.cu"))
    if sys.argv[1] == "join":
        join(cases)
    else:
        judge(cases, Path(sys.argv[3]))
