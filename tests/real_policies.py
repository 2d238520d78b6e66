"""Real Claude Code and Codex on a long scripted task, under `compact` and with fewer tools.

The scripted provider refuses what the real one would, signs its thinking, and bills by the model
of the cache. `make test-agents` runs this, and with `-s` pytest prints each variant's bill.
"""

import json
import os
from dataclasses import replace

import pytest

from tests.kit import FIX, GREP, write_files
from trice.adapters.profiles import bundled_profiles, load_profile
from trice.rehearsal.script import shell_script
from trice.rehearsal.scripted.server import ScriptedServer

CALLS = 50
UNUSED = {
    "claude-code": ["*", "!Bash", "!Edit", "!Write", "!Read", "!Glob", "!Grep"],
    "codex": ["*", "!exec_command", "!write_stdin", "!apply_patch", "!exec", "!wait"],
}
RUNS = [
    ("claude-code", "claude-sonnet-5-6", False),
    ("claude-code", "claude-opus-4-8", True),
    ("codex", "gpt-5.5", True),
    ("codex", "gpt-6.2-sol", True),
]


def command(messages):
    """Reads five files in turn, with a long log now and then, and ends with the fix."""
    step = sum(len(message.tool_calls) for message in messages)
    if step >= CALLS - 2:
        return FIX if step == CALLS - 2 else None
    return (
        f"seq -f 'built target %g of run {step}' 900" if step % 20 == 19 else f"cat m{step % 7}.py"
    )


def model(messages, tools):
    return replace(shell_script(command)(messages, tools), thinks=True)


@pytest.mark.parametrize(
    ("agent", "name", "cuts"), [run for run in RUNS if run[0] in os.environ["AGENTS"].split()]
)
def test_it_finishes_fifty_calls_for_less(lab, agent, name, cuts):
    modules = {
        f"m{k}.py": "".join(
            f"def f{k}_{n}(x):\n    y = x * {n}\n    return y + {k}\n" for n in range(25)
        )
        for k in range(7)
    }
    lab.suite()
    write_files(lab.root / "repo", modules)
    conditions = {"compact": {"history": "compact"}, "fewer": {"without_tools": UNUSED[agent]}}
    conditions["both"] = conditions["compact"] | conditions["fewer"]
    lab.suite(repo="repo", adapter_profile=agent, conditions=conditions, verify_cmd=GREP)
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "dummy")
    with ScriptedServer(model) as server:
        upstream = server.upstream(load_profile(bundled_profiles()[agent]).api)
        route = ("--upstream", upstream, "--model", name, "--replicates", 1, "--jobs", 1)
        found = lab.run("--sandbox", "bwrap", *route, env=keys)["comparisons"]
    assert server.faults == []
    plain = lab.receipt("t0", "baseline")["metering"]["calls"]
    for variant in conditions:
        receipt = lab.receipt("t0", variant)
        calls, did = receipt["metering"]["calls"], found[variant]["effect"]["rewriting"]
        assert (receipt["outcome"], found[variant]["took_effect"]) == ("passed", True)
        assert sum(call["status"] == 200 for call in calls) == CALLS
        assert ("warm_cut" in did) == (cuts and variant != "fewer")
        saving = found[variant]["savings"]["cost"]["estimate"]
        first = [
            next(c for c in each if c["status"] == 200)["request_bytes"] for each in (plain, calls)
        ]
        print(json.dumps([agent, name, variant, {"saving": saving, "first_bytes": first, **did}]))
        assert saving > 0
