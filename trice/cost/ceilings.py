"""The changes that might save most, each with the most that it could have saved.

Every ceiling takes the agent to do just what it did. Only `trice try` can show whether it would.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from trice.context.tokens import BYTES_PER_TOKEN
from trice.cost import compaction
from trice.cost.calls import HOUR_CACHE, NOTES, SHORT_CACHE, TOOL
from trice.cost.causes import PREFIX
from trice.cost.prices import cheaper_than
from trice.cost.rows import Row

BUDGET = 50
"""US dollars, in the commands that are suggested."""
_REPRICED = "recorded calls, priced again"
_RECENT_DAYS = 5
_MOST_TOOLS = 8
_NEEDED_TOOLS = {TOOL + name for name in ("Bash", "Read", "Edit", "Write", "ToolSearch")}
"""A few short sessions may not call these, but the agent can't work without them."""
_SMALLEST_SHARE = 0.005
"""Of the whole bill. A smaller change is not worth a test."""
_NOTES_FILES = {
    "claude-code": "CLAUDE.md",
    "codex": "AGENTS.md",
    "gemini-cli": "GEMINI.md",
    "opencode": "AGENTS.md",
}
_OPENAI = r"gpt-|codex-|o\d"
_MODELS_REACHED = {
    "claude-code": "claude-",
    "gemini-cli": "gemini-",
    **dict.fromkeys(("codex", "opencode", "aider", "mini-swe-agent"), _OPENAI),
}
"""For each bundled profile, how the names begin of the models at its own provider."""
_LIFETIMES = {
    HOUR_CACHE: ("Keep the cache for an hour", "env.ENABLE_PROMPT_CACHING_1H=1"),
    SHORT_CACHE: ("Keep the cache for five minutes", "env.FORCE_PROMPT_CACHING_5M=1"),
}


class Ceiling(Struct):
    kind: str
    label: str
    agent: str
    cost: float
    """The most that it could have taken off the recorded bill."""
    monthly: float | None
    """The same for 30 days. None if the logs have no dates."""
    basis: str
    variant: str
    command: str


class Sample(NamedTuple):
    """What the replay of some of an agent's logs says of all of them."""

    dollars: float
    """What the history policy would have saved."""
    replayed: int
    logs: int


class _Idea(NamedTuple):
    kind: str
    label: str
    variant: str
    cost: float
    basis: str = _REPRICED


def ceilings_of(
    rows: Sequence[Row],
    unused: Mapping[str, Mapping[str, float]],
    samples: Mapping[str, Sample],
    months: float | None,
) -> list[Ceiling]:
    """Largest first. `unused` and `samples` are by agent."""
    found, least = [], _SMALLEST_SHARE * sum(sum(row.dollars) for row in rows)
    for agent in sorted({row.agent for row in rows}):
        own = [row for row in rows if row.agent == agent]
        ideas = [*_models(own), *_notes(agent, own), *_tools(unused.get(agent, {}))]
        ideas += [_history(samples[agent])] if agent in samples else ()
        ideas += [_compaction(own), *_lifetimes(own)] if agent == "claude-code" else ()
        for kind, label, variant, cost, basis in ideas:
            if cost > least:
                monthly = cost / months if months else None
                command = _try_command(agent, _baseline(own, variant), variant)
                found.append(Ceiling(kind, label, agent, cost, monthly, basis, variant, command))
    return sorted(found, key=lambda ceiling: -ceiling.cost)


def _try_command(agent: str, model: str | None, variant: str) -> str:
    """An agent that TRICE has no profile for is left for the user to name."""
    words = ["trice", "try"]
    words += ["--agent", agent] if agent in _MODELS_REACHED else ()
    words += ["--model", model] if model else ()
    if model and not re.match(_MODELS_REACHED.get(agent, ""), model):
        words += ["--upstream", "YOUR_GATEWAY_URL"]
    return shlex.join([*words, "--budget", str(BUDGET), "--variant", variant])


def _baseline(rows: Sequence[Row], variant: str) -> str | None:
    """The model to test against: the dearest in main conversations of the last days worked."""
    own = [row for row in rows if row.causes.get(PREFIX)]
    own = [row for row in own if variant == f"model={cheaper_than(row.model)}"] or own
    days = sorted({row.day for row in own})[-_RECENT_DAYS:]
    dollars = defaultdict[str, float](float)
    for row in own:
        dollars[row.model.partition("+")[0]] += sum(row.dollars) * (row.day in days)
    return largest_first(dollars)[0][0] if dollars else None


def _models(rows: Sequence[Row]) -> Iterator[_Idea]:
    dollars = defaultdict[str, float](float)
    for row in rows:
        if row.with_cheaper_model and (model := cheaper_than(row.model)):
            dollars[model] += row.with_cheaper_model
    for model, cost in largest_first(dollars)[:1]:
        yield _Idea("model", f"Use {model}", f"model={model}", cost)


def _notes(agent: str, rows: Sequence[Row]) -> Iterator[_Idea]:
    """A log that does not show the notes file is taken to have had the one that is there today."""
    dollars: dict[str, float] = {}
    rates: dict[str, float] = {}
    for row in rows:
        rates[row.project] = rates.get(row.project, 0) + row.prefix_rate
        for name, cost in row.fixed.items():
            if name.startswith(NOTES) and not name.startswith(NOTES + os.pardir):
                dollars[name.removeprefix(NOTES)] = dollars.get(name.removeprefix(NOTES), 0) + cost
    if usual := _NOTES_FILES.get(agent):
        for project, rate in rates.items():
            if os.path.isabs(project) and os.path.isfile(path := os.path.join(project, usual)):
                tokens = os.path.getsize(path) / BYTES_PER_TOKEN
                dollars[usual] = dollars.get(usual, 0) + rate * tokens
    for name, cost in dollars.items():
        yield _Idea("notes", f"Shorten {name}", f"remove={name}", cost)


def _tools(unused: Mapping[str, float]) -> Iterator[_Idea]:
    spare = [(name, cost) for name, cost in largest_first(unused) if name not in _NEEDED_TOOLS]
    if dearest := spare[:_MOST_TOOLS]:
        names = ",".join(name.removeprefix(TOOL) for name, _ in dearest)
        cost = sum(cost for _, cost in dearest)
        label = "Leave out tools that were never called"
        basis = _REPRICED + "; a test has none of your own MCP servers" * ("mcp__" in names)
        yield _Idea("tools", label, f"without-tools={names}", cost, basis)


def _compaction(rows: Sequence[Row]) -> _Idea:
    return _Idea(
        "compaction",
        f"Compact at about {round(compaction.LIMIT, -4):,} tokens",
        f"env.CLAUDE_CODE_AUTO_COMPACT_WINDOW={compaction.WINDOW}",
        sum(row.with_earlier_compaction for row in rows),
    )


def _lifetimes(rows: Sequence[Row]) -> Iterator[_Idea]:
    basis = "replay of all calls; a test has none of your idle gaps"
    for change, (label, variant) in _LIFETIMES.items():
        cost = sum(row.with_lifetime.get(change, 0) for row in rows)
        yield _Idea("cache_lifetime", label, variant, cost, basis)


def _history(sample: Sample) -> _Idea:
    basis = f"replay of {sample.replayed:,} of {sample.logs:,} logs"
    return _Idea("history", "Shorten old tool results", "history=compact", sample.dollars, basis)


def largest_first(dollars: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(dollars.items(), key=lambda item: (-item[1], item[0]))
