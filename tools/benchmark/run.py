"""Runs each configuration in one process, one configuration at a time."""

import json
import os
import subprocess
import sys
import time

from .configurations import Configuration
from .workspace import Record, Workspace

ITEM_PREFIX = '{"item"'


def run_configuration(
    space: Workspace, configuration: Configuration, items: list[str], repeats: int, timeout: int
) -> Record:
    command = ["timeout", str(timeout), *space.expand(configuration.launcher)]
    command.append(str(space.out / configuration.compiler.name))
    if configuration.launcher:
        command += ["1", "-", *items]
    else:
        # The overheads go first: CUPTI slows launches down once it has been on.
        command += [str(repeats), str(space.out / "libKernelTimer.so"), "overheads", *items]

    report = space.out / f"{configuration.name}-report.json"
    report.unlink(missing_ok=True)
    environment = os.environ | {
        "KERNPROOF_OPTIONS": f"report={report.name}:summary=0:{configuration.options}",
        "LD_LIBRARY_PATH": f"{space.out}:{os.environ.get('LD_LIBRARY_PATH', space.out)}",
    }
    process = subprocess.run(
        command, cwd=space.out, env=environment, stdout=subprocess.PIPE, text=True, errors="replace"
    )

    results = {}
    for line in process.stdout.splitlines():
        if line.startswith(ITEM_PREFIX) and line.endswith("}}"):
            result = json.loads(line)
            results[result.pop("item")] = result
        else:
            print(line, file=sys.stderr)
    return {
        "status": process.returncode,
        "overheads": results.pop("overheads", {}).get("figures", {}),
        "items": results,
        "report": space.load(report.stem),
    }


def run(
    space: Workspace,
    configurations: list[Configuration],
    items: list[str],
    repeats: int,
    timeout: int,
) -> bool:
    """Stores the results, and says whether every program passed its self-check."""
    gpu = subprocess.check_output(
        ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], text=True
    )
    runs: Record = {}
    for configuration in configurations:
        start = time.monotonic()
        runs[configuration.name] = run_configuration(space, configuration, items, repeats, timeout)
        print(f"ran {configuration.name} in {time.monotonic() - start:.1f} s", file=sys.stderr)
        space.store("results", {"gpu": gpu.splitlines()[0], "items": items, "runs": runs})
    return all(
        result["status"] == 0 and all(item["correct"] for item in result["items"].values())
        for result in runs.values()
    )
