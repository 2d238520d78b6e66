"""What every rendering is made from."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from trice.formats.plan import Plan, TrialKey
from trice.formats.receipt import Attempt, Receipt
from trice.formats.summary import Summary


class Results(NamedTuple):
    plan: Plan
    receipts: Sequence[Receipt]
    """In the order of their keys."""
    summary: Summary
    evidence_root: str
    read: Callable[[str], bytes]
    """A public file, by its name in the out directory."""
    has_divergences: bool
    attempts: Sequence[Attempt] = ()
    trials: Collection[TrialKey] = ()
    """Those that the figures should rest on, with a verdict or without."""
