import pytest

from tests.meter.bench import USED, Bench
from trice.daily.providers import APIS, url_variables
from trice.rehearsal.scripted import Answer
from trice.rehearsal.scripted.server import ScriptedServer


@pytest.fixture(autouse=True)
def _no_settings(tmp_path, monkeypatch):
    """No test reads the user's agents' settings, or follows the user's base URLs."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    urls = [variable for name in APIS for variable in url_variables(name)]
    for name in (*urls, "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TRICE_PROXY_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def bench():
    with Bench() as bench:
        yield bench


@pytest.fixture
def server():
    with ScriptedServer(lambda *_: Answer("Yes.", usage=USED)) as server:
        server.url = server.upstream("anthropic")
        yield server
