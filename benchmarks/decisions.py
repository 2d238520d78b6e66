"""How often an experiment adopts a variant that it should not, on real costs and verdicts.

    python benchmarks/decisions.py [DATA] [--runs N]

DATA holds the tables of `real_tables.py`. Tasks are drawn with replacement, with one recorded run
of each condition, and every variant is moved onto a boundary. No figure is a timing.
"""

import argparse
import json
import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from real_tables import Arm, Study, studies

from trice.claims.decision import decision_of, grounds_of
from trice.claims.doubt import views_of
from trice.claims.figures import pass_change, saving_in
from trice.claims.pairs import Pair, Paired, Side
from trice.claims.setup import Setup

ROOT = Path(__file__).resolve().parent.parent
TASKS = (15, 40, 60, 200)
VARIANTS = (1, 3, 12)
MARGIN = 0.1

Move = Callable[[Side, random.Random], Side]
"""From a variant's recorded run, that of a variant whose true effect is known."""


def mean(arm: Arm, value: Callable[[Side], float]) -> float:
    return fmean(fmean(map(value, runs)) for runs in arm)


def moved(baseline: Arm, variant: Arm, ratio: float, difference: float | None) -> Move:
    """The true ratio of the bills and difference of the pass rates become these.

    Tasks are broken or mended at random. With no `difference`, the variant solves every task and
    the baseline six in ten, so that even fifteen tasks can show that the pass rate held.
    """
    first, second = (mean(arm, lambda side: side.cost) for arm in (baseline, variant))
    rate, wanted = mean(variant, lambda s: s.passed), mean(baseline, lambda s: s.passed)
    wanted += difference or 0

    def move(new: Side, draw: random.Random) -> Side:
        if difference is None:
            passed = True
        elif rate > wanted:
            passed = new.passed and draw.random() < wanted / rate
        else:
            passed = new.passed or draw.random() * (1 - rate) < wanted - rate
        return Side(passed, new.tokens, new.cost * ratio * first / second)

    return move


def adopts(setup: Setup, pairs: list[Pair]) -> bool:
    """By the real decision. Two of its conditions are tried first, which only saves time."""
    if sum(pair.variant.cost - pair.baseline.cost for pair in pairs) >= 0:
        return False
    if pass_change(pairs, setup.lower(setup.pass_tail)).low < -setup.margin:
        return False
    if saving_in("cost", pairs, setup.lower(setup.saving_tail)).low <= 0:
        return False
    return decision_of(grounds_of(setup, pairs, views_of(Paired(pairs, [])))) == "adopt"


def adoption_rate(
    study: Study, ratio: float, difference: float | None, tasks: int, variants: int, runs: int
) -> float:
    """The share of experiments that adopt any variant."""
    draw = random.Random(f"{ratio} {difference} {tasks} {variants}")
    moves = [(arm, moved(study.baseline, arm, ratio, difference)) for arm in study.variants]
    setup = Setup(tasks, tasks, "metered", 0.6, MARGIN, "tasks", chances=variants)

    def experiment() -> bool:
        drawn = draw.choices(range(len(study.baseline)), k=tasks)
        baseline = [draw.choice(study.baseline[task]) for task in drawn]
        if difference is None:
            baseline = [replace(side, passed=draw.random() < 0.6) for side in baseline]
        for arm, move in draw.sample(moves, variants):
            sides = zip(baseline, [move(draw.choice(arm[t]), draw) for t in drawn], strict=True)
            if adopts(setup, [Pair(str(n), "", *both) for n, both in enumerate(sides)]):
                return True
        return False

    return fmean(experiment() for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    usual = ROOT.parent / "shared" / "data" / "results"
    parser.add_argument("data", type=Path, nargs="?", default=usual)
    parser.add_argument("--runs", type=int, default=1000, help="experiments for each figure")
    arguments = parser.parse_args()
    runs = arguments.runs
    # The last is no boundary: it shows how often a variant that deserves it is adopted.
    truths = {
        "saves nothing": (1, None, VARIANTS, runs),
        "loses the margin": (0.3, -MARGIN, VARIANTS, runs),
        "saves 30% and loses nothing": (0.7, 0, (1,), runs // 4),
    }
    results = {"method": {"runs": runs, "margin": MARGIN}}
    for name, study in studies(arguments.data).items():
        for truth, (ratio, difference, counts, count) in truths.items():
            for variants in counts:
                rates = {
                    n: adoption_rate(study, ratio, difference, n, variants, count) for n in TASKS
                }
                results.setdefault(truth, {}).setdefault(name, {})[variants] = rates
                print(f"{truth}, {name}, {variants} variants: {rates}", flush=True)
    out = ROOT / "results" / "benchmarks" / "decisions.json"
    out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
