"""Time `trice suite mine` on one repository, from an empty cache.

    python benchmarks/mining.py path/to/flask --limit 15

`--tree` names another checkout of TRICE to measure. CPU time is that of the command and all that
it started. Further options go to `trice suite mine`.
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--tree", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--keep", type=Path, help="A new folder for the suite and the cache.")
    own, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (own.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=not own.keep)
        env = {"PYTHONPATH": str(own.tree.resolve()), "TRICE_CACHE_DIR": str(folder / "cache")}
        command = [sys.executable, "-m", "trice", "suite", "mine", str(own.repository.resolve())]
        started = time.monotonic()
        done = subprocess.run(
            [*command, "--out", "suite.json", "--json", *others],
            cwd=folder,
            env=os.environ | env,
            stdout=subprocess.PIPE,
            check=True,
        )
        wall_s, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(done.stdout)
    figures = {"tasks": report["tasks"], "dropped": report["dropped"], "wall_s": round(wall_s, 1)}
    print(json.dumps(figures | {"cpu_s": round(used.ru_utime + used.ru_stime, 1)}, indent=2))


if __name__ == "__main__":
    main()
