"""Time `trice suite mutate` on repositories, each with an empty cache, and check what it made.

    python benchmarks/mutating.py REPO[:LIMIT]... [--check N] [--keep FOLDER]

`--check` gives N evenly spaced tasks of each suite to `trice suite check`, outside the timing.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def trice(folder: Path, *words: str) -> dict:
    env = os.environ | {"TRICE_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-m", "trice", "suite", *words, "--json"]
    return json.loads(subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE).stdout)


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(repository: Path, limit: str, checks: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    wall, cpu = time.monotonic(), cpu_seconds()
    made = trice(folder, "mutate", str(repository), "--limit", limit, "--out", "suite.json")
    wall, cpu = time.monotonic() - wall, cpu_seconds() - cpu
    files = len({each["path"] for each in made["kept"]})
    print(f"{repository.name}: {made['tasks']} tasks in {files} files,", end=" ")
    print(f"{wall:.0f} s wall, {cpu:.0f} s CPU; dropped: {made['dropped']}", flush=True)
    if checks:
        suite = json.loads((folder / "suite.json").read_text())
        suite["tasks"] = suite["tasks"][:: max(made["tasks"] // checks, 1)]
        (folder / "sample.json").write_text(json.dumps(suite))
        print(trice(folder, "check", "sample.json", "--repeats", "1"), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--check", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for each in given.repositories:
            path, _, limit = each.partition(":")
            repository = Path(path).resolve()
            folder = Path(given.keep or scratch).resolve() / repository.name
            measure(repository, limit or "100", given.check, folder)
