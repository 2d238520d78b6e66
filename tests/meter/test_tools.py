"""Leaving out the definitions of tools."""

import pytest

from trice.meter.features import named_tools, offered_in
from trice.meter.tools import leave_out

MARK = {"type": "ephemeral"}
NAMES = ("Bash", "Plan", "mcp__db__query", "mcp__db__drop", "mcp__dbx__query")


def tool(name, **keys):
    return {"name": name, "input_schema": {}, **keys}


def left(body, *patterns):
    leave_out(body, patterns)
    return [name for name, _ in named_tools(offered_in(body))]


@pytest.mark.parametrize(
    "body_of",
    [
        lambda names: {"tools": [tool(name) for name in names]},
        lambda names: {"tools": [{"type": "function", "function": {"name": n}} for n in names]},
        lambda names: {"tools": [{"functionDeclarations": [{"name": n} for n in names]}]},
        lambda names: {"toolConfig": {"tools": [{"toolSpec": {"name": n}} for n in names]}},
    ],
)
@pytest.mark.parametrize(
    ("patterns", "kept"),
    [
        (["Plan", "mcp__db"], ["Bash", "mcp__dbx__query"]),
        (["*", "!Bash", "!mcp__db__query"], ["Bash", "mcp__db__query"]),
        (["*"], list(NAMES)),
    ],
)
def test_tools_go_by_name_server_or_pattern_but_never_all(body_of, patterns, kept):
    assert left(body_of(NAMES), *patterns) == kept


def test_a_namespace_goes_with_its_last_tool():
    spaces = {"functions": ["exec", "wait"], "mcp__db": ["query"], "clock": ["sleep"]}
    tools = [
        {
            "type": "namespace",
            "name": space,
            "tools": [{"type": "function", "name": n} for n in own],
        }
        for space, own in spaces.items()
    ]
    body = {"input": [{"type": "additional_tools", "tools": tools}]}
    assert left(body, "wait", "sleep", "mcp__db") == ["exec"]
    assert len(body["input"][0]["tools"]) == 1


def test_deferred_forced_and_searching_tools_stay():
    tools = [tool("Bash"), tool("Plan"), tool("ToolSearch"), tool("Late", defer_loading=True)]
    body = {"tools": tools, "tool_choice": {"type": "tool", "name": "Plan"}}
    assert left(body, "*") == ["Plan", "ToolSearch", "Late"]


def test_a_mark_moves_to_the_tool_before_and_a_tool_that_was_found_comes_back_deferred():
    found = {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "Plan"}]}
    body = {"tools": [tool("Bash"), tool("Plan", cache_control=MARK)]}
    body["messages"] = [{"role": "user", "content": [found]}]
    assert leave_out(body, ["Plan"])
    assert body["tools"] == [tool("Bash", cache_control=MARK), tool("Plan", defer_loading=True)]
