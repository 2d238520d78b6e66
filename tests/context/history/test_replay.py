import json
from functools import partial

import pytest

from tests.context.history.runs import OPENING, random_run, searches, small_steps, step
from tests.kit import SHARED_DATA, Lab
from trice.context.history import history_policy, history_recall
from trice.context.history.mask import mask
from trice.context.history.recall import Recall
from trice.context.history.replay import Hidden, Replay, hidden_at, replay, replay_steps
from trice.formats.trace import Message, Trace
from trice.traces import read_traces, trace_files

LAST_ONE = partial(mask, keep=1)


def trace(*messages):
    return Trace(messages=messages)


def test_tokens_and_bill_are_as_worked_by_hand():
    task, reply = Message(role="user", text="t" * 1000), Message(role="assistant", text="r" * 100)
    output = Message(role="tool", text="o" * 10000)
    run = trace(task, reply, output, reply, output, reply, output)
    result, placeholder = replay(run, LAST_ONE, len), len("[old output: 1 lines omitted]")
    assert (result.requests, result.cache_breaks) == (3, 1)
    assert result.recorded.tokens == 1000 + 11100 + 21200
    assert result.replayed.tokens == 1000 + 11100 + 11200 + placeholder
    # Four characters make a token. The first request is too small to be cached.
    assert result.recorded.bill == pytest.approx((250 + 1.25 * 5300 + 0.1 * 2775) / 1e6)
    rewritten = 2775 + (11200 + placeholder) / 4
    assert result.replayed.bill == pytest.approx((250 + 1.25 * rewritten) / 1e6)
    assert hidden_at(run, LAST_ONE, 5) == [Hidden(2, "output", 10000, placeholder)]
    assert hidden_at(run, LAST_ONE, 3) == []


@pytest.mark.parametrize("style", ["calls", "text", "json"])
def test_recall_counts_what_could_be_known_only_from_earlier_messages(style):
    run = trace(
        Message(role="user", text="Fix from_the_task."),
        *step("ls", "/repo/src/cart.py\n  12\t    total = price + the tax\nold_name", style),
        *step("echo my_own", "new_name", style),
        *step("src/cart.py\ntotal = price + the tax\nold_name\nnew_name\nmy_own", "", style),
        *step("from_the_task\nnever_seen", "", style),
    )
    steps = list(replay_steps(run, LAST_ONE))
    assert steps[2].replay.recall == Recall(4, 1, 1, 1)
    assert steps[2].lost == ("old_name", "src/cart.py", "total = price + the tax")
    assert steps[3].replay.recall == Recall()
    assert history_recall(run, LAST_ONE) == 0.25


def test_losing_what_the_agent_wrote_counts_too_and_nothing_to_measure_is_unknown():
    def forgetful(messages):
        return [m.model_copy(update={"tool_calls": ()}) for m in messages]

    run = trace(*OPENING, *step("touch my_own", "its_name"), *step("my_own its_name", ""))
    assert replay(run, forgetful).recall == Recall(1, 1, 1, 0)
    assert history_recall(run, forgetful) == 0
    assert history_recall(trace(*OPENING, *step("ls", "")), forgetful) is None


def test_the_work_of_compact_grows_with_the_length_of_a_run(monkeypatch):
    from trice.context.history.attention import Attention

    looked_at, gaps = [], Attention.gaps
    monkeypatch.setattr(Attention, "gaps", lambda a, e: looked_at.append(len(e)) or gaps(a, e))
    small = small_steps(1000)
    replay(trace(*OPENING, *small), history_policy("compact"), recall=False)
    assert 0 < sum(looked_at) < 40 * len(small)


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the recorded runs are not in this clone")
def test_masking_gives_its_published_figures_and_compact_beats_dedupe():
    traces = [read_traces(path)[0] for path in trace_files([SHARED_DATA / "coding" / "moatless"])]
    masked, deduped, compact = (
        sum((replay(each, history_policy(name), len) for each in traces), Replay())
        for name in ("mask", "dedupe", "compact")
    )
    assert masked.token_saving == pytest.approx(0.17, abs=0.01)
    assert masked.bill_saving < -1
    assert masked.recall.share == pytest.approx(0.985, abs=0.005)
    assert compact.bill_saving >= deduped.bill_saving > 0.15
    assert compact.recall.share >= 0.95


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.write("runs/a.json", trace(*random_run(1)).model_dump_json())
    lab.write("runs/b.json", trace(*OPENING, *searches(12)).model_dump_json())
    lab.write("runs/settings.json", {"colour": True})
    return lab


def test_the_command_compares_policies_and_calls_itself_a_replay(lab):
    args = ("replay", "runs", "--history", "compact", "--history", "off")
    report = json.loads(lab.trice(*args, "--json").stdout)
    compact, off = report["policies"]
    assert (report["source"], report["skipped"]) == ("replay", ["runs/settings.json: not a trace"])
    assert (off["token_saving"], off["bill_saving"], off["recall"]) == (0, 0, 1)
    assert compact["replayed_tokens"] == sum(t["replayed_tokens"] for t in compact["traces"])
    assert compact["replayed_tokens"] < off["replayed_tokens"] == compact["recorded_tokens"]
    text = lab.trice(*args, "--each").stdout
    assert text.startswith(
        f"Replay: compact changes input tokens by -{compact['token_saving']:.1%}"
    )
    assert "runs/b.json" in text


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("m.model_copy(update={'text': ''}) if m.role == 'tool' else m for m in messages", None),
        ("m.model_copy(update={'text': ''}) for m in messages", "changed the system prompt"),
        ("m for m in messages[1:]", "one Message for each of the 2"),
        ("m.text for m in messages", "one Message for each"),
        ("1 / 0", "mine.py:2: ZeroDivisionError"),
    ],
)
def test_a_users_own_policy_runs_or_is_told_what_it_did_wrong(lab, body, problem):
    lab.write("mine.py", f"def shrink(messages):\n    return [{body}]\n")
    done = lab.trice("replay", "runs/b.json", "--history", "mine:shrink", code=2 if problem else 0)
    assert problem in done.stderr if problem else "input tokens by -9" in done.stdout


def test_a_trace_with_no_reply_is_refused(lab):
    lab.write("c.json", trace(*OPENING).model_dump_json())
    assert "c.json: no request with a reply" in lab.trice("replay", "c.json", code=2).stderr
