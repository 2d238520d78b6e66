"""What `trice cost` counts, from which files, and that it counts each call once."""

import json
import random

import pytest

from tests import agent_logs as logs
from tests.agent_logs import codex_count, codex_start, reply, said, save
from tests.kit import SHARED_DATA
from trice.cost.calls import KINDS
from trice.cost.from_traces import log_of_ledger, log_of_traces
from trice.cost.gathering import report_for
from trice.cost.prices import listed_tariffs, own_tariffs
from trice.cost.report import report_of
from trice.cost.sources import read_log
from trice.formats.ledger import LedgerEntry, LedgerWriter
from trice.formats.metering import Cost, Price, Usage
from trice.locations import cache_dir
from trice.meter.prices import list_price
from trice.traces import read_traces, trace_files


def report(folder, **options):
    return report_for(trace_files([folder]), sample=0, **options)


def counts(log):
    return sorted(
        (
            c.key,
            c.time,
            c.model,
            c.hour_writes,
            c.follows_compaction,
            [getattr(c, k) for k in KINDS],
        )
        for c in log.calls()
    )


def test_each_kind_of_token_has_its_own_price(tmp_path):
    save(
        tmp_path / "s.jsonl",
        [reply("1", fresh=1000, read=100_000, write=30_000, hour=10_000, output=2000)],
    )
    totals = report(tmp_path).totals
    assert [getattr(totals, kind) for kind in KINDS] == [1000, 100_000, 30_000, 2000]
    assert list(totals.dollars.values()) == pytest.approx([0.003, 0.03, 0.075 + 0.06, 0.03])
    assert totals.cost == pytest.approx(0.198)


def test_the_quick_scan_and_its_prices_agree_with_the_trace_reader_and_the_meter(tmp_path):
    chance, price = random.Random(2), list_price("", logs.SONNET)
    tariff = listed_tariffs([logs.SONNET])[logs.SONNET]
    turn = {"type": "message", "input_tokens": 7, "output_tokens": 3}
    advisor = {
        "type": "advisor_message",
        "model": "claude-opus-4-6",
        "input_tokens": 900,
        "output_tokens": 70,
    }
    for _ in range(15):
        lines = [said("Go.")]
        for n in range(12):
            write = chance.randrange(5000)
            used = {
                "fresh": 7,
                "read": chance.randrange(300_000),
                "write": write,
                "hour": chance.choice([0, write]),
            }
            blocks = [
                reply(str(n), n, output=output, **used) for output in chance.sample(range(1, 99), 2)
            ]
            advised = reply(str(n), n, fresh=7, output=3, usage={"iterations": [turn, advisor]})
            choices = [
                blocks,
                [logs.COMPACTED, *blocks],
                list(map(logs.progress, blocks)),
                [advised],
            ]
            lines += chance.choice(choices)
        path = save(tmp_path / "s.jsonl", lines)
        scanned = read_log(path)
        assert counts(scanned) == counts(log_of_traces(read_traces(path)))
        for call in scanned.calls():
            usage = Usage(**{kind: getattr(call, kind) for kind in KINDS})
            assert sum(tariff.cost(call)) == pytest.approx(
                price.cost(usage, call.hour_writes).total
            )


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the shared data is absent")
def test_they_agree_on_real_transcripts():
    paths = sorted((SHARED_DATA / "coding" / "claude-code").glob("*.jsonl"))
    assert paths
    for path in paths:
        assert counts(read_log(path)) == counts(log_of_traces(read_traces(path)))


def test_an_unknown_price_is_unknown_until_the_user_gives_it(tmp_path):
    save(tmp_path / "a.jsonl", [reply("1", fresh=990, model="house-7")])
    assert report(tmp_path).totals.cost is None
    save(
        tmp_path / "b.jsonl",
        [reply("2", fresh=1000, output=0), reply("3", fresh=90, usage={"speed": "fast"})],
    )
    found = report(tmp_path)
    assert (found.totals.cost, found.totals.unpriced_tokens) == (0.003, 1100)
    assert [model.cost for model in found.by_model] == [0.003, None, None]
    own = own_tariffs({"house-7": Price(input=1, cache_read=1, cache_write=1, output=1)})
    assert report(tmp_path, own_prices=own).totals.cost == 0.004


def test_copied_history_goes_to_the_session_that_made_it_with_its_whole_output(tmp_path):
    save(tmp_path / "z.jsonl", [reply("1", fresh=100, output=1)])
    resumed = [
        reply("1", fresh=100, output=50, session="s2"),
        reply("2", 60, fresh=200, session="s2"),
    ]
    save(tmp_path / "a.jsonl", resumed)
    assert {s.name: s.tokens for s in report(tmp_path).by_session} == {"s1": 150, "s2": 210}
    (tmp_path / "z.jsonl").unlink()
    assert {s.name: s.tokens for s in report(tmp_path).by_session} == {"s2": 360}


def entry(seconds, tokens, output, **more):
    usage = Usage(fresh_input=tokens, output=output)
    return LedgerEntry(time=logs.at(seconds), model="gpt-5", usage=usage, **more)


def test_a_call_in_both_a_ledger_and_a_log_counts_once(tmp_path):
    save(tmp_path / "claude.jsonl", [reply("1", fresh=100, output=1)])
    save(
        tmp_path / "codex.jsonl", [*codex_start("c1"), codex_count((500, 0, 20), (500, 0, 20), 30)]
    )
    ledger = LedgerWriter(tmp_path / "ledger")
    ledger.append(entry(0, 100, 40, response_id="msg_1"))
    ledger.append(entry(0, 500, 20, response_id="resp_1"))
    assert report(tmp_path).totals.tokens == 140 + 520
    # These have the same counts, and are other calls.
    ledger.append(entry(1, 100, 40, response_id="msg_2"))
    ledger.append(entry(3600, 500, 20, response_id="resp_2"))
    assert report(tmp_path).totals.tokens == 2 * (140 + 520)


def test_a_ledger_keeps_the_price_that_the_proxy_found():
    priced = entry(0, 1000, 0, cost=Cost(fresh_input=7))
    found = report_of([log_of_ledger([priced, entry(9, 500, 0)])])
    assert (found.totals.cost, found.totals.unpriced_tokens) == (7, 500)


def test_a_printed_total_counts_only_without_the_log_of_its_session(tmp_path):
    printed = [
        {"type": "thread.started", "thread_id": "c1"},
        {"type": "item.completed", "item": {"id": "i", "type": "agent_message", "text": "OK"}},
        {"type": "turn.completed", "usage": {"input_tokens": 500, "output_tokens": 20}},
    ]
    save(tmp_path / "out.jsonl", printed)
    assert report(tmp_path).totals.tokens == 520
    save(tmp_path / "r.jsonl", [*codex_start("c1"), codex_count((500, 0, 20), (500, 0, 20))])
    assert [(model.name, model.tokens) for model in report(tmp_path).by_model] == [("gpt-5", 520)]


def test_bad_lines_and_files_are_reported_and_stop_nothing(tmp_path):
    one, two, three = (json.dumps(reply(name, fresh=90, text="\ud83d")) for name in "123")
    wrong = json.dumps(reply("4", fresh=-1))
    (tmp_path / "a.jsonl").write_text(f"\ufeff{one}{two}\r\n\n{three[:50]}{three}\n{wrong}\n")
    (tmp_path / "b.json").write_text("{\n")
    (tmp_path / "settings.json").write_text("{}")
    found = report(tmp_path)
    assert found.totals.tokens == 300
    assert [fault.removeprefix(f"{tmp_path}/")[:36] for fault in found.skipped] == [
        "a.jsonl: line 3 and 1 more are not a",
        "b.json: line 2, column 1: not valid ",
    ]


def test_a_count_is_read_however_it_is_spelt_and_a_missing_one_is_reported(tmp_path):
    spelt = [reply("1", fresh=90.0, text=None), reply("2", fresh=None, uuid="u")]
    save(tmp_path / "s.jsonl", spelt)
    found = report(tmp_path)
    assert found.totals.tokens == 100
    assert "line 2 is not a valid record" in found.skipped[0]


def test_the_cache_follows_changes_survives_damage_and_holds_no_text(tmp_path):
    lines = [said("PRIVATE"), reply("1", fresh=90, tool="Read"), logs.result("1", "PRIVATE")]
    path = save(tmp_path / "s.jsonl", lines)
    save(tmp_path / "r.jsonl", [*codex_start("c"), codex_count(("PRIVATE", 0, 0), (1, 0, 0))])
    first = report_for(trace_files([tmp_path]))
    assert report_for(trace_files([tmp_path])) == first
    assert report(tmp_path, explain=False).causes == []
    save(path, [*lines, reply("2", fresh=190, text="PRIVATE")])
    assert report(tmp_path).totals.tokens == 300
    entries = list((cache_dir() / "cost").iterdir())
    assert len(entries) == 3
    for file in entries:
        assert b"PRIVATE" not in file.read_bytes()
        file.write_bytes(file.read_bytes()[:30])
    assert report(tmp_path).totals.tokens == 300


def test_a_range_of_days_includes_both_ends(tmp_path):
    save(tmp_path / "s.jsonl", [reply(str(day), day * 86400, fresh=90) for day in range(4)])
    days = [day.name for day in report(tmp_path).by_day]
    found = report(tmp_path, since=days[1], until=days[2])
    assert (found.first_day, found.last_day, found.totals.tokens) == (days[1], days[2], 200)
