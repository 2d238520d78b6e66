"""`trice proxy -- AGENT`. `tests/real_proxy.py` does the same with the real agents."""

import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from tests.daily.running import ledger
from tests.kit import TRICE, write_files
from tests.meter.bench import KEY, USED
from trice.daily.agents import agent_of
from trice.daily.providers import routes_to, variables_for
from trice.errors import InputError
from trice.formats.metering import Budget

METER, GATEWAY = "http://127.0.0.1:1", "https://llm.example.com/v1"
ASKS = """
import json, os, sys, urllib.request
body = {"model": "gpt-5-mini", "messages": [{"role": "user", "content": sys.stdin.read()}]}
url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
data, headers = json.dumps(body).encode(), {"Authorization": f"Bearer {key}"}
reply = urllib.request.urlopen(urllib.request.Request(f"{url}/chat/completions", data, headers))
print(json.load(reply)["choices"][0]["message"]["content"], sys.argv[1:])
sys.exit(7)
"""


def started(command, scratch, upstream=None):
    agent = agent_of(command)
    upstreams = dict.fromkeys(agent.providers, upstream) if upstream else agent.upstreams()
    variables = variables_for(routes_to(upstreams, Budget()), METER, "password")
    return upstreams, *agent.through(variables, upstream, scratch)


def test_an_agent_keeps_its_streams_arguments_key_and_exit_code(server, lab):
    env = {"OPENAI_BASE_URL": f"{server.url}/own/v1", "OPENAI_API_KEY": KEY}
    # A web proxy that is asked for the meter would answer in its place.
    env |= {"http_proxy": server.url, "no_proxy": "", "NO_PROXY": ""}
    words = [sys.executable, "-c", ASKS, "--json", "--", "a b"]
    done = lab.trice("proxy", *words, env=env, stdin="From stdin.", code=7)
    assert done.stdout == "Yes. ['--json', '--', 'a b']\n"
    (served,), (entry,) = server.served, ledger()
    assert (served.target, served.headers["authorization"]) == (
        "/own/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert b"From stdin." in served.body
    assert (entry.usage, entry.project) == (USED, str(lab.root))
    assert done.stderr.endswith(f"1 call: 900 in (800 cached), 30 out, ${entry.cost.total:.4f}\n")


def test_no_ledger_keeps_nothing(server, lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    options = ["--no-ledger", "--upstream", f"{server.url}/v1"]
    lab.trice("proxy", *options, "--", sys.executable, "-c", ASKS, stdin="Hello.", code=7)
    assert (len(server.served), ledger()) == (1, [])


def test_a_signal_is_the_agents_to_act_on_and_silence_is_reported(server):
    script = "trap 'echo caught' INT; echo ready; for _ in $(seq 600); do sleep 0.05; done"
    command = [*TRICE, "proxy", "--upstream", server.url, "--", "sh", "-c", script]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Tests that run in the background inherit an ignored SIGINT, which a shell can't trap.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, start_new_session=True, preexec_fn=heed, **streams) as proxy:
        try:
            assert proxy.stdout.readline() == "ready\n"
            proxy.send_signal(signal.SIGINT)
            assert proxy.stdout.readline() == "caught\n"
        finally:
            proxy.terminate()
        assert "no call reached the proxy" in proxy.communicate()[1]
    assert proxy.returncode == 128 + signal.SIGTERM


def test_claude_code_is_told_that_it_is_at_anthropic_only_if_it_is(tmp_path):
    _, command, variables = started(["/bin/claude", "-p", "Hi."], tmp_path)
    assert command == ["/bin/claude", "-p", "Hi."]
    assert variables["ANTHROPIC_BASE_URL"] == f"{METER}/anthropic"
    assert any("FIRST_PARTY" in name for name in variables) and "OPENAI_BASE_URL" not in variables
    assert not any("FIRST_PARTY" in name for name in started(["claude"], tmp_path, GATEWAY)[2])


def test_claude_codes_own_settings_name_the_upstream_and_are_overridden_for_this_run(tmp_path):
    own = "\ufeff" + json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})
    write_files(tmp_path, {"home/.claude/settings.json": own})
    given = '--settings={"model": "haiku", "env": {"TOKEN": "secret"}}'
    upstreams, command, _ = started(["claude", given, "-p", "--", "--settings", "x"], tmp_path)
    assert upstreams == {"anthropic": GATEWAY}
    merged = tmp_path / "settings.json"
    assert command == ["claude", "--settings", str(merged), "-p", "--", "--settings", "x"]
    settings = json.loads(merged.read_text())
    assert (settings["model"], settings["env"]["TOKEN"]) == ("haiku", "secret")
    assert settings["env"]["ANTHROPIC_BASE_URL"] == f"{METER}/anthropic"
    assert (tmp_path / "home/.claude/settings.json").read_text() == own


@pytest.mark.parametrize(
    ("program", "file", "text"),
    [
        ("claude", ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})),
        ("aider", ".env", f"# ANTHROPIC_BASE_URL=x\r\nexport OPENAI_API_BASE={GATEWAY}\r\n"),
        ("gemini", "home/.gemini/.env", f"\ufeffGOOGLE_GEMINI_BASE_URL = {GATEWAY}"),
    ],
)
def test_an_address_in_a_projects_file_is_neither_followed_nor_overridden(
    tmp_path, program, file, text
):
    write_files(tmp_path, {file: text})
    with pytest.raises(InputError, match=f"{file} sets (ANTHROPIC|OPENAI_API|GOOGLE).*upstream"):
        started([program], tmp_path)
    assert set(started([program], tmp_path, GATEWAY)[0].values()) == {GATEWAY}


def test_a_file_that_names_no_other_address_is_no_obstacle(tmp_path):
    lines = ['OPENAI_API_BASE="https://api.openai.com/v1/"', 'ANTHROPIC_BASE_URL="" # Unused.']
    write_files(tmp_path, {".env": "\n".join([*lines, f"# OPENAI_BASE_URL={GATEWAY}"])})
    assert started(["aider"], tmp_path)[0]["openai"] == "https://api.openai.com/v1"


OWN = f'model_provider = "work"\n[model_providers.work]\nbase_url = "{GATEWAY}"\n'


@pytest.mark.parametrize(
    ("files", "args", "key", "upstream"),
    [
        ({}, [], "openai_base_url", "https://api.openai.com/v1"),
        ({"config.toml": f'openai_base_url = "{GATEWAY}"'}, [], "openai_base_url", GATEWAY),
        ({"config.toml": OWN}, [], "model_providers.work.base_url", GATEWAY),
        ({"w.config.toml": OWN}, ["-p", "w"], "model_providers.work.base_url", GATEWAY),
        ({}, ["-c", f"openai_base_url={GATEWAY}"], "openai_base_url", GATEWAY),
    ],
)
def test_codex_gets_the_setting_that_it_reads(tmp_path, monkeypatch, files, args, key, upstream):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://ignored.example.com")
    write_files(tmp_path / "home/.codex", files)
    program = ["npx", "-y", "@openai/codex@latest"]
    upstreams, command, variables = started([*program, "exec", *args], tmp_path)
    assert upstreams["openai"] == upstream
    assert ("chatgpt" in upstreams) == (upstream != GATEWAY)
    assert command[:6] == [*program, "-c", f'{key}="{METER}/openai/v1"', "exec"]
    assert GATEWAY not in " ".join(command) and "OPENAI_BASE_URL" not in variables


def test_a_providers_address_is_given_only_to_its_own_clients(tmp_path):
    variables = started(["python"], tmp_path, "https://api.anthropic.com")[2]
    assert [name for name in variables if name.endswith("URL")] == ["ANTHROPIC_BASE_URL"]
    with pytest.raises(InputError, match="does not serve openai's API"):
        started(["codex"], tmp_path, "https://api.anthropic.com")


def test_where_the_meter_signs_in_the_agent_gets_its_password(tmp_path, monkeypatch):
    monkeypatch.setenv("TRICE_GATEWAY_HEADERS", "X-Team: payments")
    _, command, variables = started(["codex"], tmp_path, GATEWAY)
    assert variables["OPENAI_API_KEY"] == "password"
    assert 'model_providers.trice.env_key="OPENAI_API_KEY"' in command
    assert "ANTHROPIC_API_KEY" not in started(["claude"], tmp_path)[2]
