"""Find where two runs diverge, judged by their actions alone.

Two steps are the same when they make the same look-up with the same tool, or change the same
target, whatever was written there. All replies that take no action count as the same.
"""

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from trice.audit.health import outcome_of
from trice.audit.steps import Run
from trice.audit.waste import loops
from trice.errors import InputError
from trice.formats.audit import Divergence, DivergenceKind
from trice.formats.trace import Trace

_RANKS = {"passed": 2, "finished": 2, "partial": 1, "failed": 0, "error": 0}


def outcome_change(first: Trace, second: Trace) -> int | None:
    """Return a number below 0 if the second run did worse, and above 0 if it did better.

    It is None if the outcomes can't be compared, as when one run passed its tests and the other is
    only known to have finished.
    """
    outcomes = outcome_of(first), outcome_of(second)
    if outcomes[0] is None or outcomes[1] is None:
        return -1 if outcomes[1] in ("failed", "error", "partial") else None
    if set(outcomes) == {"passed", "finished"}:
        return None
    return _RANKS[outcomes[1]] - _RANKS[outcomes[0]]


def divergence(first: Run, second: Run) -> Divergence:
    """Measure how far apart the two runs' actions are, and classify the difference."""
    if not (first.steps and second.steps):
        raise InputError("a trace is empty, so there is no path to compare")
    symbols: dict[object, int] = {}
    one, other = (
        [symbols.setdefault(s.action and (s.tool, s.action.target), len(symbols)) for s in steps]
        for steps in (first.steps, second.steps)
    )
    change = outcome_change(first.trace, second.trace)
    if one == other:
        kind: DivergenceKind = "same_path_different_outcome" if change else "none"
        return Divergence(d_norm=0, t_star=None, kind=kind)
    shared = Prefix.similarity(one, other)
    one_rest, other_rest = one[shared:], other[shared:]
    rejoined = Postfix.similarity(one_rest, other_rest)
    is_worse = change is not None and change < 0
    if _loops_after(second, shared) > _loops_after(first, shared):
        kind = "loop"
    elif _stops_early(len(one_rest), len(other_rest), is_worse):
        kind = "early_stop" if is_worse or change is None else "shortcut"
    elif not is_worse and rejoined >= max(1, min(2, len(one_rest))):
        kind = "detour"
    else:
        kind = "different_path"
    distance = Levenshtein.distance(one_rest, other_rest)
    return Divergence(d_norm=distance / max(len(one), len(other)), t_star=shared + 1, kind=kind)


def _loops_after(run: Run, shared: int) -> int:
    return sum(each.step.number > shared for each in loops(run).occurrences)


def _stops_early(first_had_left: int, second_took: int, is_worse: bool) -> bool:
    """Whether the second run ended at the divergence or a step later, or failed much sooner."""
    if is_worse and 2 * second_took < first_had_left:
        return True
    return second_took == 0 or (second_took == 1 and first_had_left > 2)
