"""When `compact` cuts a conversation's old outputs, and from where.

A cut makes the provider write all that follows it again. That is free where the cache is cold
anyway. Elsewhere it must be likely to pay, and may not take the bill so far much above that of the
untouched conversation, wherever the run ends.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from trice.context.cache import Prompt, PromptCache, Split
from trice.context.history.attention import Attention
from trice.context.history.conversation import Conversation
from trice.context.history.entries import Entry, Gaps
from trice.context.history.occasion import Occasion, Shown, add_message
from trice.context.history.texts import size_of
from trice.context.history.turns import is_request_end
from trice.context.history.views import View
from trice.context.tokens import BYTES_PER_TOKEN
from trice.formats.trace import Message

HORIZON = 12
"""A cut of cached text must pay for itself within this many requests."""
SMALLEST_CUT = 0.02
"""It must also remove this share of the request."""
OVERDRAFT = 0.01
"""No cut takes the bill so far more than this above that of the untouched conversation."""
_MARKER_SIZE = 25
LOOK = 12


class Cutter:
    """Follows one conversation through a model of the provider's cache."""

    def __init__(self, conversation: Conversation, cache: PromptCache) -> None:
        self.conversation, self._cache = conversation, cache
        self._attention = Attention()
        self._head: object = None
        self._unseen: list[float] = []
        """For each message, the size of what came with it that no message holds."""
        self._prompt, self._plain = Prompt(), Prompt()
        """As shown, and as the agent sent it. Part 1 is the head, and each message is one more."""
        self._bill = self._plain_bill = 0.0
        self._looked_step = 0

    def branch(self, length: int) -> Cutter:
        """A copy that has seen only the first `length` messages."""
        copy = Cutter(self.conversation.branch(length), self._cache)
        copy._unseen, copy._bill, copy._plain_bill = (
            self._unseen[:length],
            self._bill,
            self._plain_bill,
        )
        for reply in copy.conversation.replies_from(0):
            copy._attention.note(reply)
        return copy

    def show(self, messages: tuple[Message, ...], occasion: Occasion, is_bound: bool) -> Shown:
        """`messages` begin with those that were received. Nothing is cut while it `is_bound`."""
        conversation, rules = self.conversation, occasion.rules
        self._receive(messages, occasion)
        cut: Literal["cold", "warm"] | None = None
        mark = None
        if not is_bound:
            held = self._held(occasion)
            if (start := self._cut(occasion, held)) is not None:
                cut = "warm" if start + 1 < held and rules.read < rules.write else "cold"
                mark = self._mark_before(start, occasion) if cut == "warm" else None
        self._bill += rules.bill(
            self._cache.send(rules, self._prompt, self._marks(mark), occasion.now)
        )
        return Shown(list(conversation.shown), cut, mark, is_bound)

    def _receive(self, messages: tuple[Message, ...], occasion: Occasion) -> None:
        conversation, known = self.conversation, len(self._unseen)
        conversation.extend(messages)
        for reply in conversation.replies_from(known):
            self._attention.note(reply)
        if known < len(messages):
            self._unseen += [0] * (len(messages) - known)
            self._unseen[known] = max(occasion.unseen - sum(self._unseen), 0)
        if occasion.head != self._head or not self._prompt:
            self._head, self._prompt, self._plain = occasion.head, Prompt(), Prompt()
            self._prompt.append(("shown", occasion.head), 0)
            self._plain.append(("plain", occasion.head), 0)
        self._fill(self._prompt, conversation.shown)
        self._fill(self._plain, messages)
        plain = self._cache.send(occasion.rules, self._plain, self._marks(None), occasion.now)
        self._plain_bill += occasion.rules.bill(plain)

    def _fill(self, prompt: Prompt, messages: Sequence[Message]) -> None:
        for at in range(len(prompt) - 1, len(messages)):
            add_message(
                prompt, messages[at], (size_of(messages[at]) + self._unseen[at]) / BYTES_PER_TOKEN
            )

    def _marks(self, added: int | None) -> list[int]:
        """Agents mark the end of the system prompt and the end of the request."""
        received = self.conversation.received
        system = [2] if received and received[0].role == "system" else []
        return [*system, *([added + 1] if added else []), len(received) + 1]

    def _mark_before(self, start: int, occasion: Occasion) -> int | None:
        """The end of the last request that lies wholly before message `start`."""
        if not (occasion.may_mark and occasion.rules.entries == "marks"):
            return None
        received = self.conversation.received
        return next((at for at in range(start, 0, -1) if is_request_end(received, at)), None)

    def _held(self, occasion: Occasion) -> int:
        """The parts that the cache may still hold. In doubt it does, so that no cut seems free."""
        rules = occasion.rules
        return self._cache.found(
            rules, self._prompt, self._marks(None), occasion.now - rules.grace_s
        )

    def _cut(self, occasion: Occasion, held: int) -> int | None:
        """Shorten old outputs if that pays. Returns the first message that changed."""
        conversation, rules, tokens = self.conversation, occasion.rules, self._prompt.tokens
        total = tokens[-1]
        usual = rules.bill(Split(tokens[held], total - tokens[held]))
        first = self._first_to_consider(held, occasion)
        if first is None:
            return None
        entries, old = conversation.entries[first:], conversation.views[first:]
        wanted = self._attention.gaps(entries)

        def kept(start: int) -> float:
            marks = self._marks(self._mark_before(start, occasion))
            return tokens[self._cache.found(rules, self._prompt, marks, occasion.now, start + 1)]

        def profit(read: float, gain: float) -> float:
            extra = rules.bill(Split(read, total - gain - read)) - usual
            if extra > 0 and (
                gain < SMALLEST_CUT * total
                or self._bill + usual + extra > self._plain_bill * (1 + OVERDRAFT)
            ):
                return 0
            return rules.read * gain * HORIZON - extra

        # The later the cut, the more of the cache survives and the less there is to gain.
        gains = list(
            accumulate(map(_likely_gain, entries[::-1], old[::-1], wanted[::-1], strict=True))
        )[::-1]
        options = [(at, kept(first + at)) for at, view in enumerate(old) if wanted[at] != view.gaps]
        if not options:
            return None
        at, read = max(options, key=lambda option: profit(option[1], gains[option[0]]))
        if profit(read, gains[at]) <= 0:
            return None
        conversation.unshow_from(first + at)
        for gaps in wanted[at:]:
            conversation.show_next(gaps)
        gain = sum(view.size for view in old[at:]) - sum(
            v.size for v in conversation.views[first + at :]
        )
        if profit(read, gain / BYTES_PER_TOKEN) <= 0:
            conversation.unshow_from(first + at)
            for view in old[at:]:
                conversation.push(view)
            return None
        self._prompt.truncate(first + at + 1)
        self._fill(self._prompt, conversation.shown)
        return first + at

    def _first_to_consider(self, held: int, occasion: Occasion) -> int | None:
        """Looking costs a pass over the outputs, so a warm past is looked at seldom."""
        entries, step = self.conversation.entries, self.conversation.step
        if not entries:
            return None
        if held - 1 < len(entries) / 2 or step - self._looked_step >= step / LOOK:
            self._looked_step = step
            return 0
        first = len(entries)
        while first and entries[first - 1].step > step - RECENT:
            first -= 1
        return first


RECENT = 6


def _likely_gain(entry: Entry, view: View, gaps: list[Gaps]) -> float:
    """In tokens."""
    if gaps == view.gaps:
        return 0
    passages = zip(entry.passages, gaps, strict=True)
    hidden = sum(passage.size(*gap) - _MARKER_SIZE for passage, own in passages for gap in own)
    return max(view.size - (size_of(entry.message) - hidden), 0) / BYTES_PER_TOKEN
