"""Whatever a history policy does, the request that goes on is a valid one of its API."""

import json
import random
import sys

import pytest

from tests.meter.bench import APIS, CHAT, hello, post
from trice.context.history import history_policy
from trice.context.history.replay import hidden_at
from trice.formats.metering import Route
from trice.formats.trace import ToolCall, Trace
from trice.meter.requests import encode, read_request
from trice.meter.rewriting import Rewriter
from trice.rehearsal.scripted import Answer, Refusal
from trice.traces import anthropic
from trice.traces.conversation import messages_of

MARKER = {"cache_control": {"type": "ephemeral"}}
FREE = "free "
"""Begins every string that a policy may change."""


def rewriter(policy, without_tools=()):
    return Rewriter(
        Route(api="anthropic", model="m", provider="self-hosted"), policy, without_tools
    )


def rewrite(request, policy):
    rewriter(policy).rewrite(request)


def conversation(api, rng, turns=14):
    """A request with parallel calls, split and repeated outputs, images, markers and reasoning."""

    def text():
        seed, lines = rng.randrange(6), rng.choice([1, 40, 900])
        return FREE + "\n".join(f"line {n} of src/file_{seed}.py é" for n in range(lines))

    def blocks(kind, image, marker=MARKER):
        found = [{"type": kind, "text": text()} for _ in range(rng.randint(1, 3))]
        found[rng.randrange(len(found))] |= marker
        found.insert(rng.randint(0, len(found)), image)
        return found if rng.random() < 0.5 else text()

    system, said = "Be careful.\n" * 900, []
    for turn in range(turns):
        calls = {f"id{turn}-{n}": {"command": text()} for n in range(rng.randint(1, 2))}
        thinks = turn > 8 and rng.random() < 0.5
        if api == "openai-chat":
            functions = {i: {"name": "sh", "arguments": json.dumps(a)} for i, a in calls.items()}
            made = [{"id": i, "type": "function", "function": f} for i, f in functions.items()]
            said.append({"role": "assistant", "content": None, "tool_calls": made})
            image = {"type": "image_url", "image_url": {"url": "data:,x"}}
            said += [
                {"role": "tool", "tool_call_id": i, "content": blocks("text", image)} for i in calls
            ]
        elif api == "openai-responses":
            said += [{"type": "reasoning", "summary": [], "encrypted_content": "e"}] * thinks
            for i, arguments in calls.items():
                call = {"call_id": i, "name": "sh", "arguments": json.dumps(arguments)}
                said.append({"type": "function_call", **call})
            for i in calls:
                output = blocks("input_text", {"type": "input_image", "image_url": "data:,x"}, {})
                said.append({"type": "function_call_output", "call_id": i, "output": output})
        elif api == "anthropic":
            content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}] * thinks
            content += [
                {"type": "tool_use", "id": i, "name": "sh", "input": a} for i, a in calls.items()
            ]
            image = {"type": "image", "source": {"type": "base64", "data": "x"}}
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": i,
                    "content": blocks("text", image),
                    **MARKER,
                }
                for i in calls
            ]
            results += [{"type": "text", "text": text()}] * rng.randint(0, 1)
            said += [
                {"role": "assistant", "content": content},
                {"role": "user", "content": results},
            ]
        else:
            parts = [{"functionCall": {"name": "sh", "args": a}} for a in calls.values()]
            if thinks:
                signed = {"name": "sh", "args": {"command": "signed\n" * 900}}
                parts[0] = {"functionCall": signed, "thoughtSignature": "s"}
            results = [
                {"functionResponse": {"name": "sh", "response": {"output": text()}}} for _ in calls
            ]
            results.append({"inlineData": {"mimeType": "image/png", "data": "x"}})
            said += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]
    path, body = hello(api, text=text())
    body[next(key for key in ("messages", "input", "contents") if key in body)] += said
    if api == "openai-chat":
        body["messages"].insert(0, {"role": "system", "content": system})
    return path, body | {
        "openai-chat": {},
        "openai-responses": {"instructions": system},
        "anthropic": {"system": [{"type": "text", "text": system, **MARKER}]},
        "gemini": {"systemInstruction": {"parts": [{"text": system}]}},
    }[api]


def assert_only_texts_differ(old, new, key=None):
    assert type(new) is type(old)
    if key == "arguments":
        assert isinstance(json.loads(new), dict)
    elif key in ("input", "args") and FREE in str(old)[:20]:
        pass
    elif isinstance(old, dict):
        assert list(new) == list(old)
        for name in old:
            assert_only_texts_differ(old[name], new[name], name)
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_only_texts_differ(*pair)
    elif isinstance(old, str) and old.startswith(FREE):
        assert new.strip()
    else:
        assert new == old


def ruthless(messages):
    rng = random.Random(len(messages))

    def cut(message):
        start = rng.randint(0, len(message.text))
        text = rng.choice(["", " ", message.text[:start], message.text[start:]])
        calls = tuple(call.model_copy(update={"arguments": "{}"}) for call in message.tool_calls)
        return message.model_copy(update={"text": message.text and text, "tool_calls": calls})

    return [message if message.role == "system" else cut(message) for message in messages]


@pytest.mark.parametrize("name", ["dedupe", "compact", "mask", "ruthless"])
@pytest.mark.parametrize("api", APIS)
def test_every_policy_leaves_a_valid_request(api, name):
    shrunk = 0
    for seed in range(5):
        path, body = conversation(api, random.Random(seed))
        request = read_request("POST", path, encode(body))
        rewrite(request, ruthless if name == "ruthless" else history_policy(name))
        assert_only_texts_differ(body, json.loads(request.body))
        assert request.sent == body
        assert request.original_bytes in (None, len(encode(body)))
        shrunk += len(request.body) < len(encode(body))
    assert shrunk


@pytest.mark.parametrize("api", APIS)
def test_only_anthropics_thinking_binds_what_came_before(api):
    path, body = conversation(api, random.Random(1))
    messages = messages_of(read_request("POST", path, b"").wire.turns(body))
    assert sum(m.signed for m in messages) == json.dumps(body).count('"signature"')
    assert any(m.signed for m in messages) == (api == "anthropic")
    asked = [call.id for message in messages for call in message.tool_calls]
    assert asked == [message.call_id for message in messages if message.role == "tool"]
    assert len(set(asked)) == len(asked)


def changing(role, **changes):
    return lambda messages: [
        m.model_copy(update=changes) if m.role == role else m for m in messages
    ]


def test_blocks_that_a_policy_did_not_touch_stay_as_they_were():
    parts = [{"type": "text", "text": text} for text in ("a", "long", "longer", "z")]
    request = read_request("POST", "/v1/messages", encode(hello("anthropic", text=parts)[1]))
    rewrite(request, changing("user", text="a\nshort\nz"))
    (message,) = json.loads(request.body)["messages"]
    assert [part["text"] for part in message["content"]] == ["a", "short", "…", "z"]


@pytest.mark.parametrize(
    ("api", "state"),
    [
        ("openai-responses", {"previous_response_id": "resp_1"}),
        ("openai-responses", {"conversation": "conv_1"}),
        (
            "openai-responses",
            {"input": [{"type": "item_reference", "id": "1"}, {"role": "user", "content": "a"}]},
        ),
        ("gemini", {"cachedContent": "cachedContents/1"}),
    ],
)
def test_a_conversation_that_the_provider_holds_is_left_alone(api, state):
    path, body = hello(api)
    request = read_request("POST", path, sent := json.dumps(body | state).encode())
    rewrite(request, changing("user", text="less"))
    assert request.body == sent


def test_the_provider_gets_the_short_form_and_the_trace_keeps_the_long(bench):
    script = iter([Answer("Yes."), Refusal(400, "No.")])
    session = bench.scripted("openai-chat", lambda *_: next(script), changing("user", text="less"))
    for _ in range(2):
        post(session.url, *hello("openai-chat", text="more" * 101))
    reading = bench.meter.finish(session)
    call, served = reading.metering.calls[0], bench.server.served[0].body
    assert json.loads(served)["messages"][0]["content"] == "less"
    assert (call.request_bytes, call.original_bytes) == (len(served), len(served) + 400)
    assert reading.trace.messages[0].text == "more" * 101
    assert reading.ending == "rejected"
    assert reading.reason.endswith("to a request that the history policy had changed")


@pytest.mark.parametrize(
    ("statuses", "changed", "ending"),
    [
        ((200, 500), True, "suspect"),
        ((200, 500), False, "outage"),
        ((500, 500), True, "outage"),
        ((200, 529), True, "outage"),
        ((200, 429), True, "outage"),
        ((500, 200), True, "ok"),
    ],
)
def test_only_a_working_providers_failure_on_a_changed_request_is_suspect(
    bench, statuses, changed, ending
):
    script = (Answer("Yes.") if status == 200 else Refusal(status) for status in statuses)
    policy = changing("user", text="less") if changed else None
    session = bench.scripted("openai-chat", lambda *_: next(script), policy)
    for _ in statuses:
        post(session.url, *hello("openai-chat"))
    assert bench.meter.finish(session).ending == ending


def test_no_policy_can_change_what_signed_thinking_has_bound(bench):
    def count(messages):
        return [message.model_copy(update={"text": str(len(messages))}) for message in messages]

    said = [{"type": "text", "text": "x"}]
    asked, plain = {"role": "user", "content": said}, {"role": "assistant", "content": said}
    signed = plain | {"content": [{"type": "thinking", "thinking": "", "signature": "s"}, *said]}
    run = [asked, plain, asked, signed, asked, plain, asked, signed, asked]
    expected = {1: "1", 3: "333", 5: "333x5", 7: "333x777", 9: "333x777x9"}

    def echo(messages, _):
        return Answer("".join(message.text for message in messages))

    warm = bench.scripted("anthropic", echo, count)
    for end, texts in expected.items():
        for session in (warm, bench.open("anthropic", bench.server.upstream("anthropic"), count)):
            path, body = hello("anthropic")
            reply = post(session.url, path, body | {"messages": run[:end]})
            assert json.loads(reply.data)["content"][0]["text"] == texts
    trace = Trace(messages=tuple(anthropic.read_messages(run)))
    assert [each.index for each in hidden_at(trace, count, 9)] == [0, 1, 2, 4, 5, 6, 8]


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (lambda messages: 1 / 0, "ZeroDivisionError"),
        (lambda messages: sys.exit(3), "SystemExit"),
        (lambda messages: messages[1:], "3 messages for 4"),
        (lambda messages: [m.text for m in messages], "not a message"),
        (changing("system", text="Be quick."), "system prompt"),
        (changing("tool", call_id="other"), "more than text"),
        (changing("assistant", tool_calls=()), "more than text"),
        (changing("assistant", text="New."), "added text"),
        (
            changing("assistant", tool_calls=(ToolCall(id="id0-0", name="sh", arguments="{"),)),
            "JSON",
        ),
    ],
)
def test_a_policy_that_breaks_the_rules_fails_its_trial_and_sends_nothing(bench, policy, why):
    session = bench.scripted("openai-chat", lambda *_: Answer("Yes."), policy)
    assert (
        post(session.url, CHAT, conversation("openai-chat", random.Random(1), 1)[1]).status == 403
    )
    reading = bench.meter.finish(session)
    assert (reading.ending, bench.server.served) == ("rejected", [])
    assert why in reading.reason
