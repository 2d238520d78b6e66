"""The live page in Chromium, while calls stream through."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.daily.running import proxy_to
from tests.meter.bench import PRICE, hello, post, send, sse
from tests.report.conftest import _browser  # noqa: F401
from trice.formats.ledger import LedgerEntry, LedgerWriter
from trice.formats.metering import Cost, Usage
from trice.locations import ledger_dir

MARKUP = "<img src=x>"
PRIVATE = "The launch is on Tuesday."


def going_in_circles():
    path, body = hello("openai-chat", stream=True, text=PRIVATE)
    for n in range(6):
        call = {"name": "shell", "arguments": json.dumps({"command": "cat Tuesday.txt"})}
        calls = [{"id": f"c{n}", "type": "function", "function": call}]
        body["messages"] += [
            {"role": "assistant", "tool_calls": calls},
            {"role": "tool", "tool_call_id": f"c{n}", "content": PRIVATE * 40},
        ]
    return path, body


def test_the_page_follows_a_stream_and_other_proxies_and_shows_no_text(bench, _browser):  # noqa: F811
    counts = {"prompt_tokens": 10**6, "prompt_tokens_details": {"cached_tokens": 750_000}}
    rest = threading.Event()
    upstream = bench.raw(
        "openai-chat",
        sse({"model": "m", "choices": [{"delta": {"content": PRIVATE}}]}),
        rest,
        sse({"choices": [], "usage": counts | {"completion_tokens": 5000}}) + b"data: [DONE]\n\n",
    ).route.local["upstream"]
    problems = []
    with proxy_to({"": upstream}, {"m": PRICE}, history="dedupe") as proxy:
        page = bench.enter_context(_browser.new_page())
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        connection = send(proxy.url, *going_in_circles(), {"session-id": MARKUP})
        stream = connection.getresponse()
        assert PRIVATE.encode() in stream.readline()
        page.goto(proxy.url)
        expect(page.locator("#live")).to_contain_text("No call has come through yet")

        rest.set()
        assert stream.read().endswith(b"[DONE]\n\n")
        connection.close()
        # 250,000 fresh tokens at $2 a million, 750,000 cached at $0.20, and 5,000 of output at $10.
        expect(page.locator("h1")).to_contain_text("Spent $0.70", timeout=30_000)
        expect(page.locator("#cached")).to_have_text("75%")
        expect(page.locator("#live")).to_contain_text("dedupe: $0.70; about the same without")
        row = page.locator("#conversations tr").nth(1)
        expect(row).to_contain_text(re.compile(rf"{MARKUP}.*(Loops|Redundancy): \d found", re.S))

        other = LedgerWriter(ledger_dir())
        for days in (0, 8):
            time, usage = datetime.now(UTC) - timedelta(days), Usage(fresh_input=10**6)
            cost = Cost(fresh_input=2)
            other.append(LedgerEntry(time=time, usage=usage, cost=cost, conversation="other"))
        expect(page.locator("h1")).to_contain_text("Spent $2.70", timeout=30_000)
        expect(row).to_contain_text(re.compile(r"Not audited.*\$2.00", re.S))

        page.get_by_text("Pause").click()
        expect(page.locator("#live")).to_contain_text("This page is paused")
        assert page.locator("img, meta[http-equiv=refresh]").count() == 0
        assert "Tuesday" not in page.content()
        page.close()
    assert (problems, len(bench.heard)) == ([], 1)


def test_another_page_in_the_browser_can_neither_read_nor_drive_it(server, bench, _browser):  # noqa: F811
    other = bench.raw("anthropic", b"<p>Another page.</p>", headers={"Content-Type": "text/html"})
    script = """async ([url, path, body]) => {
        const read = await fetch(url + "/metrics").then(reply => reply.text(), () => "refused");
        await fetch(url + path, {method: "POST", mode: "no-cors", body});
        const frame = Object.assign(document.createElement("iframe"), {src: url + "/"});
        await new Promise(done => { frame.onload = done; document.body.append(frame); });
        return read;
    }"""
    path, body = hello("openai-chat")
    with proxy_to({"": server.url}) as proxy, _browser.new_page() as page:
        page.goto(other.route.local["upstream"])
        assert page.evaluate(script, [proxy.url, path, json.dumps(body)]) == "refused"
        assert "does not serve other web pages" in page.frames[1].content()
        assert server.served == []
        assert post(proxy.url, path, body).status == 200
