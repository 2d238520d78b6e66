"""Turn a table's rows into pairs. Every row that is not used is reported."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trice.claims.pairs import HalfPair, Pair, Paired, Side, Unsure
from trice.claims.waste import Waste
from trice.claims.wording import counting, listing
from trice.errors import InputError
from trice.formats.base import BASELINE, DEFAULT_VARIANT
from trice.formats.suite import MAX_TRIALS, MAX_VARIANTS
from trice.tables.cells import decimal_mark, name_in, number_in, verdict_in, whole
from trice.tables.reading import Placed, column_key, missing_column

REQUIRED = ("task_id", "condition", "passed")
INPUT_KINDS = ("fresh_input", "cache_read", "cache_write")
COUNTS = ("input_tokens", *INPUT_KINDS, "output")
BOUNDS = ("known_cost", "cost_ceiling", "unpriced_tokens")
WASTE = ("wasted_input", "wasted_cost", "wasted_output")
OPTIONAL = (
    *COUNTS,
    *BOUNDS,
    *WASTE,
    "cluster",
    "replicate",
    "cost",
    "rehearsal",
    "token_source",
    "copy_of",
    "stopped_early",
)
USUAL_BASELINES = (BASELINE, "control")

Row = tuple[str, str, dict[str, Any]]
"""Its place, its condition and its cells."""


@dataclass(frozen=True)
class Names:
    """What a table calls things. A column of tokens may be a product, such as `turns*mean`."""

    baseline: str | None = None
    variants: tuple[str, ...] = ()
    """With none, every other condition is one."""
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    """Only the rows with these values, by column, are read."""

    def __post_init__(self) -> None:
        if odd := sorted(self.columns.keys() - {*REQUIRED, *OPTIONAL}):
            raise InputError(f"--column: {odd[0]!r} is not one of {', '.join(REQUIRED + OPTIONAL)}")
        if (self.baseline or BASELINE).casefold() in map(str.casefold, self.variants):
            raise InputError("--baseline and --variant name the same condition")

    def of(self, key: str) -> list[str]:
        name = self.columns.get(key, key)
        return name.split("*") if key in COUNTS else [name]

    @property
    def required(self) -> list[str]:
        keys = dict.fromkeys([*REQUIRED, *self.columns])
        return [*(name for key in keys for name in self.of(key)), *self.where]


class Trial(NamedTuple):
    place: str
    side: Side | None
    """None where the row has no verdict."""
    inputs: tuple[int, ...] = ()
    """Its input tokens by `INPUT_KINDS`, which are zero where the table has none."""
    waste: Waste = Waste()
    """What it used beyond its side, and so all that it used where it has no verdict."""

    @property
    def used(self) -> Waste:
        return self.waste.plus(_used(self.side)) if self.side else self.waste


class _Column[T]:
    """Reads its cell of any row, and says where one is wrong."""

    def __init__(self, name: str, read: Callable[[object], T], where: object) -> None:
        self.name, self._key, self._read, self._where = name, column_key(name), read, where

    def of(self, place: str, row: Mapping[str, Any]) -> T:
        try:
            return self._read(value := row.get(self._key))
        except ValueError as error:
            raise InputError(
                f"{self._where}: {place}: {self.name}: {value!r:.60} {error}"
            ) from None


class Table:
    def __init__(self, rows: Iterable[Placed], names: Names, where: object) -> None:
        self._names, self._where = names, where
        self.trials: dict[tuple[str, str], dict[str, Trial]] = {}
        """By task and replicate, and then by condition."""
        self.clusters: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self.rehearsal = self.context_only = False
        self.spend = 0.0
        self._repeats: dict[str, list[str]] = {"numbered": [], "same": [], "conflicting": []}
        self._unnumbered: dict[tuple[str, str], int] = defaultdict(int)

        self._task, self._condition, self._cluster, self._replicate, self._source = (
            _Column(names.of(key)[0], name_in, where)
            for key in ("task_id", "condition", "cluster", "replicate", "token_source")
        )
        self._copy_of = _Column(names.of("copy_of")[0], name_in, where)
        self._passed, self._rehearsal, self._stopped = (
            _Column(names.of(key)[0], verdict_in, where)
            for key in ("passed", "rehearsal", "stopped_early")
        )
        found = list(self._read(rows))
        self.baseline, self.variants = self._conditions(list(dict.fromkeys(c for _, c, _ in found)))
        wanted = {self.baseline, *self.variants}
        chosen = [row for row in found if row[1] in wanted]
        self._others = Counter(condition for _, condition, _ in found if condition not in wanted)
        self.candidates = len(self.variants) + sum(map(bool, self._others))
        """With the variants that were passed over, perhaps because of their results."""

        def numbers(name: str, *, counted: bool) -> _Column[float | None]:
            key = column_key(name)
            mark = decimal_mark(row.get(key) for _, _, row in chosen)
            return _Column(name, lambda cell: number_in(cell, mark, counted=counted), where)

        self._counts = {
            key: [numbers(name, counted=True) for name in names.of(key)]
            for key in COUNTS
            if self._has(key)
        }
        self._cost = numbers(names.of("cost")[0], counted=False)
        self._bounds = [
            numbers(names.of(key)[0], counted=key == "unpriced_tokens")
            for key in BOUNDS
            if all(map(self._has, BOUNDS))
        ]
        self._waste = [numbers(names.of(key)[0], counted=key != "wasted_cost") for key in WASTE]
        for place, condition, row in chosen:
            self._add(place, condition, row)

    def paired(self, variant: str) -> Paired:
        """One side may have fewer replicates, but not lack one here that it has for another task.

        A harness that writes no row for a crash would otherwise show only the variant's successes.
        """
        pairs, halves = [], []
        run = {(name, replicate) for (_, replicate), own in self.trials.items() for name in own}
        for (task_id, replicate), trials in self.trials.items():
            first, second = trials.get(self.baseline), trials.get(variant)
            sides = first and first.side, second and second.side
            place = task_id, self.clusters[task_id] or task_id
            waste, original = second.waste if second else Waste(), self._originals.get(task_id, "")
            if sides[0] and sides[1]:
                pairs.append(Pair(*place, sides[0], sides[1], waste=waste, original=original))
            elif sides[0] or sides[1] or any(waste):
                is_due = (self.baseline, replicate) in run and (variant, replicate) in run
                halves.append((HalfPair(*place, *sides, waste, original), is_due))
        seen = {pair.task_id for pair in pairs}
        return Paired(pairs, [half for half, due in halves if due or half.task_id not in seen])

    def without_verdicts(self, variant: str) -> int:
        """The replicates for which it or the baseline has a row, but neither has a verdict."""
        rows = (
            [trials[name] for name in (self.baseline, variant) if name in trials]
            for trials in self.trials.values()
        )
        return sum(bool(own) and not any(trial.side for trial in own) for own in rows)

    def outcomes(self, condition: str) -> dict[str, int]:
        sides = (trials[condition].side for trials in self.trials.values() if condition in trials)
        return dict(sorted(Counter("passed" if s.passed else "failed" for s in sides if s).items()))

    def ungraded(self) -> Iterator[str]:
        for (task_id, replicate), trials in self.trials.items():
            for condition in (self.baseline, *self.variants):
                if condition not in trials or trials[condition].side is None:
                    yield f"{task_id}/{condition}-{replicate}"

    def notes(self) -> Iterator[str]:
        lone = [
            trial.place
            for trials in self.trials.values()
            if len(trials) == 1 or self.baseline not in trials
            for trial in trials.values()
        ]
        found = {
            "Unpaired, and so left out": lone,
            "Without a verdict, and so left out with any partner": [
                trial.place
                for pair in self.trials.values()
                for trial in pair.values()
                if trial.side is None and trial.place
            ],
            "Repeated with no replicate, and taken as further replicates": self._repeats[
                "numbered"
            ],
            "Repeated exactly, and counted once": self._repeats["same"],
            "Repeated with other values, so that the pair is left out": self._repeats[
                "conflicting"
            ],
        }
        for what, places in found.items():
            if places := [place for place in places if place]:
                shown = ", ".join(places[:5]) + (", ..." if places[5:] else "")
                yield f"{what}: {counting(len(places), 'row')} ({shown})."
        if self._others:
            rows = counting(self._others.total(), "row")
            yield f"Of another condition, and so left out: {rows} ({_quoted(self._others, 3)})."

    def _read(self, rows: Iterable[Placed]) -> Iterator[Row]:
        """Each condition is spelt as it first is, whatever its case in later rows."""
        names, headings = self._names, set[object]()
        spellings, is_empty = {name: name for name in (*USUAL_BASELINES, DEFAULT_VARIANT)}, True
        wanted = {column_key(name) for key in REQUIRED + OPTIONAL for name in names.of(key)}
        filters = [(_Column(name, name_in, self._where), v) for name, v in names.where.items()]
        wanted.update(map(column_key, names.where))
        passed_over = set[str]()
        for count, (place, given) in enumerate(rows, 1):
            if count > MAX_TRIALS:
                raise InputError(f"{self._where}: more than the limit of {MAX_TRIALS:,} rows")
            if not isinstance(given, Mapping):
                raise InputError(f"{self._where}: {place}: should be an object with named columns")
            headings.update(given)
            row = {key: cell for name, cell in given.items() if (key := column_key(name)) in wanted}
            cells = [(column.of(place, row), value) for column, value in filters]
            if odd := [cell for cell, value in cells if cell.casefold() != value.casefold()]:
                passed_over.add(odd[0])
            elif any(cell not in (None, "") for cell in row.values()):
                name, is_empty = self._condition.of(place, row), False
                yield place, spellings.setdefault(name.casefold(), name), row
        if not headings:
            raise InputError(f"{self._where}: the table has no rows")
        self._headings = set(map(column_key, headings))
        absent = [name for name in names.required if column_key(name) not in self._headings]
        if not (self._has("input_tokens") or self._has("fresh_input")):
            absent.append("input_tokens")
        if absent:
            raise InputError(f"{self._where}: {missing_column(absent[0], headings)}")
        if passed_over and is_empty:
            values = _quoted(passed_over, 20)
            raise InputError(f"{self._where}: no row matches --where; the rows have {values}")

    def _has(self, key: str) -> bool:
        return all(column_key(name) in self._headings for name in self._names.of(key))

    def _conditions(self, present: list[str]) -> tuple[str, list[str]]:
        """The baseline and the variants. Rows that name no condition belong to none."""
        spelt = {name.casefold(): name for name in present if name}

        def find(option: str, *names: str) -> str:
            for name in names:
                if found := spelt.get(name_in(name).casefold()):
                    return found
            others = f", one of {_quoted(spelt.values(), 20)}" if spelt else ""
            raise InputError(
                f"{self._where}: no row has the condition {names[0]!r}; give {option} NAME{others}"
            )

        names = self._names
        baseline = find("--baseline", *([names.baseline] if names.baseline else USUAL_BASELINES))
        variants = [find("--variant", name) for name in names.variants]
        variants = variants or [name for name in spelt.values() if name != baseline]
        if not variants:
            raise InputError(f"{self._where}: every row is of {baseline!r}; there is no variant")
        if len(variants) > MAX_VARIANTS:
            raise InputError(
                f"{self._where}: {len(variants):,} variants, and the limit is {MAX_VARIANTS}; "
                "choose some with --variant"
            )
        return baseline, list(dict.fromkeys(variants))

    def _count(self, key: str, place: str, row: dict[str, Any]) -> int:
        factors = [column.of(place, row) or 0 for column in self._counts.get(key, ())]
        return round(math.prod(factors)) if factors else 0

    def _unsure(self, place: str, row: dict[str, Any]) -> Unsure | None:
        """The bounds of a bill that is partly priced, as `trice report` writes them."""
        bounds = [n for column in self._bounds if (n := column.of(place, row)) is not None]
        if len(bounds) < len(BOUNDS):
            return None
        known, ceiling, unpriced = bounds
        return Unsure(known, max(known, ceiling), round(unpriced))

    def _wasted(self, place: str, row: dict[str, Any]) -> Waste:
        tokens, cost, output = (column.of(place, row) or 0 for column in self._waste)
        return Waste(round(tokens), cost, round(output))

    def _add(self, place: str, condition: str, row: dict[str, Any]) -> None:
        if not (task_id := self._task.of(place, row)):
            raise InputError(f"{self._where}: {place}: {self._task.name}: it is empty")
        cluster, known = self._cluster.of(place, row).casefold(), self.clusters.get(task_id)
        if cluster and known and cluster != known:
            raise InputError(
                f"{self._where}: {place}: task {task_id!r} is in two clusters, "
                f"{known!r} and {cluster!r}"
            )
        self.clusters[task_id] = known or cluster
        if original := self._copy_of.of(place, row):
            self._originals[task_id] = original
        if not (replicate := whole(self._replicate.of(place, row))):
            self._unnumbered[task_id, condition] += 1
            if (replicate := str(self._unnumbered[task_id, condition])) != "1":
                self._repeats["numbered"].append(place)

        passed = self._passed.of(place, row)
        inputs = tuple(self._count(kind, place, row) for kind in INPUT_KINDS)
        tokens = self._count("input_tokens", place, row) or sum(inputs)
        cost, output = self._cost.of(place, row) or None, self._count("output", place, row)
        unsure = None if cost else self._unsure(place, row)
        side = Side(bool(passed), tokens, cost, output=output, unsure=unsure)
        trial = Trial(place, side, inputs, self._wasted(place, row))
        if passed is None:
            trial = trial._replace(side=None, waste=trial.used)
        if self._stopped.of(place, row):
            raise InputError(
                f"{self._where}: {place}: this run stopped early, so intervals for a fixed size "
                "would be too narrow; `trice report` on its directory or bundle has the right ones"
            )
        self.rehearsal |= bool(self._rehearsal.of(place, row))
        self.context_only |= self._source.of(place, row).casefold() == "context"
        trials = self.trials.setdefault((task_id, replicate), {})
        if (earlier := trials.get(condition)) is None:
            trials[condition] = trial
        elif earlier.place and (earlier.side, earlier.waste) == (trial.side, trial.waste):
            self._repeats["same"].append(place)
            return
        else:
            self._repeats["conflicting"] += [earlier.place, place]
            trials[condition] = Trial("", None, waste=earlier.used.plus(trial.used))
        self.spend += cost or (unsure.known if unsure else 0)


def _used(side: Side) -> Waste:
    return Waste(side.tokens, side.unsure.ceiling if side.unsure else side.cost or 0, side.output)


def _quoted(names: Iterable[str], most: int) -> str:
    return listing((f"{name!r:.120}" for name in names), most)
