"""What `trice cost` counts, from which files, and that it counts each call once."""

import json
import random
from compression import zstd
from hashlib import sha256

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
from trice.cost.store import Store, stamp_of, unpacked
from trice.formats.ledger import LedgerEntry, LedgerWriter
from trice.formats.metering import Cost, Price, Usage
from trice.locations import cache_dir
from trice.meter.prices import list_price
from trice.traces import read_traces, records, trace_files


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
    for log in trace_files([tmp_path]):
        assert "PRIVATE" not in repr(unpacked(Store().entry(log, stamp_of(log)).packed_log))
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


def test_the_proxys_price_holds_for_a_call_that_a_log_counts(tmp_path):
    save(tmp_path / "claude.jsonl", [reply("1", fresh=100, model="house-7")])
    save(tmp_path / "codex.jsonl", [*codex_start("c"), codex_count((500, 0, 20), (500, 0, 20))])
    assert report(tmp_path).totals.unpriced_tokens == 110
    ledger = LedgerWriter(tmp_path / "ledger")
    ledger.append(entry(0, 100, 10, response_id="msg_1", cost=Cost(fresh_input=7)))
    ledger.append(entry(0, 500, 20, response_id="resp_1", cost=Cost(output=2)))
    found = report(tmp_path)
    assert {agent.name: agent.cost for agent in found.by_agent} == {"claude-code": 7, "codex": 2}
    assert sum(cause.cost for cause in found.causes) == pytest.approx(9)


def test_a_ledgers_calls_are_side_calls_only_beside_their_sessions_log(tmp_path):
    ledger = LedgerWriter(tmp_path / "ledger")
    for n, tokens in enumerate((100, 300, 50)):
        known = {"response_id": f"msg_{n}", "session": "s1", "conversation": str(n // 2)}
        ledger.append(entry(n, tokens, 0, cost=Cost(fresh_input=tokens), **known))
    assert {c.name: c.cost for c in report(tmp_path).causes} == {"prefix": 250, "conversation": 200}
    save(tmp_path / "s.jsonl", [reply("0", fresh=100, output=0), reply("1", fresh=300, output=0)])
    assert {c.name: c.cost for c in report(tmp_path).causes}["side_calls"] == 50


def test_the_users_price_holds_for_a_dated_name_and_for_no_other_model(tmp_path):
    names = (f"{logs.SONNET}-20250929", "claude-opus-4-6")
    save(tmp_path / "s.jsonl", [reply(n, fresh=1000, output=0, model=n) for n in names])
    price = Price(input=1, cache_read=1, cache_write=1, output=1)
    own = own_tariffs({logs.SONNET: price, "claude-opus-4": price})
    assert [model.cost for model in report(tmp_path, own_prices=own).by_model] == [0.005, 0.001]


def test_a_trajectory_beside_the_log_that_it_was_made_from_counts_once(tmp_path):
    metrics = {"prompt_tokens": 90, "completion_tokens": 10}
    step = {"step_id": 1, "source": "agent", "message": "Done.", "metrics": metrics}
    trajectory = {"schema_version": "ATIF-v1.2", "agent": {"name": "a"}, "steps": [step]}
    save(tmp_path / "trajectory.json", [trajectory | {"session_id": "s1"}])
    save(tmp_path / "other.json", [trajectory | {"session_id": "s2"}])
    assert report(tmp_path).totals.tokens == 200
    save(tmp_path / "s1.jsonl", [reply("1", fresh=90)])
    assert report(tmp_path).totals.tokens == 200


def test_a_trace_that_a_tool_fetched_is_not_the_agents_spending(tmp_path):
    save(tmp_path / "s1.jsonl", [reply("1", fresh=90)])
    save(tmp_path / "s1/subagents/agent-a.jsonl", [reply("2", fresh=90, isSidechain=True)])
    save(tmp_path / "s1/tool-results/toolu_1.json", [reply("3", fresh=9000, session="theirs")])
    assert report(tmp_path).totals.tokens == 200


def test_a_rollout_counts_once_while_and_after_codex_compresses_it(tmp_path):
    lines = [*codex_start("c"), codex_count((90, 0, 10), (90, 0, 10))]
    plain, packed = save(tmp_path / "rollout-c.jsonl", lines), tmp_path / "rollout-c.jsonl.zst"
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    assert report(tmp_path).totals.tokens == 100
    plain.unlink()
    assert report(tmp_path).totals.tokens == 100
    packed.write_bytes(packed.read_bytes()[:-9])
    assert report(tmp_path).skipped == [f"{packed}: not a whole Zstandard file"]


def test_a_rollouts_images_do_not_count_towards_the_limit_of_size(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_FILE_BYTES", 5000)
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 3000}
    shown = logs.codex_item(type="message", role="user", content=[image])
    lines = [*codex_start("c"), shown, shown, codex_count((90, 0, 10), (90, 0, 10))]
    save(tmp_path / "rollout-c.jsonl", lines)
    assert report(tmp_path).totals.tokens == 100
    save(tmp_path / "rollout-c.jsonl", lines * 9)
    assert "larger than the limit" in report(tmp_path).skipped[0]


def test_the_cache_follows_the_messages_in_opencodes_storage(tmp_path):
    save(tmp_path / "session/p/ses_1.json", [{"id": "ses_1"}])
    (tmp_path / "part").mkdir()
    for n in (1, 2):
        info = logs.opencode_reply(f"m{n}", 1_770_000_000_000 + n)["info"]
        save(tmp_path / f"message/ses_1/m{n}.json", [info])
        assert report(tmp_path).totals.tokens == n * 1015


def test_a_gemini_project_is_named_by_its_folder(tmp_path):
    answer = {"id": "1", "type": "gemini", "tokens": {"input": 30, "output": 10}}
    session = {"sessionId": "g", "projectHash": sha256(b"/srv/shop").hexdigest()}
    save(tmp_path / "shop/chats/s.json", [session | {"messages": [answer]}])
    (tmp_path / "shop/.project_root").write_text("/srv/shop")
    assert [project.name for project in report(tmp_path).by_project] == ["/srv/shop"]


def test_a_model_that_is_not_a_name_stops_nothing(tmp_path):
    odd = logs.codex("turn_context", model={"name": 1})
    save(tmp_path / "r.jsonl", [*codex_start("c"), odd, codex_count((90, 0, 10), (90, 0, 10))])
    save(tmp_path / "p.jsonl", [reply("1", fresh=90, model=7, parent_tool_use_id=None)])
    assert report(tmp_path).totals.tokens == 200


def test_output_is_not_called_undercounted_where_a_printed_total_holds_it(tmp_path):
    begun = reply("1", fresh=90, output=1, text="x" * 4000, parent_tool_use_id=None)
    save(tmp_path / "p.jsonl", [begun])
    assert report(tmp_path).unlogged_output == pytest.approx(999 * 15e-6)
    end = {"type": "result", "usage": {"input_tokens": 90, "output_tokens": 1000}}
    save(tmp_path / "p.jsonl", [begun, end])
    found = report(tmp_path)
    assert (found.totals.output, found.unlogged_output) == (1000, 0)
