"""The published baseline: every tool output but the last few gives way to a placeholder."""

from collections.abc import Sequence

from trice.context.history.turns import Authors
from trice.formats.trace import Message


class Masking:
    """The window moves `batch` outputs at a time.

    It remembers the last request only to be quick, and serves one thread at a time.
    """

    def __init__(self, keep: int = 10, batch: int = 1) -> None:
        self._keep, self._batch = keep, batch
        self._forget()

    def _forget(self) -> None:
        self._received: tuple[Message, ...] = ()
        self._shown: list[Message] = []
        self._outputs: list[int] = []
        self._authors, self._masked = Authors(), 0

    def __call__(self, messages: Sequence[Message]) -> list[Message]:
        messages = tuple(messages)
        if messages[: len(self._received)] != self._received:
            self._forget()
        for message in messages[len(self._received) :]:
            if self._authors.kind(message) == "output":
                self._outputs.append(len(self._shown))
            self._shown.append(message)
        due = max(len(self._outputs) - self._keep, 0) // self._batch * self._batch
        for index in self._outputs[self._masked : due]:
            lines = messages[index].text.count("\n") + 1
            self._shown[index] = messages[index].model_copy(
                update={"text": f"[old output: {lines} lines omitted]"}
            )
        self._received, self._masked = messages, due
        return list(self._shown)


def mask(messages: Sequence[Message], keep: int = 10, batch: int = 1) -> list[Message]:
    return Masking(keep, batch)(messages)
