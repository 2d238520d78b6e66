"""How many of a real fix's hunks stand in the pack, beside BM25 over files and over functions.

    python benchmarks/pack.py REPO... [--swebench ROWS.jsonl]... [--python PYTHON] [--fit]

Each REPO is a local git repository. One that the SWE-bench rows name gives those rows; any other
gives its own bug-fix commits. With --python, their tests are run by that interpreter, under
bubblewrap with no network, which gives the cases with a failing test. Repositories in TUNING are
the only ones that --fit reads, and are summed apart from the rest.
"""

import argparse
import json
import math
import os
import re
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from pack_cases import Trees, git, is_source, mined, name_of, swebench

from trice.context.file_filter import usable_files
from trice.context.hunks import Shown, hunks_of
from trice.context.pack import pack
from trice.context.pack.layout import file_heading, lines_heading
from trice.context.pack.words import scaled
from trice.context.request import PackRequest
from trice.locations import cache_dir

TUNING = {"click", "sqlparse", "marshmallow", "tomlkit", "jinja", "cobra"}
TUNING |= {"sympy", "pytest", "requests", "boltons", "axios"}
BUDGETS = {"prompt": 32_000, "failing_test": 32_000, "issue": 52_000}
RESULTS = Path(__file__).resolve().parent.parent / "results" / "benchmarks" / "pack.json"
WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
DEFINITION = re.compile(
    r"^(?= {0,4}(?:async |public |private )?(?:def|class|function|func) )", re.M
)


def requests_of(repo, options):
    """Each case as its row's name, the case, its hunks and what the pack is given."""
    trees = Trees(repo)
    issues = swebench(options.swebench, repo)
    for case in issues or mined(repo, options.cases, options.python)[: options.limit]:
        hunks = [hunk for hunk in hunks_of(case.patch.encode()) if hunk.needed]
        if not hunks:
            continue
        row = "issue" if issues else "prompt"
        files = usable_files(trees.files(case))
        request = PackRequest(files, case.prompt, BUDGETS[row], cache=cache_dir())
        yield row, case, hunks, request
        if case.failure:
            files = usable_files(trees.files(case, with_tests=True))
            seen = replace(request, files=files, failure=case.failure, execution=case.execution)
            yield "failing_test", case, hunks, seen


def words(text):
    return Counter(map(str.lower, WORD.findall(text)))


@lru_cache(maxsize=2000)
def functions_of(path, content):
    """With the words of each, and of the whole file."""
    parts, line = [], 1
    for text in filter(None, DEFINITION.split(content.decode(errors="replace"))):
        parts.append((line, text, words(text)))
        line += text.count("\n")
    return parts, words(f"{path} {content.decode(errors='replace')}")


def bm25(counts, query):
    lengths = [count.total() for count in counts]
    average, scores = max(sum(lengths), 1) / len(counts), [0.0] * len(counts)
    for word in query:
        holders = [index for index, count in enumerate(counts) if word in count]
        rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for index in holders:
            seen = counts[index][word]
            scores[index] += rarity * seen / (seen + 0.3 + 0.9 * lengths[index] / average)
    return scaled(scores)


def baselines(request, query):
    """They are helped: they see only source files, and pay nothing for headings."""
    files = {p: functions_of(p, text) for p, text in request.files.items() if is_source(p)}
    prior = dict(zip(files, bm25([own for _, own in files.values()], query), strict=True))
    likely = sorted(files, key=lambda path: -prior[path])
    whole = [(path, 1, request.files[path].decode(errors="replace")) for path in likely]
    parts = [(path, *part) for path in likely[:40] for part in files[path][0]]
    scores = bm25([part[3] for part in parts], query)
    order = sorted(range(len(parts)), key=lambda i: -scores[i] - prior[parts[i][0]] / 2)
    for name, ranked in (("bm25_files", whole), ("bm25_functions", [parts[i] for i in order])):
        room, blocks = request.budget_bytes, []
        for path, first, text, *_ in ranked:
            if len(text) <= room:
                room -= len(text)
                body = text.removesuffix("\n")
                heading = file_heading(path) + lines_heading(first, first + body.count("\n"))
                blocks.append(f"{heading.decode()}{body}\n")
        yield name, "".join(blocks)


def measure(repo, options):
    tallies = defaultdict(Counter)
    for row, case, hunks, request in requests_of(repo, options):
        query = case.prompt
        if row == "failing_test":
            added = git(repo, "diff", case.commit, case.fix_commit, "--", *case.tests)
            query += " ".join(re.findall(r"^\+.*", added.decode(errors="replace"), re.M))
        text, tally = pack(request).text, tallies[row]
        tally.update(cases=1, hunks=len(hunks), size_bytes=len(text.encode()))
        for name, context in (("pack", text), *baselines(request, words(query))):
            tally[name] += sum(map(Shown(context).places, hunks))
        shown = Shown(text)
        tally["whole_fixes"] += all(map(shown.places, hunks))
        tally["with_context"] += sum(shown.holds(hunk.path, hunk.old_side) for hunk in hunks)
    print(name_of(repo), {row: figures(tally) for row, tally in tallies.items()}, flush=True)
    return tallies


def figures(tally):
    shares = ("pack", "with_context", "bm25_files", "bm25_functions")
    return {
        "cases": tally["cases"],
        "hunks": tally["hunks"],
        **{name: round(tally[name] / tally["hunks"], 3) for name in shares},
        "whole_fixes": round(tally["whole_fixes"] / tally["cases"], 3),
        "mean_size_bytes": tally["size_bytes"] // tally["cases"],
    }


def report(repos, measured):
    rows = defaultdict(dict)
    for repo, tallies in zip(repos, measured, strict=True):
        for row, tally in tallies.items():
            rows["tuning" if name_of(repo) in TUNING else "reported", row][name_of(repo)] = tally
    result = defaultdict(dict)
    for (part, row), tallies in sorted(rows.items()):
        total = figures(sum(tallies.values(), Counter())) | {"budget_bytes": BUDGETS[row]}
        print(part, row, total)
        result[part][row] = total | {"repositories": {n: figures(t) for n, t in tallies.items()}}
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.write_text(json.dumps(result, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repos", metavar="REPO", nargs="+", type=Path)
    parser.add_argument("--swebench", type=Path, action="append", default=[])
    parser.add_argument("--python", help="has pytest and what the repositories' tests import")
    parser.add_argument("--cases", type=Path, default=cache_dir() / "pack-cases")
    parser.add_argument("--limit", type=int, default=30, help="the newest fixes of each repository")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--fit", action="store_true", help="write new weights, and measure nothing")
    options = parser.parse_args()
    if options.fit:
        from pack_fit import fit_weights

        tuning = [repo for repo in options.repos if name_of(repo) in TUNING]
        fit_weights([case[2:] for repo in tuning for case in requests_of(repo, options)])
        return
    with ProcessPoolExecutor(options.jobs) as pool:
        report(options.repos, list(pool.map(partial(measure, options=options), options.repos)))


if __name__ == "__main__":
    main()
