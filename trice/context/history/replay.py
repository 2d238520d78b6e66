"""Send a recorded run's requests through a policy: tokens, the input bill and recall.

The replies are the recorded ones, so a replay can't show how a model would have reacted.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, takewhile
from operator import add, is_not

from trice.context.history.billing import Assumptions, Biller
from trice.context.history.occasion import Shown
from trice.context.history.recall import Evidence, Recall
from trice.context.history.recorded import Request, Stretch, stretches_of
from trice.context.history.shrinking import History
from trice.context.history.texts import size_of
from trice.context.history.turns import HistoryPolicy, Kind, kinds_of
from trice.context.tokens import estimate
from trice.errors import InputError
from trice.formats.trace import Event, Message, Trace

AS_RECORDED = Assumptions()


@dataclass(frozen=True)
class Spend:
    tokens: int = 0
    """Of the messages, summed over requests."""
    bill: float = 0
    """For all input, the fixed prefix included. In dollars, if each model's price is known."""

    def __add__(self, other: Spend) -> Spend:
        return Spend(self.tokens + other.tokens, self.bill + other.bill)


@dataclass(frozen=True)
class Replay:
    """Of one request, or added up over a trace or over many."""

    requests: int = 0
    recorded: Spend = field(default_factory=Spend)
    replayed: Spend = field(default_factory=Spend)
    """Both bills are the model's, so that only the change tells them apart."""
    recall: Recall = field(default_factory=Recall)
    cache_breaks: int = 0
    """Requests in which a message changed that the cache still held."""
    cold_cuts: int = 0
    """Those in which one changed while the cache was cold anyway."""
    bound_requests: int = 0
    """Those to a model for which no old message may change."""
    billed: float = 0
    """Dollars for the input as the provider counted it, where that and the price are known."""

    def __add__(self, other: Replay) -> Replay:
        return Replay(*map(add, vars(self).values(), vars(other).values(), strict=True))

    @property
    def token_saving(self) -> float | None:
        return 1 - self.replayed.tokens / self.recorded.tokens if self.recorded.tokens else None

    @property
    def bill_saving(self) -> float | None:
        return 1 - self.replayed.bill / self.recorded.bill if self.recorded.bill else None


@dataclass(frozen=True)
class Step:
    index: int
    """Of the reply, in the trace's messages."""
    replay: Replay
    lost: tuple[str, ...]
    """What the reply needed and could not have seen."""


@dataclass(frozen=True)
class Hidden:
    """A message that the policy shortened. Sizes are in characters."""

    index: int
    kind: Kind
    size: int
    shown_size: int


def replay(
    trace: Trace,
    policy: HistoryPolicy | None,
    count: Callable[[str], int] = estimate,
    assumptions: Assumptions = AS_RECORDED,
    *,
    recall: bool = True,
) -> Replay:
    """The whole trace, with its subagents. Without `recall` it takes about half as long."""
    threads = [(trace.messages, trace.events), *((aside, ()) for aside in trace.asides)]
    steps = (_steps(*thread, policy, count, assumptions, recall) for thread in threads)
    return sum((step.replay for thread in steps for step in thread), Replay())


def replay_steps(
    trace: Trace, policy: HistoryPolicy | None, count: Callable[[str], int] = estimate
) -> Iterator[Step]:
    """Each request of the main conversation."""
    return _steps(trace.messages, trace.events, policy, count, AS_RECORDED, True)


def hidden_at(trace: Trace, policy: HistoryPolicy, index: int) -> list[Hidden]:
    """What was shortened in the request that `trace.messages[index]` answers."""
    messages = (*trace.messages[:index], Message(role="assistant"))
    if index < len(trace.messages):
        messages = trace.messages[: index + 1]
    last: tuple[Stretch, Shown] | None = None
    for stretch, _, shown in _shown(messages, trace.events, policy, Biller(AS_RECORDED)):
        last = stretch, shown
    if not last:
        return []
    stretch, sent, kinds = last[0], last[1].messages, kinds_of(last[0].messages)
    return [
        Hidden(stretch.indices[at], kinds[at], size_of(stretch.messages[at]), size_of(sent[at]))
        for at in _differences(stretch.messages, sent, 0)
    ]


def _shown(
    messages: Sequence[Message],
    events: Sequence[Event],
    policy: HistoryPolicy | None,
    biller: Biller,
) -> Iterator[tuple[Stretch, Request, Shown]]:
    history = History(policy or list)
    for stretch in stretches_of(messages, events):
        biller.begin(stretch)
        for request in stretch.requests:
            occasion = biller.receive(request)
            yield stretch, request, history.show(stretch.messages[: request.length], occasion)


def _steps(
    messages: Sequence[Message],
    events: Sequence[Event],
    policy: HistoryPolicy | None,
    count: Callable[[str], int],
    assumptions: Assumptions,
    recall: bool,
) -> Iterator[Step]:
    def tokens_in(message: Message) -> int:
        return count(message.text) + sum(count(call.arguments) for call in message.tool_calls)

    biller = Biller(assumptions)
    sent: list[Message] = []
    for stretch, request, shown in _shown(messages, events, policy, biller):
        if request is stretch.requests[0]:
            sent, sizes, recorded = [], list[int](), 0
            evidence = Evidence(stretch.messages) if recall else None
        start, previous, sent = len(sent), sent, shown.messages
        sizes += map(tokens_in, stretch.messages[start : request.length])
        recorded += sum(sizes[start:])
        changed = _differences(previous, sent, 0) + _differences(stretch.messages, sent, start)
        for at in changed:
            if stretch.messages[at].role == "system" or stretch.messages[at].role != sent[at].role:
                number = stretch.indices[at] + 1
                raise InputError(
                    f"the history policy changed the system prompt or a role (message {number})"
                )
            sizes[at] = tokens_in(sent[at])
        unchanged = min([start, *changed])
        bills = biller.bill(request, shown, unchanged)
        found, lost = Recall(), list[str]()
        if evidence:
            evidence.show(sent, changed)
        # A reply that another log holds too is counted there. The policy has still followed it.
        if request.reply.copied:
            continue
        replies = takewhile(
            _is_reply, map(messages.__getitem__, range(request.index, len(messages)))
        )
        for own, missed in map(evidence.recall, replies) if evidence else ():
            found, lost = found + own, lost + missed
        price = biller.price(request)
        cost = price and request.usage and price.cost(request.usage, request.reply.hour_writes)
        result = Replay(
            requests=1,
            recorded=Spend(recorded, bills[0]),
            replayed=Spend(sum(sizes), bills[1]),
            recall=found,
            cache_breaks=int(unchanged < start and shown.cut != "cold"),
            cold_cuts=int(shown.cut == "cold"),
            bound_requests=int(shown.is_bound),
            billed=cost.total - cost.output if cost else 0,
        )
        yield Step(request.index, result, tuple(lost))


def _is_reply(message: Message) -> bool:
    return message.role == "assistant"


def _differences(old: Sequence[Message], new: Sequence[Message], start: int) -> list[int]:
    """The places from `start` on where both have a message, and the two differ."""
    others = compress(range(start, len(new)), map(is_not, old[start:], new[start:], strict=False))
    return [at for at in others if old[at] != new[at]]
