"""Where TRICE keeps its cache and ledger, and the tasks, profiles and schemas that it ships."""

import os
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

# A wheel carries these folders inside the package; a checkout has them beside it.
SHIPPED = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent


def cache_dir() -> Path:
    chosen = os.environ.get("TRICE_CACHE_DIR")
    return _cache_dir(chosen and os.path.abspath(os.path.expanduser(chosen)))


@cache
def _cache_dir(chosen: str | None) -> Path:
    if chosen:
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_cache_path("trice").resolve()


def ledger_dir() -> Path:
    """The folder that `trice proxy` writes and `trice cost` reads. It may not exist yet."""
    if chosen := os.environ.get("TRICE_LEDGER_DIR"):
        return locate(chosen)
    import platformdirs

    return platformdirs.user_data_path("trice") / "ledger"


def locate(path: str | os.PathLike[str], base: Path = Path()) -> Path:
    """The absolute form of a path that a user wrote, relative to `base` or starting with `~`."""
    return Path(os.path.realpath(base / os.path.expanduser(path)))
