"""TRICE: does a change to a coding agent lower the bill without breaking its work?

Each name is imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trice.api import LiveTask, run_live_learning_loop, run_suite
    from trice.daily.capturing import capture
    from trice.tables.analysis import analyze
    from trice.traces.tracer import Tracer
    from trice.verify.api import verify_bundle, verify_manifest

_HOMES = {
    "LiveTask": "trice.api",
    "Tracer": "trice.traces.tracer",
    "analyze": "trice.tables.analysis",
    "capture": "trice.daily.capturing",
    "run_live_learning_loop": "trice.api",
    "run_suite": "trice.api",
    "verify_bundle": "trice.verify.api",
    "verify_manifest": "trice.verify.api",
}
__all__ = [
    "LiveTask",
    "Tracer",
    "analyze",
    "capture",
    "run_live_learning_loop",
    "run_suite",
    "verify_bundle",
    "verify_manifest",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trice' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
