"""Ask the model for candidates, and write those that can be used into an experiment."""

from collections.abc import Callable, Sequence
from pathlib import Path

from trice.context.tokens import estimate
from trice.errors import InputError, TriceError
from trice.formats.audit import FixKind
from trice.formats.files import read_text
from trice.formats.metering import Route
from trice.formats.optimization import Candidate, Optimization
from trice.meter.asking import ask
from trice.optimizing.experiment import Experiment
from trice.optimizing.rewriting import SYSTEM, file_in, objection, question, spans_only_in

MAX_BYTES = 2**17
_TOKENS_TO_THINK = 4096


def read_original(path: Path) -> str:
    """Read the file to shorten. Raises `InputError` if it is empty, too large or not text."""
    text = read_text(path, MAX_BYTES)
    if not text.strip() or "\0" in text:
        raise InputError(f"{path}: it holds no text to shorten")
    return text


def optimize(
    original: str,
    fixes: Sequence[FixKind],
    count: int,
    route: Route,
    experiment: Experiment,
    on_asking: Callable[[int], None],
) -> Optimization:
    """Ask for `count` versions, each shorter than the last, and write the usable ones.

    If a call fails after a candidate has been paid for, that candidate is still written.
    """
    texts: dict[str, str] = {}
    costs: list[float | None] = []
    discarded = []
    for number in range(1, count + 1):
        on_asking(number)
        asked = question(original, 1 - number / (count + 1), fixes)
        try:
            answer = ask(
                route, asked, system=SYSTEM, max_tokens=estimate(original) + _TOKENS_TO_THINK
            )
        except TriceError as error:
            if not texts:
                raise
            discarded.append(f"answer {number}: {error}")
            break
        costs.append(answer.cost)
        if answer.cut_short:
            discarded.append(f"answer {number}: it was cut off")
        elif fault := objection(answer.text, original, texts.values()):
            discarded.append(f"answer {number}: {fault}")
        else:
            texts[f"short-{len(texts) + 1}"] = file_in(answer.text)
    if texts:
        experiment.write(original, texts)
    candidates = (
        Candidate(
            name=name,
            file=str(experiment.file_of(name)),
            tokens=estimate(text),
            dropped=spans_only_in(original, text),
            added=spans_only_in(text, original),
        )
        for name, text in texts.items()
    )
    return Optimization(
        model=route.model,
        cost=None if None in costs else sum(filter(None, costs)),
        original_tokens=estimate(original),
        findings=tuple(fixes),
        candidates=tuple(candidates),
        discarded=tuple(discarded),
        suite=str(experiment.path) if texts else None,
    )
