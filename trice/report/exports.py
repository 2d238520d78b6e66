"""A summary for a pull request, and the trials for a spreadsheet. In both, text stays text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from trice.claims.clusters import clusters_of, originals_of
from trice.claims.overview import (
    described,
    figure_rows,
    lead,
    level_in_words,
    ranked,
    ranking_rows,
    sizes,
)
from trice.claims.pairs import DIGITS, Pair, pairs_of, side_of
from trice.claims.rules import in_order
from trice.claims.waste import waste_of
from trice.claims.wording import listing, markdown_text, more_or_less, percent
from trice.formats.base import BASELINE
from trice.formats.metering import Usage
from trice.formats.receipt import Receipt, TokenSource
from trice.formats.summary import Comparison
from trice.report.results import Results
from trice.report.words import REHEARSAL, shared_notes

_LONGEST_TEXT = 1000
_MOST_REGRESSIONS = 20
# Where the list separator is a semicolon, a spreadsheet starts a cell after each one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@\uff0b\uff0d\uff1d\uff20])")
_COLUMNS = "task_id cluster condition replicate outcome passed input_tokens token_source cost calls"


def markdown(results: Results) -> str:
    return "\n\n".join(_blocks(results)) + "\n"


def trials_csv(results: Results) -> str:
    """`trice analyze` reads it. A trial with no verdict has a row too, so that its loss counts."""
    plan, summary = results.plan, results.summary
    clusters, receipts = clusters_of(plan.tasks), {r.key: r for r in results.receipts}
    columns = [*_COLUMNS.split(), *Usage.model_fields, "seconds", "rehearsal", "reason"]
    columns += ["known_cost", "cost_ceiling", "unpriced_tokens"]
    columns += ["wasted_input", "wasted_cost", "wasted_output", "copy_of"]
    columns += ["stopped_early"] if plan.stopping else []
    wasted, originals = waste_of(plan, results.receipts, results.attempts), originals_of(plan)
    writer = csv.DictWriter(out := io.StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    for key in results.trials:
        cells = key._asdict() | {
            "cluster": clusters[key.task_id],
            "outcome": "ungraded",
            "token_source": summary.token_source,
            "rehearsal": str(summary.rehearsal).lower(),
        }
        if plan.stopping:
            cells["stopped_early"] = "true"
        if receipt := receipts.get(key):
            cells |= _graded(receipt, summary.token_source)
        if originals[key.task_id] != key.task_id:
            cells["copy_of"] = originals[key.task_id]
        if waste := wasted.get(key):
            cells |= {
                "wasted_input": waste.tokens,
                "wasted_cost": f"{waste.cost:.{DIGITS}f}",
                "wasted_output": waste.output,
            }
        writer.writerow({k: _cell(v) if isinstance(v, str) else v for k, v in cells.items()})
    return out.getvalue()


def _graded(receipt: Receipt, source: TokenSource) -> dict[str, object]:
    """A trial with no count from the experiment's source has none."""
    side, metering = side_of(receipt, source), receipt.metering
    cells: dict[str, object] = dict(metering.usage) if metering else {"output": side.output or None}
    if unsure := side.unsure:
        cells |= {
            "known_cost": f"{unsure.known:.{DIGITS}f}",
            "cost_ceiling": f"{unsure.ceiling:.{DIGITS}f}",
            "unpriced_tokens": unsure.unpriced_tokens,
        }
    return cells | {
        "outcome": receipt.outcome,
        "passed": str(receipt.passed).lower(),
        "input_tokens": side.tokens or None,
        "cost": side.cost and f"{side.cost:.{DIGITS}f}",
        "calls": metering and len(metering.calls),
        "seconds": receipt.seconds,
        "reason": receipt.reason,
    }


def _cell(text: str) -> str:
    return _FORMULA.sub(r"\1'", _line(text))


def _blocks(results: Results) -> Iterator[str]:
    plan, summary = results.plan, results.summary
    paired = pairs_of(plan, results.receipts, summary.token_source)
    best, *others = variants = ranked(summary)
    yield f"### {_text(summary.verdict)}"
    if summary.rehearsal:
        yield f"> **{REHEARSAL}**"
    yield from _bullets(lead(summary))
    if others:
        yield _table(ranking_rows(summary), "--- --- --: --- --: --: --: ---")
    else:
        yield from _figures(best, paired[best.variant].pairs)
    if plan.earlier_rounds:
        yield _table(_rounds(results), "--: --: --: --: --:")
    yield _text(f"TRICE report of {summary.name}: {sizes(summary)}")
    conditions = [f"{BASELINE}: {best.baseline}.", *map(described, variants)]
    yield from _bullets([*conditions, *shared_notes(summary), *best.notes])
    for found in variants if others else ():
        words = () if found is best else (*found.explanation, *found.notes, level_in_words(found))
        figures = _figures(found, paired[found.variant].pairs)
        yield from _folded(found.verdict, *_bullets(words), *figures)
    yield from _rules(best)
    yield f"Evidence root: `{results.evidence_root}`"


def _figures(found: Comparison, pairs: Sequence[Pair]) -> Iterator[str]:
    if pairs:
        yield _table(figure_rows(found), "--- --: --: --: ---")
    if regressed := [pair.task_id for pair in pairs if pair.pass_difference < 0]:
        yield _text(f"Regressions in: {listing(regressed, _MOST_REGRESSIONS)}.")


def _rules(found: Comparison) -> Iterator[str]:
    rules = in_order(found.s_tier_gate)
    checklist = (
        f"- [{'x' if rule.passed else ' '}] `{name}` ({rule.level}): "
        + _text(f"{rule.observed}; needs {rule.needed}")
        for name, rule in rules
    )
    met = f"{sum(rule.passed for _, rule in rules)} of {len(rules)} rules are met."
    return _folded(f"{level_in_words(found)} {met}", "\n".join(checklist))


def _folded(title: str, *blocks: str) -> Iterator[str]:
    # The title is inside an HTML block, where Markdown's escapes don't work.
    yield f"<details><summary>{html.escape(_line(title), quote=False)}</summary>"
    yield from blocks
    yield "</details>"


def _bullets(lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield "\n".join(f"- {_text(line)}" for line in lines)


def _rounds(results: Results) -> Iterator[Sequence[str]]:
    summary, typical = results.summary, results.summary.savings.typical
    rows = [
        (each.budget_ratio, each.typical_saving, each.regressions, each.evidence_recall)
        for each in results.plan.earlier_rounds
    ]
    last = typical.estimate if typical else None, summary.pass_rate.regressions
    rows.append((results.plan.budget_ratio, *last, summary.evidence_recall))
    yield "round", "budget", "typical input tokens", "regressions", "recall"
    for number, (budget, saving, regressions, recall) in enumerate(rows, 1):
        change = more_or_less(saving, "fewer")
        yield str(number), f"{budget:g}", change, str(regressions), percent(recall)


def _table(rows: Iterable[Sequence[str]], alignment: str) -> str:
    heading, *rest = ([_text(cell.strip()) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, alignment.split(), *rest))


def _text(text: str) -> str:
    return markdown_text(_line(text))


def _line(text: str) -> str:
    return "".join(mark if mark.isprintable() else " " for mark in text[:_LONGEST_TEXT])
