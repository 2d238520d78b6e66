"""List and prune the cache. Runs share it; pruning waits for no one, and refuses while one runs."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from trice.errors import InputError
from trice.workspace.directory import remove

KINDS = ("git", "snapshots", "folders", "environments", "index", "cost")
"""The cache's own folders. Nothing else in its directory is ever touched."""


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    size_bytes: int
    idle_days: float


@contextmanager
def in_use(cache: Path, *, alone: bool = False) -> Iterator[None]:
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "in-use.flock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        except BlockingIOError:
            raise InputError(f"{cache}: a run is using the cache; prune it afterwards") from None
        yield


def items(cache: Path) -> list[Item]:
    return [
        Item(kind, path.name, _size(path), max(time.time() - path.lstat().st_mtime, 0) / 86400)
        for kind in KINDS
        for path in sorted((cache / kind).glob("*"))
    ]


def prune(cache: Path, idle_days: float) -> list[Item]:
    """Remove what has not been used for that long. All of it can be fetched or built again."""
    with in_use(cache, alone=True):
        idle = [item for item in items(cache) if item.idle_days >= idle_days]
        for item in idle:
            # Half a folder must never pass for a whole one, if this is cut short.
            doomed = cache / item.kind / f".removed-{item.name}"[:200]
            remove(str(doomed))
            remove(str((cache / item.kind / item.name).rename(doomed)))
    return idle


def _size(path: Path) -> int:
    inside = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return sum(os.lstat(each).st_size for each in (str(path), *inside))
