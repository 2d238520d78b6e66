"""Which size of pack pays, for an agent that can explore.

    python benchmarks/pack_size.py DATA REPO...

DATA holds `swebench/` and `coding/`, and each REPO is a clone that the rows name. For each recorded
run and each size, the pack is added to every request. If it holds a place that the fix changes, the
calls that the agent made before it first saw such a place are taken away. That is a ceiling: no
model was asked, and none is misled by a wrong pack.
"""

import argparse
import json
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from pack_cases import Trees, swebench

from trice.context.cache import Split, cache_rules
from trice.context.file_filter import usable_files
from trice.context.history.turns import kinds_of, request_ends
from trice.context.hunks import Shown, hunks_of
from trice.context.pack import fill
from trice.context.pack.files import rank_files
from trice.context.pack.ranking import candidates, rank_segments
from trice.context.request import PackRequest
from trice.context.tokens import estimate
from trice.locations import cache_dir
from trice.meter.prices import list_price
from trice.traces import read_traces

RESULT = Path(__file__).resolve().parent.parent / "results" / "benchmarks" / "pack_size.json"
SIZES = (1000, 2000, 4000, 8000, 16_000, 32_000, 120_000)
AGENTS = ("claude-code-swebench", "mini-swe-agent")
MODEL = "claude-sonnet-5-6"


def packs_of(trees, case):
    """For each size, the pack's tokens and whether it holds a place that the fix changes."""
    request = PackRequest(usable_files(trees.files(case)), case.prompt, 0, cache=cache_dir())
    ranked = rank_files(request)
    found = candidates(request, ranked)
    chances = rank_segments(request, ranked, found)
    texts = {size: fill(found, chances, ranked, size).text for size in SIZES}
    hunks = [hunk for hunk in hunks_of(case.patch.encode()) if hunk.needed]
    return {size: (estimate(t), any(map(Shown(t).places, hunks))) for size, t in texts.items()}


def calls_to_the_place(trace, case):
    """How many calls it took until an output held a hunk's lines. None if none ever did."""
    hunks = (hunk.old_side.values() for hunk in hunks_of(case.patch.encode()) if hunk.needed)
    places = [[line.strip() for line in lines] for lines in hunks]
    for at, (message, kind) in enumerate(
        zip(trace.messages, kinds_of(trace.messages), strict=True)
    ):
        if kind == "output" and any(all(line in message.text for line in p) for p in places):
            return len(request_ends(trace.messages[:at]))
    return None


def bill(usages, skipped, pack_tokens):
    """Dollars for a run in a warm cache, with a pack and without its first `skipped` calls."""
    price = list_price("", MODEL)
    rules, gone = (
        cache_rules(None, MODEL, price),
        usages[skipped].input_tokens - usages[0].input_tokens,
    )
    sizes = [usage.input_tokens - gone + pack_tokens for usage in usages[skipped:]]
    units = rules.bill(Split(sum(sizes[:-1]), sizes[-1]))
    return (
        units * price.input + sum(usage.output for usage in usages[skipped:]) * price.output
    ) / 1e6


def rows_of(case, packs, path):
    (trace,) = read_traces(path)
    usages = [trace.messages[end].usage for end in request_ends(trace.messages)]
    if not all(usages):
        return None
    calls = min(calls_to_the_place(trace, case) or 0, len(usages) - 1)
    plain = bill(usages, 0, 0)
    row = {"runs": 1, "plain": plain, "searching": plain - bill(usages, max(calls - 1, 0), 0)}
    for size, (tokens, holds) in packs.items():
        row[f"holds {size}"] = holds
        row[f"resent {size}"] = bill(usages, 0, tokens)
        # The agent still reads the place before it edits, and is spared only the search.
        row[f"net {size}"] = bill(usages, max(calls - 1, 0) * holds, tokens)
    return row


def summary(rows):
    total = {key: sum(row[key] for row in rows) for key in rows[0]}
    return {"runs": total["runs"], "searching": round(total["searching"] / total["plain"], 3)} | {
        size: {
            "holds": round(total[f"holds {size}"] / total["runs"], 2),
            "resent": round(total[f"resent {size}"] / total["plain"] - 1, 3),
            "net": round(total[f"net {size}"] / total["plain"] - 1, 3),
        }
        for size in SIZES
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("repos", metavar="REPO", nargs="+", type=Path)
    options = parser.parse_args()
    row_files, runs = sorted((options.data / "swebench").glob("*.jsonl")), defaultdict(list)
    lines = (line for path in row_files for line in path.read_text().splitlines())
    tasks = {row["patch"]: row["instance_id"] for row in map(json.loads, lines)}
    for path in (path for agent in AGENTS for path in (options.data / "coding" / agent).iterdir()):
        runs[path.name.partition(".")[0].partition("_baseline")[0]].append(path)
    rows = defaultdict(list)
    for repo in options.repos:
        trees = Trees(repo)
        for case in swebench(row_files, repo):
            if paths := runs.get(task := tasks[case.patch]):
                packs = packs_of(trees, case)
                half = "reported" if sha256(task.encode()).digest()[0] % 2 else "tuned"
                for path in sorted(paths):
                    if row := rows_of(case, packs, path):
                        rows[f"{half}, {path.parent.name}"].append(row)
    RESULT.parent.mkdir(parents=True, exist_ok=True)
    results = {name: summary(some) for name, some in sorted(rows.items())}
    RESULT.write_text(json.dumps(results, indent=1) + "\n")
    print(f"Wrote {RESULT}")


if __name__ == "__main__":
    main()
