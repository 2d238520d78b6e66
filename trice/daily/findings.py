"""What `trice audit` finds in the conversations that pass through a proxy.

The ledger holds no text to audit. So the latest request of each of the largest conversations,
which repeats all that came before, is kept in memory.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from trice.audit.scoring import Unscorable, audit
from trice.formats.audit import Settings
from trice.formats.trace import Trace
from trice.meter.requests import Request
from trice.traces.conversation import MALFORMED, messages_of
from trice.traces.values import grouped

KEPT = 20
_SHOWN = 3


@dataclass
class _Latest:
    request: Request

    @cached_property
    def findings(self) -> list[str]:
        """Only names of signals and counts, since a finding's own words may quote the agent."""
        with suppress(Unscorable, *MALFORMED):
            assert self.request.wire
            trace = Trace(messages=tuple(messages_of(self.request.wire.turns(self.request.sent))))
            by_signal = grouped(audit(trace, Settings(replay=False)).findings, lambda f: f.signal)
            wasted = {signal: sum(f.tokens for f in own) for signal, own in by_signal.items()}
            return [
                f"{signal.replace('_', ' ')}: {len(by_signal[signal]):,} found, "
                f"about {wasted[signal]:,} tokens"
                for signal in sorted(wasted, key=wasted.__getitem__, reverse=True)[:_SHOWN]
                if wasted[signal]
            ]
        return []


class Findings:
    def __init__(self) -> None:
        self._latest: dict[str, _Latest] = {}

    def note(self, conversation: str, request: Request) -> None:
        if request.wire and not request.wire.is_partial(request.sent):
            self._latest[conversation] = _Latest(request)
        if len(self._latest) > KEPT:
            del self._latest[min(self._latest, key=lambda c: len(self._latest[c].request.body))]

    def of(self, conversation: str) -> list[str] | None:
        """The largest first. None if the conversation is not at hand. An audit may be slow."""
        latest = self._latest.get(conversation)
        return latest.findings if latest else None
