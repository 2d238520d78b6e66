"""Dollars, against sums worked out by hand. Rates are per million tokens."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.agent_logs import reply, result, said, save
from tests.audit.runs import by, call, looks, run, sh
from trice.audit.files import find_traces
from trice.audit.fleet import audit_fleet
from trice.audit.pricing import StepCosts, spend_of
from trice.audit.scoring import audit
from trice.audit.steps import run_of
from trice.formats.audit import Settings
from trice.formats.metering import Price, Tier, Usage
from trice.formats.trace import Event
from trice.traces import read_traces

PRICE = Price(input=10, cache_read=1, cache_write=12, output=50)
PRICES = {"m": PRICE}


def priced(trace, prices=PRICES):
    return audit(trace, Settings(replay=False), prices.get)


def used(read, written, output=100):
    return {"cache_read": read, "cache_write": written, "output": output}


def cached(last=None, **fields):
    return by(
        "m",
        sh("cat big", "x" * 4000, usage=used(0, 10_000)),
        call("book", {}, "Error: no seat", usage=used(10_000, 1000)),
        sh("ls", usage=last or used(11_000, 100)),
        **fields,
    )


def test_a_run_costs_its_usage_at_the_price_of_each_kind():
    report = priced(cached())
    assert report.cost.by_kind.model_dump() == pytest.approx(
        {"fresh_input": 0, "cache_read": 0.021, "cache_write": 0.1332, "output": 0.015}
    )
    assert report.cost.dollars == pytest.approx(0.1692) and not report.cost.is_partial
    assert report.settings.prices == PRICES


def test_a_failed_call_costs_its_output_and_one_reading_of_the_cache():
    report = priced(cached())
    assert report.wasted_dollars == pytest.approx((11_000 * 1 + 100 * 50) / 1e6)
    assert report.fixes[0].dollars == report.wasted_dollars
    assert report.likely_causes == ("tool calls failed (step 2; about $0.0160)",)


def test_an_output_is_written_to_the_cache_once_and_then_read():
    largest = priced(cached()).bill.largest[0]
    assert (largest.size, largest.calls) == (1000, 2)
    assert largest.dollars == pytest.approx(1000 * (12 + 1) / 1e6)


def test_a_broken_cache_costs_the_difference_and_leads_the_causes():
    report = priced(cached(used(0, 11_100)))
    assert [found.dollars for found in report.bill.cache_breaks] == [11_000 * (12 - 1) / 1e6]
    assert report.likely_causes[0].startswith("the prompt cache broke (step 3;")
    assert report.bill.largest[0].dollars == pytest.approx(1000 * (12 + 12) / 1e6)


def test_a_compaction_is_not_blamed_on_the_cache():
    report = priced(cached(used(0, 11_100), events=(Event(kind="compaction", after=5),)))
    assert not any("cache" in cause for cause in report.likely_causes)


def test_an_unknown_price_is_unknown_and_never_zero():
    report = priced(cached(), {})
    assert (report.cost.dollars, report.cost.unpriced) == (None, ("m",))
    assert report.wasted_dollars is None and report.findings[0].dollars is None
    aside = by("other", sh("ls", usage=used(0, 10))).messages
    partly = priced(cached(asides=(aside,))).cost
    assert partly.is_partial and partly.unpriced == ("other",)
    assert partly.dollars == pytest.approx(0.1692)


def test_a_recorded_cost_stands_and_is_spread_over_the_tokens():
    report = priced(run(call("book", {}, "Error: no"), looks("a"), cost=2), {})
    assert (report.cost.dollars, report.cost.source) == (2, "recorded")
    assert report.wasted_dollars == pytest.approx(2 * report.estimated_waste / report.tokens, 1e-4)


def test_the_total_of_many_requests_is_not_priced_as_one_long_request():
    long = Tier(above=200_000, input=20, cache_read=2, cache_write=24, output=100)
    prices = {"m": PRICE.model_copy(update={"tiers": (long,)})}
    assert priced(by("m", looks("a"), usage=Usage(fresh_input=10**6)), prices).cost.dollars == 10


def test_without_prices_a_report_has_only_the_keys_that_stored_ones_have():
    text = audit(cached(cost=1)).model_dump_json()
    assert "dollars" not in text and "prices" not in text and '"cost":' not in text


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 5000), st.floats(0, 1)), min_size=1, max_size=8))
def test_what_each_message_cost_to_send_adds_up_to_the_input_bill(calls):
    """Each call adds some tokens, and finds some share of the earlier ones in the cache."""
    moves, held = [], 0
    for added, share in calls:
        read = int(held * share)
        held += added
        moves.append(sh("ls", usage=used(read, held - read)))
    trace = by("m", *moves)
    spend = spend_of(trace, PRICES)
    costs = StepCosts.of(run_of(trace), PRICES, spend)
    sent = sum(added * costs.sending(2 * number) for number, (added, _) in enumerate(calls))
    assert sent == pytest.approx(spend.dollars - spend.by_kind.output)


def logged(path, *lines):
    return save(path / "session.jsonl", [said("Go."), *lines])


def test_writes_for_an_hour_and_an_advisor_are_priced_at_their_own_rates(tmp_path):
    steps = [
        {"type": "message", "input_tokens": 10, "output_tokens": 0},
        {"type": "advisor_message", "model": "big", "input_tokens": 1000, "output_tokens": 0},
    ]
    log = logged(
        tmp_path,
        reply("a", write=1000, hour=1000, output=0, model="m"),
        said("More."),
        reply("b", fresh=10, output=0, model="m", usage={"iterations": steps}),
    )
    prices = {
        "m": PRICE.model_copy(update={"cache_write_1h": 20}),
        "big": PRICE.model_copy(update={"input": 100}),
    }
    cost = priced(read_traces(log)[0], prices).cost
    assert cost.dollars == pytest.approx((1000 * 20 + 10 * 10 + 1000 * 100) / 1e6)


def test_a_log_whose_counts_of_output_are_too_small_gives_a_lower_bound(tmp_path):
    log = logged(tmp_path, reply("a", fresh=10, output=1, model="m", text="word " * 500))
    assert priced(read_traces(log)[0]).cost.is_partial


def test_history_that_a_resumed_session_copies_is_paid_for_and_wasted_once(tmp_path):
    first = [reply("a", write=1000, tool="book", model="m"), result("a", "Error: " + "x" * 393)]
    first += [reply("b", read=1000, write=100, model="m")]
    logged(tmp_path / "1", *first)
    logged(tmp_path / "2", *first, said("More."), reply("c", read=1100, write=10, model="m"))
    found = list(find_traces([tmp_path], None, []))
    fleet = audit_fleet(found, Settings(), [], PRICES.get)
    assert fleet.cost.dollars == pytest.approx((1110 * 12 + 2100 * 1 + 30 * 50) / 1e6)
    assert (fleet.steps, fleet.wasted_dollars) == (3, pytest.approx((1000 * 1 + 10 * 50) / 1e6))
    resent = priced(found[1].trace).bill.largest[0]
    assert (resent.calls, resent.dollars) == (1, pytest.approx(100 * 1 / 1e6))


def test_a_result_that_was_cleared_is_not_paid_for_again():
    trace = cached()
    cleared = Event(kind="clearing", after=5, call_ids=(trace.messages[2].call_id,))
    largest = priced(trace.model_copy(update={"events": (cleared,)})).bill.largest[0]
    assert (largest.calls, largest.dollars) == (1, pytest.approx(1000 * 12 / 1e6))
