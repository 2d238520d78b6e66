"""What the proxy serves beside the providers' paths, and to whom."""

import gzip
import json
import re
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.daily.running import proxy_to
from tests.meter.bench import PRICE, USED, hello, post
from trice.daily import auditing, metrics
from trice.errors import InputError
from trice.formats.metering import Usage
from trice.formats.trace import Trace
from trice.rehearsal.scripted import Answer, Refusal, Tool

TOKEN = "a-made-up-token-for-tests"
STEPS = [
    {"id": n, "type": "tool_call", "tool_name": "look", "content": "Look again.", "tokens": 100}
    for n in range(1, 7)
]
TRACE = {"trace_id": "t1", "agent_name": "support", "framework": "raw", "steps": STEPS}


@pytest.fixture
def proxy(server):
    with proxy_to({"": server.url}, {"m": PRICE}) as proxy:
        yield proxy


def samples(url):
    families = text_string_to_metric_families(post(url, "/metrics").data.decode())
    return {
        (
            sample.name,
            *(sample.labels.get(key) for key in ("model", "kind", "outcome")),
        ): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_what_the_provider_did(proxy, server, monkeypatch):
    monkeypatch.setattr(metrics, "MAX_MODELS", 2)
    path, body = hello("anthropic")
    for model in ("m", "m", 'odd"\n', "one too many"):
        post(proxy.url, path, body | {"model": model})
    server.script = lambda *_: Refusal(529)
    post(proxy.url, path, body)
    found = samples(proxy.url)
    assert found["trice_calls_total", "m", None, "ok"] == 2
    assert found["trice_calls_total", "m", None, "outage"] == 1
    assert found["trice_tokens_total", "m", "cache_read", None] == 1600
    assert found["trice_cost_dollars_total", "m", "output", None] == pytest.approx(0.0006)
    unknown = {key[1] for key in found if key[0] == "trice_unknown_cost_calls_total"}
    assert unknown == {'odd"\n', "other"}
    assert json.loads(post(proxy.url, "/healthz").data) == {"status": "ok"}
    assert len(server.served) == 5


def test_an_audit_is_that_of_the_command(proxy, lab):
    lab.write("body", TRACE)
    expected = json.loads(lab.trice("audit", "body", "--json").stdout)
    for body in ({"trace": TRACE, "hermetic": True}, b"\xef\xbb\xbf" + json.dumps(TRACE).encode()):
        assert json.loads(post(proxy.url, "/api/audit", body).data) == expected
    refused = post(proxy.url, "/api/audit", {"trace": {"not": "one"}})
    assert refused.status == 400 and b"the body: not a trace" in refused.data


def test_an_audit_has_the_proxys_prices(proxy):
    reply = {"role": "assistant", "text": "Yes.", "model": "m", "usage": USED.model_dump()}
    trace = Trace(messages=[{"role": "user", "text": "Hello."}, reply]).model_dump_json()
    report = json.loads(post(proxy.url, "/api/audit", trace.encode()).data)
    assert report["cost"]["dollars"] == pytest.approx(0.00066)


def test_the_pages_findings_have_the_dollars_of_the_calls_that_were_wasted(proxy, server):
    usage = Usage(fresh_input=10**6)
    server.script = lambda *_: Answer("", Tool("look"), {}, usage=usage)
    path, body = hello("anthropic")
    for _ in range(4):
        said = json.loads(post(proxy.url, path, body).data)["content"]
        result = {"type": "tool_result", "tool_use_id": said[-1]["id"], "content": "Nothing."}
        body["messages"] += [
            {"role": "assistant", "content": said},
            {"role": "user", "content": [result]},
        ]
    # Two calls got the first one's result again, each for a million tokens at $2.
    assert re.search(r"(Loops|Redundancy): 2 found, ~\$4.00", post(proxy.url, "/").data.decode())


def test_a_conversation_through_two_proxies_is_listed_once(proxy):
    with proxy_to({"": proxy.url}, {"m": PRICE}) as outer:
        post(outer.url, *hello("anthropic"))
        page = post(outer.url, "/").data.decode()
    table = page.partition('id="conversations"')[2].partition("</table>")[0]
    assert table.count("<tr>") == 2 and "Not audited" not in table


def test_a_body_past_the_limit_is_refused_before_it_is_read(proxy, server):
    for path, size in (("/api/audit", 16), ("/v1/messages", 64)):
        with socket.create_connection(("127.0.0.1", proxy.port), timeout=20) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size * 2**20 + 1}"
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert connection.recv(12) == b"HTTP/1.1 413"
    packed = gzip.compress(b" " * (auditing.MAX_BODY_BYTES + 1))
    refused = post(proxy.url, "/api/audit", packed, {"Content-Encoding": "gzip"})
    assert (refused.status, server.served) == (413, []) and b"16 MB" in refused.data


def test_an_audit_that_takes_too_long_is_ended(proxy, monkeypatch):
    monkeypatch.setattr(auditing, "MAX_SECONDS", 0.05)
    assert post(proxy.url, "/api/audit", TRACE).status == 503


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "page.example", "Origin": "http://page.example"},
        {"Host": "127.0.0.1.page.example"},
    ],
)
def test_no_other_page_gets_an_answer(proxy, server, headers):
    asked = [("/", None), ("/metrics", None), ("/api/audit", TRACE), hello("anthropic")]
    assert [post(proxy.url, *each, headers).status for each in asked] == [403] * 4
    assert server.served == []


def test_a_token_is_needed_for_all_but_health_and_never_reaches_the_provider(server, monkeypatch):
    monkeypatch.setenv("TRICE_PROXY_TOKEN", "short")
    with pytest.raises(InputError, match="at least 16"):
        proxy_to({"": server.url})
    monkeypatch.setenv("TRICE_PROXY_TOKEN", TOKEN)
    with proxy_to({"": server.url}, host="127.0.0.2") as proxy:
        assert proxy.url == f"http://127.0.0.2:{proxy.port}/{TOKEN}"
        asked = [("/healthz", None), ("/", None), ("/metrics", None), hello("anthropic")]
        for url, bearer, statuses in (
            (proxy.origin, "é", [200, 401, 401, 401]),
            (f"{proxy.url}x", f"{TOKEN}x", [401] * 4),
            (proxy.origin, TOKEN, [200, 200, 200, 401]),
            (proxy.url, "its-own", [200] * 4),
        ):
            headers = {"Authorization": f"Bearer {bearer}", "Host": "meter.internal"}
            assert [post(url, *each, headers).status for each in asked] == statuses
        assert post(proxy.origin, "/api/audit", TRACE).status == 401
    assert len(server.served) == 1 and TOKEN not in repr(server.served)
