"""Dollars to a decision with --stop-early, against runs of a fixed size, on real runs.

    python benchmarks/stop_early.py [DATA] [--runs N] [--table NAME]...

DATA holds the tables of `real_tables.py`. Tasks are drawn with replacement, with one recorded run
of each condition, and go through the product's own rule. No figure is a timing.

A fixed run has the same bounds and the same error, all spent at one look. It is as large as it must
be to adopt, four times in five, a variant that saves just the least worth adopting and loses
nothing. A run that stops early may take a quarter more tasks, so that it is as likely to.
"""

import argparse
import json
import math
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from decisions import MARGIN, Move, mean, moved
from real_tables import Arm, Study, one_model_in_turns, studies

from trice.claims.pairs import Pair, Paired
from trice.claims.race import Standing, run_race
from trice.claims.schedule import Schedule
from trice.claims.setup import Setup
from trice.formats.suite import DEFAULT_MIN_SAVING
from trice.stats.power import POWER

ROOT = Path(__file__).resolve().parent.parent
ROOM = 1.25
CASES = {
    "five of mixed worth": [(0.7, 0), (0.85, 0), (1, 0), (1.3, 0), (0.6, -0.25)],
    "one that is 30% dearer": [(1.3, 0)],
    "one that does nothing": [(1, 0)],
    "one that saves 30%": [(0.7, 0)],
    "one that saves 10%": [(1 - DEFAULT_MIN_SAVING, 0)],
}
"""Each variant's true ratio of the bills, and its true change of the pass rate."""


class Variant(NamedTuple):
    arm: Arm
    move: Move
    ratio: float
    difference: float


class Experiment:
    """One draw of tasks and runs. Pairs are made only as far as they are asked for."""

    def __init__(self, baseline: Arm, variants: Sequence[Variant], seed: str) -> None:
        self._baseline, self.variants, self._draw = baseline, variants, random.Random(seed)
        self._tasks, self._firsts = [], []
        self._pairs = [[] for _ in variants]

    def pairs(self, index: int, count: int) -> list[Pair]:
        draw, own, variant = self._draw, self._pairs[index], self.variants[index]
        while len(self._tasks) < count:
            self._tasks.append(draw.randrange(len(self._baseline)))
            self._firsts.append(draw.choice(self._baseline[self._tasks[-1]]))
        for n in range(len(own), count):
            second = variant.move(draw.choice(variant.arm[self._tasks[n]]), draw)
            own.append(Pair(str(n), "", self._firsts[n], second))
        return own[:count]

    def standing(self, index: int, schedule: Schedule, look: int, chances: int) -> Standing:
        pairs = self.pairs(index, schedule.seen_by(look))
        return Standing(setup_at(schedule, look, chances), Paired(pairs, []))


def setup_at(schedule: Schedule, look: int, chances: int) -> Setup:
    count, at_look = schedule.seen_by(look), schedule.look(look)
    return Setup(count, count, "metered", 0.6, MARGIN, "tasks", chances=chances, look=at_look)


class Outcome(NamedTuple):
    dollars: float
    recommended: int | None
    undecided: float
    """The share of variants that are not adopted, rejected or beaten."""


def recommended(last: Sequence[Standing]) -> int | None:
    adopted = [index for index, each in enumerate(last) if each.decision == "adopt"]
    return min(adopted, key=lambda index: last[index].bill, default=None)


def stopped_early(experiment: Experiment, tasks: int) -> Outcome:
    schedule, count = Schedule.of(tasks, tasks), len(experiment.variants)
    standing = cache(lambda name, look: experiment.standing(int(name), schedule, look, count))
    places = run_race([str(n) for n in range(count)], len(schedule.sizes), standing)
    last = [standing(name, place.look) for name, place in places.items()]
    dollars = sum(pair.variant.cost for each in last for pair in each.paired.pairs)
    dollars += sum(pair.baseline.cost for pair in max((e.paired.pairs for e in last), key=len))
    undecided = fmean(place.reason == "no_more_tasks" for place in places.values())
    return Outcome(dollars, recommended(last), undecided)


def fixed(experiment: Experiment, tasks: int, chances: int) -> list[Standing]:
    once = Schedule((tasks,), tasks)
    return [experiment.standing(n, once, 1, chances) for n in range(len(experiment.variants))]


def variants_of(study: Study, truths: Sequence[tuple[float, float]], run: int) -> list[Variant]:
    """The table's own variants take turns to lend their noise."""
    arms = [study.variants[(run + n) % len(study.variants)] for n in range(len(truths))]
    return [
        Variant(arm, _moved(study, arm, *truth), *truth)
        for arm, truth in zip(arms, truths, strict=True)
    ]


_moves = {}


def _moved(study: Study, arm: Arm, ratio: float, difference: float) -> Move:
    if (key := (id(arm), ratio, difference)) not in _moves:
        _moves[key] = moved(study.baseline, arm, ratio, difference)
    return _moves[key]


def as_recorded(study: Study) -> list[Variant]:
    cost, passed = (lambda side: side.cost), (lambda side: side.passed)
    first, rate = mean(study.baseline, cost), mean(study.baseline, passed)
    return [
        Variant(arm, lambda side, _: side, mean(arm, cost) / first, mean(arm, passed) - rate)
        for arm in study.variants
    ]


def fixed_size(study: Study, chances: int, runs: int) -> int:
    """By Robbins and Monro's search: each run moves the size, by less and less."""
    tasks, worth = 300.0, [(1 - DEFAULT_MIN_SAVING, 0)]
    for step in range(3 * runs):
        drawn = Experiment(study.baseline, variants_of(study, worth, step), f"size {step}")
        is_adopted = fixed(drawn, round(tasks), chances)[0].decision == "adopt"
        tasks *= math.exp(3 * (POWER - is_adopted) / (step + 4))
    return round(tasks)


def compare(study: Study, case: str, tasks: int, runs: int) -> dict[str, float | None]:
    early, found, undecided, bills = [], [], [], []
    for run in range(runs):
        variants = variants_of(study, CASES[case], run) if case in CASES else as_recorded(study)
        sound = [n for n, v in enumerate(variants) if v.ratio < 1 and v.difference > -MARGIN]
        best = min(sound, key=lambda n: variants[n].ratio, default=None)
        experiment = Experiment(study.baseline, variants, f"{case} {run}")
        outcome = stopped_early(experiment, round(ROOM * tasks))
        # Separate runs share no tasks.
        separate = {
            n: fixed(Experiment(study.baseline, [v], f"{case} {run} {n}"), tasks, len(variants))[0]
            for n, v in enumerate(variants)
        }
        early.append(outcome)
        found.append((outcome.recommended == best, recommended(list(separate.values())) == best))
        undecided.append(fmean(each.decision == "undecided" for each in separate.values()))
        bills.append(sum(variant.ratio for variant in variants))
    baseline = tasks * mean(study.baseline, lambda side: side.cost)
    dollars = fmean(outcome.dollars for outcome in early)
    separate, shared = (baseline * (count + fmean(bills)) for count in (len(variants), 1))
    figures = {
        "fixed_tasks": tasks,
        "runs": runs,
        "dollars": dollars,
        "dollars_separate": separate,
        "dollars_shared": shared,
        "fewer_than_separate": separate / dollars,
        "fewer_than_shared": shared / dollars,
        "right_choice": fmean(own for own, _ in found),
        "right_choice_fixed": fmean(other for _, other in found),
        "undecided": fmean(outcome.undecided for outcome in early),
        "undecided_fixed": fmean(undecided),
    }
    return {name: round(value, 3) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    usual = ROOT.parent / "shared" / "data" / "results"
    parser.add_argument("data", type=Path, nargs="?", default=usual)
    parser.add_argument("--runs", type=int, default=200, help="experiments for each figure")
    parser.add_argument("--table", action="append", help="only these tables")
    arguments = parser.parse_args()
    out = ROOT / "results" / "benchmarks" / "stop_early.json"
    tables = studies(arguments.data) | {"complexity-trap": one_model_in_turns(arguments.data)}
    for name, study in tables.items():
        if name not in (arguments.table or [name]):
            continue
        size, results = (
            cache(lambda count, study=study: fixed_size(study, count, arguments.runs)),
            {},
        )
        for case in [*CASES, *["twelve as recorded"] * (name == "thol")]:
            tasks = size(len(CASES.get(case, study.variants)))
            results[case] = compare(study, case, tasks, arguments.runs)
            print(name, case, results[case], flush=True)
        stored = json.loads(out.read_text()) if out.exists() else {}
        out.write_text(json.dumps(stored | {name: results}, indent=1) + "\n")


if __name__ == "__main__":
    main()
