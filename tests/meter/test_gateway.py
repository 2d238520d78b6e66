"""A company's gateway: its headers, its proxy and its CA."""

import base64
import os
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.adapters.first_request import HOSTS, certify
from tests.meter.bench import CHAT, KEY, hello, post
from trice.daily.providers import ROOT
from trice.daily.shared import SharedMeter
from trice.errors import InputError
from trice.formats.metering import Budget
from trice.meter.routes import DUMMY_KEY, gateway_headers, require_key, route_to

HOST = "llm.example.invalid"
HEADERS = f"X-Team: payments\nOcp-Apim-Subscription-Key: {KEY}\n"
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE")


@pytest.fixture(autouse=True)
def _no_real_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name in CA_VARIABLES:
            monkeypatch.delenv(name)


@pytest.fixture
def company(bench, tmp_path, monkeypatch):
    """A proxy that wants a password, and leads to a gateway with a private CA's certificate."""
    certify(tmp_path, [HOST])
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            password = "Basic " + base64.b64encode(b"me:open-sesame").decode()
            if (self.path, self.headers["Proxy-Authorization"]) != (f"{HOST}:443", password):
                return self.send_error(407)
            self.send_response(200)
            self.end_headers()
            with socket.create_connection(gateway.server_address) as far:
                other = {far: self.connection, self.connection: far}
                while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                    other[end].sendall(data)
            return None

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            heard.append(self.headers)
            body = b'{"usage": {"prompt_tokens": 5, "completion_tokens": 2}}'
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    proxy, gateway = (
        bench.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) for _ in "12"
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
    for server in (proxy, gateway):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        bench.callback(server.shutdown)
    monkeypatch.setenv("HTTPS_PROXY", f"me:open-sesame@127.0.0.1:{proxy.server_port}")
    return heard


def call_through(bench):
    session = bench.open("openai-chat", f"https://{HOST}/v1")
    post(session.url, *hello("openai-chat"))
    return bench.meter.finish(session)


@pytest.mark.parametrize("variable", CA_VARIABLES)
def test_a_call_goes_through_the_proxy_with_the_gateways_headers(
    bench, company, tmp_path, monkeypatch, variable
):
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    monkeypatch.setenv("TRICE_GATEWAY_HEADERS", HEADERS)
    require_key(route_to(f"https://{HOST}/v1", "openai-chat", "m", Budget()))
    assert call_through(bench).metering.usage.input_tokens == 5
    (headers,) = company
    assert (headers["X-Team"], headers["Ocp-Apim-Subscription-Key"]) == ("payments", KEY)
    assert DUMMY_KEY not in str(headers) and "Proxy-Authorization" not in headers


def test_an_unknown_ca_is_not_trusted_and_the_remedy_is_named(bench, company):
    assert "SSL_CERT_FILE" in call_through(bench).reason
    assert company == []


def test_a_proxys_refusal_costs_nothing_and_its_password_is_not_repeated(
    bench, company, monkeypatch
):
    monkeypatch.setenv("HTTPS_PROXY", os.environ["HTTPS_PROXY"].replace("open", "shut"))
    reading = call_through(bench)
    assert "HTTPS_PROXY answered 407" in reading.reason and "sesame" not in reading.reason
    assert reading.metering.unknown_input_tokens == 0


def test_the_gateways_header_replaces_the_agents_and_its_key_is_redacted(bench, monkeypatch):
    monkeypatch.setenv("TRICE_GATEWAY_HEADERS", HEADERS)
    session = bench.raw("openai-chat", f'{{"error": "{KEY} of payments"}}'.encode(), status=401)
    reply = post(session.url, CHAT, {}, {"x-team": "another"})
    assert bench.heard[0][1].get_all("X-Team") == ["payments"]
    assert reply.data == b'{"error": "[redacted] of payments"}'


def test_the_proxy_adds_the_headers_only_for_its_password(bench, monkeypatch):
    monkeypatch.setenv("TRICE_GATEWAY_HEADERS", HEADERS)
    route = bench.raw("openai-chat", b"{}").route
    with SharedMeter() as meter:
        meter.serve(meter.session(ROOT, route))
        for key in ("its-own", meter.password):
            post(meter.url, CHAT, {}, {"Authorization": f"Bearer {key}"})
    assert [headers["X-Team"] for _, headers in bench.heard] == [None, "payments"]


@pytest.mark.parametrize("host", [*HOSTS, "bedrock-runtime.us-east-1.amazonaws.com"])
def test_a_vendors_own_address_gets_none_of_them(monkeypatch, host):
    monkeypatch.setenv("TRICE_GATEWAY_HEADERS", HEADERS)
    assert gateway_headers(route_to(f"https://{host}", "anthropic", "m", Budget())) == []


@pytest.mark.parametrize(
    ("variable", "value"), [("TRICE_GATEWAY_HEADERS", KEY), ("NODE_EXTRA_CA_CERTS", __file__)]
)
def test_a_bad_setting_is_named_before_the_first_trial(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable) as refusal:
        require_key(route_to(f"https://{HOST}", "anthropic", "m", Budget()))
    assert KEY not in str(refusal.value)
