"""Whether weights that are fitted to measured results rank runs better than counting steps does.

    python benchmarks/audit_calibration.py [DATA]

It runs `trice audit --calibrate` on two public sets of repeated runs, once for each target.
"""

import json
import sys
from pathlib import Path

from click.testing import CliRunner

from trice.cli import main as trice

ROOT = Path(__file__).resolve().parent.parent


def main():
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data"
    (table,) = (data / "results/lemoncrow").glob("*.csv")
    sets = {
        "claude-code-swebench": [data / "coding/claude-code-swebench", "--results", table],
        "tau-bench": [data / "tau-bench"],
    }
    results = {}
    for name, arguments in sets.items():
        for target in ("both", "cost", "failure"):
            line = ["audit", *map(str, arguments), "--calibrate", "--target", target, "--json"]
            done = CliRunner().invoke(trice, line, catch_exceptions=False)
            if done.exit_code:
                found = {"refused": done.stderr.partition(";")[0].removeprefix("trice: ").strip()}
            else:
                found = json.loads(done.stdout)
                found["skipped"] = len(found["skipped"])
            results.setdefault(name, {})[target] = found
            print(name, target, json.dumps(found))
    out = ROOT / "results" / "benchmarks" / "audit_calibration.json"
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
