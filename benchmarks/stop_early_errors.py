"""How often a run that stops early is wrong: in what it adopts, and in the intervals that it gives.

    python benchmarks/stop_early_errors.py [DATA] [--runs N] [--table NAME]...

Experiments are drawn as in `stop_early.py`, with every variant on a boundary. An adoption at any
look counts, even after one that would have rejected the variant, so each rate is an upper limit.
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from decisions import MARGIN, moved
from real_tables import Study, studies
from stop_early import Experiment, Variant, variants_of

from trice.claims.decision import grounds_of, may_adopt
from trice.claims.figures import pass_change
from trice.claims.pairs import Side
from trice.claims.race import run_race
from trice.claims.schedule import Schedule

ROOT = Path(__file__).resolve().parent.parent
BLOW_UPS = 0.05
SETTINGS = ((60, 1), (150, 1), (300, 1), (150, 5), (300, 12))
"""The tasks and the variants of an experiment."""


def saves_nothing(study: Study, usual: float) -> list[Variant]:
    """Each costs the `usual` share, but on one task in twenty enough to make up for that."""
    worst = (1 - (1 - BLOW_UPS) * usual) / BLOW_UPS

    def variant(arm: list[list[Side]]) -> Variant:
        level = moved(study.baseline, arm, 1, None)

        def move(side: Side, draw: random.Random) -> Side:
            times, side = worst if draw.random() < BLOW_UPS else usual, level(side, draw)
            return Side(True, side.tokens, side.cost * times)

        return Variant(arm, move, 1, 0)

    return list(map(variant, study.variants))


def adopts(experiment: Experiment, index: int, schedule: Schedule) -> bool:
    """By the real decision. A look whose plain z is under 1.5 can't adopt, and is passed over."""
    pairs = experiment.pairs(index, schedule.tasks)
    saved = np.array([pair.baseline.cost - pair.variant.cost for pair in pairs])
    held = np.array([pair.pass_difference + MARGIN for pair in pairs])
    for look, size in enumerate(schedule.sizes, 1):
        seen = saved[:size], held[:size]
        if size >= 30 and all(each.mean() * size**0.5 >= 1.5 * each.std() for each in seen):
            found = experiment.standing(index, schedule, look, len(experiment.variants))
            if may_adopt(found.setup, found.views) and found.decision == "adopt":
                return True
    return False


def adoption_rate(baseline, variants: list[Variant], tasks: int, count: int, runs: int) -> float:
    schedule, draw = Schedule.of(tasks, tasks), random.Random(f"{tasks} {count}")
    drawn = (Experiment(baseline, draw.sample(variants, count), draw.random()) for _ in range(runs))
    return fmean(any(adopts(each, n, schedule) for n in range(count)) for each in drawn)


def coverage(study: Study, ratio: float, runs: int) -> dict[str, float]:
    """How often the intervals that are reported at the stop hold the truth."""
    schedule, bill, passes = Schedule.of(300, 300), [], []
    for run in range(runs):
        drawn = Experiment(study.baseline, variants_of(study, [(ratio, 0)], run), f"{ratio} {run}")
        places = run_race(
            ["0"], len(schedule.sizes), lambda _, look, e=drawn: e.standing(0, schedule, look, 1)
        )
        last = drawn.standing(0, schedule, places["0"].look, 1)
        saving = grounds_of(last.setup, last.paired.pairs, last.views).saving
        change = pass_change(last.paired.pairs, last.setup.method())
        bill.append(saving.low <= 1 - ratio <= saving.high)
        passes.append(change.low <= 0 <= change.high)
    return {"bill": fmean(bill), "passes": fmean(passes)}


def errors(study: Study, runs: int) -> dict[str, dict]:
    # The variants solve every task and the baseline six in ten, so that the bill alone decides.
    draw = random.Random(0)
    weak = [[replace(s, passed=draw.random() < 0.6) for s in own] for own in study.baseline]
    losing = [variants_of(study, [(0.3, -MARGIN)], n)[0] for n in range(len(study.variants))]
    truths = {
        "saves nothing": (weak, saves_nothing(study, 1)),
        "saves 30% but for blow-ups": (weak, saves_nothing(study, 0.7)),
        "saves 60% but for blow-ups": (weak, saves_nothing(study, 0.4)),
        "loses the margin": (study.baseline, losing),
    }
    results = {}
    for truth, drawn_from in truths.items():
        results[truth] = {
            f"{tasks} tasks, {count} variants": adoption_rate(*drawn_from, tasks, count, runs)
            for tasks, count in SETTINGS
        }
        print(truth, results[truth], flush=True)
    results["coverage"] = {ratio: coverage(study, ratio, runs // 5) for ratio in (0.7, 1, 1.3)}
    print("coverage", results["coverage"], flush=True)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    usual = ROOT.parent / "shared" / "data" / "results"
    parser.add_argument("data", type=Path, nargs="?", default=usual)
    parser.add_argument("--runs", type=int, default=1000, help="experiments for each figure")
    parser.add_argument("--table", action="append", help="only these tables")
    arguments = parser.parse_args()
    out = ROOT / "results" / "benchmarks" / "stop_early_errors.json"
    for name, study in studies(arguments.data).items():
        if name in (arguments.table or [name]):
            print(name, flush=True)
            results = {"runs": arguments.runs} | errors(study, arguments.runs)
            stored = json.loads(out.read_text()) if out.exists() else {}
            out.write_text(json.dumps(stored | {name: results}, indent=1) + "\n")


if __name__ == "__main__":
    main()
