"""Why a bill is what it is, and the ceilings on what would lower it."""

import random
import shlex
import statistics

import pytest

from tests import agent_logs as logs
from tests.agent_logs import reply, result, said, save
from trice.cli import main
from trice.cost.calls import Call, Log, Thread
from trice.cost.gathering import report_for
from trice.cost.replays import sampled
from trice.cost.report import report_of
from trice.formats.suite import Suite
from trice.trying.variants import conditions_from

READ, WRITE, OUTPUT = 0.3e-6, 3.75e-6, 15e-6


def report(folder, lines, **options):
    return report_for([save(folder / "s.jsonl", lines)], **options)


def causes(found):
    return {cause.name: cause.cost for cause in found.causes}


def ceilings(found):
    return {ceiling.variant: ceiling for ceiling in found.ceilings}


def session(steps, gap, growth=3000, hourly=False):
    """Each step reads a file. The cache is cold after a gap beyond its lifetime."""
    lines, held = [], 0
    for n in range(steps):
        read = held if gap < (3600 if hourly else 300) else 0
        held = 20_000 + n * growth
        write = held - read
        lines += [reply(str(n), n * gap, read=read, write=write, hour=write * hourly, tool="Read")]
        lines += [result(str(n), "".join(f"{n:03} {at:011}\n" for at in range(growth // 4)))]
    return [said("Go."), *lines]


def test_a_result_pays_for_its_resending_and_a_miss_for_the_difference(tmp_path):
    lines = [
        reply("1", 0, write=10_000, output=0),
        result("0", ""),
        reply("2", 10, read=10_000, output=0, tool="Read", text=""),
        result("2", "x" * 4_000_000),
        reply("3", 20, read=10_000, write=5000, output=0),
        reply("4", 30, read=15_000, output=0),
        reply("5", 1000, write=15_000, output=100),
        reply("6", 1010, read=10_000, write=5000, output=0),
        logs.progress(reply("7", 1020, write=1000, output=0)),
        logs.COMPACTED,
        reply("8", 1030, read=10_000, write=2000, output=0),
    ]
    assert causes(report(tmp_path, lines, sample=0)) == pytest.approx(
        {
            "prefix": 10_000 * (WRITE + 6 * READ),
            "tool:Read": 5000 * (WRITE + 3 * READ),
            "idle_miss": 15_000 * (WRITE - READ),
            "other_miss": 5000 * (WRITE - READ),
            "compaction": 2000 * WRITE,
            "subagents": 1000 * WRITE,
            "output": 100 * OUTPUT,
            "own_text": 0,
        },
        abs=1e-6,
    )


def test_the_causes_of_any_log_add_up_to_its_bill_and_none_is_negative(tmp_path):
    chance = random.Random(3)
    for _ in range(40):
        lines = []
        for n in range(15):
            used = {
                k: chance.choice([0, chance.randrange(90_000)]) for k in ("fresh", "read", "write")
            }
            call = reply(str(n), n * 200, tool=chance.choice(["Read", "Bash", None]), **used)
            size = chance.randrange(9000)
            before = [said("x" * size), result(str(n - 1), "x" * size), logs.COMPACTED]
            lines += [*chance.sample(before, chance.randrange(3)), call]
        found = report(tmp_path, lines, sample=0)
        assert sum(causes(found).values()) == pytest.approx(found.totals.cost)
        assert min(causes(found).values()) > 0


def test_tools_and_servers_that_are_never_called_and_notes_have_ceilings(tmp_path):
    names = ("Read", "Bash", "Workflow", "mcp__db__ask", "mcp__db__put")
    tools = [{"name": name, "description": "x" * (4000 - 28 - len(name))} for name in names]
    notes = {"type": "Project", "path": "/srv/shop/CLAUDE.md", "content": "x" * 8000}
    lines = [
        said(""),
        {"type": "attachment", "attachment": {"type": "instructions", "files": [notes]}},
        {"type": "api-request-shape", "shape": {"tools": tools}},
        reply("1", 0, write=20_000, tool="Read"),
        reply("2", 9, read=20_000),
    ]
    found, each = report(tmp_path, lines, sample=0), 1000 * (WRITE + READ)
    assert found.unused_tools == pytest.approx(
        {"mcp__db": 2 * each, "Bash": each, "Workflow": each}
    )
    assert causes(found)["prefix"] == pytest.approx(16 * each)
    spare = ceilings(found)["without-tools=Workflow,mcp__db__ask,mcp__db__put"]
    assert (spare.cost, spare.monthly) == pytest.approx((3 * each, 3 * each * 30 / 7))
    assert "none of your own MCP servers" in spare.basis
    assert ceilings(found)["remove=CLAUDE.md"].cost == pytest.approx(2 * each)


def test_a_notes_file_that_the_log_lacks_is_measured_where_it_is(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("x" * 8000)
    found = report(tmp_path, [reply("1", write=20_000, cwd=str(tmp_path))], sample=0)
    assert ceilings(found)["remove=CLAUDE.md"].cost == pytest.approx(2000 * WRITE)
    assert found.unused_tools is None


def test_the_cache_lifetime_that_suits_the_gaps_is_suggested(tmp_path):
    hour, short = "env.ENABLE_PROMPT_CACHING_1H=1", "env.FORCE_PROMPT_CACHING_5M=1"
    slow = ceilings(report(tmp_path, session(10, 600)))
    sent = [20_000 + 3000 * n for n in range(10)]
    with_hour = sent[-1] * 6e-6 + sum(sent[:-1]) * READ
    assert slow[hour].cost == pytest.approx(sum(sent) * WRITE - with_hour, rel=0.02)
    quick = ceilings(report(tmp_path, session(10, 10, hourly=True)))
    assert quick[short].cost == pytest.approx(sent[-1] * (6e-6 - WRITE), rel=0.02)
    assert short not in slow and hour not in quick


def test_only_a_long_session_gains_from_compaction_or_a_history_policy(tmp_path):
    found = report(tmp_path, session(58, 10))
    assert {"model", "compaction", "history"} <= {ceiling.kind for ceiling in found.ceilings}
    costs = [ceiling.cost for ceiling in found.ceilings]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] < found.totals.cost
    assert found.next_command == found.ceilings[0].command
    assert "compaction" not in {c.kind for c in report(tmp_path, session(27, 10)).ceilings}


def test_every_kind_of_command_is_one_that_try_takes(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("x" * 40_000)
    tools = [{"name": "Workflow", "description": "x" * 30_000}]
    lines = [said("", cwd=str(tmp_path)), {"type": "api-request-shape", "shape": {"tools": tools}}]
    found = report(tmp_path, lines + session(58, 10, hourly=True))
    assert len({ceiling.kind for ceiling in found.ceilings}) == 6
    for ceiling in found.ceilings:
        given = main.commands["try"].make_context("try", shlex.split(ceiling.command)[2:]).params
        assert (given["agent"], given["model"]) == ("claude-code", logs.SONNET)
        conditions = conditions_from(given["variants"], tmp_path, tmp_path)
        task = {"task_id": "t", "repo": ".", "prompt": "Fix it.", "verify_cmd": "true"}
        suite = {"adapter_profile": given["agent"], "conditions": conditions, "tasks": [task]}
        assert len(Suite(schema_version="trice-suite/v1", **suite).conditions) == 2


def test_a_sample_stands_for_the_whole_bill():
    chance = random.Random(4)
    bills = {number: chance.paretovariate(1.2) for number in range(200)}
    draws = [sampled(bills, [str(chance.random()) for _ in bills], 32) for _ in range(100)]
    mean = statistics.fmean(sum(draw.values()) for draw in draws)
    assert mean == pytest.approx(sum(bills.values()), rel=0.04)
    assert sampled(bills, list(map(str, bills)), 200) == bills


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("claude-code", "--agent claude-code --model claude-sonnet-4-5"),
        ("opencode", "--agent opencode --model claude-sonnet-4-5 --upstream YOUR_GATEWAY_URL"),
        ("proxy", "--model claude-sonnet-4-5"),
    ],
)
def test_a_command_names_the_baseline_and_a_gateway_where_the_profile_needs_one(agent, options):
    call = Call("1", 0, logs.SONNET, 1000, 0, 0, 0, 10)
    found = report_of([Log([Thread(agent, "s", "p", calls=[call])])])
    assert found.next_command.startswith(f"trice try {options} --budget ")
