import pytest

from tests.audit.runs import call, listing, looks, run, say, sh
from trice.audit.comparing import compare
from trice.audit.regressions import Graded, divergences_of
from trice.context.history import history_policy
from trice.errors import InputError

PATH = looks(*"abcdef")


def spent(tokens, **fields):
    return run(sh("ls", usage={"fresh_input": tokens}), **fields)


@pytest.mark.parametrize(
    ("second", "passed", "expected"),
    [
        (PATH, True, (0, None, "none")),
        (PATH, False, (0, None, "same_path_different_outcome")),
        (looks(*"abxycdef"), True, (2 / 8, 3, "detour")),
        (looks(*"abbbb"), False, (4 / 6, 3, "loop")),
        (looks(*"ab") + say("I give up."), False, (4 / 6, 3, "early_stop")),
        (looks(*"ab"), True, (4 / 6, 3, "shortcut")),
        (looks(*"awxyzv"), False, (5 / 6, 2, "different_path")),
    ],
)
def test_each_kind_of_parting(second, passed, expected):
    found = compare(run(PATH, passed=True), run(second, passed=passed)).divergence
    assert (found.d_norm, found.t_star, found.kind) == expected


def test_edits_to_one_file_are_one_path_whatever_they_write():
    def edited(path, text):
        return run(call("Edit", {"file_path": path, "new": text}, "ok"))

    assert compare(edited("a.py", "x"), edited("a.py", "y")).divergence.d_norm == 0
    assert compare(edited("a.py", "x"), edited("b.py", "x")).divergence.d_norm == 1


def test_an_empty_trace_is_an_error_and_not_zero_divergence():
    with pytest.raises(InputError, match="empty"):
        compare(run(), run())


@pytest.mark.parametrize(
    ("before", "after", "saving"),
    [
        ({"passed": True}, {"passed": True}, 0.75),
        ({"passed": True}, {"passed": False}, None),
        ({"ending": "finished"}, {"ending": "partial"}, None),
        ({"passed": True}, {"ending": "finished"}, None),
        ({}, {}, None),
    ],
)
def test_fewer_tokens_are_a_saving_only_if_the_outcome_held(before, after, saving):
    result = compare(spent(400, **before), spent(100, **after))
    assert (result.tokens.change, result.saving) == (-300, saving)


def test_a_recorded_count_is_never_set_against_an_estimate():
    result = compare(spent(10**6, passed=True), run(sh("ls"), passed=True))
    assert (result.token_source, result.tokens.change, result.saving) == ("estimated", 0, None)


def test_flags_are_resolved_and_new():
    result = compare(run(call("book", {}, "Error: no"), PATH), run(PATH, ending="partial"))
    assert (result.resolved, result.new) == (("failed_calls",), ("run_partial",))


def test_a_regression_is_set_against_the_floor_with_what_was_hidden():
    secret = listing("secret", 60)
    start = sh("cat a", secret) + sh("head -99 a", secret)
    baseline = {1: Graded(run(start, PATH), True), 2: Graded(run(start, looks(*"abcdex")), True)}
    trice = {1: Graded(run(start, looks(*"uvwxyz")), False), 2: Graded(run(start, PATH), True)}
    result = divergences_of(baseline, trice, history_policy("dedupe"))
    assert (result.floor.pairs, result.floor.max_d_norm) == (1, 1 / 8)
    (regression,) = result.regressions
    assert (regression.replicate, regression.divergence.t_star) == (1, 3)
    assert regression.above_floor is True
    (hidden,) = regression.hidden
    assert (hidden.step, hidden.kind, hidden.size) == (2, "output", len(secret))
    assert hidden.shown_size < len(secret) / 4
    assert "secret" not in result.model_dump_json()


def test_one_baseline_gives_no_floor_and_an_empty_trace_no_parting():
    result = divergences_of({1: Graded(run(PATH), True)}, {1: Graded(run(), False)}, None)
    assert result.floor is None
    assert (result.regressions[0].divergence, result.regressions[0].above_floor) == (None, None)


def test_a_reply_with_no_recorded_usage_is_not_a_saving():
    counted = {"usage": {"fresh_input": 500}}
    whole = run(sh("ls a", **counted), sh("ls b", **counted), passed=True)
    partly = run(sh("ls a", **counted), sh("ls b"), passed=True)
    result = compare(whole, partly)
    assert (result.token_source, result.tokens.change, result.saving) == ("estimated", 0, None)
