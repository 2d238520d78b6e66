"""Run a suite: the entry point of `trice suite`, `trice run` and the Python API."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from trice.errors import InfraError, InputError
from trice.formats import layout
from trice.formats.plan import Round
from trice.formats.suite import Suite
from trice.formats.summary import Summary
from trice.locations import cache_dir, locate
from trice.meter.routes import require_key, require_prices
from trice.runner.experiment import run_experiment
from trice.runner.options import RunOptions
from trice.runner.out_dir import RESULTS_FOLDER, OutDir
from trice.runner.plan.feedback import read_feedback
from trice.runner.plan.planning import resolve
from trice.runner.progress import Progress
from trice.runner.rounds import is_unfinished, run_rounds, write_suite_to_confirm
from trice.workspace.cache import in_use


@dataclass(frozen=True)
class SuiteResult:
    summary: Summary
    out_dir: Path
    rounds: tuple[Round, ...]
    suite_to_confirm: Path | None
    """Written where the budget was tuned."""

    @property
    def manifest_path(self) -> Path:
        return self.out_dir / layout.MANIFEST

    @property
    def result_path(self) -> Path:
        return self.out_dir / layout.RESULTS


def run(suite: Suite, path: Path, options: RunOptions, progress: Progress) -> SuiteResult:
    """`path` is the suite's file, or where it would be: relative paths start beside it."""
    name = re.sub(r"[^\w.-]+", "-", suite.name or path.stem).strip(".-")[:100] or "suite"
    out_dir = locate(options.out_dir or Path(RESULTS_FOLDER, name))
    options = replace(options, out_dir=out_dir)
    most = options.rounds or max(task.over(suite).rounds for task in suite.tasks)
    if most > 1 and options.protocol:
        raise InputError("a protocol fixes the budget, so it can't be tuned; give --rounds 1")
    if most > 1 and len(suite.variants) > 1:
        raise InputError("rounds tune one variant's budget, but there are several; give --rounds 1")
    if most > 1 and (options.stop_early or suite.stop_early):
        raise InputError(
            "rounds are compared on the same tasks, so they can't stop early; give --rounds 1"
        )
    cautious = read_feedback(options.user_feedback or suite.user_feedback).cautious
    try:
        with ExitStack() as held:
            held.enter_context(in_use(cache_dir()))
            plan, inputs = resolve(suite, path, options)
            if options.protocol:
                from trice.runner.card_inputs import under_protocol

                plan = under_protocol(plan, inputs, options.protocol)
            routes = [each.route for task in plan.tasks for each in task.conditions.values()]
            if options.max_cost is not None:
                require_prices(routes, "--max-cost")
            for route in filter(None, () if options.scheduler else routes):
                require_key(route)
            out = held.enter_context(OutDir(out_dir))
            run_one = partial(
                run_experiment, inputs=inputs, out=out, options=options, progress=progress
            )
            summary, rounds = run_rounds(plan, most, cautious, out, run_one)
            # A round that was cut short has not shown that its budget loses nothing.
            whole = rounds[:-1] if is_unfinished(summary) else rounds
            confirm = write_suite_to_confirm(suite, options, whole, out_dir) if rounds[1:] else None
            return SuiteResult(summary, out_dir, tuple(each for _, each in rounds), confirm)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise InfraError(
            f"{where}{error.strerror}; correct that, and run the same command to resume"
        ) from None
