import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.runs import TASK, call, found, listing, looks, report, run, say, sh, user
from trice.audit.actions import call_action, command_action
from trice.audit.scoring import Unscorable, audit
from trice.audit.steps import run_of
from trice.audit.words import words_of
from trice.formats.audit import Settings
from trice.formats.trace import Event, Message, ToolCall, Trace

READ = "cat billing.py"


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        ("cd src && grep -rn 'a > b' . 2>/dev/null | head -5", False),
        ("sed -n '1,20p' a.py", False),
        ("python -m pytest -q 2>&1", False),
        ("git diff", False),
        ("sed -i s/a/b/ a.py", True),
        ("cat <<EOF\nx\nEOF", True),
        ("echo x > a.py", True),
        ("find . -name '*.pyc' -delete", True),
        ("ls | xargs rm", True),
        ("python fix.py", True),
    ],
)
def test_only_a_command_known_to_look_changes_nothing(command, changes):
    assert command_action(command).changes is changes


def test_a_call_is_the_same_whatever_its_key_order_and_remarks():
    one = call_action("FindClass", '{"a": 1, "b": 2, "thoughts": "x"}')
    assert one == call_action("FindClass", '{"thoughts": "y", "b": 2, "a": 1}')
    assert call_action("think", '{"thought": "x"}') != call_action("think", '{"thought": "y"}')


def test_the_same_look_twice_is_redundant_and_points_back():
    (finding,) = report(sh(READ), looks("a"), sh(READ)).findings
    assert (finding.signal, finding.step, finding.earlier_step) == ("redundancy", 3, 1)


@pytest.mark.parametrize(
    "moves",
    [
        (sh(READ, "busy", failed=True), sh(READ, listing("a"))),
        (sh(READ, listing("a")), sh("sed -i s/a/b/ other.py"), sh(READ, listing("a"))),
        (sh(READ, listing("a")), call("Edit", {"path": "x"}, "ok"), sh(READ, listing("a"))),
        (sh(READ, listing("a")), user("Look again, please."), sh(READ, listing("a"))),
        (sh("cat status", "pending"), sh("cat status", "done")),
        [m for n in range(3) for m in (sh(f"echo {n} > a"), sh("pytest", "1 failed", failed=True))],
    ],
    ids=["retry", "after a command", "after an edit", "asked again", "polling", "test and edit"],
)
def test_a_repeat_with_a_reason_is_no_waste(moves):
    assert not {"redundancy", "loops", "novelty"} & {f.signal for f in report(*moves).findings}


def test_a_loop_is_three_runs_or_two_failures_whatever_the_timing():
    assert found("loops", *(sh("pytest", f"1 passed in 0.{n}s") for n in range(3))) == [2, 3]
    assert found("loops", *(sh("make", "no rule", failed=True) for _ in range(2))) == [2]
    cycle = [sh(command) for _ in range(4) for command in ("touch a", "rm a")]
    assert found("loops", *cycle) == [4, 5, 6, 7, 8]


def test_a_failing_test_is_an_answer_and_a_missing_runner_is_a_failure():
    moves = (
        sh("pytest", "1 failed", failed=True),
        sh("grep x a", "", failed=True),
        sh("pytest -x", "pytest: command not found", failed=True),
        call("book", {}, "Error: no seat"),
        sh("make", "no rule\n[exit code 2]"),
        sh("cat log", "errors: 0"),
    )
    assert found("tool_accuracy", *moves) == [3, 4, 5]


@pytest.mark.parametrize(
    "refusal",
    [
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
        "[Request interrupted by user for tool use]",
        "patch rejected by user",
        '{"error": "[Operation Cancelled] Reason: User denied execution."}',
        "Error: The user rejected permission to use this specific tool call.",
    ],
)
def test_a_call_that_the_user_rejected_is_no_failure(refusal):
    moves = call("edit", {"n": 1}, refusal, failed=True), call("edit", {}, "No file", failed=True)
    assert found("tool_accuracy", *moves) == [2]
    assert found("decisions", *moves) == []


def test_commands_written_as_text_are_steps_with_results():
    def turn(command, code):
        return say(f"I look.\n```bash\n{command}\n```") + user(f"<returncode>{code}</returncode>")

    refused = say("Hm.") + user("Please always provide EXACTLY ONE action in triple backticks")
    result = report(turn(READ, 0), refused, turn(READ, 0), turn("make", 2))
    assert [(f.signal, f.step) for f in result.findings if f.signal != "observation_share"] == [
        ("tool_accuracy", 2),
        ("redundancy", 3),
        ("tool_accuracy", 4),
    ]


def test_commands_in_several_blocks_are_no_part_of_the_prose():
    reply = "First.\n```bash\nls one\n```\nThen.\n```python\nquoted\n```\n```bash\nls two\n```"
    (step,) = run_of(run(say(reply), user("<returncode>0</returncode>"))).steps
    assert step.action.text == "ls one\nls two"
    assert words_of(step.prose) == ["first", "then", "python", "quoted"]


def test_results_go_to_their_own_calls_in_any_order():
    calls = tuple(ToolCall(id=name, name=f"get_{name}", arguments="{}") for name in "ab")
    results = [Message(role="tool", call_id=name, is_error=name == "b") for name in "ba"]
    assert found("tool_accuracy", [Message(role="assistant", tool_calls=calls), *results]) == [2]


def test_known_lines_from_another_command_cost_their_size_in_each_later_request():
    text = listing("billing.py")
    result = report(sh(READ, text), sh("head -99 billing.py", text), looks("a", "b"))
    by_signal = {finding.signal: finding for finding in result.findings}
    assert by_signal["novelty"].step == by_signal["context_reuse"].step == 2
    assert by_signal["context_reuse"].tokens == len(text) // 4 * 2


@pytest.mark.parametrize(
    ("signal", "prose"),
    [
        ("compression", "The totals are rounded once more before the sum is taken here. " * 8),
        ("verbosity", "Basically the totals are actually just really rounded twice."),
        ("hedging", "Great question! I believe it might be the rounding, perhaps."),
        ("restating", f"You asked: {TASK}"),
        (
            "drift",
            "Penguins huddle through polar winters, rotating outward, guarding fragile eggs.",
        ),
    ],
)
def test_each_fault_of_prose_is_found_at_its_step(signal, prose):
    plain = "The invoice totals lose cents where each line is rounded alone."
    assert found(signal, sh("ls a", prose=plain), sh("ls b", prose=prose)) == [2]


def test_thought_is_too_deep_from_the_third_step_but_an_answer_is_not_thought():
    thoughts = [say(f"Idea {number}.") for number in range(4)]
    assert found("reasoning_depth", *thoughts, looks("a")) == [3, 4]
    assert found("reasoning_depth", *thoughts) == [3]


def test_a_name_is_grounded_by_the_task_a_result_or_the_agents_own_writing():
    moves = (sh(READ, "import tax.py"), sh("cat tax.py"), sh("touch new.py"), sh("cat new.py"))
    assert found("grounding", *moves, sh("cat ghost.py"), call("get", {"id": "ORD-77"}, "")) == [
        5,
        6,
    ]


def test_a_steady_climb_to_the_goal_has_no_entropy():
    goal, other = "invoice totals rounding cents billing", "alpha beta gamma delta epsilon"
    steps = [say(" ".join(goal.split()[:n] + other.split()[n:])) for n in range(6)]
    efficiency = report(*steps).efficiency
    assert (efficiency.path_entropy, efficiency.signals["focus"].score) == (0, 100)


def test_what_cannot_be_scored_gives_up_its_weight():
    health = report(looks(*"abcde")).health
    assert health.dimensions["retrieval"].score is None
    assert health.dimensions["reliability"].weight == pytest.approx(35 / 70)


def test_a_short_run_is_scored_on_health_alone_until_the_floor_is_lowered():
    trace = run(sh(READ), sh(READ))
    short, lowered = audit(trace), audit(trace, Settings(min_steps=2))
    assert (short.efficiency.score, short.score) == (None, short.health.score)
    assert lowered.efficiency.signals["redundancy"].score == 0


def test_flags_come_by_severity_and_a_failed_run_scores_lower():
    full = Event(kind="context_pressure", after=3, value=95)
    moves = (call("book", {}, "Error: no"), looks(*"abcd"))
    bad = report(*moves, passed=False, events=(full,))
    assert [flag.id for flag in bad.health.flags] == ["run_failed", "context_full", "failed_calls"]
    assert bad.likely_causes[0] == "the context was over 90% full (step 1)"
    assert bad.score < report(*moves, passed=True).score


def test_the_bill_is_size_times_requests_and_ends_at_a_compaction():
    moves = (sh("cat a", "x" * 4000), looks(*"abc"))
    top = report(*moves).bill.largest[0]
    assert (top.step, top.size, top.calls, top.tokens) == (1, 1000, 3, 3000)
    compacted = report(*moves, events=(Event(kind="compaction", after=5),))
    assert compacted.bill.largest[0].calls == 1


def test_the_cache_breaks_where_a_call_rereads_under_half():
    usages = [
        {"cache_write": 4000},
        {"cache_read": 4000, "fresh_input": 500},
        {"fresh_input": 5000},
    ]
    bill = report(*(sh(f"ls {n}", usage=usage) for n, usage in enumerate(usages))).bill
    assert [(found.step, found.tokens) for found in bill.cache_breaks] == [(3, 4500)]
    assert report(looks("a", "b")).bill.cache_breaks is None


def test_policies_are_replayed_on_the_trace_itself():
    text = listing("billing.py", 200)
    result = audit(run(sh(READ, text), sh("head -999 billing.py", text), looks(*"abc")))
    assert result.policies["dedupe"].token_saving > 0.3
    assert result.policies["mask"].token_saving == 0


def test_an_empty_trace_has_no_score():
    with pytest.raises(Unscorable, match="empty"):
        audit(run())


_CALLS = st.builds(
    ToolCall,
    id=st.sampled_from(["", "a", "b"]),
    name=st.sampled_from(["bash", "think", ""]),
    arguments=st.sampled_from(['{"command": "ls"}', '{"command": 5}', '{"cmd": []}', "[", ""]),
)
_MESSAGES = st.builds(
    Message,
    role=st.sampled_from(["system", "user", "assistant", "tool"]),
    text=st.sampled_from(["", TASK, "```\nls\n```", "<returncode>1", "é\n" * 300]),
    tool_calls=st.lists(_CALLS, max_size=2).map(tuple),
    call_id=st.sampled_from([None, "a"]),
    is_error=st.sampled_from([None, True]),
    context=st.sampled_from([None, None, TASK]),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(_MESSAGES, max_size=14))
def test_any_order_of_messages_is_audited_within_bounds(messages):
    result = audit(Trace(messages=(*messages, *say("Done."))), Settings(min_steps=1))
    assert all(1 <= finding.step <= result.steps for finding in result.findings)
    assert result.estimated_waste <= result.tokens
