"""Replay many traces through several policies, holding one trace at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from trice.context.history.billing import Assumptions
from trice.context.history.replay import AS_RECORDED, Replay, replay
from trice.context.history.turns import HistoryPolicy
from trice.formats.replay import PolicyReplay, TraceReplay
from trice.formats.trace import Trace


@dataclass(frozen=True)
class _Total:
    replay: Replay = field(default_factory=Replay)
    cost: float | None = 0
    """The whole recorded bill. None once any part of it is unknown."""
    saved: float = 0
    """The modelled saving, scaled to what was really billed."""

    def __add__(self, other: _Total) -> _Total:
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return _Total(self.replay + other.replay, cost, self.saved + other.saved)


def replay_all(
    traces: Iterable[tuple[str, Trace]],
    policies: Mapping[str, HistoryPolicy | None],
    count: Callable[[str], int],
    assumptions: Assumptions = AS_RECORDED,
) -> tuple[PolicyReplay, ...]:
    """`traces` come with their labels."""
    totals = dict.fromkeys(policies, _Total())
    rows: dict[str, list[TraceReplay]] = {name: [] for name in policies}
    for label, trace in traces:
        cost = _recorded_cost(trace, assumptions)
        for name, policy in policies.items():
            result = replay(trace, policy, count, assumptions)
            total = _Total(result, cost, result.billed * (result.bill_saving or 0))
            totals[name] += total
            rows[name].append(TraceReplay(trace=label, **_figures(total)))
    return tuple(
        PolicyReplay(
            history=name, traces=tuple(sorted(rows[name], key=_in_order)), **_figures(total)
        )
        for name, total in totals.items()
    )


def _in_order(row: TraceReplay) -> tuple[str, int]:
    """By file, and then by the number after `#`."""
    file, _, number = row.trace.rpartition("#")
    return (file, int(number)) if file and number.isdecimal() else (row.trace, 0)


def _recorded_cost(trace: Trace, assumptions: Assumptions) -> float | None:
    """Input and output. None under another model's rules, where the record says nothing."""
    costs = []
    for reply in trace.all_messages:
        if reply.usage and (reply.usage.input_tokens or reply.usage.output):
            price = assumptions.price_of(reply.model) if reply.model else None
            costs.append(price and price.cost(reply.usage, reply.hour_writes))
    has_no_call = not any(message.role == "assistant" for message in trace.all_messages)
    is_known = (costs or has_no_call or trace.total_usage) and all(costs) and not assumptions.model
    return sum(cost.total for cost in costs if cost) if is_known else None


def _figures(total: _Total) -> dict[str, Any]:
    result, cost = total.replay, total.cost or None
    return {
        "requests": result.requests,
        "recorded_tokens": result.recorded.tokens,
        "replayed_tokens": result.replayed.tokens,
        "token_saving": result.token_saving,
        "bill_saving": result.bill_saving,
        "whole_bill_saving": cost and total.saved / cost,
        "recorded_cost": cost,
        "recorded_input_cost": cost and result.billed,
        "modelled_input_cost": cost and result.recorded.bill,
        "cache_breaks": result.cache_breaks,
        "cold_cuts": result.cold_cuts,
        "bound_requests": result.bound_requests,
        "recall": result.recall.share,
        "output_recall": result.recall.of_output,
        "own_recall": result.recall.of_own,
        "output_needs": result.recall.output_needed,
        "own_needs": result.recall.own_needed,
    }
