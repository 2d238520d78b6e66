"""History policies by name. A policy changes only texts and tool-call arguments."""

from collections.abc import Callable, Sequence
from pathlib import Path

from trice.context.history.mask import Masking
from trice.context.history.replay import replay
from trice.context.history.shrinking import Shrinking
from trice.context.history.turns import HistoryPolicy
from trice.context.plugins import blamed_on, is_plugin, load_plugin
from trice.errors import InputError
from trice.formats.trace import Message, Trace

__all__ = ["DEFAULT_HISTORY", "HistoryPolicy", "history_policy", "history_recall"]

DEFAULT_HISTORY = "compact"

_POLICIES: dict[str, Callable[[], HistoryPolicy | None]] = {
    "off": lambda: None,
    "dedupe": lambda: Shrinking(cuts=False),
    "compact": lambda: Shrinking(cuts=True),
    "mask": Masking,
}


def history_policy(name: str, base: Path = Path()) -> HistoryPolicy | None:
    """None for `off`. A user's `module:function` is looked for in `base` first."""
    if is_plugin(name):
        return _checked(name, load_plugin(name, base))
    if name not in _POLICIES:
        raise InputError(
            f"no history policy is called {name!r}; "
            f"choose {', '.join(_POLICIES)} or module:function"
        )
    return _POLICIES[name]()


def history_recall(trace: Trace, policy: HistoryPolicy) -> float | None:
    """Of what the agent's actions needed from earlier messages, the share that `policy` shows."""
    return replay(trace, policy).recall.share


def _checked(name: str, function: HistoryPolicy) -> HistoryPolicy:
    def policy(messages: Sequence[Message]) -> list[Message]:
        with blamed_on(name):
            shown = list(function(list(messages)))
        if len(shown) != len(messages) or not all(isinstance(each, Message) for each in shown):
            raise InputError(
                f"the policy {name} must return one Message for each of the {len(messages)} "
                "that it is given"
            )
        return shown

    return policy
