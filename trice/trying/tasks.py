"""Make a repository's tasks: from its history first, and then by putting bugs into its code."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trice.errors import InputError
from trice.formats.suite import Task
from trice.runner.options import RunOptions
from trice.runner.progress import Progress
from trice.suites.mining.miner import mine
from trice.suites.mining.options import MineOptions
from trice.suites.mining.origins import Origin
from trice.suites.mutating.mutator import MutateOptions, mutate
from trice.suites.writing import SuiteWriter
from trice.trying.request import DEFAULT_TASKS, TaskRequest

HISTORY_S = 45
"""After this long no further commits are mined, if injected bugs can make up the number."""
# The runner checks each task once more before its first trial.
_REPEATS = 1


@dataclass(frozen=True)
class TaskMaker:
    root: Path
    folder: Path
    """Where the tasks' files go. Their paths start from here."""
    progress: Progress
    request: TaskRequest
    options: RunOptions

    def make(self) -> list[Task]:
        """Unless a number was asked for, the history gives as many as are found quickly."""
        wanted, from_history = self.request.tasks or DEFAULT_TASKS, self.request.from_history
        if from_history is None:
            mined = self._mined(wanted, time.monotonic() + HISTORY_S)
        else:
            mined = self._mined(min(from_history, wanted))
        bugs, trouble = [], "no bug makes just a few tests fail"
        try:
            bugs = self._mutated(wanted - len(mined))
        except InputError as error:
            self.progress.warn(trouble := f"no bugs could be injected: {error}")
        if from_history is None and len(mined) + len(bugs) < wanted:
            mined = self._mined(wanted - len(bugs))
        if not (mined or bugs):
            raise InputError(f"no task could be made from the history, and {trouble}")
        return [*mined, *bugs]

    def _mined(self, limit: int, deadline: float | None = None) -> list[Task]:
        """Mining keeps its verdicts, so a second call pays only for further commits."""
        if not limit:
            return []
        options = MineOptions(limit=limit, tries=max(limit, 20), **self._shared())
        origins, out = [Origin(str(self.root))], SuiteWriter(self.folder / "history.json")
        (mined,) = mine(origins, out, options, self.progress, lambda _: None, deadline)
        return mined.tasks

    def _mutated(self, limit: int) -> list[Task]:
        if not limit:
            return []
        out = SuiteWriter(self.folder / "bugs.json")
        options = MutateOptions(limit=limit, **self._shared())
        return mutate(Origin(str(self.root)), out, options, self.progress).tasks

    def _shared(self) -> dict[str, Any]:
        commands = self.request.model_dump(include={"setup_cmd", "verify_cmd", "python"})
        machine = {"sandbox": self.options.sandbox, "jobs": self.options.jobs}
        return commands | machine | {"repeats": _REPEATS}
