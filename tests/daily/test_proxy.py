import re
import signal

import pytest

from tests.daily.running import ledger, proxy_process, proxy_to
from tests.meter.bench import APIS, CHAT, KEY, PRICE, USED, hello, post
from trice.daily.providers import ROOT, routes_to, with_chatgpt
from trice.daily.proxy import Proxy, ProxyOptions, standing_upstreams
from trice.formats.metering import Budget, Usage
from trice.locations import ledger_dir
from trice.meter.routes import DUMMY_KEY
from trice.rehearsal.scripted import Answer

SHORTEN = """
def shorten(messages):
    return [message.model_copy(update={"text": "Hi."}) for message in messages]
"""


def printed_key(proxy):
    return next(line for line in proxy.lines if "_API_KEY=" in line).partition("=")[2]


def test_it_serves_every_api_with_running_totals_and_keeps_its_key_from_web_pages(server, lab):
    server.script = lambda messages, _: Answer(messages[0].text, usage=USED)
    lab.write("mine.py", SHORTEN)
    options = ["--upstream", f"{server.url}/v1", "--history", "mine:shorten"]
    with proxy_process(*options, env={"OPENAI_API_KEY": KEY}) as proxy:
        lent = {"Authorization": f"Bearer {printed_key(proxy)}"}
        for api in APIS:
            assert b"Hi." in post(proxy.url, *hello(api, text="Hello. " * 50), lent).data
        post(proxy.url, "/api/hello", headers={})
        post(proxy.url, *hello("openai-chat"), {"Authorization": "Bearer its-own"})
        for headers in ({"Origin": "https://page.example"}, {"Host": "page.example"}):
            assert post(proxy.url, *hello("openai-chat"), headers).status == 403
    first, *_, probe, last = (served.headers.get("authorization") for served in server.served)
    assert (first, probe, last) == (f"Bearer {KEY}", None, "Bearer its-own")
    totals = proxy.totals
    assert (proxy.code, totals["calls"], totals["cost"]) == (130, 5, None)
    assert Usage(**totals["usage"]) == server.total == Usage.total(e.usage for e in ledger())
    assert totals["original_bytes"] - totals["request_bytes"] == 4 * 347 + 3
    assert "2 calls: 1,800 in (1,600 cached), 60 out, no price" in proxy.err
    assert f"for Codex: -c openai_base_url={proxy.url}/v1" in proxy.lines


def test_each_provider_has_a_path_and_given_prices_make_dollars(server, lab):
    lab.write("prices.json", {"m": PRICE})
    env = {
        "ANTHROPIC_BASE_URL": f"{server.url}/a",
        "OPENAI_BASE_URL": f"{server.url}/o/v1",
        "GOOGLE_GEMINI_BASE_URL": f"{server.url}/g",
    }
    with proxy_process("--prices", "prices.json", env=env) as proxy:
        shown = dict(line.split("=") for line in proxy.lines if "_URL=" in line)
        post(shown["ANTHROPIC_BASE_URL"], *hello("anthropic"))
        post(shown["OPENAI_BASE_URL"].removesuffix("/v1"), *hello("openai-chat"))
        post(shown["GOOGLE_GEMINI_BASE_URL"], *hello("gemini"))
        refused = post(proxy.url, *hello("anthropic"))
    assert refused.status == 404 and b"/anthropic, /openai, /gemini" in refused.data
    targets = ["/a/v1/messages", f"/o{CHAT}", "/g/v1beta/models/m:generateContent"]
    assert [served.target for served in server.served] == targets
    # 100 fresh tokens at $2 a million, 800 cached at $0.20, and 30 of output at $10.
    assert [entry.cost.total for entry in ledger()] == [pytest.approx(0.00066)] * 3
    assert proxy.totals["cost"] == 0.00198 and "90 out, $0.0020" in proxy.err


def test_it_says_which_price_is_missing_and_which_tool_was_never_offered(server, lab):
    path, body = hello("openai-chat")
    tools = [{"type": "function", "function": {"name": name}} for name in ("read", "draw")]
    with proxy_process("--upstream", server.url, "--without-tools", "draw,raed") as proxy:
        post(proxy.url, path, body | {"model": "gpt-5", "service_tier": "priority", "tools": tools})
    assert "no request offered a tool or an MCP server called raed\n" in proxy.err
    entry = re.search(r"--prices.*tokens: (.*)", proxy.err)[1]
    lab.write("prices.json", entry.replace("...", "1000"))
    assert [entry.model for entry in ledger()] == ["gpt-5+priority"]
    assert "Spent $0.93" in lab.trice("cost", ledger_dir(), "--prices", "prices.json").stdout


def test_the_ledger_has_ids_and_conversations_and_no_text(bench):
    reply = (
        b'{"id": "msg_1", "model": "m", "content": [{"type": "text", "text": "Private."}],'
        b' "usage": {"input_tokens": 5, "output_tokens": 1}}'
    )
    upstream = bench.raw("anthropic", reply, headers={"request-id": "req_1"}).route.local
    path, first = hello("anthropic", text="Private.")
    more = [{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Go on."}]
    second = first | {"system": "It is noon.", "messages": first["messages"] + more}
    other = hello("anthropic", text="Private too.")[1]
    with proxy_to({ROOT: upstream["upstream"]}) as proxy:
        for body, session in ((first, "a"), (second, "a"), (other, "a"), (first, "b")):
            post(proxy.url, path, body, {"X-Claude-Code-Session-Id": session, "x-api-key": KEY})
        post(proxy.url, f"{path}/count_tokens", first)
        post(proxy.url, "/v1/something")
    entries = ledger()
    assert [(e.session, e.response_id, e.request_id) for e in entries] == [
        (session, "msg_1", "req_1") for session in "aaab"
    ]
    conversations = [entry.conversation for entry in entries]
    assert list(map(conversations.index, conversations)) == [0, 0, 2, 3]
    written = next(ledger_dir().iterdir()).read_text()
    assert "Private" not in written and KEY not in written


def test_a_closed_terminal_leaves_no_ledger_that_was_not_wanted(server, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    options = "--upstream", server.url, "--no-ledger"
    # The tests may themselves run under `nohup`.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    try:
        with proxy_process(*options, env={"TMPDIR": str(scratch)}, stop=signal.SIGHUP) as proxy:
            post(proxy.url, *hello("anthropic"))
    finally:
        signal.signal(signal.SIGHUP, before)
    assert (proxy.totals["calls"], list(scratch.iterdir())) == (1, [])


def test_a_ledger_that_cant_be_written_stops_no_call(server, lab):
    lab.write("taken", "")
    with proxy_process("--upstream", server.url, "--ledger", "taken/ledger") as proxy:
        assert post(proxy.url, *hello("anthropic")).status == 200
    assert "the ledger lacks 1 call (taken/ledger: Not a directory)" in proxy.err


def test_codex_on_a_plan_and_opencode_reach_the_paths_that_they_mean(server):
    upstreams = {name: f"{server.url}/{name}" for name in ("openai", "chatgpt")}
    with proxy_to(upstreams | {"anthropic": server.url}) as proxy:
        post(f"{proxy.url}/openai", *hello("openai-responses"))
        post(f"{proxy.url}/openai", *hello("openai-responses"), {"chatgpt-account-id": "1"})
        post(f"{proxy.url}/anthropic", "/messages", hello("anthropic")[1])
    targets = ["/openai/responses", "/chatgpt/responses", "/v1/messages"]
    assert [served.target for served in server.served] == targets
    assert with_chatgpt({"openai": server.url}) == {"openai": server.url}


def test_its_own_address_in_the_environment_is_no_upstream(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:8484/anthropic")
    assert standing_upstreams(None, 8484)["anthropic"] == "https://api.anthropic.com"
    assert standing_upstreams(None, 8485)["anthropic"] == "http://127.0.0.1:8484/anthropic"


def test_a_bad_option_is_one_line(server, bench, lab):
    lab.write("prices.json", {"m": {"input": 1}})
    for options, message in {
        ("--port", bench.meter.port): "Address already in use; give another --port",
        ("--prices", "prices.json"): "prices.json: prices.m.cache_read: this key is required",
        ("--host", "0.0.0.0"): "set TRICE_PROXY_TOKEN to a secret",
        ("--", "no-such-agent"): "can't start no-such-agent: No such file or directory",
    }.items():
        done = lab.trice("proxy", "--upstream", server.url, *options, code=2)
        assert done.stderr.endswith(f"{message}\n")


def test_a_provider_is_never_sent_another_providers_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-other-providers-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    local = routes_to({ROOT: server.url}, Budget())[ROOT]
    route = local.model_copy(update={"provider": "api.anthropic.com"})
    with Proxy({ROOT: route}, ProxyOptions(ledger=ledger_dir())) as proxy:
        for api in ("openai-chat", "anthropic"):
            post(proxy.url, *hello(api), {"Authorization": f"Bearer {proxy.password}"})
    other, own = (served.headers for served in server.served)
    assert (other.get("authorization"), own["x-api-key"]) == (None, KEY)


def test_its_key_is_lent_only_for_this_runs_password(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    earlier = DUMMY_KEY
    for _ in range(2):
        with proxy_to({ROOT: server.url}) as proxy:
            for guess in (None, "", "dummy", "é", earlier):
                post(proxy.url, *hello("anthropic"), {} if guess is None else {"x-api-key": guess})
                assert KEY not in repr(server.served[-1])
            post(proxy.url, *hello("anthropic"), {"x-api-key": (earlier := proxy.password)})
        assert server.served[-1].headers["x-api-key"] == KEY
        assert earlier not in repr(server.served[-1])
