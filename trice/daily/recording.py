"""Calls kept in memory as a trace, with the prices at which the meter counted them."""

from dataclasses import replace

from trice.audit.scoring import audit
from trice.formats.audit import Audit, Settings
from trice.formats.metering import Call, Price, Route
from trice.formats.trace import Trace
from trice.meter.prices import list_price
from trice.meter.replies import Reply
from trice.meter.requests import Request
from trice.meter.transcript import Transcript


def billed_model(call: Call, reply: Reply) -> str | None:
    """The name that its price must stand under, with any special terms: `gpt-5+priority`."""
    model = call.model or call.requested_model
    return model and "+".join((model, *reply.terms))


class Recording:
    def __init__(self) -> None:
        self._transcript = Transcript()
        self._prices: dict[str, Price] = {}

    def add(self, route: Route, call: Call, request: Request, reply: Reply) -> None:
        """Take in a call that has ended."""
        model = billed_model(call, reply)
        if reply.message:
            billed = {"model": model, "hour_writes": call.hour_writes, "parts": call.parts}
            reply = replace(reply, message=reply.message.model_copy(update=billed))
        self._transcript.add(request, reply)
        for name, key in [(model, call.priced_as), *((p.model, p.priced_as) for p in call.parts)]:
            price = key and (route.prices.get(key) or list_price(route.local["upstream"], key))
            if name and price:
                self._prices[name] = price

    def trace(self) -> Trace:
        """The conversation that used the most tokens, with the others as its `asides`."""
        return self._transcript.trace()

    def audit(self, replay: bool | None = None) -> Audit:
        """What `trice audit` reports of the trace, at the meter's prices."""
        return audit(self.trace(), Settings(prices=dict(self._prices), replay=replay))
