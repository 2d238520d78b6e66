"""CPU time of the `trice context` process: with an empty cache, and for a new prompt.

    python benchmarks/pack_speed.py [DIRECTORY...]

With no directory, it packs the first 2,000 Python files of this interpreter's standard library
and installed packages.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

RESULTS = Path(__file__).resolve().parent.parent / "results" / "benchmarks" / "pack_speed.json"
TOPICS = ["parse a date", "encode a header", "close a socket", "format a number", "sort the keys"]
FILES = 2000


def installed_code(folder):
    roots = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
    found = [(root, path) for root in roots for path in sorted(root.rglob("*.py"))]
    own = [(root, p) for root, p in found if "site-packages" not in p.relative_to(root).parts]
    for root, path in own[:FILES]:
        copy = folder / path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return folder


def children_cpu():
    times = os.times()
    return times.children_user + times.children_system


def measure(source):
    with tempfile.TemporaryDirectory() as cache:

        def seconds(topic):
            command = [sys.executable, "-m", "trice", "context", "--repo", source]
            command += ["--prompt", f"It fails to {topic}.", "--budget-bytes", "32000"]
            env, before = {**os.environ, "TRICE_CACHE_DIR": cache}, children_cpu()
            subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
            return children_cpu() - before

        cold, *new = map(seconds, TOPICS)
    files = [path for path in source.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {
        "files": len(files),
        "megabytes": round(sum(path.stat().st_size for path in files) / 1e6, 1),
        "cold_cpu_s": round(cold, 2),
        "new_prompt_cpu_s": round(statistics.median(new), 2),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        sources = list(map(Path, sys.argv[1:])) or [installed_code(Path(scratch, "installed"))]
        figures = {source.name: measure(source) for source in sources}
    print(json.dumps(figures, indent=1))
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
