"""What each comparison's tokens and dollars went on, from the calls in its receipts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from operator import attrgetter

from trice.claims.pairs import DIGITS, Pair
from trice.formats.base import BASELINE, Role
from trice.formats.metering import Metering, Usage
from trice.formats.plan import TrialKey
from trice.formats.receipt import Receipt
from trice.formats.summary import Comparison
from trice.report.causes import Totals, causes_of
from trice.report.content import Breakdown

MOST_CALLS = 200


def breakdown_of(
    found: Comparison, pairs: Sequence[Pair], receipts: Mapping[TrialKey, Receipt]
) -> Breakdown:
    def meterings(pairs: Sequence[Pair]) -> dict[Role, list[Metering]]:
        def of(name: str) -> list[Metering]:
            own = (receipts[TrialKey(pair.task_id, name, pair.replicate)] for pair in pairs)
            return [receipt.metering for receipt in own if receipt.metering]

        return {"baseline": of(BASELINE), "trice": of(found.variant)}

    counted = meterings([pair for pair in pairs if pair.counted])
    priced = meterings([pair for pair in pairs if pair.priced])
    cost = {role: _cost(own) for role, own in priced.items()} if priced["trice"] else None
    totals = (
        Totals(len(own), _calls(own), _usage(own), cost[role] if cost else None)
        for role, own in (priced if cost else counted).items()
    )
    saving = found.savings.cost if cost else found.savings.total
    is_sure = saving is not None and (saving.low or 0) * (saving.high or 0) > 0
    return Breakdown(
        usage={role: _usage(own) for role, own in counted.items()},
        cost=cost,
        growth={role: _growth(own) for role, own in counted.items()},
        causes=causes_of(*totals, is_sure=is_sure),
    )


def _usage(meterings: Iterable[Metering]) -> Usage:
    return Usage.total(each.usage for each in meterings)


def _calls(meterings: Iterable[Metering]) -> int:
    return sum(bool(c.usage and c.usage.input_tokens) for each in meterings for c in each.calls)


def _cost(meterings: Iterable[Metering]) -> dict[str, float]:
    costs = [call.cost for metering in meterings for call in metering.calls if call.cost]
    return {kind: round(sum(map(attrgetter(kind), costs)), DIGITS) for kind in Usage.model_fields}


def _growth(meterings: Iterable[Metering]) -> list[tuple[int, ...]]:
    """For each call's number: the trials that got so far, and the quartiles of their input."""
    runs = (
        [call.usage.input_tokens for call in metering.calls if call.kind == "model" and call.usage]
        for metering in meterings
    )
    answered = ([size for size in run if size][:MOST_CALLS] for run in runs)
    columns = (sorted(filter(None, column)) for column in zip_longest(*answered))
    return [(len(c), c[len(c) // 4], _median(c), c[-1 - len(c) // 4]) for c in columns]


def _median(ordered: Sequence[int]) -> int:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) // 2
