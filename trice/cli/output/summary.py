"""A summary for the terminal: the decision first, then a small table, then the caveats."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

from trice.claims.overview import (
    described,
    figure_rows,
    kind_rows,
    lead,
    level_in_words,
    ranked,
    ranking_rows,
    sizes,
)
from trice.claims.rules import in_order
from trice.claims.wording import counting
from trice.cli.root import plain
from trice.formats.base import BASELINE
from trice.formats.summary import Summary

_BEYOND_A_TABLE = (
    "sandboxed",
    "protocol",
    "locked_git_sources",
    "remote_git_sources",
    "adapter_profiles",
    "evidence_recall",
)


def print_summary(summary: Summary, *, wants_claim: bool = False) -> None:
    """The rules of a public claim take one line, unless the user `wants_claim`."""
    variants = ranked(summary)
    best = variants[0]
    say(summary.verdict, bold=True)
    for line in lead(summary):
        say(line)
    click.echo()
    if variants[1:]:
        print_table(list(ranking_rows(summary)), "<<><>>><")
    elif summary.pairs:
        print_table(list(figure_rows(summary)), "<>>><")
    if variants[1:] or summary.pairs:
        click.echo()
    if len(best.by_kind) > 1:
        print_table(list(kind_rows(best)), "<>>>>")
        click.echo()
    if summary.token_source != "table":
        say(f"baseline: {best.baseline}.")
        for found in variants:
            say(described(found))
    say(sizes(summary))
    reasons = {
        BASELINE if role == BASELINE else found.variant: reason
        for found in variants
        for role, reason in found.commonest_reason.items()
    }
    for name, reason in reasons.items():
        where = counting(reason.trials, f"{name} trial")
        say(f"{where} ended badly: {textwrap.shorten(plain(reason.text), 300)}", fg="yellow")
    for note in summary.notes:
        say(f"- {note}")
    click.echo()
    say(level_in_words(summary if wants_claim else best), bold=wants_claim)
    if wants_claim:
        _print_unmet(summary)
    if gate := summary.custom_gate:
        missed = f"missed ({', '.join(gate.missing_requirements)})"
        say(f"The suite's own gate, which earns no level: {'passed' if gate.passed else missed}.")


def _print_unmet(summary: Summary) -> None:
    unmet = [(name, found) for name, found in in_order(summary.s_tier_gate) if not found.passed]
    if summary.token_source == "table":
        unmet = [(name, found) for name, found in unmet if name not in _BEYOND_A_TABLE]
    if unmet:
        rows = [("for", "unmet", "observed", "needed")]
        for index, (name, found) in enumerate(unmet):
            level = "" if index and unmet[index - 1][1].level == found.level else found.level
            rows.append((level, name, found.observed, found.needed))
        print_table(rows, "<<<<")


def say(text: str, *, bold: bool = False, fg: str | None = None) -> None:
    """Lines are wrapped only on a terminal, so that a pipe gets each sentence whole."""
    text = plain(text)
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 100)
        text = textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)
    click.secho(text, bold=bold, fg=fg)


def print_table(rows: Sequence[Iterable[str]], alignment: str) -> None:
    """The first row is the heading. `alignment` has `<` or `>` for each column."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        padded = (f"{c:{side}{w}}" for c, side, w in zip(row, alignment, widths, strict=True))
        click.secho(f"  {'  '.join(padded)}".rstrip(), dim=index == 0)
