"""The signals that look at what the agent says. They compare words, and not meanings."""

import math
import re
import statistics
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise, zip_longest

from trice.audit.actions import Action
from trice.audit.signal import UNSCORED, Occurrence, SignalResult, score_waste, wasted_prose
from trice.audit.steps import Run, Step
from trice.audit.words import COMMON, trigrams, word_set, words_of

_FILLERS = word_set(
    """actually basically essentially really very just quite simply literally obviously clearly
    definitely totally absolutely honestly indeed furthermore moreover additionally
    fundamentally"""
)
_HEDGE_WORDS = word_set(
    """might maybe perhaps possibly probably seems appears happy glad certainly apologize apologise
    apologies question sure double believe guess course absolutely"""
)
_HEDGES = re.compile(
    r" (?:might|maybe|perhaps|possibly|probably|it seems|appears|i believe|i guess|not sure"
    r"|not entirely sure|double check|(?:happy|glad) to|certainly|of course|absolutely right"
    r"|i apologi[sz]e|apologies|(?:great|good|excellent) question)(?= )"
)
_LEVEL = 0.02
_FAR = 0.05


def reasoning_depth(run: Run) -> SignalResult:
    """Find thinking that is out of proportion.

    That is each step after the second in a row that takes no action, and prose of over 500 words
    that is also five times the run's median. An answer to the user counts as an action.
    """
    lengths = [step.length for step in run.steps if step.length]
    if not lengths:
        return UNSCORED
    longest = max(500, 5 * statistics.median(lengths))
    found, idle, turn = [], 0, 0
    for step, following in zip_longest(run.steps, run.steps[1:]):
        answers = step.action is None and (following is None or following.turn != step.turn)
        thinks = not (answers or step.failed) and (step.tool or "think").lower() == "think"
        idle, turn = (idle if step.turn == turn else 0) + 1 if thinks else 0, step.turn
        if idle > 2:
            found.append(Occurrence(step, step.tokens, f"{idle} steps in a row with no action"))
        elif step.length > longest:
            excess = 1 - longest / step.length
            found.append(wasted_prose(step, excess, f"{step.length:,} words of thought"))
    return score_waste(len(found), len(run.steps), found)


def compression(run: Run) -> SignalResult:
    """Find prose of 60 words or more that deflates to under 30% of its size."""
    found = []
    for step in run.steps:
        if step.has_few_distinct_words:
            data = " ".join(step.words).encode()
            # Builds of zlib differ by a few bytes, so no finer figure than this is reported.
            if len(zlib.compress(data)) < 0.3 * len(data):
                found.append(wasted_prose(step, 0.5, "its prose repeats itself"))
    return score_waste(sum(each.step.length for each in found), _all_words(run), found)


def verbosity(run: Run) -> SignalResult:
    """Find steps with three or more different filler words that make up 4% of their words."""
    found = []
    for step in run.steps:
        used = _FILLERS & step.vocabulary
        if len(used) >= 3 and _count_bound(step, used) / step.length >= 0.04:
            count = sum(map(_FILLERS.__contains__, words_of(step.prose)))
            if (part := count / step.length) >= 0.04:
                found.append(wasted_prose(step, part, f"{count} filler words"))
    return score_waste(len(found), _steps_with_prose(run), found)


def hedging(run: Run) -> SignalResult:
    """Find steps with three or more hedging or flattering phrases, and one in every 50 words."""
    found = []
    for step in run.steps:
        used = _HEDGE_WORDS & step.vocabulary
        if len(used) >= 2 and _count_bound(step, used) >= (enough := max(3, step.length / 50)):
            count = len(_HEDGES.findall(f" {' '.join(words_of(step.prose))} "))
            if count >= enough:
                part = min(1, 3 * count / step.length)
                found.append(wasted_prose(step, part, f"{count} hedging phrases"))
    return score_waste(len(found), _steps_with_prose(run), found)


def restating(run: Run) -> SignalResult:
    """Find steps that open by repeating the user's last message.

    That is so if 70% of the three-word sequences in their first 25 words come from that message.
    """
    found, request = [], None
    for step in run.steps:
        if step.length < 12:
            continue
        if step.request is not request:
            request, words, runs = step.request, words_of(step.request or run.goal), None
            vocabulary = set(words)
        opening = step.words[:25]
        if sum(map(vocabulary.__contains__, opening)) < 0.7 * len(opening):
            continue
        runs = runs or trigrams(words)
        if len((own := trigrams(opening)) & runs) >= 0.7 * len(own):
            part = len(opening) / step.length
            found.append(wasted_prose(step, part, "opens by repeating the request"))
    return score_waste(len(found), _steps_with_prose(run) if run.goal else 0, found)


def drift(run: Run) -> SignalResult:
    """Find steps that have nothing in common with what came just before.

    Such a step has ten content words or more, and shares none with the last two steps that had
    prose, with the previous result, or with the user's last message.
    """
    spoken = [step for step in run.steps if step.vocabulary]
    found, judged = [], 0
    for place, step in enumerate(spoken):
        if len(step.vocabulary) < 10 or step.number == 1:
            continue
        judged += 1
        if all(step.vocabulary.isdisjoint(s.vocabulary) for s in spoken[max(0, place - 2) : place]):
            last = run.steps[step.number - 2]
            texts = (last.result[:5000], (step.request or run.goal)[:5000])
            if all(step.vocabulary.isdisjoint(words_of(text)) for text in texts):
                found.append(Occurrence(step, 0, "shares no word with what came before it", last))
    return score_waste(len(found), judged, found)


def goal_signals(run: Run) -> tuple[SignalResult, SignalResult, float | None]:
    """Return `goal_advancement`, `focus` and the path entropy.

    All three come from each step's nearness: the share of its content words that the goal, or the
    user since, has used.

    `goal_advancement` finds three or more steps in a row with a nearness under 5%, whose actions
    name nothing of the goal either. The path entropy, from 0 to 1, is that of whether each step
    comes nearer, stays level or moves away. `focus` is (1 + the share that come nearer - the share
    that move away) / 2 - entropy / 4.
    """
    nearness = _nearness(run)
    if len(nearness) < 3:
        return UNSCORED, UNSCORED, None
    found = []
    for is_off, stretch in groupby(nearness, key=lambda pair: pair[1] < _FAR):
        if is_off and len(steps := [step for step, _ in stretch]) >= 3:
            detail = f"one of {len(steps)} steps in a row that hardly mention the task"
            found += [Occurrence(step, step.tokens, detail) for step in steps]
    changes = [after - before for (_, before), (_, after) in pairwise(nearness)]
    moves = Counter((change > _LEVEL) - (change < -_LEVEL) for change in changes)
    shares = [count / len(changes) for count in moves.values()]
    entropy = min(1, sum(part * math.log(1 / part, 3) for part in shares))
    focus = (1 + (moves[1] - moves[-1]) / len(changes)) / 2 - entropy / 4
    return (
        score_waste(len(found), len(nearness), found),
        SignalResult(100 * max(0, focus), []),
        round(entropy, 3),
    )


def _nearness(run: Run) -> list[tuple[Step, float]]:
    """Pair each step of five content words or more with its nearness to the goal."""
    goal, request = set(words_of(run.goal)) - COMMON, None
    if len(goal) < 3:
        return []
    found = []
    for step in run.steps:
        if step.request is not request:
            request = step.request
            goal.update(words_of(request))
        own = step.vocabulary
        if len(own) >= 5:
            near = len(own & goal) / len(own)
            if near < _FAR and step.action and not goal.isdisjoint(_targets(step.action)):
                near = _FAR
            found.append((step, near))
    return found


def _targets(action: Action) -> set[str]:
    """Return the words of an action's arguments, without the program or the keys."""
    values = [line.partition(" ")[2] for line in action.target[:300].split("\n")]
    return set(words_of(" ".join(values))) - COMMON


def _count_bound(step: Step, words: Iterable[str]) -> int:
    """Return an upper bound on how often the words occur, without splitting the prose again."""
    return sum(map(step.prose.lower().count, words))


def _all_words(run: Run) -> int:
    return sum([step.length for step in run.steps])


def _steps_with_prose(run: Run) -> int:
    """Count the steps that have prose."""
    return sum([bool(step.length) for step in run.steps])
