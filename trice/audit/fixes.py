"""The fixes that findings call for. Their texts are fixed, so no trace can write a prompt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trice.formats.audit import Finding, Fix, FixKind, Risk
from trice.traces.values import grouped

# A shell has no schema that could keep a command from failing.
_IS_SHELL = re.compile("shell|bash|terminal", re.I)


class Remedy(NamedTuple):
    """One kind of fix: its risk, the signals that call for it, and its text."""

    risk: Risk
    """`safe` changes wording, `review` may change actions, and `manual` is a change to a tool."""
    signals: tuple[str, ...]
    text: str


REMEDIES: dict[FixKind, Remedy] = {
    "tool_schema": Remedy(
        "manual",
        ("tool_accuracy",),
        "Mark what the tool needs as required in its schema, and say in its description what "
        "these calls got wrong.",
    ),
    "termination_guard": Remedy(
        "review",
        ("loops", "redundancy"),
        "Do not repeat a call unless something has changed since. If it fails twice in the same "
        "way, try another approach or say what blocks you.",
    ),
    "context_compression": Remedy(
        "safe",
        ("context_reuse", "novelty"),
        "Refer to what is already in the conversation, and do not copy it out again.",
    ),
    "verbosity_reduction": Remedy(
        "safe",
        ("verbosity", "compression", "reasoning_depth", "observation_share"),
        "Make each point once, in plain words, with no filler.",
    ),
    "hedge_reduction": Remedy(
        "safe",
        ("hedging",),
        "Leave out compliments, apologies and preambles. State a doubt once, where it matters.",
    ),
    "reformulation_guard": Remedy(
        "safe", ("restating",), "Do not open a reply by repeating the request."
    ),
    "goal_anchor": Remedy(
        "review",
        ("goal_advancement",),
        "Take only actions that the task needs. Do not restate the task to check this.",
    ),
}


def fixes_for(findings: Sequence[Finding]) -> list[Fix]:
    """Return the fixes that the findings call for, with the largest estimated saving first."""
    by_signal = grouped(findings, lambda finding: finding.signal)
    fixes = []
    for kind, remedy in REMEDIES.items():
        found = [finding for signal in remedy.signals for finding in by_signal.get(signal, ())]
        targets = grouped(found, lambda f: f.tool) if remedy.risk == "manual" else {"prompt": found}
        fixes += [
            Fix(
                kind=kind,
                risk=remedy.risk,
                target=target,
                text=remedy.text,
                steps=tuple(sorted({finding.step for finding in group})),
                estimated_tokens=wasted_tokens(group),
                dollars=wasted_dollars(group),
            )
            for target, group in targets.items()
            if target and group and not _IS_SHELL.search(target)
        ]
    return sorted(fixes, key=lambda fix: (-(fix.dollars or 0), -fix.estimated_tokens))


def wasted_tokens(findings: Sequence[Finding]) -> int:
    """Add up the findings' tokens. Findings on one step overlap, so only its largest counts."""
    by_step = grouped(findings, lambda finding: finding.step)
    return sum(max(finding.tokens for finding in group) for group in by_step.values())


def wasted_dollars(findings: Sequence[Finding]) -> float | None:
    """Add up their dollars in the same way. None if they have no price."""
    if any(finding.dollars is None for finding in findings):
        return None
    by_step = grouped(findings, lambda finding: finding.step)
    return round(sum(max(f.dollars or 0 for f in group) for group in by_step.values()), 6)
