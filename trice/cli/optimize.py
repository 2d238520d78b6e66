"""`trice optimize`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trice.cli.root import PATH, command, json_option
from trice.errors import InputError

if TYPE_CHECKING:
    from trice.formats.audit import FixKind


@command(
    "optimize", "Agents, context and traces", "trice optimize CLAUDE.md --model claude-sonnet-4-5"
)
@click.argument("file", type=PATH)
@click.argument("traces", metavar="[TRACE]...", type=PATH, nargs=-1)
@click.option("--suite", type=PATH, default="suite.json", help="The tasks to test on [suite.json].")
@click.option("--model", help="The model that writes the candidates [the suite's].")
@click.option("--upstream", metavar="URL", help="Its provider's base URL [the suite's].")
@click.option("--candidates", type=click.IntRange(1, 9), default=3, help="How many to ask for [3].")
@click.option("--as", "place", metavar="PATH", help="Its path in the agent's workspace.")
@click.option("--as-prompt", is_flag=True, help="Put it before each task's prompt instead.")
@json_option
def optimize(
    file: Path,
    traces: tuple[Path, ...],
    suite: Path,
    model: str | None,
    upstream: str | None,
    candidates: int,
    place: str | None,
    as_prompt: bool,
    as_json: bool,
) -> None:
    """Have a model write shorter versions of a notes file, to be tested.

    FILE is a notes file or a prompt, and is never changed. With traces, the versions also answer
    what their audit finds. They become the variants of a new suite, which picks one or none.
    """
    from trice.cli.output import print_json
    from trice.cli.output.optimize import print_optimization
    from trice.formats.metering import MeterOptions
    from trice.meter.asking import route_for
    from trice.optimizing import candidates as writing
    from trice.optimizing.experiment import TASK, Experiment, place_in_repository

    if place and as_prompt:
        raise InputError("give --as or --as-prompt, not both")
    original = writing.read_original(file)
    if not (place or as_prompt or TASK in original):
        place = place_in_repository(file)
    experiment = Experiment.beside(suite, place or None, file.suffix)
    source = experiment.source
    route = route_for(
        MeterOptions(
            model=model or source.model, upstream=upstream or source.upstream, prices=source.prices
        )
    )

    def on_asking(number: int) -> None:
        click.echo(f"Asking for version {number} of {candidates}...", err=True)

    result = writing.optimize(original, _fixes(traces), candidates, route, experiment, on_asking)
    if as_json:
        print_json(result)
    else:
        print_optimization(result, file)
    if not result.candidates:
        sys.exit(1)


def _fixes(traces: tuple[Path, ...]) -> list[FixKind]:
    """Audit the traces, and choose the fixes that the model is to work in."""
    from trice.audit.files import find_traces
    from trice.audit.fleet import audit_fleet
    from trice.cli.output.audit import print_skipped
    from trice.formats.audit import Settings
    from trice.meter.prices import list_price
    from trice.optimizing.rewriting import fixes_to_ask_for

    if not traces:
        return []
    skipped: list[str] = []
    found = find_traces(traces, None, skipped)
    fleet = audit_fleet(found, Settings(), skipped, partial(list_price, ""))
    print_skipped(skipped, err=True)
    return fixes_to_ask_for(fleet)
