"""Where things are, and the files that pass from one step to the next."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parent
PROGRAMS = sorted(source.stem for source in (SOURCES / "programs").glob("*.cu"))

Record = dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    out: Path
    build: Path
    cuda: Path
    peer: Path
    arch: str

    def expand(self, command: Iterable[str]) -> list[str]:
        return [word.format(**vars(self)) for word in command]

    def load(self, name: str) -> Record:
        path = self.out / f"{name}.json"
        record: Record = json.loads(path.read_text()) if path.exists() else {}
        return record

    def store(self, name: str, record: Record) -> None:
        (self.out / f"{name}.json").write_text(json.dumps(record, indent=1))
