"""Readers and writers between the one trace model and other formats.

The readers are imported on first use, since `trice cost` needs none of them for a cached log.
"""

import importlib
from typing import TYPE_CHECKING, Any

from trice.traces.finding import trace_files

if TYPE_CHECKING:
    from trice.traces.reading import FORMATS, read_traces

__all__ = ["FORMATS", "read_traces", "trace_files"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'trice.traces' has no attribute {name!r}")
    return getattr(importlib.import_module("trice.traces.reading"), name)
