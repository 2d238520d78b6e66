"""A progress bar on a terminal, and a line now and then anywhere else."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from trice.cli.root import plain
from trice.runner.progress import Progress

if TYPE_CHECKING:
    import rich.progress


_LONGEST_SILENCE_S = 30


class _Lines(Progress):
    """One for each tenth of a stage, and for any step that ends a long silence."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def stage(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0
        self._say()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            ends_a_tenth = 10 * self._done % max(self._total, 1) < 10
            if ends_a_tenth or time.monotonic() - self._said_at >= _LONGEST_SILENCE_S:
                self._say()

    def _say(self) -> None:
        self._said_at = time.monotonic()
        click.echo(f"{self._name}: {self._done} of {self._total}", err=True)

    def look(self, lines: Sequence[str]) -> None:
        click.echo("\n".join(map(plain, lines)), err=True)

    def warn(self, message: str) -> None:
        click.echo(f"warning: {plain(message)}", err=True)


class _Bar(Progress):
    def __init__(self, bar: rich.progress.Progress, show: Callable[[str], None]) -> None:
        self._bar, self._show = bar, show
        self._task = bar.add_task("Fetching sources", total=None)

    def stage(self, name: str, total: int) -> None:
        self._bar.reset(self._task, description=name, total=total)

    def advance(self) -> None:
        self._bar.advance(self._task)

    def look(self, lines: Sequence[str]) -> None:
        self._show("\n".join(map(plain, lines)))

    def warn(self, message: str) -> None:
        self._bar.console.print(f"warning: {plain(message)}", markup=False, highlight=False)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True))
    with Live(bar, console=bar.console, transient=True) as live:
        # What does not fit on the screen is cut from the end.
        yield _Bar(bar, lambda text: live.update(Group(bar, Text(text))))
