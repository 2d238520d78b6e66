"""What every rendering is made from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from trice.formats.plan import Plan, TrialKey
from trice.formats.receipt import Attempt, Receipt
from trice.formats.summary import Summary


class Results(NamedTuple):
    plan: Plan
    receipts: Sequence[Receipt]
    """Those that the figures rest on, in the order of their keys."""
    summary: Summary
    evidence_root: str
    read: Callable[[str], bytes]
    """A file, by its name in the out directory. It raises `InputError` for a withheld one."""
    has_divergences: bool
    attempts: Sequence[Attempt] = ()

    @property
    def trials(self) -> list[TrialKey]:
        """Those that the figures should rest on, with a verdict or without, in order."""
        ungraded = set(self.summary.ungraded)
        lacking = (key for key in self.plan.trials() if key.folder in ungraded)
        return sorted({*lacking, *(receipt.key for receipt in self.receipts)})
