"""Which files under a folder may hold traces. It imports no reader, so that it is quick."""

import os
from collections.abc import Iterable
from pathlib import Path

from trice.errors import InputError
from trice.formats import layout

_SUFFIXES = (".json", ".jsonl", ".jsonl.zst", ".ndjson", ".traj", ".db", ".sqlite")
_OPENCODE_STORAGE = {"session", "message", "part"}
_TOOL_OUTPUT = "tool-results"
"""Where Claude Code saves what tools returned. A trace that a tool fetched is not the agent's."""


def trace_files(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each directory replaced by the files under it that may hold traces."""
    found: list[Path] = []
    for path in paths:
        inside = files_under(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: no trace file ({', '.join(_SUFFIXES)}) is under it")
        found += inside
    return list(dict.fromkeys(found))


def files_under(folder: Path) -> list[Path]:
    """In order. An experiment's folder stands for its trials' traces."""
    is_experiment = (folder / layout.PLAN).is_file()
    found = []
    for parent, folders, names in os.walk(folder):
        if _OPENCODE_STORAGE.issubset(folders):
            folders[:] = ["session"]  # The reader of a session finds its messages.
        elif _TOOL_OUTPUT in folders:
            folders.remove(_TOOL_OUTPUT)
        for name in names:
            if name == layout.TRACE if is_experiment else name.lower().endswith(_SUFFIXES):
                found.append(os.path.join(parent, name))
    found.sort(key=lambda path: path.split(os.sep))
    return [Path(path) for path in found if os.path.isfile(path)]


def is_stored_session(path: Path) -> bool:
    """Whether it is opencode's `storage/session/PROJECT/ID.json`, beside `storage/message`."""
    if path.suffix != ".json":
        return False
    folder = path.absolute().parent.parent
    return folder.name == "session" and folder.with_name("message").is_dir()


def files_of(path: Path) -> list[Path]:
    """The files of which one at least changes when this log grows."""
    if path.suffix in (".db", ".sqlite"):
        return [path, Path(f"{os.path.realpath(path)}-wal")]
    if is_stored_session(path):
        return [path, *sorted((path.absolute().parents[2] / "message" / path.stem).glob("*.json"))]
    return [path]
