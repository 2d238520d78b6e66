"""Split a trace into steps: each tool call with its result, and each reply that calls none."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from trice.audit.actions import Action, call_action, command_action
from trice.audit.words import COMMON, words_of
from trice.context.history.texts import action_of, action_spans
from trice.context.history.turns import is_request_end, kinds_of
from trice.context.tokens import estimate
from trice.formats.trace import Message, Trace
from trice.traces.values import grouped

_OPENS_ERROR = re.compile(
    r"""\s*(?:<observation>|OBSERVATION:|<tool_use_error>)?\s*(?:
        (?i:(?:\w+\ )?error\b\s*[:\]]|error\ executing|\{\s*"error":\s*["{]|exit\ code:?\ [1-9])
      | Traceback\ \(most | <returncode>-?[1-9] | \{\s*"(?:returncode|exit_code)":\s*-?[1-9]
      | No\ replacement\ was\ performed | Your\ proposed\ edit\ has\ introduced
    )""",
    re.X,
)
_ENDS_IN_ERROR = re.compile(r"exit code -?[1-9]\d*\.?\]\s*\Z")
HARNESS_COMPLAINS = re.compile(
    r"Please always provide EXACTLY ONE|The last command <command>|Your output was not formatted"
)
_REJECTED_BY_USER = re.compile(
    r"The user doesn't want to (?:proceed|take)|\[Request interrupted by user"  # Claude Code
    r"|(?:exec command|patch) rejected by user"  # Codex
    r"|\[Operation Cancelled\]"  # Gemini CLI
    r"|The user rejected permission"  # opencode
)
_PROBES = re.compile(r"test|repro|grep|\brg |\bdiff ")
_MISUSE = ("not found", "No such file", "usage:", "No module named", "SyntaxError", "timed out")
_LONGEST_CYCLE = 4
_DURATION = re.compile(r"\d+(?:\.\d+)? ?m?s(?:econds)?\b")


@dataclass(slots=True)
class Step:
    """One tool call with its result, or one reply that calls no tool."""

    number: int
    index: int
    """The index of its reply in the trace's messages."""
    turn: int
    """How many times the user had spoken."""
    request: str
    """What the user last said."""
    prose: str
    action: Action | None
    tokens: int
    """Its share of the model call that made it, input included."""
    context: str | None
    later_calls: int = 0
    """How many later requests carried its text."""
    result: str = ""
    result_index: int | None = None
    failed: bool = False
    is_mistake: bool = False
    """It failed, and was neither rejected by the user nor a test or a search that said no."""
    length: int = 0
    """The number of words in its prose."""
    words: Sequence[str] = ()
    """The first 25 of those words, or all of them if few are distinct."""
    vocabulary: Set[str] = frozenset()
    """The content words of its prose, which are all but the commonest English ones."""
    repeats: Step | None = None
    """The first step that did the same and got the same, if nothing has changed since."""
    times: int = 1
    """How often its action was done in all. It is counted on the first such step."""

    @property
    def tool(self) -> str | None:
        return self.action.tool if self.action else None

    @property
    def has_few_distinct_words(self) -> bool:
        return self.length >= 60 and len(self.vocabulary) < 0.25 * self.length


@dataclass(frozen=True)
class Run:
    """A trace, with its steps and the sizes that the signals need."""

    trace: Trace
    steps: list[Step]
    goal: str
    sizes: list[int]
    """The estimated tokens of each message."""
    times_sent: list[int]
    """How many requests held each message."""

    @property
    def estimated_tokens(self) -> int:
        """The tokens of every request and reply, estimated from the sizes of their texts."""
        sent = sum(size * calls for size, calls in zip(self.sizes, self.times_sent, strict=True))
        pairs = zip(self.sizes, self.trace.messages, strict=True)
        return sent + sum(size for size, message in pairs if message.role == "assistant")


def run_of(trace: Trace) -> Run:
    """Split a trace into steps, and mark those that repeat an earlier one."""
    messages = trace.messages
    sizes = [estimate(message.text) for message in messages]
    times_sent = sum_over_requests(trace, [int(not message.copied) for message in messages])
    builder = _StepBuilder(has_counts=any(m.total_tokens is not None for m in messages))
    held = 0
    for index, message in enumerate(messages):
        for call in message.tool_calls:
            sizes[index] += estimate(call.arguments)
        held += sizes[index]
        if message.role == "assistant":
            builder.add_reply(index, message, held, sizes[index])
        elif message.role != "system":
            builder.add_other(index, message)
    for step in builder.steps:
        step.later_calls = times_sent[step.index]
        if step.prose:
            words = words_of(step.prose)
            step.vocabulary = vocabulary = set(words)
            vocabulary -= COMMON
            step.length = len(words)
            step.words = words if step.has_few_distinct_words else words[:25]
    _link_repeats(builder.steps)
    first = builder.steps[0] if builder.steps else None
    goal = trace.goal or (first and (first.request or first.context)) or ""
    return Run(trace, builder.steps, goal, sizes, times_sent)


def sum_over_requests[N: (int, float)](trace: Trace, amounts: Sequence[N]) -> list[N]:
    """For each message, add up the amounts of the requests that held it.

    A request's amount stands at the index of its reply. Only the system prompt is taken to
    outlive a compaction, and a result that the agent's harness cleared is not sent again.
    """
    messages = trace.messages
    compactions = {event.after for event in trace.events if event.kind == "compaction"}
    clearings = grouped((e for e in trace.events if e.kind == "clearing"), lambda e: e.after)
    after_clearing: dict[str | None, N] = {}
    sums: list[N] = []
    until_compaction: N = 0
    until_end: N = 0
    for index in reversed(range(len(messages))):
        held = until_compaction - after_clearing.get(messages[index].call_id, 0)
        sums.append(until_end if messages[index].role == "system" else held)
        if index in compactions:
            until_compaction, after_clearing = 0, {}
        elif is_request_end(messages, index):
            until_compaction += amounts[index]
            until_end += amounts[index]
        for event in clearings.get(index, ()):
            after_clearing.update(dict.fromkeys(event.call_ids, until_compaction))
    return sums[::-1]


class _StepBuilder:
    """Takes a trace's messages in order, and matches each result with its call."""

    def __init__(self, has_counts: bool) -> None:
        self.steps: list[Step] = []
        self._has_counts = has_counts
        self._reply: Message | None = None
        """The last reply, unless a person has spoken since."""
        self._turn, self._request = 0, ""
        self._waiting: dict[str | None, list[Step]] = {}
        self._unanswered: Message | None = None
        """The last reply, if it called no tool: its text may hold a command."""
        self._acts_in_text = False

    def add_reply(self, index: int, reply: Message, held: int, size: int) -> None:
        """Add the steps of a reply of `size` tokens, in a conversation of `held` so far."""
        self._reply = reply
        calls, tokens = reply.tool_calls, reply.total_tokens
        if tokens is None:
            tokens = size if self._has_counts else held
        share, prose, context = tokens // (len(calls) or 1), reply.text, reply.context
        for call in calls or (None,):
            action = call_action(call.name, call.arguments) if call else None
            number = len(self.steps) + 1
            step = Step(number, index, self._turn, self._request, prose, action, share, context)
            self.steps.append(step)
            if call:
                self._waiting.setdefault(call.id or None, []).append(step)
            prose, context = "", None
        self._unanswered = None if calls else reply
        if self._acts_in_text:
            self._take_command()

    def add_other(self, index: int, message: Message) -> None:
        """Take a message as the result of a step, or else as a new turn of the user."""
        text = message.text
        complains = message.role == "user" and bool(HARNESS_COMPLAINS.match(text))
        is_result = message.role == "tool" or message.is_error is not None or complains
        if not (self.steps and (is_result or self._is_output(message))):
            self._turn, self._request = self._turn + 1, text
            self._reply = self._unanswered = None
            return
        waiting = self._waiting.get(message.call_id or None)
        step = waiting.pop(0) if waiting else self.steps[-1]
        if step.result_index is not None:
            return
        if self._unanswered and not self._acts_in_text:
            self._acts_in_text = self._take_command()
        step.result, step.result_index = text, index
        step.failed = bool(message.is_error or complains or _reads_as_error(message))
        step.is_mistake = step.failed and not (
            _REJECTED_BY_USER.search(text, 0, 100) or _is_probe(step)
        )

    def _is_output(self, message: Message) -> bool:
        return self._reply is not None and kinds_of([self._reply, message])[1] == "output"

    def _take_command(self) -> bool:
        """Make the command in the last reply's text its action, and say if there was one."""
        if not (self._unanswered and (command := action_of(self._unanswered))):
            return False
        step = self.steps[-1]
        step.prose, step.action = _without_command(command, step.prose), command_action(command)
        return True


def _without_command(command: str, text: str) -> str:
    """Return a reply's text without its command, which may stand in several blocks."""
    found = text.rfind(command)
    for start, end in action_spans(text)[::-1] if found < 0 else [(found, found + len(command))]:
        # The line before the command opens its fence.
        before = text[:start].removesuffix("\n").rpartition("\n")[0]
        text = before + text[end:].removeprefix("```")
    return text


def _is_probe(step: Step) -> bool:
    """Whether a failed command is a test or a search that ran properly and said no."""
    if not (step.action and step.action.is_shell) or HARNESS_COMPLAINS.match(step.result):
        return False
    ends = step.result[:400] + step.result[-400:]
    last = step.action.text.rpartition("\n")[2].rpartition("&&")[2]
    return bool(_PROBES.search(last)) and not any(sign in ends for sign in _MISUSE)


def _reads_as_error(message: Message) -> bool:
    """Whether a result reports a failure in its text, which is all that many tools do."""
    text = message.text
    if text.startswith("<returncode>0"):
        return False
    return bool(_OPENS_ERROR.match(text, 0, 200) or _ENDS_IN_ERROR.search(text, len(text) - 24))


def _link_repeats(steps: list[Step]) -> None:
    """Link each step to an earlier one with the same action and result.

    A step is no repeat if the user has spoken since, or if something may have changed since.
    """
    done: dict[tuple[str, str], Step] = {}
    tried: dict[tuple[str, str], Step] = {}
    turn = 0
    for step in steps:
        if step.turn != turn:
            done, turn = {}, step.turn
        if step.action is None:
            continue
        key = (step.action.tool, step.action.text)
        if (first := done.get(key)) and _same_result(first, step):
            step.repeats = first
            first.times += 1
            continue
        if step.action.changes and not (key in tried and _is_cycle(tried[key], step)):
            done = {}
        done[key] = tried[key] = step


def _is_cycle(before: Step, step: Step) -> bool:
    """Whether a change is made again within a few steps, to the same effect."""
    return step.number - before.number <= _LONGEST_CYCLE and _same_result(before, step)


def _same_result(one: Step, other: Step) -> bool:
    """Whether two results are equal, apart from a duration such as a test runner prints."""
    old, new = one.result, other.result
    if one.failed != other.failed or abs(len(old) - len(new)) > 20:
        return False
    end = max(0, len(old) - 200)
    return old == new or (
        old[:end] == new[:end] and _DURATION.sub("", old[end:]) == _DURATION.sub("", new[end:])
    )
