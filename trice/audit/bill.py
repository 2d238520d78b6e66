"""Where the input went, and what each history policy would have made of the same run."""

import heapq
from itertools import pairwise

from trice.audit.pricing import StepCosts
from trice.audit.steps import Run
from trice.context.history import history_policy
from trice.context.history.replay import replay
from trice.formats.audit import Bill, CacheBreak, PolicyReplay, ResentOutput
from trice.formats.trace import Trace

POLICIES = ("dedupe", "compact", "mask")
_SMALLEST_CACHED = 1024


def bill_of(run: Run, costs: StepCosts | None) -> Bill | None:
    """Split the input by who wrote it, counting each message once for every request that held it.

    Returns None if the trace holds no conversation.
    """
    messages = run.trace.messages
    if not any(message.text for message in messages) or any(step.context for step in run.steps):
        return None
    tokens = [size * calls for size, calls in zip(run.sizes, run.times_sent, strict=True)]
    dollars = [size * costs.sending(i) for i, size in enumerate(run.sizes)] if costs else None
    outputs = {step.result_index: step for step in run.steps if step.result_index is not None}
    output = sum(tokens[index] for index in outputs)
    agent = sum(tokens[i] for i, message in enumerate(messages) if message.role == "assistant")
    largest = [
        ResentOutput(
            step=outputs[index].number,
            tool=outputs[index].tool or "",
            size=run.sizes[index],
            calls=run.times_sent[index],
            tokens=tokens[index],
            dollars=round(dollars[index], 6) if dollars else None,
        )
        for index in heapq.nlargest(5, outputs, key=lambda index: (dollars or tokens)[index])
        if tokens[index]
    ]
    usage = run.trace.total_usage
    return Bill(
        instructions=sum(tokens) - agent - output,
        agent=agent,
        output=output,
        recorded=usage and usage.input_tokens,
        largest=tuple(largest),
        cache_breaks=_cache_breaks(run, costs),
    )


def replay_policies(trace: Trace) -> dict[str, PolicyReplay]:
    """Replay the trace under each built-in history policy."""
    found = {}
    for name in POLICIES:
        policy = history_policy(name)
        assert policy
        result = replay(trace, policy)
        found[name] = PolicyReplay(
            token_saving=_rounded(result.token_saving),
            bill_saving=_rounded(result.bill_saving),
            recall=_rounded(result.recall.share),
        )
    return found


def _cache_breaks(run: Run, costs: StepCosts | None) -> tuple[CacheBreak, ...] | None:
    """Find the calls that read from the cache under half of what the call before had sent.

    Returns None if the run used no cache.
    """
    first_steps = {step.index: step.number for step in reversed(run.steps)}
    calls = [(i, m.usage) for i, m in enumerate(run.trace.messages) if m.usage and i in first_steps]
    if not any(usage.cache_read or usage.cache_write for _, usage in calls):
        return None
    compactions = [event.after for event in run.trace.events if event.kind == "compaction"]
    breaks = []
    for (last, before), (index, usage) in pairwise(calls):
        reusable = min(before.input_tokens, usage.input_tokens)
        if reusable >= _SMALLEST_CACHED and usage.cache_read < reusable / 2:
            missed = reusable - usage.cache_read
            # A compaction replaces the conversation, so no cache could have saved anything.
            avoidable = 0 if any(last < after <= index for after in compactions) else missed
            dollars = round(costs.cache_miss(index, avoidable), 6) if costs else None
            breaks.append(CacheBreak(step=first_steps[index], tokens=missed, dollars=dollars))
    return tuple(breaks)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
