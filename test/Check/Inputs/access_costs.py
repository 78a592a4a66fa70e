"""`write TABLE` prints a kernel for each row; `compare TABLE REPORT` checks their costs."""

import csv
import json
import sys
from pathlib import Path

Row = dict[str, str]
UNITS = {"global": "sectors", "shared": "wavefronts"}
TYPES = {1: "char", 2: "short", 4: "int", 8: "Vector<2>", 16: "Vector<4>"}


def index_of(row: Row) -> str:
    """The element of each lane: a formula for an even stride, else a list. -1 is idle."""
    lanes = [
        -1 if w == "-" else int(w) // int(row["bytes"]) for w in row["lane_byte_offsets"].split()
    ]
    first, stride = lanes[0], lanes[1] - lanes[0]
    if -1 not in lanes and lanes == [first + stride * lane for lane in range(32)]:
        return f"{first} + {stride} * lane"
    return "".join(f"lane == {lane} ? {at} : " for lane, at in enumerate(lanes) if at >= 0) + "-1"


def write(rows: list[Row]) -> None:
    print("template <int N> using Vector = int __attribute__((ext_vector_type(N)));")
    for number, row in enumerate(rows):
        element = TYPES[int(row["bytes"])]
        print(f"""__global__ void row{number}(const {element} *in, {element} *out) {{
  __shared__ {element} from[2080], to[2080];
  int lane = threadIdx.x, i = {index_of(row)};
  if (i >= 0) {{
    to[i] = in[i];
    out[i] = from[i];
  }}
}}""")


def compare(rows: list[Row], report: Path) -> None:
    predicted: dict[str, dict[str, float]] = {}
    for access in json.loads(report.read_text())["accesses"]:
        unit = UNITS[access["space"]]
        column = f"{access['space']}_{access['operation']}_{unit}"
        predicted.setdefault(access["kernel"], {})[column] = access[f"{unit}_per_request"]
    wrong = 0
    for number, row in enumerate(rows):
        wanted = {key: int(row[key]) for key in row if key.startswith(tuple(UNITS))}
        if (costs := predicted[f"row{number}"]) != wanted:
            print(f"{row['pattern']} of {row['bytes']} bytes: {costs}, not {wanted}")
            wrong += 1
    print(f"{len(rows) - wrong} rows agree, {wrong} differ")


if __name__ == "__main__":
    table = list(csv.DictReader(Path(sys.argv[2]).read_text().splitlines()))
    if sys.argv[1] == "write":
        write(table)
    else:
        compare(table, Path(sys.argv[3]))
