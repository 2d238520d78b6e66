"""The suite in which the original file is the baseline, and each candidate is a variant."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from trice.errors import InputError
from trice.formats.base import BASELINE
from trice.formats.condition import Condition
from trice.formats.files import parse_json, read_bytes, validate, write_atomically
from trice.formats.suite import Suite

TASK = "{{prompt}}"


def place_in_repository(file: Path) -> str:
    """Return the file's path from the root of its git repository, or its name if it is in none."""
    file = Path(os.path.abspath(file))
    root = next((folder for folder in file.parents if (folder / ".git").exists()), file.parent)
    return file.relative_to(root).as_posix()


@dataclass(frozen=True)
class Experiment:
    """A new suite with the tasks and the agent of an existing one."""

    source: Suite
    data: Mapping[str, Any]
    """The existing suite as it was written, so that the new one reads like it."""
    path: Path
    """Of the new suite. It stands beside the old one, so that relative paths keep their meaning."""
    place: str | None
    """Where the agent finds the file in its workspace. None if the file is part of the prompt."""
    suffix: str

    @classmethod
    def beside(cls, suite: Path, place: str | None, suffix: str) -> Self:
        """Read a suite, and choose a name for the new one that no file has yet."""
        if not suite.exists():
            raise InputError(
                f"{suite}: no such suite; name one with --suite, or make tasks with "
                f"`trice suite mine . --out {suite}`"
            )
        data = parse_json(read_bytes(suite), suite)
        source = validate(Suite, data, suite)
        if place is not None:
            validate(Condition, {"workspace_files": {place: ""}}, "--as")
        number, path = 1, suite.with_suffix(".optimize.json")
        while os.path.lexists(path) or os.path.lexists(path.with_suffix("")):
            number += 1
            path = suite.with_suffix(f".optimize-{number}.json")
        return cls(source, data, path, place, suffix)

    def file_of(self, condition: str) -> Path:
        """Return where a condition's version of the file is kept."""
        return self.path.with_suffix("") / f"{condition}{self.suffix}"

    def write(self, original: str, candidates: Mapping[str, str]) -> None:
        """Write every version of the file, and then the suite."""
        texts = {BASELINE: original, **candidates}
        self.path.with_suffix("").mkdir()
        for name, text in texts.items():
            write_atomically(self.file_of(name), text.encode())
        conditions = {name: self._condition(name, text) for name, text in texts.items()}
        own = self.data.get("conditions", {}).get(BASELINE, {})
        baseline = own | conditions[BASELINE]
        if self.place is not None:
            files = own.get("workspace_files", {}) | conditions[BASELINE]["workspace_files"]
            baseline["workspace_files"] = files
        suite = {
            **self.data,
            "stop_early": self.data.get("stop_early", True),
            "name": self.path.stem.replace(".", "-"),
            "description": f"Shorter versions of {self.place or 'a prompt'}, against the original.",
            "conditions": conditions | {BASELINE: baseline},
        }
        write_atomically(self.path, f"{json.dumps(suite, indent=2)}\n".encode())

    def _condition(self, name: str, text: str) -> dict[str, Any]:
        if self.place is not None:
            base = self.path.parent / Path(self.source.base_dir).expanduser()
            file = os.path.relpath(self.file_of(name).resolve(), base.resolve())
            return {"workspace_files": {self.place: {"from": file}}}
        if TASK in text:
            return {"prompt": text}
        rest = self.source.conditions.get(BASELINE, Condition()).prompt or TASK
        return {"prompt": f"{text.strip()}\n\n{rest}"}
