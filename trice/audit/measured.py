"""Set each trace's signals beside its measured result: its task, its verdict and its cost."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

from trice.audit.files import Found, receipt_beside
from trice.audit.pricing import PriceList, prices_for, spend_of
from trice.audit.scoring import Unscorable, audit_run
from trice.audit.steps import run_of
from trice.formats.audit import Settings

_REPLICATE = re.compile(r"[\W_](?:rep|replicate|trial|run)[\W_]?(\d+)$", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:\.(?:traj|jsonl?|ndjson))+$", re.IGNORECASE)


class Result(NamedTuple):
    """What was measured of one run. `cost` is in dollars."""

    task: str
    passed: bool | None
    cost: float | None


class MeasuredRun(NamedTuple):
    """A run's result, and what the audit makes of it when it is not told the verdict."""

    result: Result
    recorded_tokens: int | None
    estimated_tokens: int
    steps: int
    score: float
    scores: dict[str, float | None]
    """Of each signal and each dimension of health."""


def run_key(name: str) -> str:
    """Spell a run's name so that `runs/a-1_base_rep2.json` and `a-1_base_2` are the same."""
    bare = _REPLICATE.sub(r"_\1", _SUFFIX.sub("", PurePath(name).name))
    return re.sub(r"[\W_]+", "_", bare.casefold())


def measured_runs(
    traces: Iterable[Found],
    table: Mapping[str, Result] | None,
    settings: Settings,
    price_list: PriceList,
    skipped: list[str],
) -> Iterator[MeasuredRun]:
    """Audit each trace that has a result and enough steps. The others are added to `skipped`."""
    unpriced = Settings(min_steps=settings.min_steps, replay=False)
    for found in traces:
        try:
            result = _result_of(found, table)
            # Health would otherwise contain the verdict that it is to predict.
            run = run_of(found.trace.model_copy(update={"passed": None}))
            if len(run.steps) < settings.min_steps:
                raise Unscorable(f"it has fewer than {settings.min_steps} steps")
            report = audit_run(run, unpriced)
        except Unscorable as error:
            skipped.append(f"{found.label}: {error}")
            continue
        if result.cost is None:
            spend = spend_of(run.trace, prices_for(run.trace, settings.prices or {}, price_list))
            result = result._replace(cost=None if spend.is_partial else spend.dollars)
        measures = report.efficiency.signals | report.health.dimensions
        yield MeasuredRun(
            result=result,
            recorded_tokens=run.trace.total_tokens,
            estimated_tokens=run.estimated_tokens,
            steps=report.steps,
            score=report.score,
            scores={name: measure.score for name, measure in measures.items()},
        )


def _result_of(found: Found, table: Mapping[str, Result] | None) -> Result:
    """Take the result from the table if there is one, else from a receipt, else from the trace."""
    trace = found.trace
    names = [name for name in (found.is_alone and found.path.name, trace.name) if name]
    if table is not None:
        row = next((table[key] for key in map(run_key, names) if key in table), None)
        if row is None:
            raise Unscorable("no row of the results names it")
        return row._replace(passed=trace.passed) if row.passed is None else row
    if receipt := receipt_beside(found.path):
        if receipt.rehearsal:
            raise Unscorable("it is a rehearsal, whose model is scripted")
        cost = receipt.metering.cost if receipt.metering else None
        return Result(receipt.task_id, receipt.passed, cost)
    for name in (_SUFFIX.sub("", name) for name in reversed(names)):
        if replicate := _REPLICATE.search(name):
            return Result(name[: replicate.start()], trace.passed, None)
    if not trace.name:
        raise Unscorable("its task is unknown; give --results TABLE")
    return Result(trace.name, trace.passed, None)
